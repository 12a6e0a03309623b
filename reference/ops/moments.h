// The arithmetic that batch, layer and RMS normalization share, over one set of samples.
#pragma once

#include "reference/ops/lanes.h"

namespace dnnfuzz {

class Moments {
 public:
  /// Without centring, as in RMS normalization, the mean counts as zero.
  /// With `counts`, each sample stands for that many.
  Moments(const Numbers& x, const Bounded& epsilon, bool is_centred, Extents counts = {});

  /// Over the samples.
  [[nodiscard]] Bounded sum_of(const Numbers& terms) const;
  [[nodiscard]] Bounded sum_of(const Numbers& left, const Numbers& right) const;

  [[nodiscard]] Bounded normalized(const Bounded& x) const { return (x.rough() - mean) * inverse; }
  /// The gradient for each sample, from the gradient for each normalized one.
  [[nodiscard]] Numbers gradient(const Numbers& normalized, const Numbers& incoming) const;

  Bounded mean;
  Bounded variance;  ///< biased
  Bounded inverse;   ///< 1 / sqrt(variance + epsilon)

 private:
  bool is_centred_;
  Extents counts_;
  int64_t count_;
};

}  // namespace dnnfuzz
