// Dropout. The generator's state is a counter in the device's memory, and the reserve space holds
// the mask in the order of the elements' indexes.
#include <cstring>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/handle.h"
#include "suites/selftest/doubles/standin/legacy_call.h"

using namespace dnnfuzz;
using namespace dnnfuzz::standin;

namespace {

struct Dropout {
  float rate = 0;
  void* states = nullptr;
};

/// The real library cannot set its descriptor without a GPU. A thread has one in use at a time.
Dropout& settings() {
  thread_local Dropout dropout;
  return dropout;
}

constexpr size_t state_bytes = 1024;

View as_integers(void* data, ElementType type, int64_t count) {
  return {type, {count}, {1}, static_cast<std::byte*>(data)};
}

View dropout_mask_in(void* reserve, const View& x) {
  return as_integers(reserve, ElementType::i8, divide_up(product(x.dims), 7));
}

Array dropped(const Job& job, Array values, const Array& mask, float rate) {
  const double scale = job.fault == Fault::unscaled_dropout ? 1 : 1 / (1 - rate);
  for (int64_t index = 0; index < values.size(); ++index)
    values[index] = job.round(
        values[index] *
        ((static_cast<unsigned>(mask[index / 7]) >> to_size(index % 7) & 1U) == 0 ? 0 : scale));
  return values;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t* bytes) {
  *bytes = state_bytes;
  return is_handle(handle) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnDropoutGetReserveSpaceSize(cudnnTensorDescriptor_t x, size_t* bytes) {
  *bytes = to_size(dropout_mask_in(nullptr, view_of(x)).dims.front());
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t /*dropout*/, cudnnHandle_t handle,
                                        float rate, void* states, size_t bytes,
                                        unsigned long long seed) {
  if (!is_handle(handle) || (states != nullptr && bytes < state_bytes))
    return CUDNN_STATUS_BAD_PARAM;
  settings() = {rate, states};
  if (states == nullptr) return CUDNN_STATUS_SUCCESS;
  return Job::run([&] {
    Job(Fault::none, ElementType::f64)
        .write(as_integers(states, ElementType::i64, 1), Array({1}, static_cast<double>(seed)));
  });
}

cudnnStatus_t cudnnDropoutForward(cudnnHandle_t handle, cudnnDropoutDescriptor_t /*dropout*/,
                                  cudnnTensorDescriptor_t x_shape, const void* x_data,
                                  cudnnTensorDescriptor_t y_shape, void* y_data, void* reserve,
                                  size_t /*reserve_bytes*/) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  return run_older_layer(handle, {x, y}, settings().states != nullptr, [&](Job& job) {
    const View counter = as_integers(settings().states, ElementType::i64, 1);
    const double turn = Job::read(counter)[0];
    const double rate = job.fault == Fault::half_dropout ? settings().rate / 2 : settings().rate;
    Array mask(dropout_mask_in(reserve, x).dims);
    auto noise = static_cast<uint64_t>(std::abs(turn));
    for (int64_t index = 0; index < product(x.dims); ++index) {
      noise = scramble(noise);
      if (static_cast<double>(noise >> 11U) * 0x1p-53 >= rate)
        mask[index / 7] += 1U << to_size(index % 7);
    }
    Job plain(Fault::none, ElementType::f64);
    plain.write(counter, Array({1}, turn + 1));
    plain.write(dropout_mask_in(reserve, x), mask);
    job.write(y, dropped(job, Job::read(x), mask, settings().rate));
  });
}

cudnnStatus_t cudnnDropoutBackward(cudnnHandle_t handle, cudnnDropoutDescriptor_t /*dropout*/,
                                   cudnnTensorDescriptor_t dy_shape, const void* dy_data,
                                   cudnnTensorDescriptor_t dx_shape, void* dx_data, void* reserve,
                                   size_t /*reserve_bytes*/) {
  const View dy = view_of(dy_shape, dy_data);
  const View dx = view_of(dx_shape, dx_data);
  return run_older_layer(handle, {dy, dx}, true, [&](Job& job) {
    Array mask = Job::read(dropout_mask_in(reserve, dy));
    if (job.fault == Fault::other_mask) mask[0] = 127 - mask[0];
    job.write(dx, dropped(job, Job::read(dy), mask, settings().rate));
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
