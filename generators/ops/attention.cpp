// Attention's sizes, in training and in decoding.
#include "reference/ops/attention.h"

#include "generators/draw/model_sizes.h"
#include "generators/ops/attention_forms.h"
#include "generators/ops/common.h"

namespace dnnfuzz {
namespace {

/// Kernels work in tiles of 64 and 128 positions, and their faults sit in the last, partial one.
int64_t draw_sequence(Draw& draw, const Case& subject, Scale scale) {
  if (scale == Scale::extreme) return draw_width(draw, subject, scale);
  if (scale == Scale::model) return draw_model_size(draw, 4, draw.pick<int64_t>({9, 12, 12, 17}));
  if (scale == Scale::tiny) return draw.between(1, 6);
  if (scale == Scale::small) return draw.chance(75) ? draw.between(1, 20) : draw.boundary(65);
  return 64 * draw.between(1, 4) + draw.pick<int64_t>({0, 0, -1, 1, 13});
}

int64_t draw_depth(Draw& draw, const Case& subject, Scale scale) {
  if (draw.chance(scale == Scale::extreme ? 30 : 3)) return draw_width(draw, subject, scale);
  if (scale == Scale::model)
    return draw.chance(25)
               ? 8 * draw.between(1, draw.pick<int64_t>({32, 32, 72}))
               : draw.pick<int64_t>({32, 64, 64, 64, 80, 96, 128, 128, 128, 192, 256, 256, 512});
  if (scale == Scale::tiny || scale == Scale::small) return draw.pick<int64_t>({8, 8, 16, 24});
  return draw.pick<int64_t>({32, 64, 64, 72, 128, 192, 256});
}

Extents draw_lengths(Draw& draw, int64_t full) {
  full = std::min(full, largest_int32);
  Extents lengths(to_size(draw.between(1, 4)));
  for (int64_t& length : lengths)
    length =
        draw.pick<int64_t>({0, 1, full, full - 1, draw.between(0, full), draw.between(1, full)});
  if (draw.chance(1)) lengths.front() = -1;
  return lengths;
}

void draw_heads(Draw& draw, Case& subject, Scale scale) {
  if (scale == Scale::model) {
    const int64_t sharers = draw.pick<int64_t>({1, 1, 1, 1, 2, 3, 4, 4, 7, 8, 16, 32});
    const int64_t kv_heads = draw_model_size(draw, 0, sharers == 1 ? 6 : 3);
    subject.set("n", draw_batch(draw)).set("kv_heads", kv_heads).set("heads", kv_heads * sharers);
    return;
  }
  const auto count = [&](int64_t usual) {
    return scale == Scale::extreme && draw.chance(20) ? draw.boundary(largest_int32) : usual;
  };
  const int64_t kv_heads = count(draw.between(1, scale == Scale::tiny ? 2 : 3));
  subject.set("n", count(draw.between(1, 3))).set("kv_heads", kv_heads);
  subject.set("heads", kv_heads * count(draw.pick<int64_t>({1, 1, 1, 2, 3, 4})));
}

void draw_attention_sizes(Draw& draw, Case& subject, Scale scale) {
  const Scale base = draw_base_scale(draw, scale);
  draw_heads(draw, subject, base);
  subject.set("queries", draw_sequence(draw, subject, base));
  subject.set("keys",
              draw.chance(40) ? subject.integer("queries") : draw_sequence(draw, subject, base));
  subject.set("depth", draw_depth(draw, subject, base));
  if (draw.feature()) subject.set("value_depth", draw_depth(draw, subject, base));
  // Decoding has one query, or a few where tokens are guessed ahead. Pooling has one key.
  if (draw.chance(is_gradient(subject) ? 8 : 33))
    subject.set("queries", draw.chance(85) ? 1 : draw.between(2, 8));
  if (!is_fitted(scale)) return;
  if (draw.chance(4)) subject.set("keys", int64_t{1});
  const bool by_keys = draw.chance(50);
  stretch_fields(draw, subject, scale, {"n", by_keys ? "keys" : "queries"},
                 subject.integer(by_keys ? "kv_heads" : "heads") * subject.integer("depth"));
}

/// The frontend demands a unit stride along the depth, and the tokens of a ragged tensor outermost.
/// Few callers get past it with anything else.
void keep_usual_strides(Draw& draw, Case& subject) {
  for (const Tensor& tensor : operands_of(subject)) {
    if (tensor.strides.back() != 1) subject.reset(tensor.name + ".strides");
    if (!tensor.has_gaps || !subject.flag("ragged") || tensor.is_statistic) continue;
    subject.reset(tensor.name + ".layout").reset(tensor.name + ".strides");
    if (!draw.feature(40)) continue;
    // A slice of a wider projection, as when queries, keys and values come from one product.
    Extents wider = tensor.dims;
    wider[1] = saturating_multiply(wider[1], draw.between(2, 3));
    subject.set(tensor.name + ".strides", packed_strides(wider, "bshd"));
  }
}

}  // namespace

Drawn draw_attention(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(is_gradient(subject) ? 95 : 85)) subject.set("type", draw.pick({"f16", "bf16"}));
  draw_attention_sizes(draw, subject, scale);
  if (draw.feature()) subject.set("scale", draw.pick({1.0, 0.125, 0.03}));
  draw_flag(draw, subject, "causal", 40);
  if (draw.chance(25)) subject.set("query_lengths", draw_lengths(draw, subject.integer("queries")));
  if (draw.chance(35)) subject.set("key_lengths", draw_lengths(draw, subject.integer("keys")));
  if (draw.chance(15)) subject.set("logits", "negative");
  if (subject.has("saved")) draw_flag(draw, subject, "saved", 70);
  (draw.chance(4) ? draw_unruly_forms : draw_attention_forms)(draw, subject.normalize());
  const Violation odd_heads{
      "query heads that the key heads do not divide", [](Draw& again, Case& broken) {
        const int64_t kv_heads = again.between(2, 4);
        broken.set("kv_heads", kv_heads).set("heads", kv_heads * again.between(1, 3) + 1);
      }};
  Drawn drawn = finish_case(draw, subject.normalize(), scale, {odd_heads});
  if (drawn.violation.empty() && draw.chance(90)) keep_usual_strides(draw, drawn.subject);
  // Strides that saturate may overlap.
  if (drawn.violation.empty()) undo_output_overlap(drawn.subject.normalize());
  drawn.subject.normalize();
  return drawn;
}

}  // namespace dnnfuzz
