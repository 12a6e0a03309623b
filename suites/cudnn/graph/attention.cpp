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
    if (subject.uses("form")) {
      unified();
      return;
    }
    const Edge q = given("q");
    const Edge k = given_transposed("k");
    const Edge scale = constant(sizes_.scale);
    const Edge scores = mask_padding(add_bias(apply("mul", {against_keys(q, k), scale})));
    if (is_backward()) {
      backward(scores, q, k, scale);
    } else {
      forward(sizes_.has_idle_mask() ? scores : mask_band(scores));
    }
  }

 private:
  void unified() {
    const Links links{{CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, given("q")},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, given("k")},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, given("v")},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, given("o")},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC, optional("stats")},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, constant(sizes_.scale)},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC, queries_},
                      {CUDNN_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC, keys_}};
    operation(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR, links).finalize();
  }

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

  Edge add_bias(const Edge& scores) {
    return sizes_.has_bias ? apply("add", {scores, given("bias")}) : scores;
  }

  Edge shifted(const Edge& positions, cudnnPointwiseMode_t mode, const Edge& shift,
               cudnnDataType_t type = CUDNN_DATA_INT32) {
    return pointwise(pointwise_mode(mode, type), {positions, shift},
                     temporary(positions.dims, type));
  }

  Edge mask_future(const Edge& scores) {
    Edge row = position(scores, 2, CUDNN_DATA_FLOAT);
    const Edge column = position(scores, 3, CUDNN_DATA_FLOAT);
    if (sizes_.is_bottom_right) {
      row = shifted(row, CUDNN_POINTWISE_ADD, keys_ ? *keys_ : integer_constant(sizes_.keys));
      row = shifted(row, CUDNN_POINTWISE_SUB,
                    queries_ ? *queries_ : integer_constant(sizes_.queries));
    }
    return keep_where(scores, test(CUDNN_POINTWISE_CMP_GE, {row, column}));
  }

  /// The last query whose window holds each key, and one more.
  Edge window_ends(const Edge& column) {
    if (sizes_.is_bottom_right && keys_ && queries_) {
      const Edge ends = shifted(column, CUDNN_POINTWISE_ADD, integer_constant(sizes_.window));
      return shifted(shifted(ends, CUDNN_POINTWISE_SUB, *keys_), CUDNN_POINTWISE_ADD, *queries_);
    }
    const double surplus = static_cast<double>(sizes_.keys) - static_cast<double>(sizes_.queries);
    const double reach =
        static_cast<double>(sizes_.window) - (sizes_.is_bottom_right ? surplus : 0);
    return shifted(column, CUDNN_POINTWISE_ADD, constant(reach), CUDNN_DATA_FLOAT);
  }

  Edge mask_past(const Edge& scores) {
    const Edge row = position(scores, 2, CUDNN_DATA_FLOAT);
    const Edge ends = window_ends(position(scores, 3, CUDNN_DATA_FLOAT));
    return keep_where(scores, test(CUDNN_POINTWISE_CMP_GT, {ends, row}));
  }

  Edge mask_band(const Edge& scores) {
    const Edge causal = sizes_.is_causal ? mask_future(scores) : scores;
    return sizes_.window > 0 ? mask_past(causal) : causal;
  }

  Edge output_or_temporary(std::string_view name) {
    return has(name) ? given(name) : temporary(by_query(1));
  }

  Edge row_maximum(const Edge& scores, const std::optional<Edge>& sink) {
    if (!sink) return reduce("max", scores, output_or_temporary("max"));
    const Edge of_keys = reduce("max", scores, temporary(by_query(1)));
    return apply("max", {of_keys, *sink}, output_or_temporary("max"));
  }

  Edge row_sum(const Edge& powers, const Edge& largest, const std::optional<Edge>& sink) {
    if (!sink) return reduce("add", powers, output_or_temporary("sum_exp"));
    const Edge of_sink = apply("exp", {apply("sub", {*sink, largest}, temporary(by_query(1)))});
    const Edge of_keys = reduce("add", powers, temporary(by_query(1)));
    return apply("add", {of_keys, of_sink}, output_or_temporary("sum_exp"));
  }

  void forward(const Edge& scores) {
    const std::optional<Edge> sink = optional("sink");
    const Edge largest = row_maximum(scores, sink);
    const Edge powers = apply("exp", {apply("sub", {scores, largest})});
    const Edge total = row_sum(powers, largest, sink);
    if (has("stats") || !has("max")) {
      const Edge logarithm = apply("log", {total});
      apply("add", {largest, logarithm}, optional("stats"));
    }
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

  /// The engines know this pattern as the sink's gradient, and so negate the sum.
  void sink_gradient(const Edge& stats, const Edge& averages) {
    const Edge weights =
        apply("exp", {apply("sub", {given("sink"), stats}, temporary(by_query(1)))});
    const Edge terms = apply("mul", {weights, averages});
    reduce("add", terms, given("dsink"));
  }

  /// Without a buffer to add into, the engines keep every score's gradient in their workspace. They
  /// then need no atomic additions, and can sum the bias's gradient from there.
  void query_gradient(const Edge& pulls, const Edge& k) {
    const Edge keys = reshaped(k, tensors[attention_k].strides, CUDNN_DATA_FLOAT);
    graph.is_deterministic = subject.flag("deterministic");
    if (graph.is_deterministic || sizes_.has_bias_gradient) {
      over_keys(pulls, keys, given("dq"));
      return;
    }
    const Edge gathered = over_keys(pulls, keys, scratch(by_query(sizes_.depth)));
    apply("identity", {gathered}, given("dq"));
  }

  void backward(const Edge& scores, const Edge& q, const Edge& k, const Edge& scale) {
    const Edge stats = given("stats");
    const Edge weights = apply("exp", {mask_band(apply("sub", {scores, stats}))});
    const Edge incoming = given("do");
    const Edge products = apply("mul", {incoming, given("o")});
    const std::vector<Edge> undropped{reduce("add", products, temporary(by_query(1))), constant(1)};
    if (sizes_.has_sink) sink_gradient(stats, undropped.front());
    const Edge average = apply("mul", undropped, scratch(by_query(1)));
    over_queries(weights, incoming, "dv");
    const Edge excess = apply("sub", {against_keys(incoming, given_transposed("v")), average});
    const Edge of_scores = apply("mul", {excess, weights});
    if (sizes_.has_bias_gradient) reduce("add", of_scores, given("dbias"));
    const Edge pulls = apply("mul", {of_scores, scale});
    over_queries(pulls, q, "dk");
    query_gradient(pulls, k);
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
