// A case's tensors on the device, and one run of one engine on them.
#pragma once

#include <deque>

#include "suites/harness/execute/buffer.h"

namespace dnnfuzz {

/// What outputs and the workspace hold when an engine starts.
enum class Prefill : uint8_t { poison, numbers_in_outputs, zeros_in_workspace };

class DeviceTensors {
 public:
  /// `first_row` is where these tensors start in a larger batch. Throws Skipped.
  DeviceTensors(const ExecutionContext& context, const Tensors& tensors, const Data& data,
                int64_t first_row = 0);

  /// Gives the engine a workspace of its own size. Throws Skipped or Refused.
  void bind(const Plan& plan);

  /// Runs the bound engine and gives the device's time. Throws Refused or DeviceFault.
  double launch(Prefill prefill = Prefill::poison);
  /// Without refilling anything in between.
  std::vector<double> time(int64_t runs);

  /// Reads the outputs, at `samples` (indexed like the tensors), and looks for stray writes.
  std::optional<Defect> inspect(const std::vector<Extents>& samples);

  [[nodiscard]] const std::vector<size_t>& outputs() const { return outputs_; }
  [[nodiscard]] const Buffer& buffer(size_t place) const { return buffers_[place]; }

 private:
  ExecutionContext context_;
  std::deque<Buffer> buffers_;
  std::vector<size_t> outputs_;
  std::unique_ptr<Buffer> workspace_;
  Launch launch_;
  std::string pin_;
};

}  // namespace dnnfuzz
