// Times whole models on two builds, so that a layer counts for its share of a step.
#pragma once

#include "suites/tools/qualify/slowdowns.h"

namespace dnnfuzz {

/// Notes each model's step, and adds a change for a model that runs or plans more slowly.
void time_models(const Builds& builds, const TimingEffort& effort, RunDiff& run_diff);

}  // namespace dnnfuzz
