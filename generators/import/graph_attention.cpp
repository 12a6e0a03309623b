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

CaseBuilder attention_draft(const Graph& graph, bool is_forward, const Shape& q, const Shape& k,
                            const Shape& v) {
  CaseBuilder builder(is_forward ? "attention.fwd" : "attention.bwd", "graph");
  builder.add_tensor("q", of_rank_4(q)).add_tensor("k", of_rank_4(k)).add_tensor("v", of_rank_4(v));
  const bool is_causal = std::ranges::any_of(graph, [](const Call& call) {
    return computes(call, "_CMP_GE ") || call.name == "DIAGONAL_BAND_MASK";
  });
  return builder.set("n", q.dims[0])
      .set("heads", q.dims[1])
      .set("queries", q.dims[2])
      .set("depth", q.dims[3])
      .set("kv_heads", k.dims[1])
      .set("keys", k.dims[2])
      .set("value_depth", v.dims[3])
      .set("causal", is_causal ? 1 : 0)
      .assume(
          "the usual scale and full lengths, which are not logged, and no bias, dropout or "
          "other mask than a causal one");
}

CaseBuilder read_whole(const Graph& graph, const Call& call) {
  const bool is_forward = call.name == "SDPA_FWD";
  CaseBuilder builder = attention_draft(graph, is_forward, call.shape("qDesc"), call.shape("kDesc"),
                                        call.shape("vDesc"));
  if (is_forward) builder.set("saved", call.has_tensor("statsDesc") ? 1 : 0);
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
  if (!is_forward) return builder.add_tensor("do", values->shape("aDesc"));
  const bool saves = std::ranges::any_of(graph, [](const Call& call) {
    return (computes(call, "_ADD ") && !call.has_virtual_result()) || call.has_tensor("statsDesc");
  });
  return builder.set("saved", saves ? 1 : 0).add_tensor("o", values->shape("cDesc"));
}

}  // namespace dnnfuzz::paste
