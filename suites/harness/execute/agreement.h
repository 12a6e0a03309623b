// On exact data all engines must agree on every element, which reaches what no sample does. Where
// two differ, the oracle decides at those places.
#pragma once

#include "suites/harness/execute/engine_checker.h"

namespace dnnfuzz {

/// Runs work that belongs to one engine, and charges what it throws to that one. False if it threw.
using Charge = std::function<bool(const Plan&, const std::function<void()>&)>;

/// The plans must have been checked.
void check_agreement(EngineChecker& checker, const std::vector<Plan>& plans, const Charge& charge,
                     Outcome& outcome);

}  // namespace dnnfuzz
