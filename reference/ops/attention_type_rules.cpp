// What cuDNN promises of attention's types, FP8 among them. "Frontend" is the checks of
// cudnn-frontend 1.35.1.
#include "reference/ops/attention.h"

namespace dnnfuzz {
namespace {

bool is_usual_type(const Attention& attention, ElementType type, const Tensor& tensor) {
  const bool has_16_bits = size_of(tensor.type) == 2;
  if (tensor.name == "q" || tensor.name == "k" || tensor.name == "v") return tensor.type == type;
  if (tensor.name.ends_with("bias")) return tensor.type == type || tensor.type == ElementType::f32;
  if (!attention.is_fp8) return tensor.type == type;
  if (tensor.name == "do") return is_fp8(tensor.type);
  if (attention.has_blocks && tensor.role == Role::input) return has_16_bits;
  return has_16_bits || is_fp8(tensor.type);
}

bool has_unusual_type(const Shapes& shapes) {
  const Attention attention(shapes.subject);
  const ElementType type = element_type(shapes.subject.word("type"));
  return std::ranges::any_of(shapes.tensors, [&](const Tensor& tensor) {
    if (!shapes.subject.uses(tensor.name + ".type")) return false;
    if (tensor.is_statistic) return tensor.name != "stats" || tensor.role == Role::input;
    return !is_usual_type(attention, type, tensor);
  });
}

bool has_wide_result(const Shapes& shapes) {
  return std::ranges::any_of(shapes.tensors,
                             [](const Tensor& tensor) { return size_of(tensor.type) == 2; });
}

bool has_depths(const Attention& attention, int64_t depth, int64_t value_depth) {
  return attention.depth == depth && attention.value_depth == value_depth;
}

bool has_bottom_right_mask(const Attention& attention) {
  return attention.is_causal && attention.is_bottom_right;
}

bool exceeds_hopper(const Shapes& shapes) {
  const Attention attention(shapes.subject);
  return has_wide_result(shapes) || has_bottom_right_mask(attention) ||
         std::max(attention.depth, attention.value_depth) > 256 ||
         (is_gradient(shapes.subject) && (attention.is_ragged || !has_depths(attention, 128, 128)));
}

bool exceeds_blackwell(const Shapes& shapes) {
  const Attention attention(shapes.subject);
  return std::max(attention.depth, attention.value_depth) > 128 &&
         !has_depths(attention, 192, 128) &&
         (is_gradient(shapes.subject) || !has_depths(attention, 256, 256));
}

}  // namespace

const Checks& attention_type_rules() {
  using enum Demand;
  static const Checks rows{
      {{"attention.usual-types", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend guide: q, k and v have one type, and only FP8 has results of another"},
       [](const Shapes& shapes) { return has_unusual_type(shapes); }},
      {{"attention.stats-in-f32", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: kernels write the statistics as f32, whatever their type"},
       [](const Shapes& shapes) { return shapes.subject.uses("stats.type"); }},
      {{"attention.blocks-from-9-21", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: MXFP8 attention came with 9.21", 0, 92099},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.has_blocks;
       }},
      {{"attention.blocks-on-blackwell", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: MXFP8 attention takes compute capability 10", 0, newest_version,
        on_gpus({7, 8, 9, 11, 12})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.has_blocks;
       }},
      {{"attention.fp8-from-9-1", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: FP8 attention came with 9.1", 0, 90099},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8;
       }},
      {{"attention.fp8-from-hopper", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: FP8 attention takes Hopper or later", 0, newest_version, on_gpus({7, 8})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8;
       }},
      {{"attention.fp8-is-plain", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: FP8 has depths in multiples of 16 and no bias, and its tests have no dropout or "
        "scores"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 &&
                (attention.has_bias || attention.dropout != 0 || shapes.subject.flag("scores") ||
                 attention.depth % 16 != 0 || attention.value_depth % 16 != 0);
       }},
      {{"attention.fp8-determinism", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "frontend: the graph of the FP8 gradient has no form that asks for determinism"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && shapes.subject.flag("deterministic");
       }},
      {{"attention.fp8-on-hopper", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: on Hopper, FP8 has results in FP8, depths up to 256 and no bottom-right mask. "
        "Its gradient has a depth of 128 and no ragged tensors",
        0, newest_version, on_gpus({9})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && exceeds_hopper(shapes);
       }},
      {{"attention.fp8-on-blackwell", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: on Blackwell, FP8 has depths up to 128, 192 with 128, or forward 256 with 256",
        0, newest_version, on_gpus({10, 11, 12})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && exceeds_blackwell(shapes);
       }},
      {{"attention.fp8-depth-256-from-9-26", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: on Blackwell, FP8 has a depth of 256 from 9.26", 0, 92599,
        on_gpus({10, 11, 12})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && attention.value_depth > 128;
       }},
      {{"attention.fp8-wide-results-from-9-13", Api::graph, unsupported, Allowed::either,
        Tier::plan, "frontend: FP8 has results in 16 bits from 9.13", 0, 91299},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && has_wide_result(shapes);
       }},
      {{"attention.fp8-gradient-in-tiles", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: under the bottom-right mask, the FP8 gradient has sequences in multiples of 64, "
        "and as many keys as queries"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_fp8 && is_gradient(shapes.subject) &&
                has_bottom_right_mask(attention) &&
                (attention.queries % 64 != 0 || attention.keys % 64 != 0 ||
                 attention.queries > attention.keys);
       }},
      {{"attention.blocks-in-padded-tensors", Api::graph, inexpressible, Allowed::either,
        Tier::descriptor,
        "no document gives the place of a block's scale in a ragged or paged tensor"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.has_blocks && (attention.is_ragged || attention.is_paged);
       }},
  };
  return rows;
}

}  // namespace dnnfuzz
