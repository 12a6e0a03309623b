// Reads a workload: a corpus whose comments name its layers.
#pragma once

#include "reference/core/workload.h"

namespace dnnfuzz {

/// Unless a case chooses its engines, it gets the one that a framework would take. Throws
/// InputError, which starts with `source` and the line.
Workload parse_workload(std::string_view text, const std::string& name, const std::string& source);

}  // namespace dnnfuzz
