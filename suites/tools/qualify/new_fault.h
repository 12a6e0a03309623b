// Makes sure that only the new build has a fault, and shrinks it while that holds.
#pragma once

#include "suites/tools/qualify/confirmation.h"

namespace dnnfuzz {

/// Leaves what it learns in the change. False where the old build has the fault too.
bool is_new_fault(const Confirmation& confirmation, const RunDiff& run_diff,
                  WorkerProcess& old_build, Change& change, double seconds);

}  // namespace dnnfuzz
