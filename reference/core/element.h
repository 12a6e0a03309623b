// Element types: their sizes, their precision, and conversion to and from double.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "reference/core/text.h"

namespace dnnfuzz {

/// The last three are no value of a case's `type`. `e8m0` is for the scales of blocks, and the wide
/// integers are for sums of `i8`, indexes, lengths and offsets.
enum class ElementType : uint8_t { f32, f16, bf16, f64, i8, e4m3, e5m2, e8m0, i32, i64 };

constexpr bool is_index(ElementType type) { return type >= ElementType::i32; }
constexpr bool is_integer(ElementType type) { return type == ElementType::i8 || is_index(type); }
constexpr bool is_fp8(ElementType type) {
  return type == ElementType::e4m3 || type == ElementType::e5m2;
}

/// What rounding analysis needs to know about a number format.
struct Precision {
  int digits;  ///< significand bits, the hidden one included
  double largest;
  double smallest_normal;
  bool is_fp8 = false;

  /// The relative error of one rounding. It may go in any direction, since tensor cores truncate.
  /// But PTX converts to FP8 only by rounding to the nearest.
  [[nodiscard]] double step() const;
  /// Every integer up to this is representable.
  [[nodiscard]] double exact_limit() const;
  /// Whether the value is zero, or a normal number of this format.
  [[nodiscard]] bool holds(double value) const;
  bool operator==(const Precision&) const = default;
};

inline constexpr Precision tf32_precision{11, 0x1.ffcp127, 0x1p-126};

/// A format that is no better than either.
Precision narrowest(const Precision& left, const Precision& right);
/// What products of such operands are added up in.
Precision product_sum_precision(const Precision& operand, const Precision& accumulator);

const Words& element_type_names();
ElementType element_type(std::string_view name);
int64_t size_of(ElementType type);
Precision precision_of(ElementType type);

/// The type's name in a repro, whose prelude defines the 16-bit ones.
std::string_view cpp_name(ElementType type);

double load_element(ElementType type, const std::byte* from);
void store_element(ElementType type, std::byte* to, double value);
double round_to(ElementType type, double value);

}  // namespace dnnfuzz
