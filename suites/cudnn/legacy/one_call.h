// The adapter of a legacy op that has no algorithms to choose from: descriptors, then one call.
#pragma once

#include <deque>

#include "suites/cudnn/adapters.h"
#include "suites/cudnn/legacy/descriptors.h"

namespace dnnfuzz::cudnn {

class OneCall : public Adapter {
 public:
  OneCall(const Case& given, Context& context, Outcome& outcome);

  void describe() final;
  /// The call takes a handle, which takes a GPU.
  [[nodiscard]] bool can_plan() const final { return api.context().handle.value != nullptr; }
  std::vector<Plan> plan() final;

 protected:
  /// The tensors are described by now.
  virtual void describe_operation() {}
  /// Makes the queries that take a handle.
  virtual void complete(Plan& /*plan*/) {}
  virtual void launch() = 0;

  [[nodiscard]] VariableUse<cudnnHandle_t> handle() const { return api.context().handle.read(); }
  [[nodiscard]] VariableUse<cudnnTensorDescriptor_t> shape(std::string_view tensor) const {
    return descriptors_[place_of(tensors, tensor)].read();
  }
  /// Null for a tensor that the case does not have.
  [[nodiscard]] Pointer data(std::string_view tensor) const;
  [[nodiscard]] const Pointer& workspace() const { return bindings_.workspace; }
  Literal<const void*> scale(const std::string& field);

 private:
  std::vector<TensorDescriptor> descriptors_;
  Bindings bindings_;
  std::map<std::string, ScaleStorage> scales_;
};

/// Makes a descriptor by the names that all of cuDNN's kinds follow.
#define CREATE_DESCRIPTOR(Kind, stem)                                                            \
  api.create("cudnn" #Kind "Descriptor_t", stem, NVIDIA_FUNCTION(cudnnCreate##Kind##Descriptor), \
             NVIDIA_FUNCTION(cudnnDestroy##Kind##Descriptor))

}  // namespace dnnfuzz::cudnn
