// What cuDNN promises of attention. "Frontend" is the checks of cudnn-frontend 1.35.1.
#include "reference/ops/attention.h"

namespace dnnfuzz {
namespace {

bool has_length_outside(const Extents& lengths, int64_t full) {
  return std::ranges::any_of(lengths, [full](int64_t length) {
    return length < 0 || length > std::min(full, largest_int32);
  });
}

bool has_odd_stride(const Tensor& tensor) {
  if (tensor.is_statistic || tensor.type == ElementType::i32 || tensor.name.ends_with("bias"))
    return false;
  for (size_t axis = 0; axis + 1 < tensor.dims.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] % (16 / size_of(tensor.type)) != 0)
      return true;
  }
  return false;
}

bool is_row_major(const Tensor& tensor) {
  const Extents packed = packed_strides(tensor.dims);
  for (size_t axis = 0; axis < packed.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != packed[axis]) return false;
  }
  return true;
}

bool has_mask(const Attention& attention) { return attention.is_causal || attention.window > 0; }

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
        "lengths are 32-bit data on the device, which no call can check"},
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
      {{"attention.packed-stats", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: before 9.26 the gradient reads the statistics as packed, whatever their strides",
        0, 92599},
       [](const Shapes& shapes) {
         return shapes.subject.op().name().ends_with(".bwd") && !is_row_major(shapes["stats"]);
       }},
      {{"attention.several-keys", Api::graph, excluded, Allowed::either, Tier::plan,
        "release notes of 9.18.1: the backward pass is not supported for one key"},
       [](const Shapes& shapes) {
         return shapes.subject.op().name().ends_with(".bwd") && shapes.subject.integer("keys") == 1;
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
      {{"attention.mask-fits-keys", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: without lengths, a window or a bottom-right mask needs as many keys as queries"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return (attention.window > 0 || (attention.is_causal && attention.is_bottom_right)) &&
                !attention.is_padded && attention.queries > attention.keys;
       }},
      {{"attention.bottom-right-without-bias", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: the bottom-right causal mask is not supported with a bias"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_causal && attention.is_bottom_right && attention.has_bias;
       }},
      {{"attention.plain-window", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: before 9.10.2, a window needs the causal mask and no bias", 0, 91001},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.window > 0 && (!attention.is_causal || attention.has_bias);
       }},
      {{"attention.sink-from-9-13", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: sinks are not supported before 9.13", 0, 91299},
       [](const Shapes& shapes) { return shapes.subject.flag("sink"); }},
      {{"attention.decode-without-sink", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: the forward pass for one query is not supported with a sink"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("sink") && shapes.subject.integer("queries") == 1 &&
                shapes.subject.op().name().ends_with(".fwd");
       }},
      {{"attention.stats-or-scores", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: a softmax of single steps gives the statistics, or the maximum and the sum"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("scores") && shapes.subject.flag("saved");
       }},
      {{"attention.unified-from-9-15", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "frontend: the unified operation came in 9.13.1, and its lengths in 9.15", 0, 91499},
       [](const Shapes& shapes) { return shapes.subject.uses("form"); }},
      {{"attention.unified-is-plain", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "cudnn_graph.h of 9.19: the unified operation has no mask, bias, sink, maximum or sum"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return shapes.subject.uses("form") &&
                (has_mask(attention) || attention.has_bias || attention.has_sink ||
                 shapes.subject.flag("scores"));
       }},
  };
  return rows;
}

}  // namespace dnnfuzz
