// Convolutions and poolings from their tensors and their window, as every format gives them.
#pragma once

#include "generators/import/case_builder.h"

namespace dnnfuzz::paste {

struct Window {
  Extents pad;
  Extents pad_end;
  Extents stride;
  Extents dilation{};  ///< of a convolution
};

/// With no `groups` the channels imply them, and with no `y` the formula does.
CaseBuilder conv_draft(std::string_view op, std::string_view api, const Shape& x, const Shape& w,
                       const std::optional<Shape>& y, const Window& window,
                       std::optional<int64_t> groups = std::nullopt);

/// Backward, `x` and `y` are the gradients.
CaseBuilder pool_draft(bool is_forward, std::string_view api, const Shape& x,
                       const std::optional<Shape>& y, const Window& window, const Extents& size);

/// For any op with the fields `n`, `c` and `in`. It has no tensors yet.
CaseBuilder image_draft(std::string_view op, std::string_view api, const Shape& x);

}  // namespace dnnfuzz::paste
