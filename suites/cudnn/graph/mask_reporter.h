// The gradient of attention draws its dropout mask again, and it must be the forward pass's. So a
// forward pass with the same seed runs ahead of each engine and reports the mask.
#pragma once

#include "suites/cudnn/api.h"

namespace dnnfuzz::cudnn {

class MaskReporter {
 public:
  /// Plans the forward pass of this gradient. Throws Skipped when no engine takes it.
  MaskReporter(const Case& gradient, Context& context, const Outcome& gradients_outcome);
  MaskReporter(const MaskReporter&) = delete;
  MaskReporter& operator=(const MaskReporter&) = delete;
  ~MaskReporter() { outcome_.has_device_fault = gradients_outcome_.has_device_fault; }

  /// Makes the plan launch the forward pass first. It then refers to this object.
  void precede(Plan& plan) const;

 private:
  const Outcome& gradients_outcome_;
  Tensors gradients_tensors_;
  Tensors tensors_;
  Outcome outcome_;
  std::unique_ptr<Problem> problem_;
  std::vector<Plan> plans_;
};

}  // namespace dnnfuzz::cudnn
