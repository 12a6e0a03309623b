#include "suites/tools/qualify/confirmation.h"

#include <fmt/core.h>

#include <utility>

#include "generators/shrink/shrink.h"
#include "reference/core/ordinary.h"
#include "reference/core/practical.h"
#include "reference/core/stopwatch.h"
#include "reference/ops/parse.h"
#include "reports/faults/practicality.h"
#include "suites/harness/triage/investigate.h"
#include "suites/tools/qualify/change_repro.h"
#include "suites/tools/qualify/model_times.h"
#include "suites/tools/qualify/new_fault.h"

namespace dnnfuzz {
namespace {

/// Lets an investigation see both builds as one. It keeps their latest answers.
class PairRunner final : public LineRunner {
 public:
  PairRunner(const Builds& builds, std::optional<ResultPair>& latest)
      : workers_(builds), latest_(latest) {}

  std::optional<Result> run(const Words& lines, double soft_timeout) override {
    latest_ = workers_.run(lines.back(), soft_timeout);
    return latest_ ? std::optional(latest_->after) : std::nullopt;
  }
  void retire() override { workers_.retire(); }

 private:
  WorkerPair workers_;
  std::optional<ResultPair>& latest_;
};

class Confirmer {
 public:
  Confirmer(const Confirmation& confirmation, RunDiff& run_diff)
      : confirmation_(confirmation),
        builds_(confirmation.builds),
        run_diff_(run_diff),
        workers_(builds_) {}

  void run() {
    settle_slow_cases();
    for (const auto& [difference, pairs] : run_diff_.lost_offers)
      ask_other_heuristics(difference, pairs);
    if (confirmation_.timing.cases > 0 && run_diff_.comparison.compared[1] > 0) {
      if (!run_diff_.planned.sample.empty() || builds_.after.environment.depth == Tier::execute)
        confirmation_.tell("timing both builds");
      workers_.retire();
      find_slowdowns(builds_, confirmation_.timing, run_diff_);
      time_models(builds_, confirmation_.timing, run_diff_);
    }
    clock_ = {};
    std::vector<Change*> regressions;
    std::vector<Change*> others;
    for (auto& [difference, change] : run_diff_.changes) {
      change.finding.replay = replay_of(change);
      if (!change.finding.doubt.empty() || difference.kind == ChangeKind::shared_finding) continue;
      if (change.is_settled) {
        change.after += "; another heuristic or engine still takes it";
        continue;
      }
      const Thresholds& thresholds = run_diff_.differ.thresholds;
      if (thresholds.regressions.contains(difference.kind) &&
          thresholds.counts(change.finding.is_practical)) {
        regressions.push_back(&change);
      } else if (!run_diff_.is_layer(change.finding.line)) {
        // A layer that only changes its engine is of interest at its own size.
        others.push_back(&change);
      }
    }
    look_into_all(regressions, true);
    // These decide nothing, so nobody should wait long for them.
    constexpr double share_for_others = 0.15;
    deadline_ = std::min(deadline_, clock_.seconds() + share_for_others * confirmation_.seconds);
    look_into_all(others, false);
    for (const Change& change : shared_) move_to_shared(change);
  }

 private:
  void move_to_shared(Change change) {
    run_diff_.changes.erase(change.difference);
    change.difference.kind = ChangeKind::shared_finding;
    const auto [entry, is_new] = run_diff_.changes.try_emplace(change.difference, change);
    if (!is_new) entry->second.finding.count += change.finding.count;
  }
  [[nodiscard]] double seconds_left() const { return std::max(0.0, deadline_ - clock_.seconds()); }

  /// Those that only the new build was slow on come first, as they may be new hangs.
  void settle_slow_cases() {
    std::vector<ResultPair> pairs = std::exchange(run_diff_.unsettled, {});
    std::ranges::stable_partition(pairs,
                                  [](const ResultPair& pair) { return pair.after.is_deferred(); });
    for (const ResultPair& stored : pairs) {
      if (clock_.seconds() > confirmation_.seconds / 2 && !is_finding(stored.after.verdict)) {
        if (stored.after.is_deferred() && run_diff_.differ.thresholds.counts(is_practical(
                                              stored.after.line, builds_.after.environment)))
          run_diff_.comparison.shortfall = fmt::format(
              "only the new build was slow on '{}', and --triage-time ran out before that was "
              "settled",
              stored.after.line);
        continue;
      }
      confirmation_.tell("giving a slow case the whole timeout");
      std::optional<ResultPair> fresh = workers_.run(stored.after.line);
      if (!fresh) return;
      run_diff_.settle(stored, *fresh);
    }
  }

