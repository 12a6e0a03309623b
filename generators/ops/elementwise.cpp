// Ops over tensors of any rank: add, binary, transform, pointwise and reduce.
#include "generators/ops/common.h"
#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

void draw_dims(Draw& draw, Case& subject, Scale scale) {
  const size_t spatial_rank =
      draw.chance(4) ? draw.pick<size_t>({0, 1, 4, 6}) : draw.pick<size_t>({2, 2, 2, 3});
  const Scale sizes =
      spatial_rank > 3 && scale != Scale::extreme && scale != Scale::huge ? Scale::tiny : scale;
  subject.set("dims", draw_image_dims(draw, subject, sizes, spatial_rank));
  // Fusion engines take images with the channels innermost, and matrices in row-major order.
  if (subject.is_legacy() || draw.chance(10)) return;
  subject.set("layout", "nhwc");
  if (draw.chance(25) && subject.op().name() == "pointwise")
    subject.set("dims", draw_image_dims(draw, subject, scale, 1)).reset("layout");
}

/// Ones on some axes: often on all but the channels, as for a bias.
Extents draw_collapsed(Draw& draw, Extents dims) {
  const bool keeps_channels = draw.chance(35);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (keeps_channels ? axis != 1 : draw.chance(50)) dims[axis] = 1;
  }
  return dims;
}

}  // namespace

Drawn draw_elementwise(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  draw_dims(draw, subject, scale);
  if (subject.has("mode")) draw_word(draw, subject, "mode");
  if (subject.has("nan")) draw_flag(draw, subject, "nan", 40);
  if (subject.has("alpha2") && draw.feature())
    subject.set("alpha2", draw.pick({2.0, -1.0, 0.5, 0.3}));
  if (op.name() == "transform") {
    draw_word(draw, subject, "y.layout");
  } else if (draw.chance(60)) {
    subject.set(op.name() == "add" ? "x.dims" : "b.dims",
                draw_collapsed(draw, subject.extents("dims")));
  }
  return finish_case(draw, subject.normalize(), scale);
}

Drawn draw_reduce(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op, 15);
  draw_dims(draw, subject, scale);
  Extents dims = subject.extents("dims");
  Extents kept = draw_collapsed(draw, dims);
  if (kept == dims && (subject.is_legacy() || draw.chance(80))) {
    const size_t axis = draw.place_in(dims.size());
    dims[axis] = std::max<int64_t>(2, dims[axis]);
    kept[axis] = 1;
  }
  subject.set("dims", dims).set("y.dims", kept);
  draw_word(draw, subject, "mode");
  if (!subject.is_legacy() && draw.chance(90))
    subject.set("mode", draw.pick({"add", "add", "min", "max", "amax"}));
  const int64_t odds = subject.is_legacy() ? 50 : 2;
  draw_flag(draw, subject, "nan", odds);
  if (subject.word("mode") == "min" || subject.word("mode").ends_with("max"))
    draw_flag(draw, subject, "indices", odds);
  if (subject.integer("indices") == 1) subject.reset("layout");
  return finish_case(draw, subject.normalize(), scale,
                     {{"nothing to reduce",
                       [](Draw&, Case& broken) {
                         broken.set("api", "legacy").set("y.dims", broken.extents("dims"));
                       }},
                      {"the indices of a sum", [](Draw&, Case& broken) {
                         broken.set("api", "legacy").set("mode", "add").set("indices", int64_t{1});
                       }}});
}

}  // namespace dnnfuzz
