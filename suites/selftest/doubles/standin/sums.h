// The stand-in's arithmetic: every term of a convolution, one at a time.
#pragma once

#include "suites/selftest/doubles/standin/kernel.h"

namespace dnnfuzz::standin {

size_t bytes_of(const View& view);

/// Cut off, as tensor cores do it.
double as_tf32(double value);

/// The output in row-major order, before alpha and beta. Valid until the next call.
const std::vector<double>& sums_of(const Convolution& convolution);

}  // namespace dnnfuzz::standin
