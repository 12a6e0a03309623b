// The execute tier: runs every plan of a case and checks it, knowing no op.
#pragma once

#include "reference/core/contract.h"
#include "suites/harness/execute/settings.h"

namespace dnnfuzz {

/// Throws Skipped, with the reason, for a case that is too large. It allocates nothing.
void check_budget(const ExecutionContext& context, const Case& subject);
/// The same for one that this target is not to be asked at all.
void check_worth_trying(const ExecutionContext& context, const Case& subject,
                        const Expectation& expectation);

/// Makes the one call that can refuse an illegal case, if memory can hold its tensors. What it
/// computes is not looked at. Throws Refused, Skipped or DeviceFault.
void launch_illegal(const ExecutionContext& context, const Case& subject, const Plan& plan,
                    Outcome& outcome);

/// Throws Skipped.
void execute(const ExecutionContext& context, const Case& subject, const std::vector<Plan>& offered,
             Outcome& outcome);

}  // namespace dnnfuzz
