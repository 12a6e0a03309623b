// Runs one function on several threads, each of which supervises its own worker.
#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "suites/harness/process/worker_process.h"

namespace dnnfuzz {

/// Calls `tick` on this thread a few times a second until all threads are done. When a thread or
/// the tick throws, the threads' Stop turns true, and the first exception is thrown once they have
/// ended.
inline void run_threads(int64_t count, const Stop& stop,
                        const std::function<void(int64_t number, const Stop&)>& thread,
                        const std::function<void()>& tick) {
  std::atomic<bool> has_failed = false;
  const Stop thread_stop = [&] { return has_failed || stop(); };
  const auto guarded = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      has_failed = true;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  for (int64_t number = 0; number < count; ++number)
    threads.push_back(
        std::async(std::launch::async, guarded, [&, number] { thread(number, thread_stop); }));
  for (std::future<void>& each : threads) {
    while (each.wait_for(std::chrono::milliseconds(250)) != std::future_status::ready)
      guarded(tick);
  }
  for (std::future<void>& each : threads) each.get();
}

}  // namespace dnnfuzz
