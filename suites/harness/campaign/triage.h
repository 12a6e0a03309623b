// After the fuzzing: shares a time budget among the buckets, and follows up the slow cases.
#pragma once

#include "suites/harness/campaign/campaign.h"
#include "suites/harness/campaign/run_state.h"

namespace dnnfuzz {

struct TriageTime {
  double seconds;         ///< shared by all faults
  double listed_seconds;  ///< of those, for the faults that the default list or a calibrated entry
                          ///< explains
};

/// Stores a finding for each fault, so that a run which ends early still lists all that it saw.
/// Gives those that are still to be looked into.
std::vector<Bucket> list_unexamined(const Campaign& campaign, RunState& run_state);

void triage(const Campaign& campaign, std::vector<Bucket> faults, TriageTime time,
            RunState& run_state);

}  // namespace dnnfuzz
