// Convolution in its three directions: fields, tensors and geometry.
#pragma once

#include "reference/core/op.h"

namespace dnnfuzz {

enum class Direction : uint8_t { forward, data, filter };

/// Places in a convolution's tensors. In the backward directions these hold the gradients.
inline constexpr size_t conv_x = 0;
inline constexpr size_t conv_w = 1;
inline constexpr size_t conv_y = 2;

/// A convolution case with every default filled in.
struct Conv {
  explicit Conv(const Case& subject);

  Direction direction;
  int64_t n;
  int64_t c;
  int64_t k;
  int64_t groups;
  Extents in;
  Extents filter;
  Extents pad;
  Extents pad_end;
  Extents stride;
  Extents dilation;
  Extents out;
  bool is_flipped;  ///< `mode=convolution`
  int64_t vector;   ///< above 1, each tensor has one more axis, of this many channels

  [[nodiscard]] size_t rank() const { return in.size(); }
  [[nodiscard]] size_t output() const;
  [[nodiscard]] Wide padded(size_t axis) const {
    return Wide{in[axis]} + pad[axis] + pad_end[axis];
  }
  [[nodiscard]] Wide dilated(size_t axis) const {
    return (Wide{filter[axis]} - 1) * dilation[axis] + 1;
  }
  [[nodiscard]] bool filter_fits() const;
  /// By the documented formula, or 1 on an axis where that has no positive answer.
  [[nodiscard]] Extents formula_out() const;
  [[nodiscard]] Extents dims(size_t tensor) const;
};

/// The leading fields, the sizes, and those of x, w and y.
std::vector<Field> conv_shape_fields();

class ConvOp : public Op {
 public:
  using Op::Op;
  void validate(const Case& subject) const override;
  [[nodiscard]] Tensors tensors(const Case& subject) const override;
  [[nodiscard]] Rules rules() const override;
  [[nodiscard]] Rules broken_rules(const Case& subject) const override;
  [[nodiscard]] const Oracle* oracle() const override;
  [[nodiscard]] std::vector<Case> joint_shrinks(const Case& subject) const override;
};

/// Adds what all convolutions share.
Traits conv_traits(Traits traits);

const Op& conv_op(Direction direction);

}  // namespace dnnfuzz
