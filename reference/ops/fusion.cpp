#include "reference/ops/fusion.h"

#include <utility>

#include "reference/ops/families.h"

namespace dnnfuzz {
namespace {

void add_weights(const Case& subject, const Fusion& fusion, Tensors& tensors) {
  if (fusion.core == NodeKind::conv) {
    tensors.push_back(plain_tensor(subject, "w",
                                   {fusion.columns, fusion.inner, fusion.taps, fusion.taps},
                                   Role::input, fusion.layout));
  } else if (fusion.core == NodeKind::matmul) {
    // With the channels innermost, as in a linear layer, that is the inner size.
    tensors.push_back(plain_tensor(subject, "w", {fusion.samples, fusion.inner, fusion.columns},
                                   Role::input, fusion.layout));
  } else if (fusion.core == NodeKind::norm) {
    for (const char* name : {"scale", "bias"}) {
      if (fusion.graph.at(fusion.graph.core()).type->name == "layernorm" ||
          name == std::string("scale"))
        tensors.push_back(
            plain_tensor(subject, name, {1, fusion.columns, 1, 1}, Role::input, fusion.layout));
    }
  }
}

void add_graph_tensors(const Case& subject, Tensors& tensors) {
  const Fusion fusion(subject);
  const auto add = [&](std::string name, size_t number, std::string_view shape,
                       Role role) -> Tensor& {
    Tensor& tensor = tensors.emplace_back(
        plain_tensor(subject, std::move(name), fusion.dims_of(number, shape), role));
    tensor.strides = fusion.strides_of(tensor.dims);
    return tensor;
  };
  const NodeType& first = *fusion.graph.at(1).type;
  add("x", 0, "full", Role::input).domain =
      first.kind == NodeKind::pointwise && first.operands == 0 ? first.domain : Domain::any;
  add_weights(subject, fusion, tensors);
  for (size_t number = 1; number <= fusion.graph.size(); ++number) {
    const auto& [type, operands] = fusion.graph.at(number);
    if (type->kind == NodeKind::store) add(Fusion::output_of(number), number, "full", Role::output);
    if (type->kind == NodeKind::reduction) {
      Tensor& reduced = add(Fusion::output_of(number), number, operands.front(), Role::output);
      reduced.type = ElementType::f32;
      reduced.has_gaps = true;  // the formula passes over a sum of too many rows
      continue;
    }
    for (size_t place = 0; place < operands.size(); ++place) {
      if (!node_named(operands[place]))
        add(Fusion::input_of(number, place), number, operands[place], Role::input).domain =
            type->domain;
    }
  }
  if (!fusion.graph.nodes.back().type->is_branch())
    add("y", fusion.graph.size(), "full", Role::output);
}

int64_t graph_terms(const Case& subject) {
  const Fusion fusion(subject);
  return std::max<int64_t>(
      4, fusion.multiplies() ? product(Extents{fusion.inner, fusion.taps, fusion.taps}) : 0);
}

std::vector<Case> simpler_graphs(const Case& subject) {
  std::vector<Case> shrinks;
  for (const FusionGraph& graph : Fusion(subject).graph.simpler())
    shrinks.push_back(Case(subject).set("graph", graph.text()));
  return shrinks;
}

const Checks& fusion_rules() {
  static const Checks rows{
      {{"fusion.x-is-not-broadcast", Api::graph, Demand::inexpressible, Allowed::either,
        Tier::descriptor,
        "frontend guide, pointwise: only the second input is broadcast; 9.19 takes the result's "
        "shape from x"},
       [](const Shapes& shapes) {
         return std::ranges::any_of(Fusion(shapes.subject).graph.nodes, [](const FusionNode& node) {
           return node.type->needs_full_operand() && node.operands.front() != "full" &&
                  !node_named(node.operands.front());
         });
       }},
      {{"fusion.usual-operands", Api::graph, Demand::limit, Allowed::either, Tier::plan,
        "frontend guide, runtime fusion engines: images in NHWC, and rows of whole 32-bit words"},
       [](const Shapes& shapes) {
         const Fusion fusion(shapes.subject);
         const int64_t unit = std::max<int64_t>(1, 4 / size_of(shapes.tensors.front().type));
         return (fusion.core != NodeKind::matmul && fusion.layout != "nhwc") ||
                fusion.columns % unit != 0 || fusion.channels_of(0) % unit != 0;
       }},
  };
  return rows;
}

}  // namespace

Fusion::Fusion(const Case& subject)
    : graph(FusionGraph::parse(subject.word("graph"))),
      samples(subject.integer("n")),
      height(subject.integer("rows")),
      width(subject.integer("width")),
      inner(subject.integer("inner")),
      columns(subject.integer("columns")),
      taps(subject.integer("taps")),
      layout(subject.word("layout")) {
  if (graph.core() > 0) core = graph.at(graph.core()).type->kind;
  if (core != NodeKind::conv) taps = 1;
  if (core == NodeKind::matmul || core == NodeKind::norm) width = 1;
  if (core == NodeKind::norm) samples = saturating_multiply(samples, std::exchange(height, 1));
}

Extents Fusion::dims_of(size_t number, std::string_view shape) const {
  const bool has_rows = shape == "full" || shape == "column";
  const int64_t batch = has_rows || shape == "sample" ? samples : 1;
  const int64_t channels = shape == "column" || shape == "scalar" ? 1 : channels_of(number);
  if (core == NodeKind::matmul) return {batch, has_rows ? height : 1, channels};
  return {batch, channels, has_rows ? height : 1, has_rows ? width : 1};
}

Extents Fusion::strides_of(const Extents& dims) const {
  return packed_strides(dims, core == NodeKind::matmul ? "nchw" : layout);
}

std::string Fusion::input_of(size_t number, size_t operand) {
  return (operand == 0 ? "b" : "t") + std::to_string(number);
}

std::string Fusion::output_of(size_t number) { return "y" + std::to_string(number); }

Family fusion_ops() {
  const Meanings meanings{{"graph", "the chain of operations"},
                          {"rows", "rows of the product, or the image's height"},
                          {"width", "the image's width"},
                          {"inner", "the summed length, or input channels"},
                          {"columns", "columns, or output channels"},
                          {"taps", "the filter's height and width"}};
  return {
      define({.name = "fusion",
              .fields = leading_fields(false, {"graph"}, {"nhwc", "nchw"}) +
                        Fields{{"graph", FieldKind::text, "identity"},
                               integer_field("n", 1),
                               integer_field("rows", 1),
                               integer_field("width", 1),
                               integer_field("inner", 1),
                               integer_field("columns", 1),
                               ranged_field("taps", 1, 1, 15)},
              .operands = {},
              .rules = {&fusion_rules()},
              .formula = fusion_formula,
              .terms = graph_terms,
              .adjust = add_graph_tensors,
              .joint_shrinks = simpler_graphs,
              .validate = [](const Case& subject) { FusionGraph::parse(subject.word("graph")); }},
             {.title = "fused graph",
              .meanings = meanings,
              .sizes = {"n", "rows", "inner", "columns"},
              .make_legal = [](Case& subject) { subject.set("graph", "matmul,add:row,relu"); }})};
}

}  // namespace dnnfuzz
