// Matrix products, alone and as attention.
#include "generators/draw/model_sizes.h"
#include "generators/ops/attention_forms.h"
#include "generators/ops/common.h"
#include "reference/core/op.h"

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

/// Stretches one of these fields, given the product of the tensor's other sizes.
void stretch_fields(Draw& draw, Case& subject, Scale scale, const Words& fields, int64_t rest = 1) {
  Extents sizes;
  for (const std::string& field : fields) sizes.push_back(subject.integer(field));
  stretch(draw, scale, sizes, element_type(subject.word("type")), rest);
  for (size_t place = 0; place < fields.size(); ++place) subject.set(fields[place], sizes[place]);
}

void draw_attention_sizes(Draw& draw, Case& subject, Scale scale) {
  const Scale base = draw_base_scale(draw, scale);
  draw_heads(draw, subject, base);
  subject.set("queries", draw_sequence(draw, subject, base));
  subject.set("keys",
              draw.chance(40) ? subject.integer("queries") : draw_sequence(draw, subject, base));
  subject.set("depth", draw_depth(draw, subject, base));
  if (draw.feature()) subject.set("value_depth", draw_depth(draw, subject, base));
  if (!is_fitted(scale)) return;
  // Decoding has one query, or a few where tokens are guessed ahead. Pooling has one key.
  if (draw.chance(25)) subject.set("queries", draw.chance(75) ? 1 : draw.between(2, 8));
  if (draw.chance(4)) subject.set("keys", int64_t{1});
  const bool by_keys = draw.chance(50);
  stretch_fields(draw, subject, scale, {"n", by_keys ? "keys" : "queries"},
                 subject.integer(by_keys ? "kv_heads" : "heads") * subject.integer("depth"));
}

}  // namespace

Drawn draw_matmul(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(90)) subject.reset("layout");
  const Scale base = draw_base_scale(draw, scale);
  subject.set("n", base == Scale::model
                       ? draw_batch(draw)
                       : draw_width(draw, subject, scale == Scale::extreme ? scale : Scale::tiny));
  for (const char* size : {"rows", "inner", "columns"}) {
    subject.set(size, base == Scale::model
                          ? draw_model_size(draw, draw.pick<int64_t>({0, 6, 6}), 14)
                          : draw_width(draw, subject, base));
  }
  if (is_fitted(scale)) {
    stretch_fields(
        draw, subject, scale,
        draw.pick<Words>(
            {{"n", "rows", "inner"}, {"n", "inner", "columns"}, {"n", "rows", "columns"}}));
  }
  if (draw.chance(40)) draw_word(draw, subject, "broadcast");
  // At rank 3 this layout is column-major.
  for (const char* layout : {"a.layout", "b.layout"}) draw_word(draw, subject, layout);
  if (subject.word("type") == "f16" && draw.chance(15)) subject.set("compute", "f16");
  if (draw.chance(5)) subject.set("math", "fma");
  return finish_case(draw, subject.normalize(), scale);
}

Drawn draw_attention(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(op.name() == "attention.fwd" ? 70 : 95))
    subject.set("type", draw.pick({"f16", "bf16"}));
  draw_attention_sizes(draw, subject, scale);
  if (draw.feature()) subject.set("scale", draw.pick({1.0, 0.125, 0.03}));
  draw_flag(draw, subject, "causal", 40);
  if (draw.chance(25)) subject.set("query_lengths", draw_lengths(draw, subject.integer("queries")));
  if (draw.chance(35)) subject.set("key_lengths", draw_lengths(draw, subject.integer("keys")));
  if (draw.chance(15)) subject.set("logits", "negative");
  if (subject.has("saved")) draw_flag(draw, subject, "saved", 70);
  const bool is_unruly = draw.chance(4);
  (is_unruly ? draw_unruly_forms : draw_attention_forms)(draw, subject.normalize());
  const Violation odd_heads{
      "query heads that the key heads do not divide", [](Draw& again, Case& broken) {
        const int64_t kv_heads = again.between(2, 4);
        broken.set("kv_heads", kv_heads).set("heads", kv_heads * again.between(1, 3) + 1);
      }};
  Drawn drawn = finish_case(draw, subject.normalize(), scale, {odd_heads});
  // Planning must survive any combination, but nothing says what a refused one computes.
  if (is_unruly) drawn.subject.set("compile", int64_t{0});
  // The frontend demands a unit stride along the depth, so few callers get past it without one.
  if (!drawn.violation.empty() || draw.chance(10)) return drawn;
  for (const Tensor& tensor : op.tensors(drawn.subject)) {
    if (tensor.strides.back() != 1) drawn.subject.reset(tensor.name + ".strides");
  }
  return drawn;
}

}  // namespace dnnfuzz
