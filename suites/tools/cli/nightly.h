// The verb that a scheduler calls.
#pragma once

#include "suites/tools/cli/command_line.h"

namespace dnnfuzz::cli {

void declare_nightly_command(CommandLine& line);

}  // namespace dnnfuzz::cli
