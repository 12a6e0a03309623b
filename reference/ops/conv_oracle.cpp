#include "reference/ops/conv_oracle.h"

#include <Eigen/Core>
#include <cmath>

#include "reference/ops/conv.h"
#include "reference/ops/conv_checksum.h"

namespace dnnfuzz {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Map<RowMajorMatrix>;

constexpr int64_t in_padding = -1;

/// Small enough for the unfolded input to stay in the processor's cache.
constexpr int64_t block_elements = int64_t{1} << 19;

/// How far into its window a filter tap reaches.
Wide tap_reach(const Conv& conv, size_t axis, int64_t tap) {
  return Wide{conv.is_flipped ? conv.filter[axis] - 1 - tap : tap} * conv.dilation[axis];
}

/// The row-major place in one input map that an output point reads through a tap.
int64_t input_place(const Conv& conv, const Extents& point, const Extents& tap) {
  int64_t place = 0;
  for (size_t axis = 0; axis < conv.rank(); ++axis) {
    const Wide at =
        Wide{point[axis]} * conv.stride[axis] - conv.pad[axis] + tap_reach(conv, axis, tap[axis]);
    if (at < 0 || at >= conv.in[axis]) return in_padding;
    place = place * conv.in[axis] + static_cast<int64_t>(at);
  }
  return place;
}

/// The inverse: the place in one output map that reads an input point through a tap.
int64_t output_place(const Conv& conv, const Extents& point, const Extents& tap) {
  int64_t place = 0;
  for (size_t axis = 0; axis < conv.rank(); ++axis) {
    const Wide at = Wide{point[axis]} + conv.pad[axis] - tap_reach(conv, axis, tap[axis]);
    if (at < 0 || at % conv.stride[axis] != 0 || at / conv.stride[axis] >= conv.out[axis])
      return in_padding;
    place = place * conv.out[axis] + static_cast<int64_t>(at / conv.stride[axis]);
  }
  return place;
}

/// Sizes of a convolution with its spatial axes flattened.
struct Flat {
  explicit Flat(const Conv& conv)
      : in(product(conv.in)),
        taps(product(conv.filter)),
        out(product(conv.out)),
        c(conv.c / conv.groups),
        k(conv.k / conv.groups) {}

  int64_t in;
  int64_t taps;
  int64_t out;
  int64_t c;  ///< in one group
  int64_t k;
};

/// A run of output points, for which the input is unfolded into a matrix of taps by points.
class Block {
 public:
  Block(const Conv& conv, int64_t first, int64_t count, Extents& point)
      : conv_(conv),
        flat_(conv),
        first_(first),
        count_(count),
        places_(to_size(flat_.taps * count)),
        unfolded_(flat_.c * flat_.taps, count) {
    Extents tap(conv.rank());
    for (int64_t column = 0; column < count; ++column, advance(point, conv.out)) {
      for (int64_t row = 0; row < flat_.taps; ++row, advance(tap, conv.filter)) {
        places_[to_size(row * count + column)] = input_place(conv, point, tap);
      }
    }
  }

  void evaluate(std::vector<Dense>& values, int64_t sample, int64_t group) {
    double* x = &values[conv_x][to_size((sample * conv_.c + group * flat_.c) * flat_.in)];
    MatrixView w(&values[conv_w][to_size(group * flat_.k * flat_.c * flat_.taps)], flat_.k,
                 flat_.c * flat_.taps);
    auto y = MatrixView(&values[conv_y][to_size((sample * conv_.k + group * flat_.k) * flat_.out)],
                        flat_.k, flat_.out)
                 .middleCols(first_, count_);
    if (conv_.direction == Direction::data) {
      unfolded_.noalias() = w.transpose() * y;
      for_each_cell([x](double& cell, int64_t place) {
        if (place != in_padding) x[place] += cell;
      });
      return;
    }
    for_each_cell([x](double& cell, int64_t place) { cell = place == in_padding ? 0 : x[place]; });
    if (conv_.direction == Direction::forward) {
      y.noalias() = w * unfolded_;
    } else {
      w.noalias() += y * unfolded_.transpose();
    }
  }

 private:
  template <class Visit>
  void for_each_cell(Visit visit) {
    double* cell = unfolded_.data();
    for (int64_t channel = 0; channel < flat_.c; ++channel) {
      for (const int64_t place : places_)
        visit(*cell++, place == in_padding ? in_padding : channel * flat_.in + place);
    }
  }

  const Conv& conv_;
  Flat flat_;
  int64_t first_;
  int64_t count_;
  Extents places_;
  RowMajorMatrix unfolded_;
};

/// Sums the terms of one output element by the definition. It shares no matrix code with Block.
class PointSum {
 public:
  PointSum(const Conv& conv, const ElementReader& read, int64_t index)
      : conv_(conv), flat_(conv), read_(read) {
    const Extents at = coordinates_of(index, conv.dims(conv.output()));
    const Extents point(at.begin() + 2, at.end());
    if (conv.direction == Direction::forward) forward(at[0], at[1], point);
    if (conv.direction == Direction::data) backward_data(at[0], at[1], point);
    if (conv.direction == Direction::filter) backward_filter(at[0], at[1], point);
  }

