// What goes with FP8: a factor for a whole tensor, a power of two for each block of 32 elements
// (MXFP8), and the largest magnitude of a result, from which a framework picks its next factor.
//
// A tensor `x` has them as the auxiliary tensors `descale_x`, `scale_x`, `x_row_scales` or
// `x_column_scales`, and `amax_x`.
#pragma once

#include "reference/ops/definition.h"

namespace dnnfuzz {

inline constexpr int64_t scale_block = 32;

/// Whether a block is a stretch of a row or of a column.
enum class Blocks : uint8_t { in_rows, in_columns };

inline bool has_fp8_type(const Case& subject) { return is_fp8(element_type(subject.word("type"))); }
inline Field block_field() { return ranged_field("block", 0, 0, scale_block); }
/// Whether a product has a factor for each tensor. FP8 without blocks has by default.
Field scales_field();
const Checks& block_rules();

void add_factor(Tensors& tensors, const std::string& name, double value);
void add_amax(Tensors& tensors, const std::string& name);
/// The scales lie in tiles of 128 by 4, which their strides do not tell.
Tensor& add_block_scales(Tensors& tensors, const std::string& name, Blocks blocks);
/// For the two inputs and the output of a product, as `scales` and `amax` ask.
void add_product_scales(const Case& subject, Tensors& tensors, const Words& inputs,
                        const std::string& output);

/// All the factors of such a product together, which is a power of two.
double product_factor(const Tensors& tensors);

/// Reads or writes one tensor by whichever scales it has.
class Scaled {
 public:
  Scaled(const Tensors& tensors, const std::string& name);

  [[nodiscard]] size_t place() const { return place_; }
  /// With its block's scale, but not yet with the tensor's factor: sums of integers stay exact.
  [[nodiscard]] Bounded operand(const FormulaIo& io, int64_t index) const;
  /// A sum of such operands, times the tensor's factor.
  [[nodiscard]] Bounded descaled(const FormulaIo& io, const Bounded& sum) const;
  void put(const FormulaIo& io, int64_t index, const Bounded& number) const;

 private:
  [[nodiscard]] int64_t scale_address(int64_t index) const;

  size_t place_;
  ElementType type_;
  int64_t rows_;
  int64_t columns_;
  std::optional<size_t> descale_;
  std::optional<size_t> scale_;
  std::optional<size_t> amax_;
  std::optional<size_t> row_scales_;
  std::optional<size_t> column_scales_;
};

/// A formula puts each candidate for an `amax_` tensor into it. This one keeps the largest. That
/// takes the whole formula, so nothing is demanded of it where the others are only sampled.
Formula with_maxima(const Formula& formula, const Tensors& tensors);

}  // namespace dnnfuzz
