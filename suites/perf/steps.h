// Adds the times of cases up to those of models' steps.
#pragma once

#include "reference/core/workload.h"
#include "suites/perf/timing.h"

namespace dnnfuzz {

struct StepTime {
  double seconds = 0;
  int64_t calls = 0;
  int64_t calls_not_timed = 0;  ///< a layer that was not captured counts as one
  uint64_t fingerprint = 0;     ///< of the calls in `seconds`; only equal ones can be compared
};

StepTime step_of(const Workload& workload, const CaseTimes& times);

/// For each workload, its step and the layers that take most of it.
std::string steps_text(const Workloads& workloads, const CaseTimes& times);

/// The cases that both have, the one that lost most first.
std::string old_and_new_text(const CaseTimes& before, const CaseTimes& after);

}  // namespace dnnfuzz
