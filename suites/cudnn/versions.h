// Names the exact releases of a machine's system and of the libraries that a process loaded.
#pragma once

#include "reference/core/text.h"

namespace dnnfuzz::cudnn {

/// Such as "Debian GNU/Linux 12 (bookworm)", "Linux 6.1.0 x86_64" and "glibc 2.36".
std::string distribution_name();
std::string kernel_name();
std::string c_library_name();

/// The file's real name, and the package of pip or conda that it is from, with its version. It has
/// no folder, since it goes to a vendor.
std::string release_of(const std::string& library);

}  // namespace dnnfuzz::cudnn
