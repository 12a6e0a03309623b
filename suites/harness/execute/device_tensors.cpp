#include "suites/harness/execute/device_tensors.h"

namespace dnnfuzz {
namespace {

constexpr int64_t warm_up_runs = 3;
constexpr double sample_seconds = 1e-3;
constexpr double most_launches = 32;

/// An ordinary number, and no small integer, in every floating-point type.
constexpr std::byte ordinary_byte{0x3D};

}  // namespace

DeviceTensors::DeviceTensors(const ExecutionContext& context, const Tensors& tensors,
                             const Data& data, int64_t first_row)
    : context_(context) {
  for (size_t place = 0; place < tensors.size(); ++place) {
    const Tensor& tensor = tensors[place];
    buffers_.emplace_back(
        context, tensor, data.contents[place],
        tensor.is_batched ? first_row * (tensor.elements() / tensor.dims.front()) : 0);
    if (tensor.role == Role::output) outputs_.push_back(place);
  }
}

void DeviceTensors::bind(const Plan& plan) {
  const int64_t budget = context_.settings.has_memory_budget()
                             ? saturating_multiply(context_.settings.memory_budget, 8)
                             : context_.target.device().free_bytes();
  if (plan.workspace_bytes < 0 || plan.workspace_bytes > budget)
    throw Skipped{over_workspace_reason};
  pin_ = "engine=" + plan.name;
  context_.calls.observer().focus(pin_);
  workspace_.reset();
  const Tensor scratch{.name = "workspace",
                       .role = Role::output,
                       .type = ElementType::i8,
                       .dims = {plan.workspace_bytes},
                       .strides = {1},
                       .align = 256};
  workspace_ = std::make_unique<Buffer>(context_, scratch, Contents{});
  Bindings bindings{{}, workspace_->pointer()};
  for (const Buffer& buffer : buffers_) bindings.tensors.push_back(buffer.pointer());
  launch_ = plan.bind(bindings);
}

double DeviceTensors::launch(Prefill prefill) {
  workspace_->reset();
  if (prefill == Prefill::zeros_in_workspace) workspace_->overwrite(std::byte{0});
  for (const size_t output : outputs_) {
    buffers_[output].reset();
    if (prefill == Prefill::numbers_in_outputs) buffers_[output].overwrite(ordinary_byte);
  }
  return context_.target.device().timed(launch_);
}

/// On an idle stream, a short kernel's time would be mostly that of the host's dispatch. Launches
/// that follow each other hide that behind the kernel before.
std::vector<double> DeviceTensors::time(int64_t runs) {
  Device& device = context_.target.device();
  double once = 0;
  for (int64_t run = 0; run < warm_up_runs; ++run) once = device.timed(launch_);
  const double launches = std::clamp(std::floor(sample_seconds / once), 1.0, most_launches);
  const auto launch_many = [&] {
    for (auto left = static_cast<int64_t>(launches); left > 0; --left) launch_();
  };
  std::vector<double> seconds;
  for (int64_t run = 0; run < runs; ++run) seconds.push_back(device.timed(launch_many) / launches);
  return seconds;
}

std::optional<Defect> DeviceTensors::inspect(const std::vector<Extents>& samples) {
  std::optional<Defect> first;
  for (size_t place = 0; place < buffers_.size(); ++place) {
    Buffer& buffer = buffers_[place];
    const bool is_input = buffer.tensor().role == Role::input;
    const std::optional<Defect> defect =
        is_input ? buffer.check_unchanged() : buffer.read_output(samples[place]);
    if (defect && is_input) buffer.reset();  // the next engine is not to blame
    if (!first) first = defect;
  }
  return first ? first : workspace_->check_guards();
}

}  // namespace dnnfuzz
