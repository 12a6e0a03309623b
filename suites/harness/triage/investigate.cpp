#include "suites/harness/triage/investigate.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "reference/core/ordinary.h"
#include "reference/core/outcome.h"
#include "reference/core/practical.h"
#include "reference/core/stopwatch.h"
#include "reference/ops/parse.h"
#include "reports/faults/buckets.h"
#include "reports/faults/practicality.h"
#include "suites/harness/triage/everyday.h"
#include "suites/harness/triage/failing_sizes.h"
#include "suites/harness/triage/field_notes.h"

namespace dnnfuzz {
namespace {

constexpr int64_t rate_tries = 20;
constexpr int64_t fresh_tries = 3;
/// A try that does not crash costs no process, so a rare crash gets many.
constexpr int64_t crash_tries = 200;

class Investigation {
 public:
  Investigation(const TriageRequest& request, const Result& example)
      : request_(request),
        is_known_(request.is_known(example)),
        was_known_(is_known_),
        stop_(
            [this] { return request_.stop() || (was_known_ && is_known_ && request_.is_late()); }),
        runner_(request.start_runner(stop_)),
        subject_(parse_case(example.line)),
        latest_(example),
        finding_(unexamined(example, request.replay_prefix)) {
    finding_.is_practical = has_practical_sizes(subject_);
  }

  Finding conduct(const Words& earlier, bool is_confirmed) {
    finding_.hits = finding_.tries = is_confirmed ? 1 : 0;
    if (!confirm() && !confirm_after(earlier)) {
      if (!stop_())
        finding_.doubt = fmt::format(
            "it did not show again in {} replays, nor after the cases before it", finding_.tries);
      return finding_;
    }
    finding_.doubt.clear();
    // No smaller case could be told from chance, with a process for each try.
    if (request_.fresh_processes > 0 && finding_.hits < finding_.tries) return finding_;
    cause_ = latest_.fingerprint;
    if (finding_.signature.verdict == Verdict::crash) {
      finding_.describe_as(latest_);
      was_known_ = is_known_ = request_.is_known(latest_);
    }
    finding_.is_practical = could_be_met();
    clock_ = {};
    shrink_earlier_cases();
    take_witness();
    const Case confirmed = subject_;
    shrink_nodes();
    pin();
    const Case original = subject_;
    std::vector<Case> retreats = shrink_case();
    // A fault that leaves state in the worker can lead the search for its nodes astray too.
    if (!is_hang() && subject_ != confirmed && (retreats.empty() || retreats.back() != confirmed))
      retreats.push_back(confirmed);
    // A setting that acts on the first engine alone, such as `find`, may have kept the pin out.
    if (pinned_field_.empty() && subject_ != original && !is_hang()) pin();
    if (!confirmed.has("engine") || !confirmed.named_engine()) prefer_an_offer();
    if (!finding_.is_practical && subject_ != original) finding_.is_practical = could_be_met();
    describe_case();
    if (!(was_known_ && is_known_) && is_finding(finding_.signature.verdict) && !is_hang())
      look_for_second_fault(original);
    take_fingerprint();
    write_folder();
    for (const Case& larger : retreats) {
      if (finding_.doubt.empty() || stop_()) break;
      retreat_to(larger);
    }
    return finding_;
  }

 private:
  [[nodiscard]] bool is_hang() const { return finding_.signature.verdict == Verdict::hang; }

  /// A used worker may have died elsewhere, so it is the confirmed fault that is held in place.
  [[nodiscard]] bool has_same_cause(const Result& result) const {
    return !cause_.is_direct() || cause_.matches(result.fingerprint);
  }

  /// Runs the sequence that the fault needs, if any, and then the case.
  bool shows(const Case& subject, double soft_timeout) {
    Words lines = finding_.earlier;
    lines.push_back(subject.line());
    if (lines.size() > 1 || distrusts_used_workers_) runner_->retire();
    const std::optional<Result> result = runner_->run(lines, soft_timeout);
    if (!result) return false;
    if (is_finding(result->verdict) || result->is_deferred()) faulty_lines_.insert(subject.line());
    if (result->signature == finding_.signature.without_nodes() && has_same_cause(*result)) {
      if (!request_.counts(lines, *result)) return false;
      latest_ = *result;
      return true;
    }
    if (is_finding(result->verdict)) request_.meet(*result);
    return false;
  }

