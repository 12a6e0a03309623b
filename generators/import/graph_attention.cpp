// Attention, as one operation or as the products and softmax that cudnn-frontend builds it from.
#include "generators/import/graph_forms.h"
#include "generators/import/regex.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

constexpr size_t most_operations = 128;
constexpr size_t forward_products = 2;
constexpr size_t backward_products = 5;

bool computes(const Call& call, std::string_view mode) {
  const std::string* found = call.find("pointwise.mode");
  return found != nullptr && contains(*found, mode);
}

bool is_softmax(const Call& call) { return computes(call, "_EXP ") || call.name == "SOFTMAX"; }

/// Whether the result of `start` leads to the softmax.
bool feeds_softmax(const Graph& graph, const Call& start) {
  std::vector<const Call*> reached{&start};
  for (size_t place = 0; place < reached.size(); ++place) {
    if (is_softmax(*reached[place])) return true;
    for (const Call& call : graph) {
      const bool follows =
          call.reads("xDesc", *reached[place]) || call.reads("bDesc", *reached[place]);
      if (follows && std::ranges::count(reached, &call) == 0) reached.push_back(&call);
    }
  }
  return false;
}

Shape of_rank_4(Shape shape) {
  if (shape.dims.size() != 4 || shape.strides.size() != 4)
    throw InputError("no case has attention over tensors of a rank other than 4");
  return shape;
}

Shape transposed(const Shape& given) {
  Shape shape = of_rank_4(given);
  std::swap(shape.dims[2], shape.dims[3]);
  std::swap(shape.strides[2], shape.strides[3]);
  return shape;
}

bool has_step(const Graph& graph, std::string_view mode) {
  return std::ranges::any_of(graph, [&](const Call& call) { return computes(call, mode); });
}

/// Whether the call takes the result of a step of that mode.
bool follows(const Graph& graph, const Call& call, const std::string& tensor,
             std::string_view mode) {
  return std::ranges::any_of(graph, [&](const Call& earlier) {
    return computes(earlier, mode) && call.reads(tensor, earlier);
  });
}

/// Only the bottom-right diagonal takes a length away from a position.
bool moves_diagonal(const Call& call) {
  const std::string* type = call.find("bDesc.type");
  return computes(call, "_SUB ") && type != nullptr && contains(*type, "INT32");
}

void read_masks(const Graph& graph, CaseBuilder& builder, int64_t keys) {
  const bool is_causal = has_step(graph, "_CMP_GE ") ||
                         std::ranges::count(graph, "DIAGONAL_BAND_MASK", &Call::name) > 0;
  builder.set("causal", is_causal ? 1 : 0);
  if (std::ranges::any_of(graph, moves_diagonal)) builder.set("diagonal", "bottom_right");
  if (has_step(graph, "_CMP_GT "))
    builder.set("window", std::clamp<int64_t>(keys / 2, 1, largest_int32))
        .assume("a window of half the keys, since its width is not logged");
}

void read_bias(const Graph& graph, CaseBuilder& builder, const Extents& scores) {
  for (const Call& call : graph) {
    if (!computes(call, "_ADD ") || call.is_virtual("bDesc") ||
        !follows(graph, call, "xDesc", "_MUL "))
      continue;
    const Shape bias = of_rank_4(call.shape("bDesc"));
    std::string shape = bias.dims[2] == scores[2] ? "bhss" : "b11s";
    for (size_t axis = 0; axis < 2; ++axis)
      shape[axis] = bias.dims[axis] == scores[axis] ? shape[axis] : '1';
    builder.set("bias", 1).set("bias_shape", shape).add_tensor("bias", bias);
  }
}

/// The sink is the one input that something is taken away from.
bool reads_sink(const Call& call) { return computes(call, "_SUB ") && !call.is_virtual("xDesc"); }

