// Attention's gradient: the graph for 16 bits, the graph for FP8, and the unified operation.
#include <fmt/core.h>

#include "suites/cudnn/graph/attention.h"
#include "suites/cudnn/graph/mask_reporter.h"

namespace dnnfuzz::cudnn {
namespace {

class Backward : public AttentionGraph {
 public:
  using AttentionGraph::AttentionGraph;

  std::vector<Plan> plan() override {
    std::vector<Plan> plans = AttentionGraph::plan();
    const bool will_run = !plans.empty() && api.context().handle.value != nullptr;
    if (!will_run || !has("mask") || !has("dropout_seed")) return plans;
    reporter_.emplace(subject, api.context(), api.outcome());
    for (Plan& each : plans) reporter_->precede(each);
    return plans;
  }

 protected:
  [[nodiscard]] bool is_on_blackwell() const { return api.context().capability / 10 == 10; }

  /// No heuristic offers Blackwell's deterministic kernel, so cudnn-frontend names it.
  void choose_as_the_frontend(int64_t stages) {
    const char* knobs = api.context().version >= 92300
                            ? "tile_m:3,tile_n:2,kernel_cfg:2,stream_k:0,tile_cga_m:0"
                            : "kernel_cfg:31";
    graph.first_choice = EngineChoice::parse(
        fmt::format("{},{},stages:{}", api.context().capability > 103 ? 17 : 5, knobs, stages));
  }

  /// The most tokens that a caller declares for a ragged tensor. NVIDIA's tests round it up so.
  [[nodiscard]] int64_t declared_total(const std::string& name) const {
    return round_up(tensors[place_of(tensors, name)].dims[2], 64);
  }

  Edge reshaped(const Edge& input, const Extents& strides, cudnnDataType_t type,
                const std::optional<Edge>& offsets = {}) {
    Edge output = temporary(transposed(input.dims), type, strides, offsets);
    operation(
        CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
        {{CUDNN_ATTR_OPERATION_RESHAPE_XDESC, input}, {CUDNN_ATTR_OPERATION_RESHAPE_YDESC, output}})
        .finalize();
    return output;
  }

  Edge by_key(const Edge& weights, cudnnDataType_t type) {
    return reshaped(weights, transposed(packed_strides(weights.dims)), type);
  }

  [[nodiscard]] Extents shares_dims(const Edge& right) const {
    return {sizes.n, sizes.heads, sizes.keys, right.dims[3]};
  }

  Edge row_sums(const Edge& incoming) {
    const Edge products = apply("mul", {incoming, sequences("o")});
    return reduce("add", products, temporary(by_query(1)));
  }

  /// The engines know this pattern as the sink's gradient, and so negate the sum.
  void sink_gradient(const Edge& stats, const Edge& averages) {
    if (!sizes.has_sink) return;
    const Edge weights =
        apply("exp", {apply("sub", {given("sink"), stats}, temporary(by_query(1)))});
    const Edge terms = apply("mul", {weights, averages});
    reduce("add", terms, given("dsink"));
  }

 private:
  std::optional<MaskReporter> reporter_;
};

class CompositeBackward : public Backward {
 public:
  using Backward::Backward;

  void describe() override {
    choose_determinism();
    const Edge q = operand("q");
    const Edge k = operand("k", true);
    const Edge stats = sequences("stats");
    const Edge incoming = sequences("do");
    const Edge scale = constant(sizes.scale);
    if (sizes.dropout != 0) dropout_ = {dropout_mask(), dropout_scale()};
    const Edge scores = add_bias(apply("mul", {against_keys(q, k), scale}));
    const Edge average = average_of(incoming, stats);
    const Edge weights = apply("exp", {mask_band(mask_padding(apply("sub", {scores, stats})))});
    key_gradient(rescaled(dropped(weights)), incoming, "dv");
    const Edge excess =
        apply("sub", {dropped(against_keys(incoming, operand("v", true))), average});
    const Edge of_scores = rescaled(apply("mul", {excess, weights}));
    if (sizes.has_bias_gradient) reduce("add", of_scores, given("dbias"));
    const Edge pulls = apply("mul", {of_scores, scale});
    key_gradient(pulls, q, "dk");
    query_gradient(pulls, k);
  }