  Sum sum;

 private:
  [[nodiscard]] double x(int64_t sample, int64_t channel, int64_t place) const {
    return read_(conv_x, (sample * conv_.c + channel) * flat_.in + place);
  }
  [[nodiscard]] double w(int64_t map, int64_t channel, int64_t place) const {
    return read_(conv_w, (map * flat_.c + channel) * flat_.taps + place);
  }
  [[nodiscard]] double y(int64_t sample, int64_t map, int64_t place) const {
    return read_(conv_y, (sample * conv_.k + map) * flat_.out + place);
  }

  void add(double term) {
    sum.value += term;
    sum.magnitude += std::abs(term);
  }

  void forward(int64_t sample, int64_t map, const Extents& point) {
    Extents tap(conv_.rank());
    for (int64_t tap_place = 0; tap_place < flat_.taps; ++tap_place, advance(tap, conv_.filter)) {
      const int64_t place = input_place(conv_, point, tap);
      for (int64_t channel = 0; place != in_padding && channel < flat_.c; ++channel) {
        add(x(sample, map / flat_.k * flat_.c + channel, place) * w(map, channel, tap_place));
      }
    }
  }

  void backward_data(int64_t sample, int64_t channel, const Extents& point) {
    const int64_t first_map = channel / flat_.c * flat_.k;
    Extents tap(conv_.rank());
    for (int64_t tap_place = 0; tap_place < flat_.taps; ++tap_place, advance(tap, conv_.filter)) {
      const int64_t place = output_place(conv_, point, tap);
      for (int64_t map = first_map; place != in_padding && map < first_map + flat_.k; ++map) {
        add(y(sample, map, place) * w(map, channel % flat_.c, tap_place));
      }
    }
  }

  void backward_filter(int64_t map, int64_t channel, const Extents& tap) {
    Extents point(conv_.rank());
    for (int64_t point_place = 0; point_place < flat_.out;
         ++point_place, advance(point, conv_.out)) {
      const int64_t place = input_place(conv_, point, tap);
      for (int64_t sample = 0; place != in_padding && sample < conv_.n; ++sample) {
        add(x(sample, map / flat_.k * flat_.c + channel, place) * y(sample, map, point_place));
      }
    }
  }

  const Conv& conv_;
  Flat flat_;
  const ElementReader& read_;
};

class ConvOracle : public Oracle {
 public:
  [[nodiscard]] int64_t terms(const Case& subject) const override {
    const Conv conv(subject);
    const Flat flat(conv);
    if (conv.direction == Direction::filter) return saturating_multiply(conv.n, flat.out);
    return saturating_multiply(conv.direction == Direction::forward ? flat.c : flat.k, flat.taps);
  }

  [[nodiscard]] double work(const Case& subject) const override {
    const Conv conv(subject);
    const Flat flat(conv);
    return static_cast<double>(product(conv.dims(conv_y))) * static_cast<double>(flat.c) *
           static_cast<double>(flat.taps);
  }

  void evaluate(const Case& subject, std::vector<Dense>& values) const override {
    const Conv conv(subject);
    const Flat flat(conv);
    values[conv.output()].assign(to_size(product(conv.dims(conv.output()))), 0);
    const int64_t width = std::max<int64_t>(1, block_elements / (flat.c * flat.taps));
    Extents point(conv.rank());
    for (int64_t first = 0; first < flat.out; first += width) {
      Block block(conv, first, std::min(width, flat.out - first), point);
      for (int64_t sample = 0; sample < conv.n; ++sample) {
        for (int64_t group = 0; group < conv.groups; ++group) block.evaluate(values, sample, group);
      }
    }
  }

  [[nodiscard]] Sum evaluate_at(const Case& subject, const ElementReader& read, size_t /*output*/,
                                int64_t index) const override {
    return conv_sum(Conv(subject), read, index);
  }

  [[nodiscard]] std::optional<Checksum> checksum(const Case& subject, const Tensors& tensors,
                                                 const Data& data) const override {
    return conv_checksum(subject, tensors, data);
  }

  /// Never the operand that meets the padding: a library may skip those terms or multiply by zero.
  [[nodiscard]] size_t special_input(const Case& subject) const override {
    return Conv(subject).direction == Direction::data ? conv_y : conv_x;
  }
};

}  // namespace

int64_t conv_input_place(const Conv& conv, const Extents& point, const Extents& tap) {
  return input_place(conv, point, tap);
}

Sum conv_sum(const Conv& conv, const ElementReader& read, int64_t index) {
  return PointSum(conv, read, index).sum;
}

const Oracle& conv_oracle() {
  static const ConvOracle oracle;
  return oracle;
}

}  // namespace dnnfuzz
