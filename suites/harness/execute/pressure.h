// With the device's memory nearly full, a library may fail, but cleanly, and must then recover.
#pragma once

#include "suites/harness/execute/engine_checker.h"

namespace dnnfuzz {

/// `plan` must have passed its checks.
void check_under_pressure(const ExecutionContext& context, const Case& subject,
                          EngineChecker& checker, const Plan& plan, Outcome& outcome);

}  // namespace dnnfuzz
