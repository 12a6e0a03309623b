// The legacy calls on plain tensors: add, transform, binary and reduce.
#include <cmath>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/handle.h"
#include "suites/selftest/doubles/standin/legacy_call.h"

using namespace dnnfuzz;
using namespace dnnfuzz::standin;

namespace {

constexpr size_t reduction_workspace = 512;

double combine_elements(const Job& job, cudnnOpTensorOp_t mode, double x, double b,
                        bool keeps_nan) {
  switch (mode) {
    case CUDNN_OP_TENSOR_ADD: return x + b;
    case CUDNN_OP_TENSOR_MUL: return x * b;
    case CUDNN_OP_TENSOR_MIN: return -maximum(job, -x, -b, keeps_nan);
    case CUDNN_OP_TENSOR_MAX: return maximum(job, x, b, keeps_nan);
    case CUDNN_OP_TENSOR_SQRT: return std::sqrt(x);
    default: return 1 - x;
  }
}

struct Reduction {
  explicit Reduction(cudnnReduceTensorDescriptor_t descriptor) {
    cudnnDataType_t type{};
    cudnnIndicesType_t index_type{};
    cudnnGetReduceTensorDescriptor(descriptor, &mode, &type, &nan, &indices, &index_type);
  }

  [[nodiscard]] bool has_indices() const {
    return indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES;
  }
  [[nodiscard]] size_t index_bytes(const View& y) const {
    return has_indices() ? to_size(product(y.dims)) * sizeof(int32_t) : 0;
  }
  [[nodiscard]] bool is_valid(const View& x, const View& y) const {
    const bool picks = mode == CUDNN_REDUCE_TENSOR_MIN || mode == CUDNN_REDUCE_TENSOR_MAX ||
                       mode == CUDNN_REDUCE_TENSOR_AMAX;
    return broadcasts_to(y, x) && x.dims != y.dims && (picks || !has_indices());
  }

  cudnnReduceTensorOp_t mode{};
  cudnnNanPropagation_t nan{};
  cudnnReduceTensorIndices_t indices{};
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha,
                             cudnnTensorDescriptor_t x_shape, const void* x_data, const void* beta,
                             cudnnTensorDescriptor_t y_shape, void* y_data) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  return run_layer(handle, {y}, broadcasts_to(x, y), [&](Job& job) {
    const Array input = Job::read(x);
    job.write(y, map(job, y.dims, {&input}, [](std::span<const double> in) { return in[0]; }),
              read_scale(y, alpha), read_scale(y, beta));
  });
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void* alpha,
                                   cudnnTensorDescriptor_t x_shape, const void* x_data,
                                   const void* beta, cudnnTensorDescriptor_t y_shape,
                                   void* y_data) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  return run_layer(handle, {x, y}, true, [&](Job& job) {
    job.write(y, Job::read(x), read_scale(y, alpha), read_scale(y, beta));
  });
}

cudnnStatus_t cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t descriptor,
                            const void* alpha, cudnnTensorDescriptor_t x_shape, const void* x_data,
                            const void* alpha2, cudnnTensorDescriptor_t b_shape, const void* b_data,
                            const void* beta, cudnnTensorDescriptor_t y_shape, void* y_data) {
  const std::array views{view_of(x_shape, x_data), view_of(b_shape, b_data),
                         view_of(y_shape, y_data)};
  cudnnOpTensorOp_t mode{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  cudnnGetOpTensorDescriptor(descriptor, &mode, &type, &nan);
  return run_layer(handle, {views[0], views[2]}, broadcasts_to(views[1], views[2]), [&](Job& job) {
    const Array x = Job::read(views[0]);
    const Array b = Job::read(views[1]);
    const auto function = [&](std::span<const double> in) {
      return combine_elements(job, mode, job.round(read_scale(views[0], alpha) * in[0]),
                              job.round(read_scale(views[0], alpha2) * in[1]),
                              nan == CUDNN_PROPAGATE_NAN);
    };
    job.write(views[2], map(job, x.dims, {&x, &b}, function), 1, read_scale(views[0], beta));
  });
}

cudnnStatus_t cudnnGetReductionWorkspaceSize(cudnnHandle_t handle,
                                             cudnnReduceTensorDescriptor_t /*reduction*/,
                                             cudnnTensorDescriptor_t /*x*/,
                                             cudnnTensorDescriptor_t /*y*/, size_t* bytes) {
  *bytes = reduction_workspace;
  return is_handle(handle) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetReductionIndicesSize(cudnnHandle_t handle,
                                           cudnnReduceTensorDescriptor_t reduction,
                                           cudnnTensorDescriptor_t /*x*/, cudnnTensorDescriptor_t y,
                                           size_t* bytes) {
  *bytes = Reduction(reduction).index_bytes(view_of(y));
  return is_handle(handle) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnReduceTensor(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t descriptor,
                                void* indices, size_t index_bytes, void* /*workspace*/,
                                size_t workspace_bytes, const void* alpha,
                                cudnnTensorDescriptor_t x_shape, const void* x_data,
                                const void* beta, cudnnTensorDescriptor_t y_shape, void* y_data) {
  const View x = view_of(x_shape, x_data);
  const View y = view_of(y_shape, y_data);
  const Reduction reduction(descriptor);
  if (workspace_bytes < reduction_workspace || index_bytes < reduction.index_bytes(y))
    return CUDNN_STATUS_INVALID_VALUE;
  return run_older_layer(handle, {x}, reduction.is_valid(x, y), [&](Job& job) {
    Array places(y.dims);
    job.write(y,
              reduce(job, reduction.mode, Job::read(x), y.dims,
                     reduction.nan == CUDNN_PROPAGATE_NAN, &places),
              read_scale(y, alpha), read_scale(y, beta));
    if (reduction.has_indices())
      job.write(
          {ElementType::i32, y.dims, packed_strides(y.dims), static_cast<std::byte*>(indices)},
          places);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
