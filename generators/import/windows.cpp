#include "generators/import/windows.h"

#include <fmt/core.h>

#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

void check_rank(const Shape& x, const Shape& other) {
  if (other.dims.size() != x.dims.size()) {
    throw InputError(fmt::format("the tensors do not fit together: {} and {} differ in rank",
                                 join(x.dims), join(other.dims)));
  }
}

void set_window(CaseBuilder& builder, const Shape& x, const std::optional<Shape>& y,
                const Window& window) {
  const size_t rank = x.dims.size() - 2;
  builder.set_axes("pad", window.pad, rank)
      .set_axes("pad_end", window.pad_end, rank)
      .set_axes("stride", window.stride, rank);
  if (y) check_rank(x, *y);
  if (y) builder.set("out", y->spatial());
}

}  // namespace

CaseBuilder conv_draft(std::string_view op, std::string_view api, const Shape& x, const Shape& w,
                       const std::optional<Shape>& y, const Window& window,
                       std::optional<int64_t> groups) {
  CaseBuilder builder = image_draft(op, api, x);
  check_rank(x, w);
  const int64_t channels = x.dims[1];
  const int64_t width = w.dims[1];
  if (!groups) groups = width > 0 && channels >= width ? channels / width : 1;
  if (*groups > 0 && channels > 0 && std::max<int64_t>(1, channels / *groups) != width) {
    throw InputError(fmt::format(
        "the tensors do not fit together: the input has {} channels, but the filter takes {}",
        channels, saturating_multiply(width, *groups)));
  }
  builder.add_tensor("x", x).add_tensor("w", w);
  if (y) builder.add_tensor("y", *y);
  set_window(builder, x, y, window);
  return builder.set("k", w.dims[0])
      .set("groups", *groups)
      .set("filter", w.spatial())
      .set_axes("dilation", window.dilation, x.dims.size() - 2);
}

CaseBuilder pool_draft(bool is_forward, std::string_view api, const Shape& x,
                       const std::optional<Shape>& y, const Window& window, const Extents& size) {
  CaseBuilder builder = image_draft(is_forward ? "pool.fwd" : "pool.bwd", api, x);
  set_window(builder, x, y, window);
  builder.add_as_given(is_forward ? "x" : "dx", x);
  if (y) builder.add_as_given(is_forward ? "y" : "dy", *y);
  return builder.set_axes("window", size, x.dims.size() - 2);
}

CaseBuilder image_draft(std::string_view op, std::string_view api, const Shape& x) {
  if (x.dims.size() < 3)
    throw InputError(fmt::format("the input, [{}], has no spatial axis", join(x.dims, ",")));
  return CaseBuilder(op, api).set("n", x.dims[0]).set("c", x.dims[1]).set("in", x.spatial());
}

}  // namespace dnnfuzz::paste
