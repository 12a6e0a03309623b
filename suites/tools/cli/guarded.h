// Turns errors into messages and exit codes, for each program's `main`.
#pragma once

#include <functional>

#include "suites/tools/cli/commands.h"

namespace dnnfuzz::cli {

Exit guarded(const std::function<Exit()>& work);

}  // namespace dnnfuzz::cli
