#include "suites/harness/execute/device_tensors.h"

#include <map>

namespace dnnfuzz {
namespace {

constexpr int64_t warm_up_runs = 3;
constexpr double sample_seconds = 1e-3;
constexpr double most_launches = 32;

/// An ordinary number, and no small integer, in every floating-point type.
constexpr std::byte ordinary_byte{0x3D};

Pointer pointer_to(const TensorView& view) {
  return {to_pointer(view.address()), view.source() + ".data()"};
}

}  // namespace

DeviceTensors::DeviceTensors(const ExecutionContext& context, const Tensors& tensors,
                             const Data& data, int64_t first_row)
    : context_(context), views_(tensors.size()) {
  std::map<size_t, std::vector<TensorView>> by_owner;
  for (size_t place = 0; place < tensors.size(); ++place) {
    const Tensor& tensor = tensors[place];
    // A kernel may pass over parts of a mask, which NVIDIA's tests start at 0 too.
    by_owner[find_tensor(tensors, tensor.shares).value_or(place)].emplace_back(
        tensor, place, tensor.reported ? Contents{{0}} : data.contents[place],
        tensor.batch_axis == 0U ? first_row * (tensor.elements() / tensor.dims.front()) : 0);
    if (tensor.role == Role::output) outputs_.push_back(place);
  }
  for (auto& [owner, views] : by_owner) {
    for (const TensorView& view : buffers_.emplace_back(context, std::move(views)).views())
      views_[view.place()] = &view;
  }
}

Pointer DeviceTensors::add_opaque(const std::string& name, int64_t bytes) {
  const int64_t budget = context_.settings.has_memory_budget()
                             ? saturating_multiply(context_.settings.memory_budget, 8)
                             : context_.target.device().free_bytes();
  const int64_t share = context_.settings.shared_bytes;
  if (bytes < 0 || bytes > budget || (share > 0 && bytes > 2 * share))
    throw Skipped{Reason::over_workspace};
  const Tensor tensor{.name = name,
                      .role = Role::output,
                      .type = ElementType::i8,
                      .dims = {bytes},
                      .strides = {1},
                      .align = 256};
  return pointer_to(
      opaque_.emplace_back(context_, std::vector{TensorView(tensor, 0, {})}).views().front());
}

void DeviceTensors::bind(const Plan& plan) {
  context_.calls.observer().focus("engine=" + plan.name);
  opaque_.clear();
  Bindings bindings{{}, add_opaque("workspace", plan.workspace_bytes)};
  for (const int64_t bytes : plan.state_bytes)
    bindings.states.push_back(add_opaque("state", bytes));
  for (const TensorView* view : views_) bindings.tensors.push_back(pointer_to(*view));
  launches_ = plan.bind(bindings);
}

double DeviceTensors::launch(Prefill prefill) {
  const bool has_zeros = prefill == Prefill::zeros_in_workspace;
  for (Buffer& buffer : opaque_) buffer.reset();
  if (has_zeros) opaque_.front().overwrite(std::byte{0});
  for (Buffer& buffer : buffers_) {
    if (buffer.has_output()) buffer.reset();
    if (buffer.has_output() && prefill == Prefill::numbers_in_outputs)
      buffer.overwrite(ordinary_byte);
  }
  return context_.target.device().timed([&] {
    for (const Launch& each : launches_) {
      if (&each != &launches_.front()) opaque_.front().overwrite(has_zeros ? std::byte{0} : poison);
      each();
    }
  });
}

/// On an idle stream, a short kernel's time would be mostly that of the host's dispatch. Launches
/// that follow each other hide that behind the kernel before.
std::vector<double> DeviceTensors::time(int64_t runs) {
  Device& device = context_.target.device();
  const auto launch_all = [&] {
    for (const Launch& each : launches_) each();
  };
  double once = 0;
  for (int64_t run = 0; run < warm_up_runs; ++run) once = device.timed(launch_all);
  const double launches = std::clamp(std::floor(sample_seconds / once), 1.0, most_launches);
  const auto launch_many = [&] {
    for (auto left = static_cast<int64_t>(launches); left > 0; --left) launch_all();
  };
  std::vector<double> seconds;
  for (int64_t run = 0; run < runs; ++run) seconds.push_back(device.timed(launch_many) / launches);
  return seconds;
}

std::optional<Defect> DeviceTensors::inspect(const std::vector<Extents>& samples,
                                             const IndexParts& parts) {
  std::optional<Defect> first;
  for (Buffer& buffer : buffers_) {
    const std::optional<Defect> defect = buffer.inspect(samples, parts);
    if (defect && !buffer.has_output()) buffer.reset();  // the next engine is not to blame
    if (!first) first = defect;
  }
  for (Buffer& buffer : opaque_) {
    if (!first) first = buffer.check_guards();
  }
  return first;
}

}  // namespace dnnfuzz