  /// Frameworks go on to the fallback, so support is lost only where no engine at all is left.
  void ask_other_heuristics(const Difference& difference, const std::vector<ResultPair>& pairs) {
    confirmation_.tell("asking every heuristic for " + difference.signature);
    const int64_t count = run_diff_.changes.at(difference).finding.count;
    run_diff_.changes.erase(difference);
    const Difference harmless{
        ChangeKind::changed_engine,
        "changed-engine " + subject_of(pairs.front().after.line) + " none from one heuristic"};
    for (const ResultPair& stored : pairs) {
      const std::string line = parse_case(stored.after.line).reset("heuristic").normalize().line();
      const std::optional<ResultPair> wider = workers_.run(line);
      if (!wider) return;
      const std::vector<Difference> found = run_diff_.differ.differences(*wider);
      if (!found.empty() && found.front().kind <= ChangeKind::lost_support) {
        run_diff_.add_example(found.front(), *wider);
      } else if (response_of(wider->after) == Response::accepted) {
        run_diff_.add_example(harmless, stored);
        run_diff_.change_for(harmless).is_settled = true;
      } else {
        run_diff_.add_example(difference, stored);
        run_diff_.change_for(difference).finding.doubt =
            "with every heuristic, the new build gives " + answer_line(wider->after);
      }
    }
    if (count > std::ssize(pairs))
      run_diff_.comparison.caveats.push_back(
          fmt::format("{}: the other heuristics were asked for {} of {} cases",
                      difference.signature, pairs.size(), count));
  }

  void look_into_all(const std::vector<Change*>& changes, bool are_regressions) {
    for (size_t place = 0; place < changes.size() && !builds_.stop(); ++place) {
      Change& change = *changes[place];
      if (!are_regressions && seconds_left() == 0) return;
      if (are_regressions) confirmation_.tell("looking into " + change.difference.signature);
      const double seconds = seconds_left() / static_cast<double>(changes.size() - place);
      const ChangeKind kind = change.difference.kind;
      if (kind == ChangeKind::new_finding) {
        if (!is_new_fault(confirmation_, run_diff_, workers_.before, change, seconds))
          shared_.push_back(change);
        continue;
      }
      const bool is_slowdown = kind == ChangeKind::slower_plan || kind == ChangeKind::slower_run;
      if (is_slowdown) shrink_slowdown(change, seconds);
      if (!is_slowdown)
        look_into(change, are_regressions, kind == ChangeKind::fixed_finding ? 0 : seconds);
      change.finding.is_ordinary = is_ordinary(parse_case(change.finding.line));
      change.finding.is_practical = is_practical(change.finding.line, builds_.after.environment);
      change.finding.replay = replay_of(change);
      workers_.retire();
      if (change.finding.doubt.empty())
        write_change_repro(builds_, run_diff_.differ, confirmation_.folder, change);
    }
  }

  [[nodiscard]] std::string replay_of(const Change& change) const {
    const std::string line = shell_quote(change.finding.line);
    const std::string before = shell_quote(builds_.before.environment.library);
    const std::string after = shell_quote(builds_.after.environment.library);
    const ChangeKind kind = change.difference.kind;
    if (kind == ChangeKind::slower_plan || kind == ChangeKind::slower_run) {
      return fmt::format("echo {} | {} qualify --corpus - --old {} --new {}{}{}", line,
                         confirmation_.program, before, after, confirmation_.case_options,
                         confirmation_.timing_options);
    }
    return fmt::format("{} bisect --cudnn {} --cudnn {}{}{} {}", confirmation_.program, before,
                       after, confirmation_.case_options,
                       kind == ChangeKind::workspace_growth ? confirmation_.workspace_options : "",
                       line);
  }

