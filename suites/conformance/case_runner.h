// Runs one named case, and turns its verdict into GoogleTest's pass, failure or skip.
#pragma once

#include "reference/core/stopwatch.h"
#include "reports/policy/account.h"
#include "suites/conformance/named_case.h"
#include "suites/harness/triage/known_faults.h"

namespace dnnfuzz::conformance {

/// What all cases of one run share.
struct Bench {
  std::unique_ptr<WorkerProcess> worker;
  Environment environment;
  std::optional<KnownFaults> known;
  std::string replay_prefix;
  std::exception_ptr trouble;  ///< the machine's, which ends the run
  Stopwatch clock;
  double seconds = std::numeric_limits<double>::infinity();  ///< of --time
  int64_t late = 0;
  int64_t passed = 0;
  Account account;
  std::map<std::string, int64_t> strays;  ///< faults that a test showed only once, by symptom
  std::map<const KnownIssue*, bool> is_stale;
};

/// `turn` is its place in the order that was asked for. GoogleTest keeps a suite together instead.
void register_case(const NamedCase& named, int64_t turn, Bench& bench);

}  // namespace dnnfuzz::conformance
