// The legacy calls of batch normalization.
#include <cmath>

#include "suites/selftest/doubles/standin/legacy_call.h"

using namespace dnnfuzz::standin;

namespace {

/// The real library says what shape the statistics must have.
bool is_valid(cudnnBatchNormMode_t mode, cudnnTensorDescriptor_t x,
              cudnnTensorDescriptor_t statistics, double epsilon) {
  cudnnTensorDescriptor_t derived = nullptr;
  cudnnCreateTensorDescriptor(&derived);
  const bool fits = cudnnDeriveBNTensorDescriptor(derived, x, mode) == CUDNN_STATUS_SUCCESS &&
                    view_of(derived).dims == view_of(statistics).dims &&
                    view_of(derived).type == view_of(statistics).type;
  cudnnDestroyTensorDescriptor(derived);
  return fits && epsilon >= CUDNN_BN_MIN_EPSILON;
}

Array read(cudnnTensorDescriptor_t shape, const void* data) {
  return Job::read(view_of(shape, data));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t x_shape, const void* x_data, cudnnTensorDescriptor_t y_shape,
    void* y_data, cudnnTensorDescriptor_t shape, const void* scale, const void* bias,
    const void* mean, const void* variance, double epsilon) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  return run_layer(handle, {x, y}, is_valid(mode, x_shape, shape, epsilon), [&](Job& job) {
    Array inverse = read(shape, variance);
    for (double& each : inverse.values) each = job.round(1 / std::sqrt(job.round(each + epsilon)));
    const Array shift = read(shape, bias);
    job.write(y,
              normalize(job, Job::read(x), {read(shape, mean), Array(), inverse},
                        read(shape, scale), &shift),
              read_scale(x, alpha), read_scale(x, beta));
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t x_shape, const void* x_data, cudnnTensorDescriptor_t y_shape,
    void* y_data, cudnnTensorDescriptor_t shape, const void* scale, const void* bias, double factor,
    void* running_mean, void* running_variance, double epsilon, void* mean, void* inverse) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  return run_layer(handle, {x, y}, is_valid(mode, x_shape, shape, epsilon), [&](Job& job) {
    const Array input = Job::read(x);
    const Array shift = read(shape, bias);
    const Statistics statistics = measure(job, input, shift.dims, epsilon);
    job.write(y, normalize(job, input, statistics, read(shape, scale), &shift),
              read_scale(x, alpha), read_scale(x, beta));
    if (mean != nullptr) {
      job.write(view_of(shape, mean), statistics.mean);
      job.write(view_of(shape, inverse), statistics.inverse);
    }
    if (running_mean == nullptr) return;
    const auto running = update_running(job, statistics, input.size(), factor,
                                        read(shape, running_mean), read(shape, running_variance));
    job.write(view_of(shape, running_mean), running.first);
    job.write(view_of(shape, running_variance), running.second);
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                              const void* alpha, const void* beta,
                                              const void* weight_alpha, const void* weight_beta,
                                              cudnnTensorDescriptor_t x_shape, const void* x_data,
                                              cudnnTensorDescriptor_t dy_shape, const void* dy_data,
                                              cudnnTensorDescriptor_t dx_shape, void* dx_data,
                                              cudnnTensorDescriptor_t shape, const void* scale,
                                              void* dscale, void* dbias, double epsilon,
                                              const void* mean, const void* inverse) {
  const std::vector views{view_of(x_shape, x_data), view_of(dy_shape, dy_data),
                          view_of(dx_shape, dx_data)};
  return run_layer(handle, views, is_valid(mode, x_shape, shape, epsilon), [&](Job& job) {
    const Array x = Job::read(views[0]);
    const Statistics statistics =
        mean == nullptr ? measure(job, x, view_of(shape).dims, epsilon)
                        : Statistics{read(shape, mean), Array(), read(shape, inverse)};
    const NormGradients gradients =
        normalize_back(job, x, Job::read(views[1]), statistics, read(shape, scale), true);
    job.write(views[2], gradients.x, read_scale(views[0], alpha), read_scale(views[0], beta));
    job.write(view_of(shape, dscale), gradients.scale, read_scale(views[0], weight_alpha),
              read_scale(views[0], weight_beta));
    job.write(view_of(shape, dbias), gradients.bias, read_scale(views[0], weight_alpha),
              read_scale(views[0], weight_beta));
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
