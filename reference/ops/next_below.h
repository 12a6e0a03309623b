#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace dnnfuzz {

/// The smallest step that shrinking takes down from a size. Single steps from 2^25 would use up all
/// of triage's time, so a large size loses a 64th. It stops at each power of two and on both sides
/// of it, where faults tend to start.
inline int64_t next_below(int64_t size) {
  if (size <= 0) return 0;
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
  return std::min(size - 1, std::max(size - size / 64, power + 1));
}

}  // namespace dnnfuzz
