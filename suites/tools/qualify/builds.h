// The two builds of a comparison, and a worker for each.
#pragma once

#include "reports/compare/difference.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

struct Build {
  WorkerOptions worker;
  Environment environment;
};

struct Builds {
  Build before;
  Build after;
  Stop stop = never;
};

/// How many fresh processes a difference must hold in.
inline constexpr int64_t fresh_tries = 3;

class WorkerPair {
 public:
  explicit WorkerPair(const Builds& builds)
      : before(builds.before.worker, builds.stop), after(builds.after.worker, builds.stop) {}

  /// Nothing once stopped.
  std::optional<ResultPair> run(const std::string& line, double soft_timeout = 0) {
    const std::optional<Result> old_result = before.run({line}, soft_timeout);
    const std::optional<Result> new_result = after.run({line}, soft_timeout);
    if (!old_result || !new_result) return std::nullopt;
    return ResultPair{*old_result, *new_result};
  }

  void retire() {
    before.retire();
    after.retire();
  }

  WorkerProcess before;
  WorkerProcess after;
};

}  // namespace dnnfuzz
