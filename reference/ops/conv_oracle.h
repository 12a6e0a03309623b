// Convolution in f64: whole tensors through a matrix product, single elements by the definition.
#pragma once

#include "reference/ops/conv.h"

namespace dnnfuzz {

const Oracle& conv_oracle();

/// One element of the output.
Sum conv_sum(const Conv& conv, const ElementReader& read, int64_t index);

/// The row-major place in one input map that an output point reads through a tap; -1 in the
/// padding.
int64_t conv_input_place(const Conv& conv, const Extents& point, const Extents& tap);

}  // namespace dnnfuzz
