#include "suites/cudnn/legacy/one_call.h"

namespace dnnfuzz::cudnn {

OneCall::OneCall(const Case& given, Context& context, Outcome& outcome)
    : Adapter(given, context, outcome) {
  if (subject.has("in") && subject.spatial_rank() == 1) lift_to_two_axes(tensors);
  if (subject.named_engine()) find_word("algorithm", subject.word("engine"), {"only"});
}

void OneCall::describe() {
  for (const Tensor& tensor : tensors) {
    // Indices go by a bare pointer.
    descriptors_.push_back(
        tensor.type == ElementType::i32
            ? TensorDescriptor{}
            : describe_tensor(api, tensor, subject.word(tensor.name + ".layout")));
  }
  describe_operation();
}

std::vector<Plan> OneCall::plan() {
  const Precision arithmetic = precision_of(element_type(subject.compute()));
  Plan plan{.name = "only",
            .numerics = {.operand = arithmetic,
                         .accumulator = arithmetic,
                         .propagates_nan = subject.flag("nan")},
            .must_run = false,
            .bind = [this](const Bindings& bindings) -> Launches {
              return {[this, bindings] {
                bindings_ = bindings;
                launch();
              }};
            },
            .is_the_only_call = true};
  complete(plan);
  api.outcome().awaits_launch = true;
  std::vector<Plan> plans;
  add_plan(plan, plans, api.outcome());
  return plans;
}

Pointer OneCall::data(std::string_view tensor) const {
  const std::optional<size_t> place = find_tensor(tensors, tensor);
  return place ? bindings_.tensors[*place] : Pointer{nullptr, "nullptr"};
}

Literal<const void*> OneCall::scale(const std::string& field) {
  return scale_argument(subject.real(field), tensors.front().type, scales_[field]);
}

}  // namespace dnnfuzz::cudnn
