// Finds the known issues that have stopped matching.
#pragma once

#include "suites/harness/campaign/campaign.h"

namespace dnnfuzz {

struct ExampleCheck {
  enum class State : uint8_t { shows, gone, untried } state = State::untried;
  std::string detail;
};

/// Replays the issue's example in a fresh worker.
ExampleCheck check_example(const KnownIssue& issue, const WorkerOptions& options,
                           const Environment& environment, const Stop& stop = never);

/// Of the user's own entries that apply to a finished campaign. Those of the default list are bound
/// to builds on which they were seen, and so cannot stop matching.
std::vector<UnmetIssue> unmet_issues(const Campaign& campaign);

}  // namespace dnnfuzz
