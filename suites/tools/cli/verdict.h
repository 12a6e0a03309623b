// From what a command has to go by, to its exit code.
#pragma once

#include "reference/core/errors.h"
#include "suites/tools/cli/commands.h"

namespace dnnfuzz::cli {

/// Throws EnvironmentError, with the reason, where the work is incomplete.
inline Exit exit_of(Grounds grounds, const Options& options) {
  if (lower_case(options.fail_on) == "never") grounds.failures = 0;
  switch (conclusion_of(grounds)) {
    case Conclusion::passed: return Exit::clean;
    case Conclusion::failed: return Exit::findings;
    case Conclusion::own_fault: return Exit::own_fault;
    case Conclusion::interrupted: return Exit::interrupted;
    case Conclusion::incomplete: break;
  }
  throw EnvironmentError(grounds.breakdown.empty() ? grounds.shortfall : grounds.breakdown);
}

/// For a command that judges given cases one by one, and looks into none.
inline Grounds grounds_of(const std::vector<Result>& results) {
  Account account;
  Grounds grounds;
  for (const Result& result : results) {
    account.add_own(result);
    grounds.own_faults += result.verdict == Verdict::harness_error ? 1 : 0;
    grounds.failures += is_finding(result.verdict) ? 1 : 0;
  }
  grounds.shortfall = account.shortfall();
  if (std::ranges::count(results, Verdict::skipped, &Result::verdict) == std::ssize(results))
    grounds.shortfall = "every case was skipped, so nothing was tested";
  return grounds;
}

}  // namespace dnnfuzz::cli