  /// A regression must show in every fresh process. But a model needs its layer in every process,
  /// so there one more sighting is enough, if the old build gives the layer an engine each time.
  bool confirms(Change& change, const ResultPair& example, bool is_regression, double seconds) {
    std::optional<ResultPair> latest;
    std::map<std::string, ResultPair> shown;
    bool is_old_build_sound = true;
    TriageRequest request{
        [&](const Stop&) { return std::make_unique<PairRunner>(builds_, latest); },
        [](Finding&, const Result&, const Stop&, const Stop&) {}, ""};
    request.seconds = seconds;
    request.stop = builds_.stop;
    request.workloads = &confirmation_.workloads;
    request.environment = builds_.after.environment;
    request.fresh_processes = is_regression ? fresh_tries : 1;
    request.counts = [&](const Words& lines, const Result&) {
      const bool differs = run_diff_.differ.shows(latest.value(), change.difference);
      if (differs) shown.insert_or_assign(lines.back(), *latest);
      if (!differs && lines.back() == example.after.line &&
          response_of(latest->before) != Response::accepted)
        is_old_build_sound = false;
      return differs;
    };
    const Finding found = investigate(request, example.after, {});
    const bool may_come_and_go =
        is_regression && run_diff_.is_layer(example.after.line) && is_old_build_sound;
    if (found.hits == 0 || (found.hits < found.tries && !may_come_and_go)) return false;
    change.show(shown.at(found.line));
    Finding& finding = change.finding;
    finding.sizes = found.sizes;
    std::tie(finding.original, finding.hits, finding.tries, finding.is_minimal, finding.fields) =
        std::tie(found.original, found.hits, found.tries, found.is_minimal, found.fields);
    return true;
  }

  void look_into(Change& change, bool is_regression, double seconds) {
    for (const ResultPair& example : change.examples) {
      // It would take a whole timeout to learn what fails no run.
      if (!is_regression && example.before.verdict == Verdict::hang) return;
      if (confirms(change, example, is_regression, seconds) || builds_.stop()) return;
    }
    change.finding.doubt = "it did not show again when both builds were asked anew";
  }

  /// A case must stay well over the thresholds, or it would shrink to where the test cannot tell.
  void shrink_slowdown(Change& change, double seconds) {
    const bool is_run = change.difference.kind == ChangeKind::slower_run;
    Thresholds margins = run_diff_.differ.thresholds;
    margins.slowdown *= 1.5;
    margins.plan_floor *= 2;
    margins.run_floor *= 10;
    AbBenchmark benchmark(builds_);
    const Case original = parse_case(change.finding.line);
    const auto still_slower = [&](const Case& candidate) {
      // Compiling would be another cost, and would take a thousand times as long to time.
      if (original.has("compile") && candidate.flag("compile") && !original.flag("compile"))
        return false;
      if (change.finding.is_practical &&
          !is_practical(candidate, builds_.after.environment.gpu_bytes))
        return false;
      TimingSamples samples{candidate.line(), is_run};
      benchmark.glance(samples);
      return samples.looks_slower(margins);
    };
    const Stopwatch stopwatch;
    const auto is_late = [&] { return builds_.stop() || stopwatch.seconds() > seconds; };
    const Shrunk shrunk = shrink(original, {still_slower, is_late});
    if (shrunk.path.size() == 1) return;
    std::array samples{TimingSamples{shrunk.path.back().line(), is_run}};
    const TimePoint point =
        benchmark.test(samples, run_diff_.differ.thresholds, confirmation_.timing.repeats, 1)
            .front();
    if (!point.is_slower) return;
    show_times(point, change);
    change.finding.is_minimal = shrunk.is_minimal;
  }

  const Confirmation& confirmation_;
  const Builds& builds_;
  RunDiff& run_diff_;
  WorkerPair workers_;
  std::vector<Change> shared_;  ///< faults that were taken for new, and that the old build has too
  Stopwatch clock_;
  double deadline_ = confirmation_.seconds;
};

}  // namespace

void confirm_changes(const Confirmation& confirmation, RunDiff& run_diff) {
  Confirmer(confirmation, run_diff).run();
}

}  // namespace dnnfuzz
