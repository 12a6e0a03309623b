// Whether a user could meet a case: its tensors fit the GPU, and its steps are ones a model could
// have.
#pragma once

#include "reference/core/case.h"

namespace dnnfuzz {

/// Of all its buffers, guards aside.
int64_t footprint_of(const Case& subject);

/// A 6 GB tensor and an empty batch are practical. This says nothing of engines.
bool is_practical(const Case& subject, int64_t gpu_bytes);

/// Whether the case also tries engines or knobs that no heuristic need have offered.
bool goes_past_offers(const Case& subject);

}  // namespace dnnfuzz
