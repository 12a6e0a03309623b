// Times two builds against each other, turn and turn about, so that a machine's drift hits both.
#pragma once

#include "reports/compare/comparison.h"
#include "suites/tools/qualify/builds.h"

namespace dnnfuzz {

/// The paired times of one case, for planning or for running.
struct TimingSamples {
  std::string line;
  bool is_run = false;
  std::vector<double> before{};
  std::vector<double> after{};
  bool is_broken = false;  ///< one of the builds gave no time
  ResultPair latest{};

  /// The median of new over old.
  [[nodiscard]] double ratio() const;
  /// Whether the medians pass this share of the least effect and of the floor.
  [[nodiscard]] bool looks_slower(const Thresholds& thresholds, double share = 1) const;
  [[nodiscard]] double p_value() const;
  [[nodiscard]] TimePoint point() const;
};

/// What a worker must be told to time a case, and to do nothing else with it.
ExecuteSettings timing_settings(ExecuteSettings settings, bool is_run);

class AbBenchmark {
 public:
  explicit AbBenchmark(const Builds& builds) : builds_(builds), workers_(builds) {}

  /// A few samples each, which prove nothing but tell which cases are worth a test.
  void screen(std::span<TimingSamples> cases);

  /// Takes new samples of all the cases, each round in two fresh processes.
  void sample(std::span<TimingSamples> cases, int64_t rounds);

  /// The same without new processes: quick enough for shrinking, and biased.
  void glance(TimingSamples& samples);

  /// Takes new samples, each in two fresh processes, and gives which cases are slower by the test.
  /// `tests` is the number of cases that these were picked from.
  std::vector<TimePoint> test(std::span<TimingSamples> cases, const Thresholds& thresholds,
                              int64_t repeats, size_t tests);

 private:
  void start_workers(int64_t round);
  void add_round(TimingSamples& samples);
  std::optional<Result> time(WorkerProcess& worker, const Build& build,
                             const TimingSamples& samples, const Result& latest);

  const Builds& builds_;
  WorkerPair workers_;
  int64_t turn_ = 0;
  bool has_workers_ = false;
};

}  // namespace dnnfuzz
