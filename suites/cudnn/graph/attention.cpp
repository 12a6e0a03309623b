// Attention as the graph of matrix products, masks and reductions that cuDNN's fused engines
// recognize. They match it operation for operation, so even the steps that change nothing matter.
#include "reference/ops/attention.h"

#include "suites/cudnn/graph/builder.h"

namespace dnnfuzz::cudnn {
namespace {

constexpr Attribute rows = CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC;
constexpr Attribute columns = CUDNN_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC;
constexpr Attribute inner = CUDNN_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC;

Extents transposed(Extents numbers) {
  std::swap(numbers[2], numbers[3]);
  return numbers;
}

class GraphAttention : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  void describe() override {
    queries_ = optional("query_count");
    keys_ = optional("key_count");
    const Edge q = given("q");
    const Edge k = given_transposed("k");
    const Edge scale = constant(sizes_.scale);
    const Edge scores = mask_padding(apply("mul", {against_keys(q, k), scale}));
    if (is_backward()) {
      backward(scores, q, k, scale);
    } else {
      forward(mask_future(scores));
    }
  }

 private:
  Edge given_transposed(std::string_view name) {
    Tensor view = tensors[place_of(tensors, name)];
    view.dims = transposed(view.dims);
    view.strides = transposed(view.strides);
    return given(view);
  }

  [[nodiscard]] cudnnDataType_t storage() const { return data_type(tensors.front().type); }
  [[nodiscard]] Extents by_query(int64_t width) const {
    return {sizes_.n, sizes_.heads, sizes_.queries, width};
  }

  Edge against_keys(const Edge& left, const Edge& right) {
    return multiply(left, right, temporary(by_query(sizes_.keys)),
                    {{rows, queries_}, {columns, keys_}});
  }

  Edge over_keys(const Edge& weights, const Edge& right, const Edge& output) {
    return multiply(weights, right, output, {{rows, queries_}, {inner, keys_}});
  }

  Edge position(const Edge& scores, int64_t axis, cudnnDataType_t arithmetic) {
    const PointwiseMode mode = pointwise_mode(CUDNN_POINTWISE_GEN_INDEX, arithmetic, axis);
    return pointwise(mode, {scores}, temporary(scores.dims, CUDNN_DATA_INT32));
  }

  Edge test(cudnnPointwiseMode_t comparison, const std::vector<Edge>& operands) {
    const PointwiseMode mode = pointwise_mode(comparison, CUDNN_DATA_BOOLEAN);
    return pointwise(mode, operands, temporary(operands.front().dims, CUDNN_DATA_BOOLEAN));
  }

  Edge keep_where(const Edge& scores, const Edge& condition) {
    const PointwiseMode mode = pointwise_mode(CUDNN_POINTWISE_BINARY_SELECT);
    const std::vector<Edge> operands{scores, constant(-std::numeric_limits<double>::infinity()),
                                     condition};
    return pointwise(mode, operands, temporary(scores.dims));
  }

  Edge mask_padding(const Edge& scores) {
    if (!sizes_.is_padded) return scores;
    return keep_where(
        scores,
        test(CUDNN_POINTWISE_LOGICAL_AND,
             {test(CUDNN_POINTWISE_CMP_LT, {position(scores, 2, CUDNN_DATA_INT32), *queries_}),
              test(CUDNN_POINTWISE_CMP_LT, {position(scores, 3, CUDNN_DATA_INT32), *keys_})}));
  }

  Edge mask_future(const Edge& scores) {
    if (!sizes_.is_causal) return scores;
    return keep_where(scores,
                      test(CUDNN_POINTWISE_CMP_GE, {position(scores, 2, CUDNN_DATA_FLOAT),
                                                    position(scores, 3, CUDNN_DATA_FLOAT)}));
  }

  void forward(const Edge& scores) {
    const Edge largest = reduce("max", scores, temporary(by_query(1)));
    const Edge powers = apply("exp", {apply("sub", {scores, largest})});
    const Edge total = reduce("add", powers, temporary(by_query(1)));
    const Edge logarithm = apply("log", {total});
    apply("add", {largest, logarithm}, optional("stats"));
    const Edge weights = apply("div", {powers, total}, temporary(scores.dims, storage()));
    const Edge v = given("v");
    over_keys(weights, v, given("o"));
  }

  Edge reshaped(const Edge& input, const Extents& strides, cudnnDataType_t type) {
    Edge output = temporary(transposed(input.dims), type, strides);
    operation(
        CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
        {{CUDNN_ATTR_OPERATION_RESHAPE_XDESC, input}, {CUDNN_ATTR_OPERATION_RESHAPE_YDESC, output}})
        .finalize();
    return output;
  }

  /// The gradient of the keys or the values, summed over the query heads that share them.
  void over_queries(const Edge& weights, const Edge& right, std::string_view name) {
    const Edge by_key = reshaped(weights, transposed(packed_strides(weights.dims)), storage());
    const Edge output = given(name);
    const Links lengths{{rows, keys_}, {inner, queries_}};
    if (sizes_.heads == sizes_.kv_heads) {
      multiply(by_key, right, output, lengths);
      return;
    }
    const Edge shares = temporary({sizes_.n, sizes_.heads, sizes_.keys, right.dims[3]}, storage());
    reduce("add", multiply(by_key, right, shares, lengths), output);
  }

  void backward(const Edge& scores, const Edge& q, const Edge& k, const Edge& scale) {
    const Edge weights = apply("exp", {mask_future(apply("sub", {scores, given("stats")}))});
    const Edge incoming = given("do");
    const Edge products = apply("mul", {incoming, given("o")});
    const std::vector<Edge> undropped{reduce("add", products, temporary(by_query(1))), constant(1)};
    const Edge average = apply("mul", undropped, scratch(by_query(1)));
    over_queries(weights, incoming, "dv");
    const Edge excess = apply("sub", {against_keys(incoming, given_transposed("v")), average});
    const Edge pulls = apply("mul", {apply("mul", {excess, weights}), scale});
    over_queries(pulls, q, "dk");
    const Edge keys = reshaped(k, tensors[attention_k].strides, CUDNN_DATA_FLOAT);
    const Edge gathered = over_keys(pulls, keys, scratch(by_query(sizes_.depth)));
    apply("identity", {gathered}, given("dq"));
    graph.is_deterministic = false;  // dq is gathered by atomic additions
  }

  Attention sizes_{subject};
  std::optional<Edge> queries_;
  std::optional<Edge> keys_;
};

}  // namespace

std::unique_ptr<Problem> open_graph_attention(const Case& subject, Context& context,
                                              Outcome& outcome) {
  return std::make_unique<GraphAttention>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