 private:
  /// On Blackwell, only the deterministic kernel takes a depth of 256.
  void choose_determinism() {
    const bool is_deep = is_on_blackwell() && api.context().version >= 92300 &&
                         sizes.depth == 256 && sizes.value_depth == 256;
    graph.is_deterministic = subject.flag("deterministic");
    keeps_scores_ = graph.is_deterministic || is_deep || sizes.has_bias_gradient;
    if (is_on_blackwell() && (graph.is_deterministic || is_deep))
      choose_as_the_frontend(is_deep ? 3 : 2);
  }

  Edge dropped(const Edge& value) {
    return dropout_.empty() ? value : apply("mul", {value, dropout_[0]});
  }
  Edge rescaled(const Edge& value) {
    return dropout_.empty() ? value : apply("mul", {value, dropout_[1]});
  }

  /// With declared totals, a buffer is as ragged as the tensor `like`, with `sharers` times its
  /// heads.
  std::optional<Edge> ragged_scratch(const std::string& like, ElementType type,
                                     int64_t sharers = 1) {
    const std::optional<Edge> offsets = subject.flag("totals") ? offsets_of(like) : std::nullopt;
    if (!offsets) return std::nullopt;
    const Tensor model = view_of(like);
    Tensor view{.name = "scratch", .dims = model.dims, .strides = model.strides};
    for (int64_t* size : {&view.dims[1], view.strides.data(), &view.strides[2]})
      *size = saturating_multiply(*size, sharers);
    Tensor stored = view;
    stored.dims[0] = 1;
    stored.dims[2] = declared_total(like);
    view.type = type;
    return scratch(view, stored.bytes(), offsets);
  }

  Edge buffer_like(const std::string& name, int64_t width) {
    const std::optional<Edge> ragged = ragged_scratch(name, ElementType::f32);
    return ragged ? *ragged : scratch(by_query(width));
  }

  Edge average_of(const Edge& incoming, const Edge& stats) {
    const std::vector<Edge> factors{row_sums(incoming), constant(1 - sizes.dropout)};
    sink_gradient(stats, factors.front());
    return apply("mul", factors, buffer_like("stats", 1));
  }

  /// Of the keys or the values, summed over the query heads that share them.
  void key_gradient(const Edge& weights, const Edge& right, const std::string& name) {
    const Edge left = by_key(weights, storage());
    const Edge output = sequences(name);
    if (sizes.heads == sizes.kv_heads) {
      over_queries(left, right, output);
      return;
    }
    const std::optional<Edge> ragged =
        sizes.kv_heads > 0 ? ragged_scratch(name, tensors.front().type, sizes.sharers())
                           : std::nullopt;
    const Edge shares = ragged ? *ragged : temporary(shares_dims(right), storage());
    reduce("add", over_queries(left, right, shares), output);
  }

  /// Without a buffer to add into, the engines keep every score's gradient in their workspace. They
  /// then need no atomic additions, and can sum the bias's gradient from there.
  void query_gradient(const Edge& pulls, const Edge& k) {
    const Edge keys = reshaped(k, view_of("k").strides, CUDNN_DATA_FLOAT, offsets_of("k"));
    if (keeps_scores_) {
      over_keys(pulls, keys, sequences("dq"));
      return;
    }
    const Edge gathered = over_keys(pulls, keys, buffer_like("dq", sizes.depth));
    apply("identity", {gathered}, sequences("dq"));
  }

  std::vector<Edge> dropout_;  ///< its mask and its scale, or nothing
  bool keeps_scores_ = false;
};

class Fp8Backward : public Backward {
 public:
  using Backward::Backward;

  void describe() override {
    graph.is_deterministic = false;
    if (is_on_blackwell()) choose_as_the_frontend(2);
    const Edge q = operand("q");
    const Edge k = operand("k", true);
    const Edge incoming = operand("do");
    const Edge stats = sequences("stats");
    const Edge scale = constant(sizes.scale);
    const Edge scores =
        times(apply("mul", {against_keys(q, k), scale}), {"descale_q", "descale_k"});
    const Edge average = average_of(sizes.has_blocks ? sequences("do_16") : incoming, stats);
    const Edge weights = apply("exp", {apply("sub", {mask_band(mask_padding(scores)), stats})});
    key_gradient(quantized(weights, "s"), "s", twin_or("do", incoming), "do", "dv");
    const Edge of_weights =
        times(against_keys(incoming, operand("v", true)), {"descale_do", "descale_v"});
    const Edge of_scores = apply("mul", {apply("sub", {of_weights, average}), weights});
    const Edge pulls = quantized(apply("mul", {of_scores, scale}), "dp");
    const Edge keys =
        sizes.has_blocks ? operand("k_t") : reshaped(k, view_of("k").strides, CUDNN_DATA_FLOAT);
    write_scaled("dq", sequences("dq"), {"descale_dp", "descale_k"},
                 [&](const Edge& result) { over_keys(pulls, keys, result); });
    key_gradient(pulls, "dp", twin_or("q", q), "q", "dk");
  }

