#include "reference/ops/conv_checksum.h"

#include <utility>

#include "reference/ops/conv.h"

namespace dnnfuzz {
namespace {

/// Multiplications, which take about a nanosecond each.
constexpr double most_folding_work = 2e10;

/// One box of the output. The spatial axes are counted from 0, and lie at 2 in a tensor.
class ConvFolding {
 public:
  ConvFolding(const Conv& conv, const Tensors& tensors, const Data& data, const Box& box)
      : conv_(conv), data_(data), box_(box) {
    for (size_t place = 0; place < steps_.size(); ++place)
      steps_.at(place) = key_steps(tensors[place], conv.dims(place));
    for (size_t axis = 0; axis < box.first.size(); ++axis)
      weights_.push_back(axis_weights(conv.dims(conv.output()), box, axis));
  }

  Bits of_products() {
    if (conv_.direction == Direction::filter) return of_filter();
    const size_t image = conv_.direction == Direction::forward ? conv_x : conv_y;
    const Folded over_batch =
        contents(image).along(box_.first[0], steps_.at(image)[0], weights_[0]);
    return over_taps(over_batch, 0, 0);
  }

  /// Of what the output held before.
  [[nodiscard]] Bits of_prior() const {
    Folded prior = contents(conv_.output());
    for (size_t axis = 0; axis < weights_.size(); ++axis)
      prior = prior.along(box_.first[axis], steps_.at(conv_.output())[axis], weights_[axis]);
    return prior.at(0);
  }

 private:
  /// Output points that read through the same taps, and x folded over those taps.
  struct Region {
    Extents first;
    Extents end;
    Folded x;
  };

  [[nodiscard]] Folded contents(size_t place) const { return Folded(data_.contents[place].values); }

  /// It may lie in the padding.
  [[nodiscard]] int64_t input_at(size_t axis, int64_t point, int64_t tap) const {
    const int64_t reach = conv_.is_flipped ? conv_.filter[axis] - 1 - tap : tap;
    return saturate(Wide{point} * conv_.stride[axis] - conv_.pad[axis] +
                    Wide{reach} * conv_.dilation[axis]);
  }

  [[nodiscard]] bool is_inside(size_t axis, int64_t input) const {
    return input >= 0 && input < conv_.in[axis];
  }

  /// 0 outside the box.
  [[nodiscard]] Bits weight_at(size_t axis, int64_t place) const {
    const int64_t within = place - box_.first[axis];
    return within >= 0 && within < box_.count[axis] ? weights_[axis][to_size(within)] : 0;
  }

  /// The forward pass and the data gradient. For each tap, the image that they read is folded down
  /// to one number a channel.
  Bits over_taps(const Folded& image, size_t axis, int64_t tap_key) {
    if (axis == conv_.rank()) return over_channels(image, tap_key);
    Bits sum = 0;
    for (int64_t tap = 0; tap < conv_.filter[axis]; ++tap) {
      Folded::Shifts shifts(image);
      for (int64_t point = 0; point < conv_.out[axis]; ++point) {
        const int64_t input = input_at(axis, point, tap);
        if (!is_inside(axis, input)) continue;
        if (conv_.direction == Direction::forward) {
          shifts.add(input * steps_[conv_x][axis + 2], weight_at(axis + 2, point));
        } else {
          shifts.add(point * steps_[conv_y][axis + 2], weight_at(axis + 2, input));
        }
      }
      sum += over_taps(image.folded(shifts), axis + 1, tap_key + tap * steps_[conv_w][axis + 2]);
    }
    return sum;
  }

  [[nodiscard]] Bits over_channels(const Folded& image, int64_t tap_key) const {
    const bool is_forward = conv_.direction == Direction::forward;
    Bits sum = 0;
    std::vector<Bits> of_channel(to_size(channels_));
    for (int64_t group = 0; group < conv_.groups; ++group) {
      for (int64_t channel = group * channels_; Bits & each : of_channel) {
        each = is_forward ? image.at(channel * steps_[conv_x][1]) : weight_at(1, channel);
        ++channel;
      }
      for (int64_t map = group * maps_; map < (group + 1) * maps_; ++map) {
        const Bits of_map = is_forward ? weight_at(1, map) : image.at(map * steps_[conv_y][1]);
        if (of_map == 0) continue;
        Bits row = 0;
        for (int64_t key = map * steps_[conv_w][0] + tap_key; const Bits each : of_channel)
          row += each * filter_.at(std::exchange(key, key + steps_[conv_w][1]));
        sum += of_map * row;
      }
    }
    return sum;
  }

