#include <fmt/core.h>

#include "suites/cudnn/adapters.h"
#include "suites/cudnn/legacy/descriptors.h"

namespace dnnfuzz::cudnn {
namespace {

/// Sets a descriptor by one of the four setters and reads it back.
class LegacyTensor : public Adapter {
 public:
  using Adapter::Adapter;

  void describe() override {
    const TensorDescriptor descriptor = create_tensor(api, "tensor");
    set(descriptor, tensors.front());
    read_back(descriptor, tensors.front());
    check_size(descriptor, tensors.front());
  }

  [[nodiscard]] bool can_plan() const override { return false; }
  std::vector<Plan> plan() override { return {}; }

 private:
  void set(const TensorDescriptor& descriptor, const Tensor& tensor) {
    const bool has_strides = subject.is_set("strides");
    if (has_strides && !all_fit_int32(tensor.strides))
      throw Skipped{"the legacy API takes strides as int"};
    const std::vector<int> dims = to_ints(tensor.dims);
    const std::vector<int> strides = to_ints(tensor.strides);
    const cudnnDataType_t type = data_type(tensor.type);
    const cudnnTensorFormat_t format = format_of(subject.word("layout"));
    const auto rank = static_cast<int>(dims.size());
    if (subject.is_set("setter") && has_strides) {
      api.call(NVIDIA_FUNCTION(cudnnSetTensor4dDescriptorEx), descriptor.changed(), type, dims[0],
               dims[1], dims[2], dims[3], strides[0], strides[1], strides[2], strides[3]);
    } else if (subject.is_set("setter")) {
      api.call(NVIDIA_FUNCTION(cudnnSetTensor4dDescriptor), descriptor.changed(), format, type,
               dims[0], dims[1], dims[2], dims[3]);
    } else if (has_strides) {
      api.call(NVIDIA_FUNCTION(cudnnSetTensorNdDescriptor), descriptor.changed(), type, rank,
               values(dims), values(strides));
    } else {
      api.call(NVIDIA_FUNCTION(cudnnSetTensorNdDescriptorEx), descriptor.changed(), format, type,
               rank, values(dims));
    }
  }

  void read_back(const TensorDescriptor& descriptor, const Tensor& tensor) {
    const auto [dims, strides] = read_geometry(api, descriptor, tensor.dims.size());
    const CallName getter{"cudnnGetTensorNdDescriptor"};
    api.expect_shape(getter, "dims", dims, tensor.dims);
    api.expect_shape(getter, "strides", strides, tensor.strides);
  }

  /// No formula is documented, but a caller who allocates this much must be able to hold the
  /// tensor.
  void check_size(const TensorDescriptor& descriptor, const Tensor& tensor) {
    auto bytes = api.calls().declare<size_t>("size_t", "bytes");
    const auto getter = NVIDIA_FUNCTION(cudnnGetTensorSizeInBytes);
    api.call(getter, descriptor.read(), bytes.out());
    Outcome& outcome = api.outcome();
    if (bytes.value >= to_size(tensor.bytes()) || any_below(tensor.strides, 0) || outcome.refusal ||
        outcome.defect)
      return;
    api.calls().statement([&] {
      return fmt::format("expect({} >= {}u, \"the size is too small to hold the tensor\");",
                         mention(bytes.id), tensor.bytes());
    });
    outcome.defect = Defect{Verdict::wrong_shape, getter.name.text(),
                            fmt::format("success, with {} bytes for a tensor that spans {}",
                                        bytes.value, tensor.bytes()),
                            api.calls().last_step(), getter.name.text()};
  }
};

}  // namespace

std::unique_ptr<Problem> open_legacy_tensor(const Case& subject, Context& context,
                                            Outcome& outcome) {
  return std::make_unique<LegacyTensor>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
