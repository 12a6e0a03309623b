// What cuDNN promises of attention. "Frontend" is the checks of cudnn-frontend 1.35.1.
#include "reference/ops/attention.h"
#include "reference/ops/attention_storage.h"

namespace dnnfuzz {
namespace {

bool has_length_outside(const Extents& lengths, int64_t full) {
  return std::ranges::any_of(lengths, [full](int64_t length) {
    return length < 0 || length > std::min(full, largest_int32);
  });
}

bool has_odd_stride(const Tensor& tensor) {
  if (tensor.is_statistic || !holds_sequences(tensor)) return false;
  for (size_t axis = 0; axis + 1 < tensor.dims.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] % (16 / size_of(tensor.type)) != 0)
      return true;
  }
  return false;
}

}  // namespace

const Checks& attention_rules() {
  using enum Demand;
  static const Checks rows{
      {{"attention.heads-divide", Api::graph, illegal, Allowed::either, Tier::plan,
        "frontend: key and value heads must divide the query heads"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.kv_heads > 0 && attention.heads % attention.kv_heads != 0;
       }},
      {{"attention.lengths-in-range", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "a length lies between 0 and `queries` or `keys`. It is data on the device, which no call "
        "can check"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_padded &&
                (has_length_outside(attention.query_lengths, attention.queries) ||
                 has_length_outside(attention.key_lengths, attention.keys));
       }},
      {{"attention.aligned", Api::graph, excluded, Allowed::either, Tier::plan,
        "the frontend declares 16 bytes for every tensor"},
       [](const Shapes& shapes) {
         return std::ranges::any_of(
             shapes.tensors, [](const Tensor& tensor) { return tensor.pointer_alignment() < 16; });
       }},
      {{"attention.aligned-rows", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: the strides of q, k, v, o and their gradients are multiples of 16 bytes"},
       [](const Shapes& shapes) { return std::ranges::any_of(shapes.tensors, has_odd_stride); }},
      {{"attention.several-keys", Api::graph, excluded, Allowed::either, Tier::plan,
        "release notes of 9.18.1: the backward pass is not supported for one key"},
       [](const Shapes& shapes) {
         return is_gradient(shapes.subject) && shapes.subject.integer("keys") == 1;
       }},
      {{"attention.decode-without-mask", Api::graph, excluded, Allowed::either, Tier::plan,
        "release notes of 9.18.1: one query with grouped heads is to run without the causal mask"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_causal && attention.queries == 1 && !attention.has_idle_mask() &&
                attention.heads != attention.kv_heads;
       }},
      {{"attention.lengths-positive", Api::graph, limit, Allowed::either, Tier::plan,
        "frontend: before 9.25, an engine for Hopper is wrong for a sample of length 0", 0, 92499},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_padded &&
                (any_below(attention.query_lengths, 1) || any_below(attention.key_lengths, 1));
       }},
      {{"attention.usual-depth", Api::graph, limit, Allowed::either, Tier::plan,
        "frontend: depths are multiples of 8, with a stride of 1"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.depth % 8 != 0 || attention.value_depth % 8 != 0 ||
                std::ranges::any_of(shapes.tensors, [](const Tensor& tensor) {
                  return tensor.strides.back() != 1;
                });
       }},
      {{"attention.mask-fits-keys", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: without lengths, a window or a bottom-right mask needs as many keys as queries"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return (attention.window > 0 || (attention.is_causal && attention.is_bottom_right)) &&
                !attention.is_padded && attention.queries > attention.keys;
       }},
      {{"attention.bottom-right-without-bias", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: the bottom-right causal mask is not supported with a bias or dropout"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_causal && attention.is_bottom_right &&
                (attention.has_bias || attention.dropout != 0);
       }},
      {{"attention.plain-window", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: before 9.10.2, a window needs the causal mask and no bias or dropout", 0, 91001},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.window > 0 &&
                (!attention.is_causal || attention.has_bias || attention.dropout != 0);
       }},
      {{"attention.sink-from-9-13", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: sinks are not supported before 9.13", 0, 91299},
       [](const Shapes& shapes) { return shapes.subject.flag("sink"); }},
      {{"attention.decode-without-sink", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: the forward pass for one query is not supported with a sink"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("sink") && shapes.subject.integer("queries") == 1 &&
                !is_gradient(shapes.subject);
       }},
      {{"attention.stats-or-scores", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: before 9.21, a softmax gives the statistics, or the maximum and the sum", 0,
        92099},
       [](const Shapes& shapes) {
         return shapes.subject.flag("scores") && shapes.subject.flag("saved");
       }},
      {{"attention.dropout-below-one", Api::graph, unsupported, Allowed::either, Tier::plan,
        "cudnn_graph.h: the probability of dropping a score lies in [0, 1)"},
       [](const Shapes& shapes) {
         const double dropout = shapes.subject.real("dropout");
         return dropout < 0 || dropout >= 1;
       }},
      {{"attention.plain-determinism", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: on Blackwell, a deterministic gradient has no dropout and no gradient of the "
        "bias",
        0, newest_version, on_gpus({10})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return shapes.subject.flag("deterministic") &&
                (attention.dropout != 0 || attention.has_bias_gradient);
       }},
  };
  return rows;
}

}  // namespace dnnfuzz
