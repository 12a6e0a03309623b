#include "reference/ops/tensor_op.h"

#include <bit>

#include "reference/core/errors.h"
#include "reference/ops/fields.h"

namespace dnnfuzz {
namespace {

constexpr size_t largest_rank = 8;  // CUDNN_DIM_MAX

Fields tensor_fields() {
  Fields fields = leading_fields(false);
  const auto packed = [](const Case& subject) {
    return packed_strides(subject.extents("dims"), subject.word("layout"));
  };
  fields.push_back({"dims", FieldKind::list, Extents{1, 1, 1, 1}});
  add_fields(fields, Purpose::placement, {derived_field("strides", FieldKind::list, packed)});
  fields.push_back(word_field("setter", {"nd", "4d"}));
  add_fields(fields, Purpose::check, {flag_field("unchecked")});
  return fields;
}

class TensorOp : public Op {
 public:
  TensorOp()
      : Op("tensor", tensor_fields(),
           {.title = "tensor descriptor",
            .meanings = {{"strides", "the strides; packed by default"},
                         {"setter", "the legacy call that sets it, with or without strides"}},
            .sizes = {"dims"}}) {}

  void validate(const Case& subject) const override {
    const size_t rank = subject.extents("dims").size();
    check_stride_count(subject, "strides", rank);
    if (subject.is_set("setter") && rank != 4) throw InputError("setter=4d needs four dims");
  }

  [[nodiscard]] Tensors tensors(const Case& subject) const override {
    return {{.name = "tensor",
             .type = element_type(subject.word("type")),
             .dims = subject.extents("dims"),
             .strides = subject.extents("strides"),
             .align = subject.integer("align")}};
  }

  [[nodiscard]] Rules rules() const override {
    Rules all;
    collect_all(tensor_rules(), all);
    return all;
  }

  [[nodiscard]] Rules broken_rules(const Case& subject) const override {
    Rules broken;
    collect_broken(tensor_rules(), tensors(subject).front(), broken);
    return broken;
  }
};

}  // namespace

const Op& tensor_op() {
  static const TensorOp op;
  return op;
}

const std::vector<Check<Tensor>>& tensor_rules() {
  using enum Demand;
  using enum Allowed;
  static const std::vector<Check<Tensor>> table{
      {{"tensor.dims-fit-int", Api::legacy, inexpressible, either, Tier::descriptor,
        "cudnn_ops.h: dims are int"},
       [](const Tensor& tensor) { return !all_fit_int32(tensor.dims); }},
      {{"tensor.dims-positive", Api::legacy, illegal, bad_param, Tier::descriptor,
        "API reference, cudnnSetTensorNdDescriptor"},
       [](const Tensor& tensor) { return any_below(tensor.dims, 1); }},
      {{"tensor.graph-dims-positive", Api::graph, illegal, either, Tier::descriptor,
        "a tensor needs elements; the backend's status is not documented"},
       [](const Tensor& tensor) { return any_below(tensor.dims, 1); }},
      {{"tensor.strides-not-negative", Api::both, illegal, either, Tier::descriptor,
        "developer guide, core concepts: no routine takes negative strides"},
       [](const Tensor& tensor) { return any_below(tensor.strides, 0); }},
      {{"tensor.stride-zero", Api::both, limit, either, Tier::descriptor,
        "undocumented; the legacy setters of 9.19 give BAD_PARAM"},
       [](const Tensor& tensor) { return std::ranges::count(tensor.strides, 0) > 0; }},
      {{"tensor.rank-at-most-8", Api::both, illegal, either, Tier::descriptor,
        "cudnn_graph.h: CUDNN_DIM_MAX"},
       [](const Tensor& tensor) { return tensor.dims.size() > largest_rank; }},
      {{"tensor.rank-at-least-3", Api::legacy, illegal, either, Tier::descriptor,
        "developer guide, core concepts: ranks 3 to 8", 0, 89999},
       [](const Tensor& tensor) { return tensor.dims.size() < 3; }},
      {{"tensor.low-rank", Api::both, limit, either, Tier::descriptor,
        "API reference, cudnnSetTensorNdDescriptorEx: discouraged; 9.10 takes rank 2"},
       [](const Tensor& tensor) { return tensor.dims.size() < 3; }},
      {{"tensor.two-giga-elements", Api::legacy, limit, not_supported, Tier::descriptor,
        "API reference, cudnnSetTensorNdDescriptor: 2 Giga-elements, gaps counted"},
       [](const Tensor& tensor) {
         return std::max(tensor.span(), tensor.elements()) > largest_int32;
       }},
      {{"tensor.bytes-fit-int64", Api::graph, limit, either, Tier::descriptor,
        "no address space holds it"},
       [](const Tensor& tensor) {
         return tensor.bytes() == largest_int64 || tensor.elements() == largest_int64;
       }},
      {{"tensor.element-aligned", Api::graph, illegal, either, Tier::descriptor,
        "a pointer must be aligned for its type; 9.19 gives BAD_PARAM"},
       [](const Tensor& tensor) {
         return tensor.align < size_of(tensor.type) ||
                !std::has_single_bit(static_cast<uint64_t>(tensor.align));
       }},
      {{"tensor.bf16-exists", Api::both, limit, either, Tier::descriptor,
        "CUDNN_DATA_BFLOAT16 came with 8.1", 0, 80099},
       [](const Tensor& tensor) { return tensor.type == ElementType::bf16; }},
      {{"tensor.fp8-exists", Api::both, inexpressible, either, Tier::descriptor,
        "the FP8 types came with 8.6", 0, 80599},
       [](const Tensor& tensor) { return is_fp8(tensor.type); }},
      {{"tensor.fp8-needs-graph", Api::legacy, illegal, either, Tier::descriptor,
        "no legacy call takes FP8; the setters of 8.9.7, 9.19 and 9.29 give BAD_PARAM", 80600},
       [](const Tensor& tensor) { return is_fp8(tensor.type); }},
  };
  return table;
}

}  // namespace dnnfuzz