  void find_regions(Region region, std::vector<Region>& regions) const {
    const size_t axis = region.first.size();
    if (axis == conv_.rank()) return regions.push_back(std::move(region));
    const auto taps_of = [&](int64_t point) {
      Extents taps;
      for (int64_t tap = 0; tap < conv_.filter[axis]; ++tap) {
        if (is_inside(axis, input_at(axis, point, tap)) && weight_at(axis + 2, tap) != 0)
          taps.push_back(tap);
      }
      return taps;
    };
    for (int64_t first = 0, end = 0; first < conv_.out[axis]; first = end) {
      const Extents taps = taps_of(first);
      while (end < conv_.out[axis] && taps_of(end) == taps) ++end;
      if (taps.empty()) continue;
      Folded::Shifts shifts(region.x);
      for (const int64_t tap : taps)
        shifts.add(input_at(axis, first, tap) * steps_[conv_x][axis + 2], weight_at(axis + 2, tap));
      Region inner{region.first, region.end, region.x.folded(shifts)};
      inner.first.push_back(first);
      inner.end.push_back(end);
      find_regions(std::move(inner), regions);
    }
  }

  /// The sum over one region's points of x times y, from these places in their contents.
  [[nodiscard]] Bits over_points(const Region& region, const Folded& y, size_t axis, int64_t x_key,
                                 int64_t y_key) const {
    if (axis == conv_.rank()) return region.x.at(x_key) * y.at(y_key);
    Bits sum = 0;
    for (int64_t point = region.first[axis]; point < region.end[axis]; ++point) {
      const int64_t moved = (point - region.first[axis]) * conv_.stride[axis];
      sum += over_points(region, y, axis + 1, x_key + moved * steps_[conv_x][axis + 2],
                         y_key + point * steps_[conv_y][axis + 2]);
    }
    return sum;
  }

  /// With x folded over the channels and taps, and y over the maps, one product a point is left.
  [[nodiscard]] Bits of_filter() const {
    std::vector<Region> regions;
    find_regions({{}, {}, contents(conv_x).along(box_.first[1], steps_[conv_x][1], weights_[1])},
                 regions);
    const Folded all_maps = contents(conv_y);
    Bits sum = 0;
    for (int64_t group = box_.first[0] / maps_; group * maps_ < box_.first[0] + box_.count[0];
         ++group) {
      Folded::Shifts shifts(all_maps);
      for (int64_t map = group * maps_; map < (group + 1) * maps_; ++map)
        shifts.add(map * steps_[conv_y][1], weight_at(0, map));
      const Folded y = all_maps.folded(shifts);
      for (int64_t sample = 0; sample < conv_.n; ++sample) {
        const int64_t x_key = sample * steps_[conv_x][0] + group * channels_ * steps_[conv_x][1];
        for (const Region& region : regions)
          sum += over_points(region, y, 0, x_key, sample * steps_[conv_y][0]);
      }
    }
    return sum;
  }

  const Conv& conv_;
  const Data& data_;
  const Box& box_;
  int64_t channels_ = conv_.c / conv_.groups;  ///< in one group
  int64_t maps_ = conv_.k / conv_.groups;
  Folded filter_ = contents(conv_w);
  std::array<Extents, 3> steps_;
  std::vector<std::vector<Bits>> weights_;
};

double folding_work(const Conv& conv) {
  constexpr double period = 1024;
  double foldings = 1;
  double work = static_cast<double>(product(conv.dims(conv_w))) * 4;
  for (size_t axis = 0; axis < conv.rank(); ++axis) {
    const auto taps = static_cast<double>(conv.filter[axis]);
    const auto points = static_cast<double>(conv.out[axis]);
    const bool is_filter = conv.direction == Direction::filter;
    work += foldings * taps * points * (is_filter ? 8 : 2);
    foldings *= is_filter ? std::min(points, 2 * taps) : taps;
    work += foldings * period * (4 + std::min(period, is_filter ? taps : points));
  }
  if (conv.direction != Direction::filter) return work;
  // The regions are all held, so they count for more than their time.
  const auto groups = static_cast<double>(conv.groups);
  return work + foldings * 1e6 + 4 * period * static_cast<double>(conv.k) +
         8 * groups * static_cast<double>(conv.n) * static_cast<double>(product(conv.out));
}

}  // namespace

std::optional<Checksum> conv_checksum(const Case& subject, const Tensors& tensors,
                                      const Data& data) {
  const Conv conv(subject);
  const Extents dims = conv.dims(conv.output());
  const double unit = scale_granularity(subject.alpha(), subject.beta());
  const auto fits = [&](size_t place) {
    return tensors[place].elements() == product(conv.dims(place));
  };
  const bool has_whole_scales =
      unit >= 0x1p-8 && std::abs(subject.alpha()) < 0x1p24 && std::abs(subject.beta()) < 0x1p24;
  if (!has_whole_scales || !fits(conv_x) || !fits(conv_w) || !fits(conv_y) ||
      std::ranges::max(dims) > longest_folded_axis || folding_work(conv) > most_folding_work)
    return std::nullopt;
  const Bits alpha = wrapped(subject.alpha() / unit);
  const Bits beta = wrapped(subject.beta() / unit);
  return Checksum{conv.output(), dims, std::ilogb(unit), [=, &tensors, &data](const Box& box) {
                    ConvFolding folding(conv, tensors, data, box);
                    return alpha * folding.of_products() +
                           (beta == 0 ? 0 : beta * folding.of_prior());
                  }};
}

}  // namespace dnnfuzz
