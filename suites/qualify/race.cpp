#include "suites/qualify/race.h"

#include <sched.h>

#include <cmath>

#include "reference/ops/parse.h"
#include "reports/compare/statistics.h"

namespace dnnfuzz {
namespace {

constexpr int screening_laps = 5;
constexpr int64_t runs_in_a_try = 5;

/// A lap is the best of these: the first warms up, and an interruption only ever adds time.
constexpr int tries_in_a_lap = 3;

/// After this many laps, a case that is nowhere near slower is dropped, which can raise no alarm.
constexpr int64_t laps_before_dropping = 6;

/// 0 when there is none.
double seconds_of(const Result& result, bool is_run) {
  if (standing_of(result) != Standing::accepted) return 0;
  if (!is_run) return result.plan_seconds;
  return result.timings.empty() ? 0 : std::ranges::min(result.timings.front().seconds);
}

std::vector<double> log_ratios(const Laps& laps) {
  std::vector<double> ratios;
  for (size_t lap = 0; lap < laps.before.size(); ++lap)
    ratios.push_back(std::log(laps.after[lap] / laps.before[lap]));
  return ratios;
}

}  // namespace

double Laps::ratio() const { return std::exp(median(log_ratios(*this))); }

bool Laps::looks_slower(const Thresholds& thresholds, double share) const {
  const double floor = is_run ? thresholds.run_floor : thresholds.plan_floor;
  return !is_broken && ratio() - 1 >= share * thresholds.slowdown &&
         (ratio() - 1) * median(before) >= share * floor;
}

double Laps::p_value() const { return signed_rank_p_value(log_ratios(*this)); }

TimePoint Laps::point() const {
  return {line, is_run, median(before), median(before) * ratio(), std::ssize(before)};
}

ExecuteSettings timing_settings(ExecuteSettings settings, bool is_run) {
  settings.checks_results = false;
  settings.timed_runs = runs_in_a_try;
  if (!is_run) settings.plan_only();
  return settings;
}

/// Once a build's first engine is known, naming it spares the planning of all the others.
std::optional<Result> Race::time(Worker& worker, const Build& build, const Laps& laps,
                                 const Result& latest) {
  worker.options().settings = timing_settings(build.worker.settings, laps.is_run);
  if (!laps.is_run || latest.first_engine.empty()) return worker.run({laps.line});
  return worker.run({parse_case(laps.line).set("engine", latest.first_engine).normalize().line()});
}

void Race::add_lap(Laps& laps) {
  std::array<double, 2> best{HUGE_VAL, HUGE_VAL};
  // Old, new, new, old; and the next lap starts with the other.
  const int64_t first = turn_++;
  for (int step = 0; step < 2 * tries_in_a_lap && !laps.is_broken; ++step) {
    const bool is_new = (first + (step + 1) / 2) % 2 == 1;
    Result& latest = is_new ? laps.latest.after : laps.latest.before;
    const std::optional<Result> result = is_new
                                             ? time(workers_.after, builds_.after, laps, latest)
                                             : time(workers_.before, builds_.before, laps, latest);
    laps.is_broken = !result || seconds_of(*result, laps.is_run) <= 0;
    if (result && is_finding(result->verdict)) has_workers_ = false;  // its successor is not pinned
    if (laps.is_broken) return;
    latest = *result;
    best.at(is_new ? 1 : 0) = std::min(best.at(is_new ? 1 : 0), seconds_of(latest, laps.is_run));
  }
  if (laps.is_broken) return;
  // A build that offers more engines is no slower for the time that we take to plan those too.
  const double more_plans =
      static_cast<double>(laps.latest.after.engines_planned) /
      static_cast<double>(std::max<int64_t>(1, laps.latest.before.engines_planned));
  laps.before.push_back(best[0]);
  laps.after.push_back(laps.is_run ? best[1] : best[1] / std::max(1.0, more_plans));
}

/// A process can be slower than its twin for life, by the luck of its addresses, so each lap has
/// new ones. They share a processor, since one may be much faster than another for minutes on end.
void Race::start_workers(int64_t lap) {
  workers_.retire();
  const int processor = sched_getcpu();
  workers_.before.pin(processor);
  workers_.after.pin(processor);
  has_workers_ = true;
  turn_ = lap;
}

void Race::screen(std::span<Laps> cases) {
  for (int lap = 0; lap < screening_laps && !cases.empty(); ++lap) {
    start_workers(lap);
    for (Laps& laps : cases) add_lap(laps);
  }
}

void Race::glance(Laps& laps) {
  if (!has_workers_) start_workers(0);
  for (int lap = 0; lap < screening_laps; ++lap) add_lap(laps);
}

std::vector<TimePoint> Race::test(std::span<Laps> cases, const Thresholds& thresholds,
                                  int64_t repeats, size_t tests) {
  for (Laps& laps : cases) laps.before = laps.after = {};
  for (int64_t lap = 0; lap < repeats; ++lap) {
    const auto is_in_the_race = [&](const Laps& laps) {
      return !laps.is_broken && std::ssize(laps.before) == lap &&
             (lap < laps_before_dropping || laps.looks_slower(thresholds, 0.3));
    };
    if (std::ranges::none_of(cases, is_in_the_race)) break;
    start_workers(lap);
    for (Laps& laps : cases) {
      if (is_in_the_race(laps)) add_lap(laps);
    }
  }
  std::vector<double> p_values;
  for (const Laps& laps : cases)
    p_values.push_back(std::ssize(laps.before) == repeats ? laps.p_value() : 1);
  p_values = holm_corrected(p_values, tests);
  std::vector<TimePoint> points;
  for (size_t place = 0; place < cases.size(); ++place) {
    TimePoint& point = points.emplace_back(cases[place].point());
    point.p_value = p_values[place];
    point.is_slower =
        point.p_value <= thresholds.significance && cases[place].looks_slower(thresholds);
  }
  return points;
}

}  // namespace dnnfuzz
