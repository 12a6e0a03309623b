// Times the library's choice and its best engine for each case, under Google Benchmark.
#pragma once

#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

struct TimingRequest {
  Words lines;  ///< a line that is repeated is timed once and counted as often in the total
  int64_t repetitions = 5;
  std::function<void(const Result&)> keep = [](const Result&) {};
};

struct TimingReport {
  std::string text;
  std::string json;  ///< Google Benchmark's format
  int64_t timed = 0;
  Verdict worst = Verdict::skipped;
};

TimingReport time_cases(const WorkerOptions& options, const Environment& environment,
                        const TimingRequest& request);

}  // namespace dnnfuzz
