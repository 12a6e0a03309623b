#include "reference/core/checksum.h"

namespace dnnfuzz {

/// It is 5 modulo 8, which gives it the largest order that a number has modulo 2^64.
Bits index_weight(int64_t index) {
  Bits weight = 1;
  for (Bits power = 0x9e3779b97f4a7c15ULL; index > 0; index /= 2, power *= power)
    weight *= index % 2 == 1 ? power : 1;
  return weight;
}

const std::vector<Bits>& weight_table() {
  static const std::vector<Bits> table = [] {
    std::vector<Bits> powers;
    for (int digit = 0; digit < weight_digits; ++digit) {
      for (int64_t value = 0; value < weight_base; ++value)
        powers.push_back(index_weight(value << (digit * weight_digit_bits)));
    }
    return powers;
  }();
  return table;
}

std::vector<Bits> axis_weights(const Extents& dims, const Box& box, size_t axis) {
  const int64_t step = packed_strides(dims)[axis];
  const Bits ratio = index_weight(step);
  std::vector<Bits> weights{index_weight(box.first[axis] * step)};
  while (std::ssize(weights) < box.count[axis]) weights.push_back(weights.back() * ratio);
  return weights;
}

Folded::Folded(const std::vector<double>& values) {
  for (const double value : values) sums_.push_back(wrapped(value));
}

Folded Folded::folded(const Shifts& shifts) const {
  const size_t period = sums_.size();
  Folded result;
  result.sums_.resize(period);
  for (size_t shift = 0; shift < period; ++shift) {
    const Bits weight = shifts.weights_[shift];
    if (weight == 0) continue;
    for (size_t key = 0; key < period - shift; ++key)
      result.sums_[key] += weight * sums_[key + shift];
    for (size_t key = period - shift; key < period; ++key)
      result.sums_[key] += weight * sums_[key + shift - period];
  }
  return result;
}

Folded Folded::along(int64_t first, int64_t step, const std::vector<Bits>& weights) const {
  Shifts shifts(*this);
  for (int64_t place = first; const Bits weight : weights) shifts.add(place++ * step, weight);
  return folded(shifts);
}

Extents key_steps(const Tensor& tensor, const Extents& dims) {
  return tensor.is_nested() ? packed_strides(dims) : tensor.strides;
}

}  // namespace dnnfuzz