 private:
  Edge twin_or(const std::string& name, const Edge& own) {
    return sizes.has_blocks ? operand(name + "_t") : own;
  }

  /// The weights take the type of the inputs, and their gradients that of `do`. MXFP8's kernels
  /// quantize both unasked.
  [[nodiscard]] cudnnDataType_t type_of(const std::string& name) const {
    if (sizes.has_blocks) return CUDNN_DATA_FLOAT;
    return name == "s" ? storage() : data_type(tensors[place_of(tensors, "do")].type);
  }

  Edge quantized(const Edge& value, const std::string& name) {
    if (has("amax_" + name)) reduce("amax", value, given("amax_" + name));
    const std::optional<Edge> scale = shared("scale_" + name);
    return scale ? apply("mul", {value, *scale}, temporary(value.dims, type_of(name))) : value;
  }

  /// With a sink, the engines tell the two chains apart by a further product.
  Edge average_of(const Edge& incoming, const Edge& stats) {
    const Edge sums = times(row_sums(incoming), {"descale_do", "descale_o"});
    sink_gradient(stats, sums);
    return sizes.has_sink ? apply("mul", {sums, constant(1)}) : sums;
  }

  void key_gradient(const Edge& weights, const std::string& weights_name, const Edge& right,
                    const std::string& right_name, const std::string& name) {
    const Edge left = by_key(weights, type_of(weights_name));
    write_scaled(name, sequences(name), {"descale_" + weights_name, "descale_" + right_name},
                 [&](const Edge& result) {
                   const bool is_shared = sizes.heads != sizes.kv_heads;
                   const Edge shares = is_shared ? temporary(shares_dims(right)) : result;
                   over_queries(left, right, shares);
                   if (is_shared) reduce("add", shares, result);
                 });
  }
};

class UnifiedBackward : public Backward {
 public:
  using Backward::Backward;

  void describe() override {
    graph.is_deterministic = false;
    const Links links{{CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC, sequences("q")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC, sequences("k")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC, sequences("v")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_ODESC, sequences("o")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC, sequences("stats")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_SCALEDESC, constant(sizes.scale)},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_QDESC, query_count()},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_KVDESC, key_count()},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC, sequences("dq")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC, sequences("dk")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC, sequences("dv")},
                      {CUDNN_ATTR_OPERATION_SDPA_BWD_DODDESC, sequences("do")}};
    Node node = operation(CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR, links);
    attach_score_steps(node, "SDPA_BWD", true);
    attach_extras(node);
    node.finalize();
  }

 private:
  static Attribute of(const std::string& name) { return newer_attribute("SDPA_BWD_" + name); }

  void attach_extras(Node& node) {
    for (const std::string name : {"sink", "dsink", "dbias", "dropout_seed", "dropout_offset"}) {
      if (has(name)) node.set(of(upper_case(name) + "_DESC"), given(name).node);
    }
    if (sizes.dropout != 0) node.set(of("DROPOUT_PROBABILITY"), static_cast<float>(sizes.dropout));
    if (!subject.flag("totals")) return;
    if (offsets_of("q")) node.set(of("MAX_TOTAL_SEQ_LEN_Q"), declared_total("q"));
    if (offsets_of("k")) node.set(of("MAX_TOTAL_SEQ_LEN_KV"), declared_total("k"));
  }
};

}  // namespace

std::unique_ptr<Problem> open_graph_attention_gradient(const Case& subject, Context& context,
                                                       Outcome& outcome) {
  if (subject.is_set("form")) return std::make_unique<UnifiedBackward>(subject, context, outcome);
  if (Attention(subject).is_fp8) return std::make_unique<Fp8Backward>(subject, context, outcome);
  return std::make_unique<CompositeBackward>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
