#include "reference/core/tensor.h"

#include <numeric>

namespace dnnfuzz {
namespace {

struct Axis {
  int64_t size;
  int64_t stride;
  int64_t index_step;
};

/// A part of a tensor that is strided alone: one of its pages, or all of it.
struct Block {
  Extents dims;
  int64_t offset = 0;
  int64_t index = 0;  ///< of its first element
};

std::vector<Block> blocks_of(const Tensor& tensor) {
  if (!tensor.pages) return {{tensor.dims}};
  const Pages& pages = *tensor.pages;
  const Extents steps = packed_strides(tensor.dims);
  const int64_t per_sample = divide_up(tensor.dims[pages.axis], pages.size);
  std::vector<Block> blocks;
  for (int64_t page = 0; page < std::ssize(pages.starts); ++page) {
    const int64_t sample = page / per_sample;
    const int64_t first = page % per_sample * pages.size;
    Block block{tensor.dims, pages.starts[to_size(page)],
                sample * steps.front() + first * steps[pages.axis]};
    block.dims.front() = 1;
    block.dims[pages.axis] = std::min(pages.size, pages.lengths[to_size(sample)] - first);
    if (block.dims[pages.axis] > 0) blocks.push_back(std::move(block));
  }
  return blocks;
}

/// Axes of size 1 are left out: their strides address nothing.
std::vector<Axis> axes_by_stride(const Tensor& tensor, const Extents& dims) {
  std::vector<Axis> axes;
  int64_t index_step = 1;
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (dims[axis] > 1) axes.push_back({dims[axis], tensor.strides[axis], index_step});
    index_step = saturating_multiply(index_step, tensor.dims[axis]);
  }
  std::ranges::sort(axes, std::greater{}, &Axis::stride);
  return axes;
}

int64_t span_of(const Extents& dims, const Extents& strides) {
  int64_t result = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] <= 0) return 0;
    result = saturating_add(result, saturating_multiply(dims[axis] - 1, absolute(strides[axis])));
  }
  return result;
}

bool are_nested(const std::vector<Axis>& axes) {
  int64_t inner_span = 1;
  for (size_t axis = axes.size(); axis-- > 0;) {
    if (axes[axis].stride < inner_span) return false;
    inner_span =
        saturating_add(inner_span, saturating_multiply(axes[axis].size - 1, axes[axis].stride));
  }
  return true;
}

struct Walk {
  int64_t begin;
  int64_t end;
  const std::function<void(const Stretch&)>& visit;

  void descend(std::span<const Axis> axes, int64_t offset, int64_t index) const {
    const Axis& axis = axes.front();
    const int64_t lead = std::max<int64_t>(0, begin - offset);
    const int64_t stop = std::min(axis.size, divide_up(end - offset, axis.stride));
    if (axes.size() > 1) {
      for (int64_t at = lead / axis.stride; at < stop; ++at) {
        descend(axes.subspan(1), offset + at * axis.stride, index + at * axis.index_step);
      }
    } else if (const int64_t first = divide_up(lead, axis.stride); first < stop) {
      visit({offset + first * axis.stride, index + first * axis.index_step, stop - first,
             axis.stride, axis.index_step});
    }
  }
};

}  // namespace

int64_t Tensor::span() const {
  if (!pages) return span_of(dims, strides);
  int64_t end = 0;
  for (const Block& block : blocks_of(*this))
    end = std::max(end, saturating_add(block.offset, span_of(block.dims, strides)));
  return end;
}

int64_t Tensor::pointer_alignment() const {
  return offset == 0 ? align
                     : std::gcd(saturate(align), saturating_multiply(offset, size_of(type)));
}

bool Tensor::is_nested() const {
  if (!pages) return are_nested(axes_by_stride(*this, dims));
  std::vector<Block> blocks = blocks_of(*this);
  std::ranges::sort(blocks, {}, &Block::offset);
  int64_t end = 0;
  for (const Block& block : blocks) {
    if (block.offset < end || !are_nested(axes_by_stride(*this, block.dims))) return false;
    end = saturating_add(block.offset, span_of(block.dims, strides));
  }
  return true;
}

bool Tensor::is_slice_of_packed() const {
  const std::vector<Axis> axes = axes_by_stride(*this, dims);
  const auto is_cramped = [](const Axis& outer, const Axis& inner) {
    return outer.stride < saturating_multiply(inner.size, inner.stride);
  };
  return is_nested() && std::ranges::adjacent_find(axes, is_cramped) == axes.end();
}

bool Tensor::stores(int64_t index) const {
  if (!pages) return true;
  const Extents at = coordinates_of(index, dims);
  return at[pages->axis] < pages->lengths[to_size(at.front())];
}

int64_t Tensor::offset_of(int64_t index) const {
  if (pages) {
    Extents at = coordinates_of(index, dims);
    const int64_t page =
        at.front() * divide_up(dims[pages->axis], pages->size) + at[pages->axis] / pages->size;
    at[pages->axis] %= pages->size;
    return std::inner_product(at.begin() + 1, at.end(), strides.begin() + 1,
                              pages->starts[to_size(page)]);
  }
  int64_t result = 0;
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
    result += index % dims[axis] * strides[axis];
  return result;
}

Extents coordinates_of(int64_t index, const Extents& dims) {
  Extents result(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis])
    result[axis] = index % dims[axis];
  return result;
}

std::optional<size_t> find_tensor(const Tensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  return found == tensors.end() ? std::nullopt : std::optional(to_size(found - tensors.begin()));
}

size_t place_of(const Tensors& tensors, std::string_view name) {
  return find_tensor(tensors, name).value();
}

Precision storage_precision(const Tensors& tensors) {
  Precision format = precision_of(tensors.front().type);
  for (const Tensor& tensor : tensors) {
    if (!is_integer(tensor.type)) format = narrowest(format, precision_of(tensor.type));
  }
  return format;
}

std::vector<size_t> axis_order(std::string_view layout, size_t rank) {
  std::vector<size_t> order(rank);
  std::iota(order.begin(), order.end(), size_t{0});
  if (layout == "nhwc" && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (layout == "bshd" && rank > 2) std::swap(order[1], order[2]);
  return order;
}

Extents packed_strides(const Extents& dims, const std::vector<size_t>& order) {
  Extents strides(dims.size());
  int64_t stride = 1;
  for (size_t place = order.size(); place-- > 0;) {
    strides[order[place]] = stride;
    // An illegal size must not make the strides illegal too: a case breaks one rule at a time.
    stride = saturating_multiply(stride, std::max<int64_t>(1, dims[order[place]]));
  }
  return strides;
}

Extents packed_strides(const Extents& dims, std::string_view layout) {
  return packed_strides(dims, axis_order(layout, dims.size()));
}

void for_each_stretch(const Tensor& tensor, int64_t begin, int64_t end,
                      const std::function<void(const Stretch&)>& visit) {
  for (const Block& block : blocks_of(tensor)) {
    std::vector<Axis> axes = axes_by_stride(tensor, block.dims);
    if (axes.empty()) axes.push_back({1, 1, 1});
    Walk{begin, end, visit}.descend(axes, block.offset, block.index);
  }
}

bool advance(Extents& coordinates, const Extents& dims) {
  for (size_t axis = dims.size(); axis-- > 0;) {
    if (++coordinates[axis] < dims[axis]) return true;
    coordinates[axis] = 0;
  }
  return false;
}

}  // namespace dnnfuzz
