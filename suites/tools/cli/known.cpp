#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"
#include "suites/harness/campaign/known_check.h"
#include "suites/harness/campaign/threads.h"
#include "suites/harness/process/probe.h"
#include "suites/harness/process/processors.h"
#include "suites/tools/cli/commands.h"

namespace dnnfuzz::cli {
namespace {

using ExampleState = ExampleCheck::State;

/// Nothing for an entry that is not for this target. Each example takes a process of its own.
std::vector<std::optional<ExampleCheck>> checks_of(const KnownIssues& issues,
                                                   const WorkerOptions& worker,
                                                   const Environment& environment) {
  constexpr int64_t most_threads = 8;
  std::vector<std::optional<ExampleCheck>> checks(issues.size());
  KnownFaults known_faults(issues, environment, worker);
  std::atomic<size_t> next = 0;
  const auto check_some = [&](int64_t /*thread*/, const Stop& stop) {
    for (size_t place = next++; place < issues.size() && !stop(); place = next++) {
      const KnownIssue& issue = issues[place];
      if (issue.advisory || !issue.is_for(environment) ||
          (!issue.target && environment.target == TargetKind::onednn))
        continue;
      ExampleCheck check = check_example(issue, worker, environment);
      const bool claims_more =
          !issue.is_default && (!issue.cures.empty() || issue.leak.is_direct());
      if (check.state == ExampleState::shows && issue.is_calibrated && claims_more &&
          !known_faults.is_borne_out(place))
        check = {
            ExampleState::gone,
            "its example fails in spite of a cure, or leaks another size (" + issue.place + ")"};
      checks[place] = check;
    }
  };
  run_threads(environment.is_gpu_live ? 1 : std::min(usable_processors(), most_threads), never,
              check_some, [] {});
  return checks;
}

}  // namespace

Exit known(const Options& options) {
  KnownIssues issues = load_known_issues(options.known);
  if (!options.known.empty()) std::erase_if(issues, std::mem_fn(&KnownIssue::is_default));
  WorkerOptions worker = worker_options_of(options);
  const Environment environment = probe(worker);
  fmt::print(stderr, "Replaying on {}; deepest tier: {}\n", describe(environment),
             name_of(environment.depth));
  const bool prints_all = options.verbose || !options.known.empty();
  const std::vector<std::optional<ExampleCheck>> checks = checks_of(issues, worker, environment);
  std::map<std::string, int64_t> counts;
  for (size_t place = 0; place < issues.size(); ++place) {
    const KnownIssue& issue = issues[place];
    const std::optional<ExampleCheck>& check = checks[place];
    if (!check) continue;
    // An entry for other versions or GPUs is tried too: that is how a list follows a new release.
    const bool applies =
        issue.applies(environment) || (issue.is_calibrated && check->state == ExampleState::shows);
    const Words states =
        applies ? Words{"shows", "stale", "untried"} : Words{"unlisted", "absent", "untried"};
    const std::string& state = states.at(static_cast<size_t>(check->state));
    ++counts[state];
    if (prints_all || state == "stale" || state == "unlisted")
      fmt::print("{:<9}{}: {}\n", state, one_line(issue.id), one_line(check->detail));
  }
  Words totals;
  for (const auto& [state, count] : counts) totals.push_back(fmt::format("{} {}", state, count));
  if (!prints_all) fmt::print("Entries: {}. --verbose prints each.\n", join(totals, ", "));
  if (counts.size() == counts.count("untried")) throw EnvironmentError("no example could be tried");
  return counts.contains("stale") ? Exit::findings : Exit::clean;
}

}  // namespace dnnfuzz::cli
