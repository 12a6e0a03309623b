// Finds the least change that makes a declined case work.
#pragma once

#include "suites/harness/process/line_runner.h"

namespace dnnfuzz {

/// The case with one or two of its fields changed, for which a framework gets an engine. Empty
/// where none was found in the time. It makes no more than `seconds` of attempts.
std::string nearest_supported(LineRunner& runner, const std::string& line, double seconds);

}  // namespace dnnfuzz
