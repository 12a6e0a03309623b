// The checksum of a plain convolution's output, in each direction.
#pragma once

#include "reference/core/data.h"

namespace dnnfuzz {

/// Nothing where it would take long, as for a filter with very many taps.
std::optional<Checksum> conv_checksum(const Case& subject, const Tensors& tensors,
                                      const Data& data);

}  // namespace dnnfuzz
