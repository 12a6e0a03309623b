// Matrix products, in batches or in groups, with the casts and scales round them.
#include "generators/import/graph_flow.h"
#include "generators/import/graph_forms.h"
#include "reference/core/errors.h"
#include "reference/ops/scales.h"

namespace dnnfuzz::paste {
namespace {

Shape of_rank_3(Shape shape) {
  if (shape.dims.size() != 3)
    throw InputError("no case has a matrix product of a rank other than 3");
  return shape;
}

CaseBuilder batches_draft(const Call& call, const Shape& a, const Shape& b) {
  CaseBuilder builder("matmul", "graph");
  if (a.dims[0] != b.dims[0]) builder.set("broadcast", a.dims[0] == 1 ? "a" : "b");
  return builder.add_tensor("a", a)
      .add_tensor("b", b)
      .set("compute", call.compute_type("matmul.mathPrec"))
      .set("n", std::max(a.dims[0], b.dims[0]))
      .set("rows", a.dims[1]);
}

CaseBuilder groups_draft(const Call& call, const Shape& a, Shape b) {
  // cudnnMoeGroupedMatmulMode_t, which the log prints as a number.
  static const Words modes{"none", "gather", "scatter"};
  const auto mode = to_size(call.number("mode"));
  if (mode >= modes.size()) throw InputError("no case has this mode of a grouped product");
  const int64_t routed = of_rank_3(call.shape("cDesc")).dims[1];
  int64_t top_k =
      modes[mode] == "scatter" ? call.integer("topK") : routed / std::max<int64_t>(1, a.dims[1]);
  top_k = std::max<int64_t>(1, top_k);
  CaseBuilder builder("matmul.grouped", "graph");
  // The weights are column-major unless they say otherwise, whatever the case's layout is.
  if (b.strides != packed_strides(b.dims, "nhwc")) builder.set("b.strides", b.strides);
  b.strides.clear();
  return builder.add_tensor("a", a)
      .add_tensor("b", b)
      .set("mode", modes[mode])
      .set("experts", b.dims[0])
      .set("top_k", std::to_string(top_k))
      .set("rows", routed / top_k)
      .assume("equal loads for the experts, since the routing is not logged");
}

bool is_product(const Call& call) {
  return call.name == "MATMUL" || call.name == "MOE_GROUPED_MATMUL";
}

}  // namespace

bool applies_factor(const Call& call) {
  return computes(call, "_MUL ") && call.is_virtual("xDesc") && !call.is_virtual("bDesc") &&
         product(call.list("bDesc.dimA")) == 1;
}

std::optional<CaseBuilder> read_product(const Graph& graph) {
  if (std::ranges::count_if(graph, is_product) != 1) return std::nullopt;
  const Call& call = *std::ranges::find_if(graph, is_product);
  const std::optional<Port> a = source_of(graph, call, "aDesc");
  const std::optional<Port> b = source_of(graph, call, "bDesc");
  const std::optional<Port> y = destination_of(graph, call);
  const auto belongs = [&](const Call& each) {
    return &each == &call || &each == a->call || &each == b->call || applies_factor(each) ||
           takes_amax(each);
  };
  if (!a || !b || !y || !std::ranges::all_of(graph, belongs)) return std::nullopt;
  const Shape left = of_rank_3(a->shape());
  const Shape right = of_rank_3(b->shape());
  CaseBuilder builder =
      call.name == "MATMUL" ? batches_draft(call, left, right) : groups_draft(call, left, right);
  const bool has_blocks = has_operation(graph, "BLOCK_SCALE_DEQUANTIZE");
  const bool has_amax = std::ranges::any_of(graph, takes_amax);
  if ((has_blocks || has_amax) && !builder.has("block")) return std::nullopt;
  if (has_blocks) builder.set("block", scale_block);
  if (has_amax) builder.set("amax", 1);
  return builder.add_tensor("y", y->shape())
      .set("type", has_blocks ? left.type : call.shape("aDesc").type)
      .set("scales", std::ranges::any_of(graph, applies_factor) ? 1 : 0)
      .set("inner", left.dims[2])
      .set("columns", right.dims[2]);
}

}  // namespace dnnfuzz::paste
