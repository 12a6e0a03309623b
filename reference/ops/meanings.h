// What a field means, for `--help`, the manual and tickets.
#pragma once

#include "reference/core/op.h"

namespace dnnfuzz {

/// Of the fields that several families of ops have.
const Meanings& shared_meanings();

/// Throws std::out_of_range for a field that nobody has described, or one of a single tensor.
const std::string& meaning_of(const Op& op, const std::string& field);

}  // namespace dnnfuzz
