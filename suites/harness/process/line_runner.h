// Runs case lines and gives their result: all that triage needs of a worker.
#pragma once

#include <functional>
#include <optional>

#include "reference/core/result.h"

namespace dnnfuzz {

/// Says when to give up the work in hand.
using Stop = std::function<bool()>;
inline bool never() { return false; }

/// A hang is watched this long wherever only its place matters, and not its length.
inline constexpr double soft_timeout_seconds = 2;

class LineRunner {
 public:
  virtual ~LineRunner() = default;
  /// Runs them in one process, and gives the last one's result; nothing once stopped. A call that
  /// outlasts the soft timeout defers its case, unless that is 0.
  virtual std::optional<Result> run(const Words& lines, double soft_timeout) = 0;
  /// The next lines get a fresh process.
  virtual void retire() = 0;
};

}  // namespace dnnfuzz
