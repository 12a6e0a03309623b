// Lists many layers briefly, and leaves none out.
#pragma once

#include "reference/core/text.h"

namespace dnnfuzz {

/// Each once. Four or more that differ in one rising number become "blocks.{0..23}.attn".
std::string layers_text(const Words& names);

}  // namespace dnnfuzz
