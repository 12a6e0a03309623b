#include "suites/conformance/case_runner.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "reports/faults/buckets.h"
#include "reports/view/text/text.h"
#include "suites/harness/campaign/known_check.h"

namespace dnnfuzz::conformance {
namespace {

constexpr int64_t timed_runs = 10;

class CaseTest : public testing::Test {
 public:
  CaseTest(NamedCase named, int64_t turn, Bench& bench)
      : named_(std::move(named)), turn_(turn), bench_(bench) {}

  void TestBody() override {
    if (bench_.trouble) GTEST_SKIP() << "the run has ended";
    if (is_time_up()) {
      ++bench_.late;
      RecordProperty("late", std::to_string(turn_));
      GTEST_SKIP() << "--time ran out";
    }
    if (named_.has_pressure && !bench_.environment.is_gpu_live)
      GTEST_SKIP() << "it needs a GPU's memory to fill";
    if (named_.is_timed && bench_.environment.depth < Tier::execute)
      GTEST_SKIP() << "it needs the execute tier to be timed";
    try {
      const Result result = without_shallow_pass(run());
      record(result);
      count(result);
      conclude(result);
    } catch (const std::runtime_error& error) {
      bench_.trouble = std::current_exception();
      FAIL() << error.what();
    }
  }

 private:
  /// A stretch of the suite may be of cases that this machine cannot run, and those prove nothing.
  [[nodiscard]] bool is_time_up() const {
    return bench_.clock.seconds() > bench_.seconds && bench_.passed > 0 &&
           bench_.account.shortfall().empty();
  }

  [[nodiscard]] const KnownIssue* issue_of(Result result) const {
    bench_.known->try_cures(result, trying_on(*bench_.worker, bench_.worker->options().settings));
    return bench_.known->find(result);
  }

  [[nodiscard]] Result run() const {
    ExecuteSettings settings = bench_.worker->options().settings;
    settings.tries_memory_pressure = settings.tries_memory_pressure || named_.has_pressure;
    if (named_.is_timed) settings.timed_runs = timed_runs;
    std::vector<Result> results;
    bench_.worker->run({.lines = {named_.line}, .settings = settings, .is_recorded = true},
                       results);
    if (!is_finding(results.at(0).verdict)) return results.front();
    // A fault counts only when it also shows without the cases that ran before.
    bench_.worker->retire();
    bench_.worker->run({.lines = {named_.line}, .settings = settings}, results);
    if (is_finding(results.at(1).verdict)) return results.back();
    const Result& stray = results.front();
    RecordProperty("unconfirmed", stray.signature.text());
    const bool recurs =
        issue_of(stray) == nullptr && ++bench_.strays[symptom_of(stray.signature)] >= recurring;
    if (recurs) return stray;
    Result unsure = results.back();
    unsure.verdict = Verdict::inconclusive;
    unsure.reason = {Reason::stray, stray.signature.text()};
    return unsure;
  }

  [[nodiscard]] Result without_shallow_pass(Result result) const {
    // Nor does a refusal clear it, which may be the defect itself.
    const bool is_shallow = result.verdict == Verdict::unsupported ||
                            result.verdict == Verdict::refused ||
                            (result.verdict == Verdict::pass && result.tier < Tier::execute);
    if (named_.must_execute && is_shallow) {
      result.verdict = Verdict::skipped;
      result.reason = "it was not executed, and only that can show its defect";
    }
    return result;
  }

  /// Nothing is shrunk here. But where an entry's own example is sound, the fault is another one.
  [[nodiscard]] bool is_stale(const KnownIssue& issue) const {
    const auto [entry, is_new] = bench_.is_stale.try_emplace(&issue, false);
    if (is_new && !issue.is_default) {
      bench_.worker->retire();
      entry->second = check_example(issue, bench_.worker->options(), bench_.environment).state ==
                      ExampleCheck::State::gone;
    }
    return entry->second;
  }

  /// Many cases need a GPU, or a large one, so only a share must run. But no option may keep a case
  /// from running that is marked to.
  void count(const Result& result) {
    const ExecuteSettings& settings = bench_.worker->options().settings;
    const bool is_over_given_limit =
        (result.reason == Reason::over_memory && settings.is_memory_given) ||
        (result.reason == Reason::over_work && settings.work_limit > 0);
    if (result.reason == Reason::killed || (is_over_given_limit && named_.must_run)) {
      bench_.account.add_own(result);
    } else {
      bench_.account.add_drawn(result);
    }
  }

  void record(const Result& result) const {
    RecordProperty("case", named_.line);
    RecordProperty("verdict", name_of(result.verdict));
    RecordProperty("tier", name_of(result.tier));
    if (result.timings.empty()) return;
    std::vector<double> seconds = result.timings.front().seconds;
    std::ranges::sort(seconds);
    const std::string median = fmt::format("{:.1f}", 1e6 * seconds[seconds.size() / 2]);
    RecordProperty("microseconds", median);
    fmt::print("{}.{}: {} us on engine {}\n", named_.suite, named_.name, median,
               result.timings.front().engine);
  }

  [[nodiscard]] bool misses_its_demand(const Result& result) const {
    if (result.verdict == Verdict::skipped || result.reason.kind == Reason::stray) return false;
    if (named_.must_run && result.verdict == Verdict::unsupported) return true;
    return !named_.status.empty() &&
           (result.verdict != Verdict::refused || !result.status.starts_with(named_.status));
  }

  /// A case passes only when it was run, or when a rule gave the library cause to decline it.
  void conclude(const Result& result) {
    const std::string story = fmt::format("{}Replay: {} {}", result_text(result),
                                          bench_.replay_prefix, shell_quote(named_.line));
    if (is_finding(result.verdict)) {
      const KnownIssue* issue = issue_of(result);
      if (issue != nullptr && !is_stale(*issue)) {
        RecordProperty("known", issue->id);
        GTEST_SKIP() << "known issue " << issue->id << "\n" << story;
      }
    }
    if (result.verdict >= Verdict::wrong_status) FAIL() << story;
    if (misses_its_demand(result))
      FAIL() << (named_.must_run ? "it must run\n" : "it must get " + named_.status + "\n")
             << story;
    const bool is_declined_by_rule = result.verdict == Verdict::unsupported && !result.rule.empty();
    if (result.verdict != Verdict::pass && result.verdict != Verdict::refused &&
        !is_declined_by_rule)
      GTEST_SKIP() << result_text(result);
    ++bench_.passed;
  }

  NamedCase named_;
  int64_t turn_;
  Bench& bench_;
};

}  // namespace

void register_case(const NamedCase& named, int64_t turn, Bench& bench) {
  testing::RegisterTest(
      named.suite.c_str(), named.name.c_str(), nullptr, nullptr, (named.suite + ".txt").c_str(), 1,
      [named, turn, &bench]() -> testing::Test* { return new CaseTest(named, turn, bench); });
}

}  // namespace dnnfuzz::conformance
