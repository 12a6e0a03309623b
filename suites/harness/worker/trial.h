// Takes one case through the tiers, in this process.
#pragma once

#include "suites/harness/execute/settings.h"

namespace dnnfuzz {

Outcome try_case(const ExecutionContext& context, const Case& subject,
                 const Expectation& expectation);

}  // namespace dnnfuzz
