// dnnfuzz-conformance: GoogleTest's command line, with the options that say where cases run.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "reference/core/errors.h"
#include "reports/view/text/text.h"
#include "suites/conformance/case_runner.h"
#include "suites/harness/process/probe.h"
#include "suites/harness/record/recording_file.h"
#include "suites/harness/worker/serve.h"
#include "suites/tools/cli/command_line.h"
#include "suites/tools/cli/guarded.h"
#include "suites/tools/cli/verdict.h"

namespace dnnfuzz::conformance {
namespace {

void set_up(Bench& bench, cli::Options options) {
  options.program = std::filesystem::path(options.program).replace_filename("dnnfuzz");
  const bool excuses_known =
      !fails(cli::fail_on_of(options, {FailOn::unlisted, FailOn::any}), {.listing = Listing::own});
  const KnownIssues issues = excuses_known ? load_known_issues(options.known) : KnownIssues{};
  WorkerOptions worker = cli::worker_options_of(options);
  bench.environment = probe(worker);
  bench.account = {bench.environment.depth, cli::least_share_of(options)};
  // On a CPU, the layers of the networks would take hours at their real size.
  worker.settings.is_own_case = bench.environment.target == TargetKind::cudnn;
  if (options.memory.empty()) worker.settings.memory_budget = int64_t{1} << 30;
  bench.replay_prefix = cli::replay_prefix(options, worker);
  if (worker.recording) worker.recording->begin("conformance", &bench.environment);
  bench.known.emplace(issues, bench.environment, worker);
  bench.worker = std::make_unique<WorkerProcess>(worker);
  const std::string subject = fmt::format("{}; deepest tier: {}", describe(bench.environment),
                                          name_of(bench.environment.depth));
  testing::Test::RecordProperty("environment", subject);
  fmt::print(stderr, "Testing {}\n", subject);
  for (const std::string& part : bench.environment.left_out)
    fmt::print(stderr, "Left out: {}\n", part);
}

/// A name that is gone, as after an upgrade of dnnfuzz, starts the round anew.
std::vector<NamedCase> cases_from(const std::string& first) {
  std::vector<NamedCase> cases = named_cases();
  // Without a GPU these are only skipped, which would fill a first short night.
  std::ranges::stable_partition(cases, std::not_fn(&NamedCase::must_execute));
  const auto start = std::ranges::find(
      cases, first, [](const NamedCase& named) { return named.suite + "." + named.name; });
  if (start == cases.end() && !first.empty())
    fmt::print(stderr, "No test is named {}, so the first one starts\n", excerpt(first));
  std::ranges::rotate(cases, start);
  return cases;
}

cli::Exit run_suite(const cli::Options& options) {
  Bench bench;
  if (!options.time.empty()) bench.seconds = cli::parse_seconds("--time", options.time);
  for (int64_t turn = 0; const NamedCase& named : cases_from(options.first))
    register_case(named, turn++, bench);
  const bool only_lists = testing::GTEST_FLAG(list_tests);
  if (!only_lists) set_up(bench, options);
  const bool has_failed = RUN_ALL_TESTS() != 0;
  if (bench.trouble) std::rethrow_exception(bench.trouble);
  if (bench.late > 0) fmt::print("--time ran out before {}\n", counted(bench.late, "case"));
  EndState end_state{.failures = has_failed ? 1 : 0, .shortfall = bench.account.shortfall()};
  if (bench.passed == 0 && !only_lists)
    end_state.shortfall =
        "no case passed: none was chosen, or each was skipped or shows a known issue";
  if (!only_lists)
    fmt::print("{} of {} cases that could reach the {} tier were tested there\n",
               bench.account.drawn_done, bench.account.drawn + bench.account.own,
               name_of(bench.account.tier));
  if (bench.worker && bench.worker->options().recording)
    bench.worker->options().recording->end(end_state);
  return cli::exit_of(end_state, options);
}

cli::Exit execute(Words arguments) {
  using enum cli::Group;
  cli::Verb verb{"conformance", run_suite,
                 "Run the named cases; GoogleTest's --gtest_ options apply too",
                 "--cudnn LIB --gtest_filter='resnet50.*' --gtest_output=xml:results.xml"};
  verb.take(&cli::Options::fail_on, "new, or any: known issues fail too")
      .take(&cli::Options::time, "Stop after this long, once enough has run to pass")
      .take(&cli::Options::first)
      .take({target, library, device, budget, known, share, record});
  arguments.insert(arguments.begin() + 1, "conformance");
  return cli::execute({verb}, arguments);
}

}  // namespace
}  // namespace dnnfuzz::conformance

int main(int count, char** arguments) {
  using namespace dnnfuzz;
  if (count == 2 && std::string_view(arguments[1]) == worker_argument) serve();
  testing::InitGoogleTest(&count, arguments);
  return static_cast<int>(
      cli::guarded([&] { return conformance::execute({arguments, arguments + count}); }));
}