void read_forward_outputs(const Graph& graph, CaseBuilder& builder) {
  const auto is_kept = [&](std::string_view mode, const char* operand) {
    return std::ranges::any_of(graph, [&](const Call& call) {
      return !call.has_virtual_result() && follows(graph, call, operand, mode);
    });
  };
  const bool has_stats =
      std::ranges::any_of(graph, [](const Call& call) { return call.has_tensor("statsDesc"); });
  builder.set("scores", is_kept("_EXP ", "xDesc") || is_kept("_EXP ", "bDesc") ? 1 : 0);
  builder.set("saved", has_stats || is_kept("_LOG ", "bDesc") ? 1 : 0);
}

void read_backward_outputs(const Graph& graph, CaseBuilder& builder, const Extents& scores) {
  const bool sums_bias = std::ranges::any_of(graph, [&](const Call& call) {
    return call.name == "REDUCTION" && !call.has_virtual_result() &&
           follows(graph, call, "xDesc", "_MUL ") && call.shape("xDesc").dims == scores;
  });
  builder.set("bias_grad", sums_bias ? 1 : 0);
  builder.set("deterministic", sums_bias || has_step(graph, "_IDENTITY ") ? 0 : 1);
}

CaseBuilder attention_draft(const Graph& graph, bool is_forward, const Shape& q, const Shape& k,
                            const Shape& v) {
  CaseBuilder builder(is_forward ? "attention.fwd" : "attention.bwd", "graph");
  builder.add_tensor("q", of_rank_4(q)).add_tensor("k", of_rank_4(k)).add_tensor("v", of_rank_4(v));
  read_masks(graph, builder, k.dims[2]);
  read_bias(graph, builder, {q.dims[0], q.dims[1], q.dims[2], k.dims[2]});
  return builder.set("n", q.dims[0])
      .set("heads", q.dims[1])
      .set("queries", q.dims[2])
      .set("depth", q.dims[3])
      .set("kv_heads", k.dims[1])
      .set("keys", k.dims[2])
      .set("value_depth", v.dims[3])
      .set("sink", std::ranges::any_of(graph, reads_sink) ? 1 : 0)
      .assume("the usual scale and full lengths, which are not logged, and no dropout");
}

CaseBuilder read_whole(const Graph& graph, const Call& call) {
  const bool is_forward = call.name == "SDPA_FWD";
  CaseBuilder builder = attention_draft(graph, is_forward, call.shape("qDesc"), call.shape("kDesc"),
                                        call.shape("vDesc"));
  if (is_forward) builder.set("saved", call.has_tensor("statsDesc") ? 1 : 0);
  if (is_forward && graph.size() == 1) builder.set("form", "unified");
  return builder.add_tensor("o", call.shape("oDesc"));
}

}  // namespace

std::optional<CaseBuilder> read_attention(const Graph& graph) {
  if (graph.size() > most_operations) return std::nullopt;
  const Call* scores = nullptr;
  const Call* values = nullptr;
  const auto products = to_size(std::ranges::count(graph, "MATMUL", &Call::name));
  const bool is_forward = products == forward_products;
  for (const Call& call : graph) {
    if (call.name == "SDPA_FWD" || call.name == "SDPA_BWD") return read_whole(graph, call);
    if (call.name != "MATMUL" || call.is_virtual("bDesc")) continue;
    // Forward, the weights meet V; backward, the output's gradient meets its transpose.
    if (!call.is_virtual("aDesc") && feeds_softmax(graph, call)) {
      scores = &call;
    } else if (call.is_virtual("aDesc") == is_forward) {
      values = &call;
    }
  }
  if ((!is_forward && products != backward_products) || scores == nullptr || values == nullptr)
    return std::nullopt;
  const Shape v = values->shape("bDesc");
  CaseBuilder builder =
      attention_draft(graph, is_forward, scores->shape("aDesc"), transposed(scores->shape("bDesc")),
                      is_forward ? v : transposed(v));
  if (is_forward) {
    read_forward_outputs(graph, builder);
    return builder.add_tensor("o", values->shape("cDesc"));
  }
  read_backward_outputs(graph, builder, scores->shape("cDesc").dims);
  return builder.add_tensor("do", values->shape("aDesc"));
}

}  // namespace dnnfuzz::paste
