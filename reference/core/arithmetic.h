// Integer arithmetic that cannot overflow, since a case may hold any 64-bit value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

namespace dnnfuzz {

using Extents = std::vector<int64_t>;
__extension__ using Wide = __int128;

inline constexpr int64_t largest_int64 = std::numeric_limits<int64_t>::max();
inline constexpr int64_t largest_int32 = std::numeric_limits<int32_t>::max();

/// Clamps to a symmetric range, so that negating the result is safe too.
constexpr int64_t saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, -largest_int64, largest_int64));
}

constexpr int64_t saturating_add(int64_t left, int64_t right) {
  return saturate(Wide{left} + right);
}

constexpr int64_t saturating_multiply(int64_t left, int64_t right) {
  return saturate(Wide{left} * right);
}

constexpr int64_t absolute(int64_t value) { return saturate(value < 0 ? -Wide{value} : value); }

constexpr int64_t product(std::span<const int64_t> values) {
  int64_t result = 1;
  for (const int64_t value : values) result = saturating_multiply(result, value);
  return result;
}

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return saturate((Wide{value} + divisor - 1) / divisor);
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return saturating_multiply(divide_up(value, multiple), multiple);
}

constexpr bool fits_int32(int64_t value) {
  return value >= -largest_int32 - 1 && value <= largest_int32;
}

constexpr bool all_fit_int32(std::span<const int64_t> values) {
  return std::ranges::all_of(values, fits_int32);
}

constexpr bool any_below(std::span<const int64_t> values, int64_t least) {
  return std::ranges::any_of(values, [least](int64_t value) { return value < least; });
}

/// Tensor arithmetic is signed and containers are not; this marks the crossing.
constexpr size_t to_size(int64_t value) { return static_cast<size_t>(value); }

/// The finalizer of SplitMix64 (Steele, Lea and Flood, 2014): the same bits on every platform.
constexpr uint64_t scramble(uint64_t value) {
  value += 0x9e3779b97f4a7c15U;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

/// The same on every platform and in every release, which std::hash is not.
constexpr uint64_t stable_hash(std::string_view text, uint64_t hash = 0) {
  for (const char letter : text) hash = scramble(hash + static_cast<unsigned char>(letter));
  return hash;
}

}  // namespace dnnfuzz
