// The worker's side: the only code that loads the library under test.
#pragma once

#include "suites/harness/worker/messages.h"

namespace dnnfuzz {

/// The program's first argument when it is started as a worker.
inline constexpr const char* worker_argument = "--serve-as-worker";

std::unique_ptr<Target> open_target(const Setup& setup, Calls& calls);

/// Answers jobs until the supervisor goes away.
[[noreturn]] void serve();

}  // namespace dnnfuzz
