#include "suites/cudnn/graph/mask_reporter.h"

#include "reference/ops/table.h"
#include "suites/cudnn/graph/attention.h"

namespace dnnfuzz::cudnn {
namespace {

Case forward_of(const Case& gradient) {
  Case forward(find_op("attention.fwd"));
  for (const Field& field : forward.op().fields()) {
    if (gradient.uses(field.name) && field.purpose != Purpose::engine_choice &&
        field.purpose != Purpose::check)
      forward.set(field.name, gradient.value(field.name));
  }
  return forward.set("form", gradient.value("forward")).set("heuristic", "a").normalize();
}

/// The gradient takes these as inputs, so the forward pass writes its own elsewhere.
bool is_discarded(const Tensor& tensor) { return tensor.name == "o" || tensor.name == "stats"; }

}  // namespace

MaskReporter::MaskReporter(const Case& gradient, Context& context, const Outcome& gradients_outcome)
    : gradients_outcome_(gradients_outcome), gradients_tensors_(gradient.op().tensors(gradient)) {
  const Case forward = forward_of(gradient);
  tensors_ = forward.op().tensors(forward);
  problem_ = open_attention_forward(forward, context, outcome_, true);
  try {
    problem_->describe();
    plans_ = problem_->plan();
  } catch (const Refused&) {
    plans_.clear();
  }
  if (plans_.empty()) throw Skipped{"no engine takes the forward pass that reports dropout's mask"};
}

void MaskReporter::precede(Plan& plan) const {
  plan.workspace_bytes = std::max(plan.workspace_bytes, plans_.front().workspace_bytes);
  for (const Tensor& tensor : tensors_) {
    if (is_discarded(tensor)) plan.state_bytes.push_back(tensor.bytes());
  }
  plan.bind = [this, bind_gradient = plan.bind](const Bindings& bindings) {
    Bindings own{{}, bindings.workspace};
    for (size_t states = 0; const Tensor& tensor : tensors_)
      own.tensors.push_back(is_discarded(tensor)
                                ? bindings.states[states++]
                                : bindings.tensors[place_of(gradients_tensors_, tensor.name)]);
    Launches launches = plans_.front().bind(own);
    std::ranges::copy(bind_gradient(bindings), std::back_inserter(launches));
    return launches;
  };
}

}  // namespace dnnfuzz::cudnn
