// Matrix products, in batches and in groups.
#include "generators/draw/model_sizes.h"
#include "generators/ops/common.h"
#include "reference/ops/scales.h"

namespace dnnfuzz {
namespace {

void draw_sides(Draw& draw, Case& subject, Scale base) {
  for (const char* size : {"rows", "inner", "columns"}) {
    subject.set(size, base == Scale::model
                          ? draw_model_size(draw, draw.pick<int64_t>({0, 6, 6}), 14)
                          : draw_width(draw, subject, base));
  }
}

/// Tensor cores want rows of 16 bytes, and FP8 operands with the inner axis innermost.
void align_sides(Case& subject, int64_t multiple) {
  for (const char* size : {"inner", "columns"})
    subject.set(size, round_up(subject.integer(size), multiple));
  subject.reset("layout").reset("a.layout").set("b.layout", "nhwc");
}

void draw_fp8_product(Draw& draw, Case& subject) {
  subject.set("type", draw.pick({"e4m3", "e4m3", "e5m2"}));
  if (draw.chance(25)) subject.set(draw.pick({"a.type", "b.type"}), draw.pick({"e4m3", "e5m2"}));
  subject.set("y.type", draw.pick({"bf16", "bf16", "f16", "f32", "e4m3", "e5m2"}));
  if (subject.has("block") && draw.chance(35))
    subject.set("block", draw.chance(97) ? scale_block : 16);
  if (draw.chance(20)) draw_flag(draw, subject, "scales", 50);
  if (subject.has("amax")) draw_flag(draw, subject, "amax", 50);
  if (draw.chance(85)) align_sides(subject, subject.uses("block") ? scale_block : 16);
}

/// Quantized weights are widened inside the graph, and a result may be kept wider than its
/// operands.
void draw_types(Draw& draw, Case& subject) {
  if (draw.chance(25)) {
    draw_fp8_product(draw, subject);
    return;
  }
  if (draw.chance(15))
    subject.set(draw.pick({"a.type", "b.type", "b.type"}),
                draw.pick({"i8", "e4m3", "e5m2", "f32"}));
  if (draw.chance(10)) subject.set("y.type", draw.pick({"f32", "f32", "f16", "bf16"}));
}

/// A router leaves some experts idle, and crowds others.
Extents draw_loads(Draw& draw) {
  Extents loads(to_size(draw.between(1, 6)));
  for (int64_t& load : loads) load = draw.pick<int64_t>({0, 1, 1, 2, 3, 7, 40});
  if (draw.chance(97) && loads.front() == 0) loads[draw.place_in(loads.size())] = 5;
  return loads;
}

}  // namespace

Drawn draw_matmul(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(90)) subject.reset("layout");
  const Scale base = draw_base_scale(draw, scale);
  subject.set("n", base == Scale::model
                       ? draw_batch(draw)
                       : draw_width(draw, subject, scale == Scale::extreme ? scale : Scale::tiny));
  draw_sides(draw, subject, base);
  if (is_fitted(scale)) {
    stretch_fields(
        draw, subject, scale,
        draw.pick<Words>(
            {{"n", "rows", "inner"}, {"n", "inner", "columns"}, {"n", "rows", "columns"}}));
  }
  if (draw.chance(40)) draw_word(draw, subject, "broadcast");
  // At rank 3 this layout is column-major.
  for (const char* layout : {"a.layout", "b.layout"}) draw_word(draw, subject, layout);
  draw_types(draw, subject);
  if (subject.word("type") == "f16" && draw.chance(15)) subject.set("compute", "f16");
  if (draw.chance(5)) subject.set("math", "fma");
  return finish_case(draw, subject.normalize(), scale);
}

Drawn draw_grouped_matmul(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(85)) subject.set("type", draw.pick({"f16", "bf16"}));
  const Scale base = draw_base_scale(draw, scale);
  subject.set("experts",
              base == Scale::model
                  ? draw_model_size(draw, 1, 8)
                  : draw_width(draw, subject, scale == Scale::extreme ? scale : Scale::tiny));
  draw_sides(draw, subject, base);
  if (is_fitted(scale))
    stretch_fields(draw, subject, scale, {"rows", draw.pick({"inner", "columns"})});
  if (draw.chance(90)) align_sides(subject, 8);
  const int64_t top_k = draw.pick<int64_t>({1, 1, 2, 2, 4, 8});
  subject.set("top_k", draw.chance(95) ? std::min(top_k, subject.integer("experts")) : top_k);
  subject.set("loads", draw_loads(draw));
  draw_word(draw, subject, "mode");
  draw_types(draw, subject);
  return finish_case(draw, subject.normalize(), scale);
}

}  // namespace dnnfuzz
