#include "reference/core/op.h"
#include "suites/cudnn/legacy/one_call.h"

namespace dnnfuzz::cudnn {
namespace {

class LegacyBatchNorm : public OneCall {
 public:
  using OneCall::OneCall;

 private:
  [[nodiscard]] cudnnBatchNormMode_t mode() const {
    return choose("mode", {CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_SPATIAL_PERSISTENT,
                           CUDNN_BATCHNORM_PER_ACTIVATION});
  }

  void describe_operation() override {
    const size_t rank = tensors.front().dims.size();
    derived_ = create_tensor(api, "derived");
    const auto derive = NVIDIA_FUNCTION(cudnnDeriveBNTensorDescriptor);
    api.call(derive, derived_.changed(), shape("x"), mode());
    const Geometry geometry = read_geometry(api, derived_, rank);
    if (expectation_of(subject).is_legal())
      api.expect_shape(derive.name, "dims", geometry.dims,
                       tensors[place_of(tensors, "scale")].dims);
    derived_strides_.assign(geometry.strides.value.begin(), geometry.strides.value.end());
  }

  /// The calls take one descriptor for all statistics, and document only the derived one.
  void complete(Plan& /*plan*/) override {
    const Extents& dims = tensors[place_of(tensors, "scale")].dims;
    for (const Tensor& tensor : tensors) {
      if (!tensor.is_statistic) continue;
      bool is_as_derived = tensor.dims == dims;
      for (size_t axis = 0; axis < dims.size(); ++axis)
        is_as_derived =
            is_as_derived && (dims[axis] == 1 || tensor.strides[axis] == derived_strides_[axis]);
      if (!is_as_derived)
        throw Skipped{"batch norm's statistics must be laid out as cuDNN derives them"};
    }
  }

  void launch() override {
    const double epsilon = subject.real("epsilon");
    if (is_backward()) {
      api.call(NVIDIA_FUNCTION(cudnnBatchNormalizationBackward), handle(), mode(), scale("alpha"),
               scale("beta"), scale("alpha"), scale("beta"), shape("x"), data("x"), shape("dy"),
               data("dy"), shape("dx"), data("dx"), derived_.read(), data("scale"), data("dscale"),
               data("dbias"), epsilon, data("mean"), data("inverse"));
    } else if (subject.has("running")) {
      api.call(NVIDIA_FUNCTION(cudnnBatchNormalizationForwardTraining), handle(), mode(),
               scale("alpha"), scale("beta"), shape("x"), data("x"), shape("y"), data("y"),
               derived_.read(), data("scale"), data("bias"), subject.real("momentum"),
               data("running_mean"), data("running_variance"), epsilon, data("mean"),
               data("inverse"));
    } else {
      api.call(NVIDIA_FUNCTION(cudnnBatchNormalizationForwardInference), handle(), mode(),
               scale("alpha"), scale("beta"), shape("x"), data("x"), shape("y"), data("y"),
               derived_.read(), data("scale"), data("bias"), data("mean"), data("variance"),
               epsilon);
    }
  }

  TensorDescriptor derived_;
  Extents derived_strides_;
};

}  // namespace

std::unique_ptr<Problem> open_legacy_batch_norm(const Case& subject, Context& context,
                                                Outcome& outcome) {
  return std::make_unique<LegacyBatchNorm>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
