// Large matrix products and convolutions, in f32 by oneDNN's GEMM, so that a model's layer takes
// the stand-in seconds.
#pragma once

#include "suites/selftest/doubles/standin/array.h"

namespace dnnfuzz::standin {

/// Multiply-adds from which these are used.
inline constexpr double least_fast_work = 4e6;

/// A row-major matrix, or the transpose of one.
struct Operand {
  const float* values;
  int64_t row_length;
  bool is_transposed = false;
};

/// Adds `a` times `b` to `c`. With `digits` below 24, the sums are kept in that many.
void add_product(int64_t rows, int64_t columns, int64_t inner, const Operand& a, const Operand& b,
                 float* c, int64_t c_row_length, int digits);

/// Those of the sums of a launch on this type: 24, unless the mutant `precision` is planted.
int digits_of_sums(ElementType type);

/// The output in row-major order.
std::vector<double> fast_sums(const Convolution& convolution);

}  // namespace dnnfuzz::standin
