// A case for a reader who knows cuDNN and not dnnfuzz.
#pragma once

#include "reference/core/case.h"

namespace dnnfuzz {

/// In Markdown: the call, its tensors as cuDNN is told of them, and its other settings.
/// A field at its default is left out, unless it is a choice among those that `matter`.
std::string case_in_words(const Case& subject, const Words& matter);

}  // namespace dnnfuzz
