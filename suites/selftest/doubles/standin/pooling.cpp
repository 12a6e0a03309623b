#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/layers.h"

namespace dnnfuzz::standin {
namespace {

struct Tap {
  int64_t index;  ///< in the input
  double place;   ///< in the window
};

/// The input elements under the window of one output element.
std::vector<Tap> taps_of(const Pooling& pooling, const Extents& dims, const Extents& at) {
  std::vector<Tap> taps{{at[0] * dims[1] + at[1], 0}};
  for (size_t axis = 0; axis < pooling.window.size(); ++axis) {
    const Wide origin = Wide{at[axis + 2]} * pooling.stride[axis] - pooling.pad[axis];
    const int64_t end = saturate(std::min<Wide>(origin + pooling.window[axis], dims[axis + 2]));
    std::vector<Tap> deeper;
    for (const Tap& tap : taps) {
      for (int64_t each = saturate(std::max<Wide>(origin, 0)); each < end; ++each)
        deeper.push_back({tap.index * dims[axis + 2] + each,
                          tap.place * static_cast<double>(pooling.window[axis]) +
                              static_cast<double>(each - origin)});
    }
    taps = deeper;
  }
  return taps;
}

double divisor_of(const Job& job, const Pooling& pooling, const std::vector<Tap>& taps) {
  return static_cast<double>(pooling.counts_padding || job.fault == Fault::counts_padding
                                 ? product(pooling.window)
                                 : std::ssize(taps));
}

}  // namespace

Array pool(const Job& job, const Pooling& pooling, const Array& x, const Extents& pooled) {
  Array y(pooled, pooling.is_max ? -std::numeric_limits<double>::infinity() : 0);
  Extents at(pooled.size());
  for (int64_t index = 0; index < y.size(); ++index, advance(at, pooled)) {
    const std::vector<Tap> taps = taps_of(pooling, x.dims, at);
    for (const Tap& tap : taps)
      y[index] = pooling.is_max ? maximum(job, y[index], x[tap.index], pooling.keeps_nan)
                                : job.round(y[index] + x[tap.index]);
    if (!pooling.is_max) y[index] *= job.round(1 / divisor_of(job, pooling, taps));
  }
  return y;
}

Array unpool(const Job& job, const Pooling& pooling, const Array& dy, const Extents& dims,
             const Array* x, const Array* index) {
  Array dx(dims);
  Extents at(dims.size());
  for (int64_t point = 0; point < dy.size(); ++point, advance(at, dy.dims)) {
    std::vector<Tap> taps = taps_of(pooling, dims, at);
    const double share =
        pooling.is_max ? dy[point] : job.round(dy[point] / divisor_of(job, pooling, taps));
    if (pooling.is_max && index != nullptr) {
      std::erase_if(taps, [&](const Tap& tap) { return tap.place != (*index)[point]; });
    } else if (pooling.is_max && !taps.empty()) {
      // The last of equal maxima, as nothing promises the first.
      taps = {*std::ranges::max_element(taps.rbegin(), taps.rend(), {},
                                        [&](const Tap& tap) { return (*x)[tap.index]; })};
    }
    for (const Tap& tap : taps) dx[tap.index] = job.round(dx[tap.index] + share);
  }
  return dx;
}

}  // namespace dnnfuzz::standin
