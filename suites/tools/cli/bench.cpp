#include <fmt/core.h>

#include "reference/core/files.h"
#include "reports/render/report.h"
#include "reports/store/store.h"
#include "suites/harness/process/probe.h"
#include "suites/perf/timing.h"
#include "suites/tools/cli/commands.h"
#include "suites/tools/cli/verdict.h"

namespace dnnfuzz::cli {

Exit bench(const Options& options) {
  constexpr int64_t default_repetitions = 5;
  TimingRequest request{subject_lines(options)};
  request.repetitions = options.repetitions.empty()
                            ? default_repetitions
                            : parse_count("--repetitions", options.repetitions, 2, 1000);

  WorkerOptions worker = worker_options_of(options);
  worker.setup.request.tier = Tier::execute;
  worker.settings.is_own_case = true;
  // Real layers are the point here, also on a CPU.
  if (options.work.empty()) worker.settings.work_limit = 1e14;
  RunFacts facts = facts_of(options, probe(worker));
  const std::filesystem::path folder = output_folder(options);
  Store store(folder, facts);
  std::vector<Result> results;
  request.keep = [&](const Result& result) {
    // The table says which cases were over a budget, and the others' times hold all the same.
    if (result.verdict != Verdict::skipped || result.reason == Reason::killed)
      results.push_back(result);
    store.put(result);
    store.commit();
  };
  const Stopwatch stopwatch;
  const TimingReport report = time_cases(worker, facts.environment, request);
  facts.seconds = stopwatch.seconds();
  facts.ending = {RunEnding::complete};
  Grounds grounds = grounds_of(results);
  facts.shortfall = grounds.shortfall;
  // Nothing is looked into here, so the report must not pass for want of findings.
  if (is_finding(report.worst))
    facts.shortfall = "a case gave " + name_of(report.worst) + "; `dnnfuzz run` looks into faults";
  if (report.timed == 0 && !is_finding(report.worst)) facts.shortfall = "no case could be timed";
  store.put(facts);
  store.commit();
  write_file(folder / "bench.json", report.json);
  write_reports(read_run(folder), folder);
  fmt::print("{}", options.json ? report.json : report.text);
  fmt::print(stderr, "Results are in {}\n", folder.string());
  grounds.shortfall = facts.shortfall;
  return exit_of(grounds, options);
}

}  // namespace dnnfuzz::cli
