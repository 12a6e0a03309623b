// Matrix products, in batches or in groups, with the casts and scales round them.
#include "reference/ops/scales.h"
#include "suites/cudnn/graph/builder.h"

namespace dnnfuzz::cudnn {
namespace {

class GraphMatmul : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  void describe() override {
    const Edge a = operand("a");
    const Edge b = operand("b");
    write_scaled("y", given("y"), {"descale_a", "descale_b"}, [&](const Edge& result) {
      if (subject.has("experts")) {
        multiply_groups(a, b, result);
      } else {
        multiply(a, b, result);
      }
    });
  }

 private:
  /// In the case's type, though the two kinds of FP8 meet as they are.
  Edge operand(const std::string& name) {
    constexpr auto block = static_cast<int32_t>(scale_block);
    const Tensor& tensor = tensors[place_of(tensors, name)];
    if (const auto scales = find_tensor(tensors, name + "_row_scales"))
      return dequantized(tensor, tensors[*scales], {1, block});
    if (const auto scales = find_tensor(tensors, name + "_column_scales"))
      return dequantized(tensor, transposed(tensors[*scales]), {block, 1});
    const ElementType type = element_type(subject.word("type"));
    Edge edge = given(name);
    if (tensor.type == type || (is_fp8(tensor.type) && is_fp8(type))) return edge;
    const std::string layout = subject.word(name + ".layout");
    return apply("identity", {edge},
                 temporary(tensor.dims, data_type(type), packed_strides(tensor.dims, layout)));
  }

  void multiply_groups(const Edge& tokens, const Edge& weights, const Edge& result) {
    const Links links{
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC, tokens},
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_WEIGHT_DESC, weights},
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC, given("first_rows")},
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_OUTPUT_DESC, result},
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC, optional("tokens")},
        {CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_KS_DESC, optional("choices")}};
    Node& node = operation(CUDNN_BACKEND_OPERATION_MOE_GROUPED_MATMUL_DESCRIPTOR, links);
    node.set(
        CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MODE,
        choose("mode", {CUDNN_MOE_GROUPED_MATMUL_MODE_NONE, CUDNN_MOE_GROUPED_MATMUL_MODE_GATHER,
                        CUDNN_MOE_GROUPED_MATMUL_MODE_SCATTER}));
    node.set(CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_MATH_PREC, compute_type());
    if (has("choices"))
      node.set(CUDNN_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOP_K,
               static_cast<int32_t>(subject.integer("top_k")));
    node.finalize();
  }
};

}  // namespace

std::unique_ptr<Problem> open_graph_matmul(const Case& subject, Context& context,
                                           Outcome& outcome) {
  return std::make_unique<GraphMatmul>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