  /// A crash needs a longer soft timeout than a hang: each try is a new worker, whose first calls
  /// are slow.
  bool fails(const Case& subject) {
    return fails(subject, is_hang() ? soft_timeout_seconds : 4 * soft_timeout_seconds);
  }

  bool fails(const Case& subject, double soft_timeout) {
    for (int64_t attempt = 0; attempt < finding_.tries_needed(); ++attempt) {
      if (shows(subject, soft_timeout) && (!needs_own_data_ || latest_.witness.empty()))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool has_practical_sizes(const Case& subject) const {
    return is_practical(subject, request_.environment.gpu_bytes);
  }

  bool could_be_met() {
    Result fault = latest_;
    fault.line = subject_.line();
    return dnnfuzz::could_be_met(fault, request_.environment, *runner_, finding_.earlier,
                                 finding_.tries_needed());
  }

  void count_in_fresh_processes() {
    const int64_t least = request_.fresh_processes;
    while (finding_.tries < (finding_.hits == finding_.tries ? least : 4 * least) && !stop_()) {
      runner_->retire();
      ++finding_.tries;
      if (shows(subject_, 0)) ++finding_.hits;
    }
  }

  /// One hit is enough where each try costs a process or a timeout; otherwise the rate is measured.
  bool confirm() {
    const Stopwatch stopwatch;
    const bool ends_worker = finding_.signature.verdict == Verdict::crash;
    if (request_.fresh_processes > 0) {
      count_in_fresh_processes();
      return finding_.hits > 0;
    }
    while (finding_.tries < (ends_worker ? crash_tries : rate_tries) && !stop_()) {
      const bool is_slow = is_hang() || stopwatch.seconds() > 5;
      if (finding_.hits > 0 && (is_slow || ends_worker)) break;
      if (is_slow && finding_.tries >= (is_hang() ? 1 : fresh_tries)) break;
      if (finding_.hits == 0 && finding_.tries < fresh_tries) runner_->retire();
      ++finding_.tries;
      if (shows(subject_, 0)) ++finding_.hits;
    }
    return finding_.hits > 0;
  }

  bool confirm_after(const Words& earlier) {
    finding_.earlier = earlier;
    if (earlier.empty() || !shows(subject_, 0)) {
      finding_.earlier.clear();
      return false;
    }
    finding_.hits = finding_.tries = 1;
    return true;
  }

  bool fails_after(Words earlier) {
    std::swap(finding_.earlier, earlier);
    if (fails(subject_)) return true;
    finding_.earlier = earlier;
    return false;
  }

  /// Drops halves, then quarters, and so on, and shrinks the cases that are left.
  void shrink_earlier_cases() {
    for (size_t width = (finding_.earlier.size() + 1) / 2; width > 0; width /= 2) {
      for (size_t first = 0; first < finding_.earlier.size() && finding_.earlier.size() > 1 &&
                             !is_out_of_time(0.5);) {
        Words fewer = finding_.earlier;
        fewer.erase(
            fewer.begin() + static_cast<std::ptrdiff_t>(first),
            fewer.begin() + static_cast<std::ptrdiff_t>(std::min(first + width, fewer.size())));
        if (fewer.empty() || !fails_after(fewer)) first += width;
      }
    }
    for (size_t place = 0; place < finding_.earlier.size(); ++place) {
      ShrinkGoal earlier_goal = goal(0.5);
      earlier_goal.still_fails = [&](const Case& candidate) {
        Words changed = finding_.earlier;
        changed[place] = candidate.line();
        return fails_after(changed);
      };
      shrink(parse_case(finding_.earlier[place]), earlier_goal);
    }
  }

  /// A small case runs with no further data, so the data that showed the fault must be its own.
  void take_witness() {
    if (latest_.witness.empty()) return;
    const Case witness = parse_case(latest_.witness);
    needs_own_data_ = true;
    needs_own_data_ = fails(witness);
    if (needs_own_data_) subject_ = witness;
  }

  /// Before an engine is pinned, since a smaller graph has other engines.
  void shrink_nodes() {
    if (!subject_.has("graph")) return;
    ShrinkGoal wanted = goal(0.5);
    wanted.moves = Moves::nodes;
    subject_ = shrink(subject_, wanted).path.back();
  }

  /// One engine or heuristic is quicker to try than all, and its repro is short.
  void pin() {
    const std::string setting = latest_.pin;
    if (setting.empty()) return;
    for (const std::string& narrowing : {engine_family(setting), setting}) {
      Case pinned = subject_;
      apply_setting(pinned, narrowing);
      if (!fails(pinned.normalize())) continue;
      unpinned_ = std::exchange(subject_, pinned);
      pinned_field_ = narrowing.substr(0, narrowing.find('='));
      return;
    }
  }

  /// Another release may decline an engine that is named by its index, and still offer it with
  /// knobs that fail. The repro, a night's replay and an accepted entry would all take that for a
  /// fix.
  void prefer_an_offer() {
    if (pinned_field_ != "engine" || !does_not_build(finding_.signature)) return;
    const Case offered = Case(subject_).reset("engine").set("heuristic", "a").normalize();
    if (!fails(offered)) return;
    subject_ = offered;
    pinned_field_ = "heuristic";
    finding_.describe_as(latest_);
  }

  [[nodiscard]] bool is_out_of_time(double share) const {
    return stop_() || clock_.seconds() > request_.seconds * share;
  }

  ShrinkGoal goal(double share_of_time) {
    const auto still_fails = [this](const Case& candidate) {
      const auto [entry, is_new] = answers_.try_emplace(candidate.line(), false);
      if (is_new) entry->second = fails(candidate);
      return entry->second;
    };
    return {still_fails, [this, share_of_time] { return is_out_of_time(share_of_time); },
            Moves::all, pinned_field_};
  }

  /// Simplest first. A hang may fade into mere slowness as its numbers shrink, so it has a second
  /// candidate from which only whole fields were taken.
  std::vector<Shrunk> shrink_candidates() {
    ShrinkGoal wanted = goal(is_hang() ? 0.6 : 0.85);
    wanted.still_fails = [this, fails = wanted.still_fails](const Case& candidate) {
      if ((finding_.is_practical && !has_practical_sizes(candidate)) || !fails(candidate))
        return false;
      is_known_ = is_known_ && request_.is_known(latest_);
      return true;
    };
    if (!is_hang()) return {shrink(subject_, wanted)};
    wanted.moves = Moves::resets;
    Shrunk coarse = shrink(subject_, wanted);
    coarse.is_minimal = false;
    wanted.moves = Moves::all;
    return {shrink(coarse.path.back(), wanted), coarse};
  }

  /// Shrinking ran on a used worker and with a short soft timeout, so its end is checked on a fresh
  /// one with the whole timeout.
  std::optional<Shrunk> shrink_and_check(const Case& confirmed) {
    for (const Shrunk& shrunk : shrink_candidates()) {
      runner_->retire();
      if (shrunk.path.back() == confirmed) return shrunk;
      if (!fails(shrunk.path.back(), 0)) continue;
      finding_.describe_as(latest_);
      is_known_ = request_.is_known(latest_);
      return shrunk;
    }
    return std::nullopt;
  }

  /// Gives the cases to fall back on if the shrunk one has no repro, simplest first.
  std::vector<Case> shrink_case() {
    const Case confirmed = unpinned_.value_or(subject_);
    std::optional<Shrunk> shrunk = shrink_and_check(confirmed);
    if (!shrunk && !is_hang() && finding_.earlier.empty()) {
      // What earlier tries left in the worker led the search astray. A process for each is slower.
      distrusts_used_workers_ = true;
      answers_.clear();
      shrunk = shrink_and_check(confirmed);
    }
    subject_ = shrunk ? shrunk->path.back() : confirmed;
    finding_.is_minimal = shrunk && shrunk->is_minimal;
    if (subject_ == confirmed || is_hang()) return {};
    return {shrunk->path[shrunk->path.size() / 2], confirmed};
  }

  /// Shrinking can slide into a case that fails only by what memory happens to hold. A fault that
  /// a larger case shows reliably must not be lost for that.
  void retreat_to(const Case& larger) {
    runner_->retire();
    if (larger == subject_ || !fails(larger, 0)) return;
    subject_ = larger;
    finding_.describe_as(latest_);
    finding_.is_minimal = false;
    finding_.doubt.clear();
    // The smaller case's repro ran clean, and must not pass for this one's if none is written.
    finding_.folder.clear();
    finding_.repro_outcome.clear();
    finding_.pictures.clear();
    describe_case();
    write_folder();
  }

  void take_fingerprint() {
    Fingerprint& fingerprint = finding_.fingerprint;
    if (fingerprint.is_direct() || (fingerprint.kind == Fingerprint::cures && is_known_)) return;
    const bool is_telling = finding_.is_minimal && is_finding(finding_.signature.verdict);
    fingerprint = is_telling ? needs_of(subject_) : Fingerprint{};
  }

  void describe_case() {
    finding_.line = subject_.line();
    finding_.is_ordinary = is_ordinary(subject_);
    finding_.replay = request_.replay_prefix + " " + shell_quote(finding_.line);
    if (is_hang()) return;
    finding_.fields = vary_fields(subject_, verdict_goal(), [this](const Case& changed) {
      return faulty_lines_.contains(changed.line());
    });
  }

  /// Whether a new case is excused by what it shrank to is a verdict, and so is never cut short.
  ShrinkGoal verdict_goal() {
    ShrinkGoal wanted = goal(1);
    if (is_known_ && !was_known_) wanted.is_out_of_time = request_.stop;
    return wanted;
  }

  /// Shrinking can slide from one fault into another of the same signature. Where what cures the
  /// shrunk case does not cure the original, that is shrunk again with the cure held in place.
  void look_for_second_fault(const Case& original) {
    const std::optional<Uncured> uncured =
        find_uncured(original, subject_, finding_.fields, verdict_goal());
    const std::optional<Shrunk> second = uncured ? shrink_uncured(*uncured) : std::nullopt;
    if (!second) return;
    finding_.other_line = second->path.back().line();
    other_ = latest_;
    if (!is_known_ || request_.is_known(latest_)) return;
    is_known_ = false;
    finding_.other_line = std::exchange(subject_, second->path.back()).line();
    other_.detail = finding_.detail;
    finding_.describe_as(latest_);
    finding_.is_minimal = second->is_minimal;
    describe_case();
  }

  std::optional<Shrunk> shrink_uncured(const Uncured& uncured) {
    ShrinkGoal wanted = goal(1.25);
    wanted.still_fails = [&uncured, fails = wanted.still_fails](const Case& candidate) {
      const std::string& field = uncured.field;
      const bool holds_cure = uncured.subject.is_set(field)
                                  ? candidate.value(field) == uncured.subject.value(field)
                                  : !candidate.is_set(field);
      return holds_cure && fails(candidate);
    };
    Shrunk shrunk = shrink(uncured.subject, wanted);
    runner_->retire();
    return shrunk.path.back() != subject_ && fails(shrunk.path.back(), 0) ? std::optional(shrunk)
                                                                          : std::nullopt;
  }

  void write_folder() {
    runner_->retire();
    request_.write_up(finding_, other_, stop_, request_.is_late);
  }

  const TriageRequest& request_;
  bool is_known_;   ///< of the case that now stands for the fault
  bool was_known_;  ///< of the example
  Stop stop_;
  std::unique_ptr<LineRunner> runner_;
  Case subject_;
  std::optional<Case> unpinned_;
  bool needs_own_data_ = false;
  std::string pinned_field_;

  Fingerprint cause_;
  Result latest_;
  Result other_;
  Finding finding_;
  std::map<std::string, bool> answers_;
  std::set<std::string> faulty_lines_;  ///< with any fault
  bool distrusts_used_workers_ = false;
  Stopwatch clock_;
};

/// Empty unless the example is a point of a layer's ranges.
std::string sizes_like(const Result& example, const TriageRequest& request, LineRunner& runner) {
  if (request.workloads == nullptr) return "";
  const double soft_timeout = example.signature.verdict == Verdict::hang ? soft_timeout_seconds : 0;
  const auto fails = [&](const Case& subject) {
    const std::optional<Result> result = runner.run({subject.line()}, soft_timeout);
    return result && symptom_of(result->signature) == symptom_of(example.signature) &&
           request.counts({subject.line()}, *result);
  };
  for (const Workload& workload : *request.workloads) {
    const auto layer = std::ranges::find_if(workload.layers, [&](const Layer& each) {
      return each.ranges && each.line == example.line;
    });
    if (layer == workload.layers.end()) continue;
    const Stopwatch stopwatch;
    return failing_sizes(*layer->ranges, layer->point, fails,
                         [&] { return request.stop() || stopwatch.seconds() > request.seconds; });
  }
  return "";
}

}  // namespace

/// Where the case tries more engines than are offered, each heuristic is asked alone. With fewer
/// engines the signature may name another one, or none.
bool could_be_met(const Result& fault, const Environment& environment, LineRunner& runner,
                  const Words& earlier, int64_t tries) {
  const Practicality practicality = practicality_of(fault, environment);
  if (practicality != Practicality::likely || !is_finding(fault.signature.verdict))
    return practicality != Practicality::none;
  const double soft_timeout = fault.signature.verdict == Verdict::hang ? soft_timeout_seconds : 0;
  for (const std::string& heuristic :
       does_not_build(fault.signature) ? Words{"framework"} : Words{"a", "fallback", "b"}) {
    Words lines = earlier;
    lines.push_back(parse_case(fault.line)
                        .reset("engine")
                        .reset("knobs")
                        .set("heuristic", heuristic)
                        .normalize()
                        .line());
    for (int64_t attempt = 0; attempt < tries; ++attempt) {
      const std::optional<Result> result = runner.run(lines, soft_timeout);
      if (!result || symptom_of(result->signature) == symptom_of(fault.signature)) return true;
    }
  }
  return false;
}

Finding unexamined(const Result& example, const std::string& replay_prefix) {
  Finding finding;
  finding.signature = example.signature;
  finding.fingerprint = example.fingerprint;
  finding.original = finding.line = example.line;
  finding.describe_as(example);
  finding.tier = example.tier;
  finding.device = example.device;
  finding.doubt = "the run ended before it was tried again";
  finding.replay = replay_prefix + " " + shell_quote(example.line);
  return finding;
}

Finding investigate(const TriageRequest& request, const Result& example, const Words& earlier,
                    bool is_confirmed) {
  Finding finding = Investigation(request, example).conduct(earlier, is_confirmed);
  if (finding.doubt.empty()) {
    const std::unique_ptr<LineRunner> runner = request.start_runner(request.stop);
    // Bisection needs a fault that shows each time.
    if (finding.hits == finding.tries && finding.earlier.empty())
      finding.sizes = sizes_like(example, request, *runner);
    if (!request.is_known(example))
      finding.doubt = why_only_a_card_can_tell(example, request.environment, *runner);
    finding.is_open = !finding.doubt.empty();
    return finding;
  }
  if (request.sightings < recurring) return finding;
  // Each crash took a worker of its own, so they confirm each other.
  finding.is_open = finding.signature.verdict != Verdict::crash || request.stop();
  if (!finding.is_open) {
    finding.detail += fmt::format(" {} separate workers died in this way, but {}.",
                                  request.sightings, std::exchange(finding.doubt, ""));
  }
  return finding;
}

}  // namespace dnnfuzz
