#include "generators/draw/graphs.h"

namespace dnnfuzz {
namespace {

constexpr int most_graph_tries = 200;

/// A comparison is worth drawing for what may follow it, so those nodes get a turn of their own.
const NodeType& draw_type(Draw& draw, bool follows_boolean) {
  if (follows_boolean && draw.chance(70))
    return node_type(
        draw.pick({"select", "select", "logical_and", "logical_or", "logical_not", "mul"}));
  if (draw.chance(25)) return node_type(draw.pick({"add", "add", "mul", "relu", "store"}));
  while (true) {
    const NodeType& type = draw.pick(node_types());
    if (!type.is_core()) return type;
  }
}

FusionNode draw_node(Draw& draw, const NodeType& type, size_t number) {
  FusionNode node{&type};
  while (node.operands.size() < type.operands) {
    const bool is_earlier = type.is_logical() || draw.chance(15);
    node.operands.push_back(is_earlier ? std::to_string(draw.place_in(number))
                                       : draw.pick({"full", "full", "row", "row", "row", "column",
                                                    "sample", "scalar"}));
  }
  if (type.needs_full_operand() && !node_named(node.operands.front()) && draw.chance(97))
    node.operands.front() = "full";
  return node;
}

/// The graph stays as it is if no node fits there.
FusionGraph with_drawn_node(Draw& draw, const FusionGraph& graph, size_t number) {
  const bool follows_boolean = number > 1 && graph.at(number - 1).type->gives_boolean;
  for (int tries = 0; tries < most_graph_tries; ++tries) {
    const NodeType& type = draw_type(draw, follows_boolean);
    FusionGraph changed = graph.with(number, draw_node(draw, type, number));
    // A result that is NaN for half of its inputs says little.
    const bool needs_positive = type.domain == Domain::positive || type.name == "pow";
    if (needs_positive && number > 1 && draw.chance(70))
      changed = changed.with(number, {&node_type("abs")});
    if (changed.flaw().empty()) return changed;
  }
  return graph;
}

}  // namespace

FusionGraph draw_graph(Draw& draw) {
  FusionGraph graph;
  const std::string core = draw.pick({"matmul", "matmul", "matmul", "matmul", "matmul", "matmul",
                                      "conv", "conv", "conv", "layernorm", "rmsnorm", "", "", ""});
  if (!core.empty()) graph.nodes.push_back({&node_type(core)});
  // Few engines fuse anything with a norm.
  const bool is_norm = core.ends_with("norm");
  for (auto left = is_norm ? draw.between(0, 2) : draw.pick<int64_t>({1, 1, 2, 2, 3, 3, 4, 6});
       left > 0; --left) {
    const bool is_inside = graph.size() > graph.core() && draw.chance(30);
    graph =
        with_drawn_node(draw, graph,
                        is_inside ? graph.core() + 1 + draw.place_in(graph.size() - graph.core())
                                  : graph.size() + 1);
  }
  for (auto left = core.empty() || !draw.chance(core == "conv" ? 12 : 30) ? 0 : draw.between(1, 3);
       left > 0; --left)
    graph = with_drawn_node(draw, graph, graph.core());
  return graph;
}

FusionGraph mutate_graph(Draw& draw, const FusionGraph& graph) {
  const size_t number = 1 + draw.place_in(graph.size());
  if (draw.chance(40)) return with_drawn_node(draw, graph, number + draw.place_in(2));
  const FusionGraph fewer = graph.without(number);
  const FusionGraph changed = draw.chance(35) ? fewer : with_drawn_node(draw, fewer, number);
  return changed.flaw().empty() ? changed : graph;
}

}  // namespace dnnfuzz
