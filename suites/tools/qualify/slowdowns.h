// Picks cases to time, and adds those that have become slower to a run diff's changes.
#pragma once

#include "reports/compare/run_diff.h"
#include "suites/tools/qualify/ab_benchmark.h"

namespace dnnfuzz {

struct TimingEffort {
  int64_t cases = 60;  ///< for planning, and as many for running
  int64_t repeats = 20;
};

void find_slowdowns(const Builds& builds, const TimingEffort& effort, RunDiff& run_diff);

/// Puts the two times and the test's result into the change.
void show_times(const TimePoint& point, Change& change);

}  // namespace dnnfuzz
