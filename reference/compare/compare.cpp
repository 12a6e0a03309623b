#include "reference/compare/compare.h"

#include <set>

namespace dnnfuzz {
namespace {

constexpr int64_t wrong_kept = 16;

void add_corners(const Tensor& tensor, std::set<int64_t>& samples) {
  const Extents steps = packed_strides(tensor.dims);
  const Extents sides(tensor.dims.size(), 2);
  Extents corner(tensor.dims.size());
  do {
    int64_t index = 0;
    for (size_t axis = 0; axis < corner.size(); ++axis)
      index += corner[axis] * (tensor.dims[axis] - 1) * steps[axis];
    samples.insert(index);
  } while (advance(corner, sides));
}

void add_crossing(const Tensor& tensor, int64_t boundary, std::set<int64_t>& samples) {
  for (int64_t index = boundary - 1; index <= boundary && index < tensor.elements(); ++index)
    samples.insert(index);
  for_each_stretch(tensor, boundary - 2, boundary + 2, [&](const Stretch& stretch) {
    for (int64_t at = 0; at < stretch.count; ++at)
      samples.insert(stretch.index + at * stretch.index_step);
  });
}

}  // namespace

bool ExpectedValue::accepts(double actual) const {
  if (tolerance == unknown_error || actual == value) return true;
  if (tolerance == any_number_error) return !std::isnan(actual);
  if (std::isnan(value)) return std::isnan(actual);
  if (std::isinf(actual) && may_overflow) return std::signbit(actual) == std::signbit(value);
  return std::abs(actual - value) <= tolerance;
}

void Comparison::add(int64_t index, const ExpectedValue& expected, double actual) {
  ++count;
  if (expected.tolerance < any_number_error && std::isfinite(expected.value)) {
    ++bounded;
    tolerances += expected.tolerance;
    sizes += std::abs(expected.value);
  }
  if (!is_conclusive && expected.is_sharp()) {
    is_conclusive = true;
    sharp_index = index;
  }
  if (actual == expected.value) return;
  if (!expected.accepts(actual)) {
    if (wrong_count++ < wrong_kept)
      wrong.push_back({index, actual, expected.value, expected.tolerance});
    return;
  }
  const double ratio = std::abs(actual - expected.value) / expected.tolerance;
  if (std::isfinite(ratio) && ratio > worst_ratio) {
    worst_ratio = ratio;
    worst_index = index;
  }
}

Comparison compare(const ExpectedOutput& expected, const Dense& actual) {
  Comparison result;
  for (size_t place = 0; place < actual.size(); ++place)
    result.add(expected.samples.empty() ? static_cast<int64_t>(place) : expected.samples[place],
               expected.elements[place], actual[place]);
  return result;
}

Extents choose_samples(const Tensor& tensor, int64_t scattered, int64_t seed) {
  std::set<int64_t> samples;
  add_corners(tensor, samples);
  for (const int exponent : {24, 31, 32}) {
    add_crossing(tensor, int64_t{1} << exponent, samples);
    add_crossing(tensor, (int64_t{1} << exponent) / size_of(tensor.type), samples);
  }
  for (int64_t draw = 0; draw < scattered; ++draw) {
    samples.insert(static_cast<int64_t>(scramble(scramble(to_size(seed)) + to_size(draw)) %
                                        to_size(tensor.elements())));
  }
  return {samples.begin(), samples.end()};
}

}  // namespace dnnfuzz
