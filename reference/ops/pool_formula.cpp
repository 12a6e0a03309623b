// Pooling and its gradient, a window at a time.
#include <utility>

#include "reference/ops/lanes.h"
#include "reference/ops/pool.h"

namespace dnnfuzz {
namespace {

/// One window of one map.
class Window {
 public:
  Window(const Pool& pool, const FormulaIo& io, int64_t map, int64_t point) : pool_(pool), io_(io) {
    Extents sizes(pool.in.size());
    const Extents steps = packed_strides(pool.in);
    Extents cut(sizes.size());
    int64_t start = 0;
    for (size_t axis = sizes.size(); axis-- > 0; point /= pool.out[axis]) {
      const Wide first = Wide{point % pool.out[axis]} * pool.stride[axis] - pool.pad[axis];
      const Wide end = first + pool.window[axis];
      const auto clip = [&](Wide at) {
        return static_cast<int64_t>(std::clamp<Wide>(at, 0, pool.in[axis]));
      };
      sizes[axis] = clip(end) - clip(first);
      start += clip(first) * steps[axis];
      cut[axis] = saturate(clip(first) - first);
      is_defined_ = is_defined_ && sizes[axis] > 0 &&
                    (end <= Wide{pool.in[axis]} + pool.pad_end[axis] || !pool.counts_padding);
    }
    const Tensor inside{.name = "", .dims = sizes, .strides = steps};
    in_window_ = {.name = "", .dims = sizes, .strides = packed_strides(pool.window)};
    cut_ = cut;
    const int64_t map_start = map * product(pool.in);
    for (int64_t place = 0, count = inside.elements(); place < count; ++place) {
      places.push_back(start + inside.offset_of(place));
      values.push_back(io.at(0, map_start + places.back()));
    }
  }

  /// No document covers a window with no element, or the divisor of one that leaves the padding.
  [[nodiscard]] Bounded result() const {
    if (values.empty()) return io_.exactly(0).unknown();
    if (!pool_.is_max) return share_of(sum(values));
    Bounded largest = values.front();
    for (const Bounded& value : values) largest = larger(largest, value);
    return largest;
  }

  [[nodiscard]] Bounded share_of(const Bounded& whole) const {
    const Bounded share =
        whole / (pool_.counts_padding ? product(pool_.window) : std::ssize(values));
    return is_defined_ ? share : share.unknown();
  }

  /// The row-major place of the first maximum in the whole window, padding included.
  [[nodiscard]] Bounded place_of_maximum() const {
    if (values.empty()) return io_.exactly(0);
    auto place = static_cast<double>(in_window_.offset_of(
        std::ranges::max_element(values, {}, &Bounded::value) - values.begin()));
    for (size_t axis = 0; axis < cut_.size(); ++axis)
      place += static_cast<double>(saturating_multiply(cut_[axis], in_window_.strides[axis]));
    return io_.exactly(place);
  }

  /// Gives each element its part of the window's gradient. The first maximum is expected to get it,
  /// but no document of the legacy API says so, and so any of several may.
  void scatter(const Bounded& gradient, std::vector<Total>& totals) const {
    const Bounded pooled = result();
    const auto is_maximum = [&](const Bounded& value) {
      return !(pooled.value - value.value > pooled.error + value.error);
    };
    const bool is_tied = std::ranges::count_if(values, is_maximum) > 1;
    const Bounded nothing = gradient.exactly(0);
    bool is_first = true;
    for (size_t place = 0; place < values.size(); ++place) {
      Total& total = totals[to_size(places[place])];
      if (!pool_.is_max) {
        total.add(io_.stored(share_of(gradient)));
      } else if (!std::isfinite(pooled.value + pooled.error)) {
        total.add(nothing.unknown());
      } else if (is_maximum(values[place])) {
        const Bounded& chosen = std::exchange(is_first, false) ? gradient : nothing;
        total.add(is_tied ? or_else(or_else(chosen, gradient), nothing) : chosen);
      }
    }
  }

  Extents places;
  Numbers values;

 private:
  const Pool& pool_;
  const FormulaIo& io_;
  Tensor in_window_;
  Extents cut_;  ///< how much of the window lies in the padding before the map
  bool is_defined_ = true;
};

double window_work(const Pool& pool) {
  double work = 4;
  for (size_t axis = 0; axis < pool.in.size(); ++axis)
    work *= static_cast<double>(std::min(pool.window[axis], pool.in[axis]));
  return 10 + work;
}

}  // namespace

Formula pool_forward(const Case& subject, const Tensors& tensors) {
  const Pool pool(subject);
  const int64_t points = product(pool.out);
  const double lowest = -precision_of(tensors[0].type).largest;
  return by_slices(
      by_element(tensors[1], window_work(pool),
                 [=](const FormulaIo& io, int64_t index) {
                   const Bounded result = Window(pool, io, index / points, index % points).result();
                   // cuDNN is reported to turn the lowest finite value into minus infinity.
                   io.blend(1, index, result.value == lowest ? result.unknown() : result);
                 }),
      points);
}

Formula pool_backward(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, y, dy, dx, index };
  const bool has_indices = subject.flag("indices");
  const Pool pool(subject);
  const int64_t points = product(pool.out);
  const int64_t area = product(pool.in);
  const Precision storage = precision_of(tensors[dx].type);
  const auto evaluate = [=](const FormulaIo& io, int64_t map) {
    std::vector<Total> totals(to_size(area), io.total());
    for (int64_t point = 0; point < points; ++point) {
      const Window window(pool, io, map, point);
      const Bounded pooled = window.result();
      const Bounded gradient = io.scaled(io.at(dy, map * points + point));
      io.put(y, map * points + point, pooled);
      if (has_indices) io.put(index, map * points + point, window.place_of_maximum());
      window.scatter(
          pool.is_max && pooled.value == -storage.largest ? gradient.unknown() : gradient, totals);
    }
    // Kernels add into dx itself, so the sum is in its type and starts from beta's term.
    for (int64_t place = 0; place < area; ++place) {
      Total& total = totals[to_size(place)];
      if (io.beta() != 0)
        total.add(io.stored(io.parameter(io.beta()) * io.at(dx, map * area + place)));
      io.put(dx, map * area + place,
             total.result_in(narrowest(storage, io.rounding().accumulator)));
    }
  };
  const auto pool_map = [=](const FormulaIo& io, int64_t map) {
    for (int64_t point = 0; point < points; ++point) {
      const Window window(pool, io, map, point);
      io.put(y, map * points + point, window.result());
      if (has_indices) io.put(index, map * points + point, window.place_of_maximum());
    }
  };
  const int64_t maps = tensors[x].elements() / area;
  return by_slices(
      {maps, 3 * static_cast<double>(points) * window_work(pool) + static_cast<double>(area),
       [area](size_t, int64_t at) { return at / area; }, evaluate,
       ForwardPass{maps, static_cast<double>(points) * window_work(pool), pool_map}},
      area);
}

}  // namespace dnnfuzz
