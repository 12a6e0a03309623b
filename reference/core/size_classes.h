// The classes of an op's sizes. Most faults need one or two sizes to be of a kind, so a run covers
// every pair of classes before it goes on at random.
#pragma once

#include "reference/core/case.h"

namespace dnnfuzz {

enum class SizeClass : uint8_t { one, small, off_tile, large };

inline constexpr int64_t size_class_count = 4;
/// From here on a size is `large` if it is a whole number of tiles, and otherwise `off_tile`.
inline constexpr int64_t least_large_size = 64;
inline constexpr int64_t tile_size = 32;

/// An integer field, or one axis of a field that has several.
struct SizeField {
  std::string name;
  size_t axis = last;
  static constexpr size_t last = std::numeric_limits<size_t>::max();
};

/// At most six.
std::vector<SizeField> size_fields(const Op& op);

/// Of each of the op's size fields.
std::vector<SizeClass> size_classes(const Case& subject);

/// Such as "conv.fwd n=one c=large".
Words pair_names(const Op& op, const std::vector<SizeClass>& classes);

int64_t possible_pairs(const Op& op);

}  // namespace dnnfuzz
