// Whether a case is one that a real network could have.
#pragma once

#include "reference/core/case.h"

namespace dnnfuzz {

bool has_ordinary_sizes(const Case& subject);
/// Legal, with no size that real networks do not have.
bool is_ordinary(const Case& subject);

}  // namespace dnnfuzz
