#include "suites/selftest/doubles/standin/sums.h"

#include <bit>
#include <map>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/fast_products.h"
#include "suites/selftest/doubles/standin/mutants.h"

namespace dnnfuzz::standin {
namespace {

constexpr size_t largest_remembered = size_t{4} << 20U;

/// A place in a tensor, as an address in elements and as a row-major index.
struct Place {
  int64_t offset = 0;
  int64_t index = 0;
};

class Summation {
 public:
  explicit Summation(const Convolution& convolution)
      : convolution_(convolution),
        sums_(to_size(product(convolution.views.at(convolution.output).dims))) {
    for (size_t view = 0; view < steps_.size(); ++view)
      steps_.at(view) = packed_strides(convolution.views.at(view).dims);
  }

  std::vector<double> sum() && {
    const Extents& y_dims = convolution_.views[2].dims;
    const Extents& w_dims = convolution_.views[1].dims;
    const Extents points(y_dims.begin() + 2, y_dims.end());
    const Extents taps(w_dims.begin() + 2, w_dims.end());
    Extents point(points.size());
    Extents tap(taps.size());
    do {
      do {
        add_tap(point, tap);
      } while (advance(tap, taps));
    } while (advance(point, points));
    return std::move(sums_);
  }

 private:
  [[nodiscard]] Place moved(size_t view, Place place, size_t axis, int64_t distance) const {
    return {place.offset + distance * convolution_.views.at(view).strides[axis],
            place.index + distance * steps_.at(view)[axis]};
  }

  void add_tap(const Extents& point, const Extents& tap) {
    std::array<Place, 3> places;
    for (size_t axis = 0; axis < point.size(); ++axis) {
      const int64_t size = convolution_.views[0].dims[axis + 2];
      const int64_t reach = convolution_.is_flipped
                                ? convolution_.views[1].dims[axis + 2] - 1 - tap[axis]
                                : tap[axis];
      Wide at = Wide{point[axis]} * convolution_.stride[axis] +
                Wide{reach} * convolution_.dilation[axis] - convolution_.pad[axis];
      if (convolution_.fault == Fault::wrong_border && axis + 1 == point.size() && at == size) --at;
      if (at < 0 || at >= size) return;
      places = {moved(0, places[0], axis + 2, static_cast<int64_t>(at)),
                moved(1, places[1], axis + 2, tap[axis]),
                moved(2, places[2], axis + 2, point[axis])};
    }
    add_channels(places);
  }

  void add_channels(const std::array<Place, 3>& base) {
    const Extents& x_dims = convolution_.views[0].dims;
    const int64_t maps = convolution_.views[1].dims[0];
    const int64_t width = convolution_.views[1].dims[1];
    const int64_t maps_in_group = maps / (x_dims[1] / width);
    const int64_t summed = convolution_.fault == Fault::wrong_sum && width > 1 ? width - 1 : width;
    for (int64_t sample = 0; sample < x_dims[0]; ++sample) {
      for (int64_t map = 0; map < maps; ++map) {
        for (int64_t channel = 0; channel < summed; ++channel) {
          add_term(
              {moved(0, moved(0, base[0], 0, sample), 1, map / maps_in_group * width + channel),
               moved(1, moved(1, base[1], 0, map), 1, channel),
               moved(2, moved(2, base[2], 0, sample), 1, map)});
        }
      }
    }
  }

  /// All three directions share their terms, and differ in which of the three is summed into.
  void add_term(const std::array<Place, 3>& places) {
    const size_t left = (convolution_.output + 1) % 3;
    const size_t right = (convolution_.output + 2) % 3;
    sums_[to_size(places.at(convolution_.output).index)] +=
        read(left, places.at(left).offset) * read(right, places.at(right).offset);
  }

  [[nodiscard]] double read(size_t view, int64_t offset) const {
    const View& tensor = convolution_.views.at(view);
    int64_t byte = offset * size_of(tensor.type);
    if (convolution_.fault == Fault::index_overflow && view == 0) byte &= largest_int32;
    if (convolution_.fault == Fault::short_offset && view == 0) byte %= 1 << 24;
    const double value = load_element(tensor.type, tensor.data + byte);
    return convolution_.uses_tf32 ? as_tf32(value) : value;
  }

  const Convolution& convolution_;
  std::array<Extents, 3> steps_;
  std::vector<double> sums_;
};

/// All that the sums depend on, inputs included; empty when that is too much to keep.
std::string key_of(const Convolution& convolution) {
  std::string key =
      join(Extents{static_cast<int64_t>(convolution.output), convolution.is_flipped ? 1 : 0,
                   convolution.uses_tf32 ? 1 : 0, static_cast<int64_t>(convolution.fault)});
  for (const Extents* numbers : {&convolution.pad, &convolution.stride, &convolution.dilation})
    key += " " + join(*numbers);
  for (const View& view : convolution.views) {
    if (bytes_of(view) > largest_remembered) return "";
    key +=
        " " + std::string(cpp_name(view.type)) + join(view.dims) + " " + join(view.strides) + " ";
    if (&view != &convolution.views.at(convolution.output))
      key.append(reinterpret_cast<const char*>(view.data), bytes_of(view));
  }
  return key;
}

}  // namespace

double as_tf32(double value) {
  constexpr uint32_t kept_bits = 0xFFFFE000;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & kept_bits);
}

size_t bytes_of(const View& view) {
  return to_size(
      Tensor{.name = "", .type = view.type, .dims = view.dims, .strides = view.strides}.bytes());
}

/// A case's hundred plans all ask for the same few sums, so the last ones are remembered.
const std::vector<double>& sums_of(const Convolution& convolution) {
  static std::map<std::string, std::vector<double>> remembered;
  const std::string key = key_of(convolution);
  if (const auto found = remembered.find(key); found != remembered.end() && !key.empty())
    return found->second;
  if (remembered.size() > 4) remembered.clear();
  const double work = static_cast<double>(product(convolution.views[2].dims)) *
                      static_cast<double>(product(std::span(convolution.views[1].dims).subspan(1)));
  const bool sums_astray =
      std::ranges::count(std::array{Fault::wrong_border, Fault::wrong_sum, Fault::index_overflow,
                                    Fault::short_offset},
                         convolution.fault) > 0;
  const bool fits_f32 =
      convolution.views[0].type != ElementType::f64 && !is_integer(convolution.views[0].type);
  // Unfolding reads all of x, of which a wide stride needs next to nothing.
  const bool is_dense = static_cast<double>(product(convolution.views[0].dims)) <= work;
  const bool is_fast = (work >= least_fast_work || planted_mutant() != Mutant::none) && is_dense &&
                       fits_f32 && !sums_astray;
  std::vector<double>& sums = remembered[key] =
      is_fast ? fast_sums(convolution) : Summation(convolution).sum();
  mutate_output(convolution.views.at(convolution.output).dims, sums);
  return sums;
}

}  // namespace dnnfuzz::standin
