// Picks the few lines of a long log that tell of a fault.
#pragma once

#include "reference/core/signature.h"

namespace dnnfuzz {

/// From cuDNN's API log: the last error with the fault's status, or the last call before a crash or
/// a hang. Nothing for a fault that the log cannot show, such as a wrong value.
std::string failing_part(const std::string& log, const Signature& signature);

/// From NVRTC's log, which may begin with many warnings: its first errors.
std::string compiler_errors(const std::string& log);

}  // namespace dnnfuzz
