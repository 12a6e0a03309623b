// A run: cases through workers into the store, and then each fault through triage.
#pragma once

#include "reports/store/run.h"
#include "suites/harness/triage/known_faults.h"

namespace dnnfuzz {

struct Progress {
  bool is_triage = false;
  int64_t done = 0;  ///< cases, or findings looked into
  int64_t faults = 0;
  double seconds = 0;
  double seconds_left = 0;
};

struct Campaign {
  WorkerOptions worker;
  std::filesystem::path folder;
  RunFacts facts;
  int64_t cases = largest_int64;  ///< over all shards
  int64_t own_cases = 0;          ///< the first so many are the user's, and each is owed an answer
  double seconds = std::numeric_limits<double>::infinity();
  /// Shared by all findings. By default half of the time spent fuzzing, and a minute at least.
  std::optional<double> triage_seconds;
  /// Of that, for the faults that the default list or a calibrated entry explains.
  std::optional<double> known_seconds;
  bool has_triage = true;
  KnownIssues known;
  /// The same on this build, from `run_campaign` on.
  std::shared_ptr<KnownFaults> known_faults =
      std::make_shared<KnownFaults>(KnownIssues{}, Environment{});
  Shard shard;
  bool is_resumed = false;
  bool is_steered = false;
  Words carried;  ///< a steered run's corpus, which is not in the recipe
  std::function<bool(int64_t index)> is_left_out = [](int64_t) { return false; };
  int64_t jobs = 1;
  std::string replay_prefix;
  Stop stop = never;
  std::function<void(const Progress&)> show = [](const Progress&) {};
  Extents devices{0};  ///< the threads take them in turn

  [[nodiscard]] int64_t device_of(int64_t thread) const {
    return devices[to_size(thread) % devices.size()];
  }
  [[nodiscard]] WorkerOptions worker_on(int64_t device) const;
  /// With the budgets under which that result came about.
  [[nodiscard]] WorkerOptions worker_for(const Result& result, int64_t device) const;
  /// Whether the fault cannot fail this run: a known issue covers it, or it is not practical.
  [[nodiscard]] bool cannot_fail_for(const Result& result) const;
};

/// Writes the folder, whatever ends the run; `facts.ending` of the result says what did.
/// Throws InputError, and EnvironmentError when the folder cannot be written.
Run run_campaign(Campaign campaign);

}  // namespace dnnfuzz
