#include "reference/ops/fusion.h"

#include "generators/draw/graphs.h"
#include "generators/draw/model_sizes.h"
#include "generators/ops/common.h"

namespace dnnfuzz {
namespace {

/// Fusion engines want rows of whole vectors, and most take nothing else.
int64_t draw_graph_channels(Draw& draw, const Case& subject, Scale scale) {
  const int64_t channels = draw_width(draw, subject, scale);
  return draw.chance(88) && channels < largest_int32 ? round_up(channels, 8) : channels;
}

void draw_sizes(Draw& draw, Case& subject, Scale scale) {
  const Fusion fusion(subject);
  const Scale base = draw_base_scale(draw, scale);
  const Extents image = draw_image_dims(draw, subject, base, 2);
  subject.set("n", image[0]).set("columns", draw_graph_channels(draw, subject, base));
  if (fusion.core == NodeKind::matmul || fusion.core == NodeKind::norm) {
    subject.set("rows", draw_width(draw, subject, base));
  } else {
    subject.set("rows", image[2]).set("width", image[3]);
  }
  if (fusion.multiplies()) subject.set("inner", draw_graph_channels(draw, subject, base));
  if (fusion.core == NodeKind::conv) subject.set("taps", draw.pick<int64_t>({1, 1, 3, 3, 3, 2, 5}));
  stretch_fields(draw, subject, scale, {"n", "rows", "columns"}, subject.integer("width"));
}

}  // namespace

Drawn draw_fusion(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  subject.set("graph", draw_graph(draw).text());
  if (Fusion(subject).core != NodeKind::matmul && draw.chance(94)) subject.reset("layout");
  // The graph is what is new here, and an engine takes few extreme sizes.
  const Scale sizes = scale == Scale::extreme && draw.chance(85) ? Scale::small : scale;
  draw_sizes(draw, subject, sizes);
  return finish_case(draw, subject.normalize(), sizes,
                     {{"an empty tensor", [](Draw& again, Case& broken) {
                         broken.set(again.pick({"n", "rows", "columns",
                                                Fusion(broken).multiplies() ? "inner" : "n"}),
                                    not_positive(again, broken));
                       }}});
}

}  // namespace dnnfuzz
