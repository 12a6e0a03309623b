// In a folder of its own, so that a commit recompiles nothing else.
#pragma once

#include <string>

namespace dnnfuzz {

/// With the commit, such as 0.2.0+g1a2b3c4.
std::string own_version();

}  // namespace dnnfuzz
