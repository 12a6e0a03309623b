#include "reference/ops/conv.h"

#include "generators/ops/common.h"
#include "generators/ops/conv_sizes.h"
#include "generators/ops/table.h"
#include "reference/ops/functions.h"

namespace dnnfuzz {
namespace {

void break_groups(Draw& draw, Case& subject) {
  const bool breaks_c = draw.chance(50);
  const int64_t groups = draw.between(2, 5);
  const int64_t width = draw.between(2, 8) * groups;
  subject.set("groups", groups)
      .set("c", breaks_c ? width + 1 : width)
      .set("k", breaks_c ? width : width + 1);
}

void break_filter(Draw& draw, Case& subject) {
  Conv conv(subject);
  const size_t axis = draw.place_in(conv.rank());
  conv.pad[axis] = conv.pad_end[axis] = 0;
  conv.in[axis] = std::min(conv.in[axis], largest_parameter(subject) - 4);
  conv.filter[axis] = conv.in[axis] + draw.between(1, 3);
  subject.set("in", conv.in)
      .set("filter", conv.filter)
      .set("pad", conv.pad)
      .set("pad_end", conv.pad_end);
}

void break_output(Draw& draw, Case& subject) {
  Extents out = subject.extents("out");
  int64_t& size = out[draw.place_in(out.size())];
  size += size == largest_int64 || (size > 1 && draw.chance(50)) ? -1 : 1;
  subject.set("out", out);
}

void overlap_output(Draw& /*draw*/, Case& subject) {
  subject.set("n", int64_t{2}).set("c", int64_t{2}).set("k", int64_t{2}).reset("groups");
  const Tensor output = subject.op().tensors(subject)[Conv(subject).output()];
  subject.set(output.name + ".strides", Extents(output.dims.size(), 1));
}

/// Only forward inputs may overlap. Strides that were cut to fit an int can overlap too.
void undo_forbidden_overlap(Case& subject) {
  const bool is_forward = Conv(subject).direction == Direction::forward;
  for (const Tensor& tensor : operands_of(subject)) {
    if (!tensor.is_nested() && (!is_forward || tensor.role == Role::output))
      subject.reset(tensor.name + ".strides");
  }
}

void draw_int8(Draw& draw, Case& subject) {
  subject.set("type", "i8").reset("compute").reset("math");
  if (draw.chance(15) || subject.integer("c") > largest_int32 / 4 ||
      subject.integer("k") > largest_int32 / 4)
    return;
  subject.set("layout", "nhwc").reset("groups");
  for (const char* channels : {"c", "k"})
    subject.set(channels, round_up(subject.integer(channels), 4));
}

/// It takes the place of any other placement.
void draw_vectors(Draw& draw, Case& subject) {
  const int64_t width = draw.pick<int64_t>({4, 32});
  subject.set("vector", std::to_string(width))
      .set("align", int64_t{32})
      .reset("layout")
      .reset("groups");
  for (const char* channels : {"c", "k"}) {
    if (subject.integer(channels) < largest_int32 / width && !draw.chance(2))
      subject.set(channels, round_up(subject.integer(channels), width));
  }
}

/// Only engines that compile at run time take FP8.
void draw_fp8_conv(Draw& draw, Case& subject, Scale scale) {
  subject.set("type", draw.pick({"e4m3", "e4m3", "e5m2"})).reset("compute").reset("math");
  const Tensors tensors = operands_of(subject);
  const size_t output = Conv(subject).output();
  if (draw.chance(50))
    subject.set(tensors[output].name + ".type", draw.pick({"bf16", "f16", "f32"}));
  if (draw.chance(20))
    subject.set(tensors[output == conv_y ? conv_w : conv_y].name + ".type", "e5m2");
  if (subject.has("amax")) draw_flag(draw, subject, "amax", 60);
  if (subject.has("scales")) draw_flag(draw, subject, "scales", 85);
  if (draw.chance(10) || scale == Scale::extreme) return;
  subject.set("layout", "nhwc").reset("groups").reset("alpha").reset("beta");
  for (const char* channels : {"c", "k"})
    subject.set(channels, round_up(subject.integer(channels), 16));
  if (draw.chance(subject.has("epilogue") ? 60 : 10)) subject.reset("compile");
}

void draw_epilogue(Draw& draw, Case& subject) {
  if (!draw.chance(2)) subject.reset("beta");
  if (draw.chance(subject.is_legacy() ? 98 : 50)) {
    subject.set("epilogue", draw.pick({"bias,relu", "bias,relu", "residual,bias,relu", "bias",
                                       "residual,bias"}));
    if (subject.is_legacy() && draw.feature())
      subject.set("alpha2", draw.pick({2.0, -1.0, 0.5, 0.3}));
    if (!subject.is_legacy()) subject.reset("alpha");
    return;
  }
  Words steps;
  for (int64_t count = draw.between(1, 4); std::ssize(steps) < count;) {
    const PointFunction& function = draw.pick(point_functions());
    if (draw.chance(40)) {
      steps.emplace_back(draw.pick({"bias", "scale", "residual"}));
    } else if (!function.takes_two && function.domain == Domain::wide) {
      steps.emplace_back(function.name);
    }
  }
  // Only engines that compile at run time take such a chain, and they want the channels innermost.
  subject.set("epilogue", join(steps, ",")).reset("alpha");
  if (draw.chance(85)) subject.set("layout", "nhwc");
  if (!subject.is_legacy()) subject.reset("compile");
}

const std::vector<Violation>& violations() {
  static const std::vector<Violation> table{
      {"an empty batch or no channels",
       [](Draw& draw, Case& subject) {
         const char* field = draw.pick({"n", "n", "c", "k"});
         subject.set(field, not_positive(draw, subject));
       }},
      {"an empty map, filter, stride or dilation",
       [](Draw& draw, Case& subject) {
         const char* field = draw.pick({"in", "in", "filter", "stride", "dilation", "out"});
         set_one_axis(draw, subject, field, not_positive(draw, subject));
       }},
      {"negative padding",
       [](Draw& draw, Case& subject) {
         const char* field = subject.is_legacy() ? "pad" : draw.pick({"pad", "pad_end"});
         set_one_axis(draw, subject, field, negative(draw, subject));
       }},
      {"no groups",
       [](Draw& draw, Case& subject) { subject.set("groups", not_positive(draw, subject)); }},
      {"channels that the groups do not divide", break_groups},
      {"a filter larger than the padded input", break_filter},
      {"an output off the formula", break_output},
      {"an output that overlaps itself", overlap_output},
      {"a negative stride",
       [](Draw& draw, Case& subject) {
         const char* field = draw.pick({"x.strides", "y.strides"});
         set_one_axis(draw, subject, field, negative(draw, subject));
       }},
      {"a pointer that is not aligned for its type",
       [](Draw& /*draw*/, Case& subject) {
         subject.set("api", "graph").set("align", size_of(element_type(subject.word("type"))) / 2);
       }},
  };
  return table;
}

}  // namespace

Drawn draw_conv(Draw& draw, const Op& op, Scale scale) {
  Case subject(op);
  draw_api_and_type(draw, subject);
  draw_conv_sizes(draw, subject, scale);
  if (draw.feature()) subject.set("mode", "convolution");
  draw_execution(draw, subject, scale);
  // Compiling takes a hundred times as long as all the rest of a case.
  if (!subject.is_legacy() && draw.between(0, 399) > 0) subject.set("compile", int64_t{0});
  if (op.name() == "conv.fwd" && draw.chance(8)) draw_int8(draw, subject);
  if (subject.has("epilogue")) draw_epilogue(draw, subject);
  if (!subject.is_legacy() && draw.chance(subject.has("epilogue") ? 12 : 4))
    draw_fp8_conv(draw, subject.normalize(), scale);
  if (subject.has("epilogue") && scale == Scale::extreme && !subject.is_legacy() && draw.chance(90))
    subject.set("compile", int64_t{0});
  if (!draw.chance(8)) {
    if (subject.word("type") == "i8" && subject.normalize().spatial_rank() == 2 &&
        draw.chance(40)) {
      draw_vectors(draw, subject);
    } else {
      draw_placement(draw, subject, scale);
      undo_forbidden_overlap(subject);
    }
    draw_in_place(draw, subject);
    // Find times every algorithm, also the slowest.
    if (subject.has("find") && scale < Scale::extreme &&
        draw.between(0, subject.is_legacy() ? 11 : 499) == 0)
      subject.set("find", subject.is_set("beta") ? "plain" : draw.pick({"plain", "ex", "ex"}));
    return {subject.normalize()};
  }
  const Violation& violation = draw.pick(violations());
  violation.apply(draw, subject);
  if (draw.chance(10)) subject.set("unchecked", int64_t{1});
  return {subject.normalize(), violation.name};
}

}  // namespace dnnfuzz
