// Checks every element of a sum of products without computing any. On integer data the output is
// exact, so its elements, each times a weight, add up to one known number modulo 2^64. The op is
// linear, so that number comes from folding the inputs with the same weights first.
#pragma once

#include <functional>

#include "reference/core/kernel_task.h"
#include "reference/core/tensor.h"

namespace dnnfuzz {

/// A part of an output: `count` places along each axis, from `first`.
struct Box {
  Extents first;
  Extents count;
};

struct Checksum {
  size_t output = 0;
  Extents dims;           ///< of the output, in any form that keeps its row-major indexes
  int unit_exponent = 0;  ///< every element is a whole multiple of this power of two
  /// Of the elements in units, each times `index_weight` of its index.
  std::function<Bits(const Box&)> of;
};

/// A power of one odd number, so an element's weight is the product of a weight for each axis.
Bits index_weight(int64_t index);
/// For `tabled_weight`.
const std::vector<Bits>& weight_table();
/// The weights of the box's places along one axis.
std::vector<Bits> axis_weights(const Extents& dims, const Box& box, size_t axis);

/// A tensor's contents, or a weighted sum of shifted copies of them. That repeats with the same
/// period, so folding an axis takes no longer for a larger tensor.
class Folded {
 public:
  /// The values must be whole.
  explicit Folded(const std::vector<double>& values);

  [[nodiscard]] int64_t period() const { return std::ssize(sums_); }
  [[nodiscard]] Bits at(int64_t key) const { return sums_[to_size(key) % sums_.size()]; }

  /// Shifts that are equal modulo the period are one.
  class Shifts {
   public:
    explicit Shifts(const Folded& source) : weights_(source.sums_.size()) {}
    void add(int64_t shift, Bits weight) { weights_[to_size(shift) % weights_.size()] += weight; }

   private:
    friend Folded;
    std::vector<Bits> weights_;
  };

  [[nodiscard]] Folded folded(const Shifts& shifts) const;
  /// Over the places from `first`, which lie `step` apart.
  [[nodiscard]] Folded along(int64_t first, int64_t step, const std::vector<Bits>& weights) const;

 private:
  Folded() = default;
  std::vector<Bits> sums_;
};

/// How far a step along each axis moves in a tensor's contents.
Extents key_steps(const Tensor& tensor, const Extents& dims);

inline Bits wrapped(double whole) { return static_cast<Bits>(static_cast<int64_t>(whole)); }

/// Of the weights of one axis, which the host holds.
inline constexpr int64_t longest_folded_axis = int64_t{1} << 24;

}  // namespace dnnfuzz
