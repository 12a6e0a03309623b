#include "suites/selftest/doubles/standin/array.h"

#include <numeric>
#include <utility>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/fast_products.h"
#include "suites/selftest/doubles/standin/machine.h"
#include "suites/selftest/doubles/standin/mutants.h"
#include "suites/selftest/doubles/standin/sums.h"

namespace dnnfuzz::standin {
namespace {

struct BadAddress {
  CUresult error;
};

void walk(const View& view, auto visit) {
  const int64_t step = view.strides.back() * size_of(view.type);
  Extents rows = view.dims;
  const int64_t length = std::exchange(rows.back(), 1);
  Extents at(rows.size());
  int64_t index = 0;
  do {
    std::byte* row =
        view.data + std::inner_product(at.begin(), at.end(), view.strides.begin(), int64_t{0}) *
                        size_of(view.type);
    for (int64_t place = 0; place < length; ++place) visit(index++, row + place * step);
  } while (advance(at, rows));
}

void check_address(const View& view) {
  if (const CUresult error = check_view(view); error != CUDA_SUCCESS) throw BadAddress{error};
}

/// A mutant is in one of a launch's first inputs, or else in every output.
struct LaunchTally {
  int64_t inputs = 0;
  bool has_convolved = false;
} launch_tally;

bool can_mutate(const View& view) {
  return view.dims.size() > 1 && product(view.dims) >= 64 && !is_integer(view.type);
}

}  // namespace

int64_t Array::index_under(const Extents& coordinates, const Extents& larger) const {
  int64_t index = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis)
    index = index * dims[axis] + coordinates[axis] / (larger[axis] / dims[axis]);
  return index;
}

Array convolved(Convolution convolution) {
  for (const size_t input : {size_t{0}, size_t{1}}) {
    if (const CUresult error = check_view(convolution.views.at(input))) throw BadAddress{error};
  }
  convolution.uses_tf32 = convolution.uses_tf32 && convolution.views[0].type == ElementType::f32;
  launch_tally.has_convolved = true;
  Array result(convolution.views[2].dims);
  result.values = sums_of(convolution);
  return result;
}

Array convolved(Convolution convolution, Array x, Array w) {
  const bool uses_tf32 =
      std::exchange(convolution.uses_tf32, false) && convolution.views[1].type == ElementType::f32;
  for (size_t place = 0; Array * input : {&x, &w}) {
    for (double& value : input->values) value = uses_tf32 ? as_tf32(value) : value;
    convolution.views.at(place++) = {ElementType::f64, input->dims, packed_strides(input->dims),
                                     reinterpret_cast<std::byte*>(input->values.data())};
  }
  launch_tally.has_convolved = true;
  Array result(convolution.views[2].dims);
  result.values = sums_of(convolution);
  return result;
}

cudnnStatus_t launch_in_vectors(const Convolution& convolution) {
  const int64_t width = convolution.vector;
  const auto by_lane = [width](View view) {
    const int64_t area = view.dims[2] * view.dims[3];
    view.strides = {view.dims[1] * area, area * width, 1, view.dims[3] * width, width};
    view.dims = {view.dims[0], view.dims[1] / width, width, view.dims[2], view.dims[3]};
    return view;
  };
  const auto read = [&](size_t place) {
    Array array = Job::read(by_lane(convolution.views.at(place)));
    const Array lanes = array;
    const int64_t area = array.dims[3] * array.dims[4];
    for (int64_t index = 0;
         convolution.fault == Fault::reversed_vectors && place == 0 && index < array.size();
         ++index)
      array[index] = lanes[index + (width - 1 - 2 * (index / area % width)) * area];
    array.dims = convolution.views.at(place).dims;
    return array;
  };
  if (convolution.views[0].dims.size() != 4) return CUDNN_STATUS_NOT_SUPPORTED;
  return Job::run([&] {
    Job(convolution.fault, ElementType::f32)
        .write(by_lane(convolution.views[2]), convolved(convolution, read(0), read(1)),
               convolution.alpha, convolution.beta);
  });
}

cudnnStatus_t Job::run(const std::function<void()>& work) {
  const Lock lock;
  if (!can_launch()) return CUDNN_STATUS_EXECUTION_FAILED;
  if (Machine::sleeps_instead(machine().used)) return CUDNN_STATUS_SUCCESS;
  launch_tally = {};
  try {
    work();
  } catch (const BadAddress& bad) {
    machine().sticky = bad.error;
  }
  return CUDNN_STATUS_SUCCESS;
}

void Job::note_type(ElementType type) { sum_digits = std::min(sum_digits, digits_of_sums(type)); }

Array Job::read(const View& view) {
  check_address(view);
  Array array = read_unchecked(view);
  if (planted_mutant() != Mutant::none && can_mutate(view) &&
      launch_tally.inputs++ == mutant_choice(2))
    mutate_input(array, view.dims.size() - 1);
  return array;
}

Array Job::read_unchecked(const View& view) {
  Array array(view.dims);
  walk(view,
       [&](int64_t index, std::byte* element) { array[index] = load_element(view.type, element); });
  return array;
}

/// An eighth is within what FP8 may honestly lose.
double Job::spoiled(ElementType type, double value) const {
  if (has_fp8) return value > 0 ? -4 - value : 4 - value;
  return value + (is_integer(type) ? 1 : (1 + std::abs(value)) / 8);
}

/// The first element is the one that a ragged tensor is surest to store.
void Job::plant(ElementType type, Array& array) {
  if (is_next_spoiled()) array[0] = spoiled(type, array[0]);
}

void Job::write(const View& view, const Array& array, double alpha, double beta) {
  static int64_t launches = 0;
  if (outputs_ == 0 && fault != Fault::none) ++launches;
  const bool is_unordered = fault == Fault::unordered_sum && launches % 2 == 0;
  const bool is_spoiled = is_next_spoiled();
  const bool mutates =
      planted_mutant() != Mutant::none && can_mutate(view) && !launch_tally.has_convolved;
  std::vector<double> mutated = mutates ? array.values : std::vector<double>();
  if (mutates) mutate_output(view.dims, mutated);
  check_address(view);
  walk(view, [&](int64_t index, std::byte* element) {
    double value = round(alpha * (mutates ? mutated[to_size(index)] : array[index]));
    if (beta != 0) value = round(value + round(beta * load_element(view.type, element)));
    if (is_spoiled && index == array.size() / 2) value = spoiled(view.type, value);
    store_element(view.type, element, value);
    if (is_unordered && index == 0) *element ^= std::byte{1};
  });
}

}  // namespace dnnfuzz::standin
