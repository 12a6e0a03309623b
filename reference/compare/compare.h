// Compares an output with what is due, whole or at sampled elements.
#pragma once

#include "reference/compare/bounds.h"

namespace dnnfuzz {

struct Expected {
  Extents samples;  ///< row-major indexes; empty when `elements` is the whole tensor
  std::vector<Due> elements;

  [[nodiscard]] int64_t index(size_t place) const {
    return samples.empty() ? static_cast<int64_t>(place) : samples[place];
  }
};

struct Comparison {
  int64_t wrong_count = 0;
  std::vector<size_t> wrong;  ///< the first few places in `Expected::elements`
  bool is_conclusive = false;
  double worst_ratio = 0;  ///< of error to bound, among the elements that are right
};

Comparison compare(const Expected& expected, const Dense& got, const Bound& bound);

/// Elements worth checking in a tensor too large to check whole: the corners, the neighbours of
/// each address and index where 24-, 31- or 32-bit arithmetic runs out, and a scatter of others.
Extents choose_samples(const Tensor& tensor, int64_t scattered);

}  // namespace dnnfuzz
