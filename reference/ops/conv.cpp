#include "reference/ops/conv.h"

#include <array>

#include "reference/ops/conv_oracle.h"
#include "reference/ops/conv_rules.h"
#include "reference/ops/fields.h"
#include "reference/ops/next_below.h"

namespace dnnfuzz {
namespace {

constexpr std::array<const char*, 3> tensor_names{"x", "w", "y"};

/// The channels in runs of `width`, each run innermost. The axis that this adds keeps every
/// element's row-major index.
void vectorize(Tensor& tensor, int64_t width) {
  tensor.dims[1] = divide_up(tensor.dims[1], width);
  tensor.dims.push_back(width);
  tensor.strides = packed_strides(tensor.dims);
  for (Extents* axes : {&tensor.dims, &tensor.strides})
    std::rotate(axes->begin() + 2, axes->end() - 1, axes->end());
}

Fields conv_fields(Direction direction) {
  Fields fields = conv_shape_fields();
  if (direction == Direction::forward)
    add_fields(fields, Purpose::placement, {word_field("vector", {"1", "4", "32"})});
  add_fields(fields, Purpose::check, {word_field("find", {"none", "plain", "ex"})});
  add_execution_fields(fields, {"dense", "balanced"});
  return fields;
}

/// Fewer groups of the same width, and groups of one channel.
void add_group_shrinks(const Case& subject, const Conv& conv, std::vector<Case>& shrinks) {
  if (conv.groups <= 1) return;
  for (const int64_t groups : {int64_t{1}, int64_t{2}, conv.groups / 2, next_below(conv.groups)}) {
    shrinks.push_back(Case(subject)
                          .set("groups", groups)
                          .set("c", conv.c / conv.groups * groups)
                          .set("k", conv.k / conv.groups * groups));
  }
  for (const char* channels : {"c", "k"}) {
    const int64_t width = subject.integer(channels) / conv.groups;
    for (const int64_t narrower : {int64_t{1}, width / 2, next_below(width)}) {
      shrinks.push_back(Case(subject).set(channels, saturating_multiply(narrower, conv.groups)));
    }
  }
}

/// Changes to one axis that keep the filter inside the padded input.
void add_window_shrinks(const Case& subject, const Conv& conv, size_t axis,
                        std::vector<Case>& shrinks) {
  const auto add = [&](const Conv& changed) {
    shrinks.push_back(Case(subject)
                          .set("in", changed.in)
                          .set("filter", changed.filter)
                          .set("pad", changed.pad)
                          .set("pad_end", changed.pad_end)
                          .set("stride", changed.stride)
                          .set("dilation", changed.dilation));
  };
  for (const int64_t filter : {int64_t{1}, conv.filter[axis] / 2, next_below(conv.filter[axis])}) {
    Conv smaller = conv;
    smaller.filter[axis] = filter;
    smaller.in[axis] =
        std::max<int64_t>(1, saturate(Wide{conv.in[axis]} - saturate(conv.dilated(axis)) +
                                      saturate(smaller.dilated(axis))));
    add(smaller);
  }
  Conv unpadded = conv;
  unpadded.in[axis] = saturate(conv.padded(axis));
  unpadded.pad[axis] = unpadded.pad_end[axis] = 0;
  add(unpadded);
}

Direction direction_of(const Op& op) {
  if (&op == &conv_op(Direction::data)) return Direction::data;
  return &op == &conv_op(Direction::filter) ? Direction::filter : Direction::forward;
}

}  // namespace

Fields conv_shape_fields() {
  Fields fields = leading_fields(true);
  fields.insert(fields.end(),
                {
                    integer_field("n", 1),
                    integer_field("c", 1),
                    integer_field("k", 1),
                    integer_field("groups", 1),
                    axes_field("in", 1),
                    axes_field("filter", 1),
                    axes_field("pad", 0),
                    derived_field("pad_end", FieldKind::axes,
                                  [](const Case& subject) { return subject.value("pad"); }),
                    axes_field("stride", 1),
                    axes_field("dilation", 1),
                    derived_field("out", FieldKind::axes,
                                  [](const Case& subject) { return Conv(subject).formula_out(); }),
                    word_field("mode", {"correlation", "convolution"}),
                });
  for (size_t tensor = 0; tensor < tensor_names.size(); ++tensor) {
    fields.push_back(type_field(tensor_names.at(tensor)));
    add_tensor_fields(fields, tensor_names.at(tensor),
                      [tensor](const Case& subject) { return Conv(subject).dims(tensor); });
  }
  return fields;
}

void ConvOp::validate(const Case& subject) const {
  for (const std::string name : tensor_names)
    check_stride_count(subject, name + ".strides", subject.spatial_rank() + 2);
}

Tensors ConvOp::tensors(const Case& subject) const {
  const Conv conv(subject);
  Tensors all;
  for (size_t place = 0; place < tensor_names.size(); ++place) {
    Tensor& tensor =
        all.emplace_back(make_tensor(subject, tensor_names.at(place), conv.dims(place)));
    tensor.role = place == conv.output() ? Role::output : Role::input;
    if (subject.is_set(tensor.name + ".type"))
      tensor.align = std::max(tensor.align, size_of(tensor.type));
    tensor.is_filter = place == conv_w;
    if (place != conv_w) tensor.batch_axis = 0;
    if (conv.vector > 1 && tensor.dims[1] > 0) vectorize(tensor, conv.vector);
  }
  return all;
}

Rules ConvOp::rules() const { return conv_rules(); }
Rules ConvOp::broken_rules(const Case& subject) const { return broken_conv_rules(subject); }
const Oracle* ConvOp::oracle() const { return &conv_oracle(); }

std::vector<Case> ConvOp::joint_shrinks(const Case& subject) const {
  const Conv conv(subject);
  std::vector<Case> shrinks;
  add_group_shrinks(subject, conv, shrinks);
  for (size_t axis = 0; axis < conv.rank(); ++axis)
    add_window_shrinks(subject, conv, axis, shrinks);
  return shrinks;
}

Conv::Conv(const Case& subject)
    : direction(direction_of(subject.op())),
      n(subject.integer("n")),
      c(subject.integer("c")),
      k(subject.integer("k")),
      groups(subject.integer("groups")),
      in(subject.extents("in")),
      filter(subject.extents("filter")),
      pad(subject.extents("pad")),
      pad_end(subject.extents("pad_end")),
      stride(subject.extents("stride")),
      dilation(subject.extents("dilation")),
      out(subject.is_set("out") ? subject.extents("out") : formula_out()),
      is_flipped(subject.word("mode") == "convolution"),
      vector(subject.uses("vector") ? parse_integer(subject.word("vector")).value() : 1) {}

size_t Conv::output() const {
  if (direction == Direction::forward) return conv_y;
  return direction == Direction::data ? conv_x : conv_w;
}

bool Conv::filter_fits() const {
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (dilated(axis) > padded(axis)) return false;
  }
  return true;
}

Extents Conv::formula_out() const {
  Extents sizes(rank(), 1);
  for (size_t axis = 0; axis < rank(); ++axis) {
    const Wide slack = padded(axis) - dilated(axis);
    if (slack >= 0 && stride[axis] > 0) sizes[axis] = saturate(1 + slack / stride[axis]);
  }
  return sizes;
}

Extents Conv::dims(size_t tensor) const {
  if (tensor == conv_x) return with_leading(n, c, in);
  if (tensor == conv_y) return with_leading(n, k, out);
  return with_leading(k, groups > 0 && c > 0 ? std::max<int64_t>(1, c / groups) : c, filter);
}

Traits conv_traits(Traits traits) {
  traits.kind = LayerKind::convolution;
  traits.sizes = {"n", "c", "k", "in", "filter"};
  traits.window = "filter";
  traits.meanings.insert(
      {{"c", "input channels, of all groups"},
       {"k", "output channels, of all groups"},
       {"groups", "groups of channels"},
       {"filter", "the filter's size"},
       {"dilation", "the step between a filter's taps"},
       {"mode", "convolution flips the filter"},
       {"vector", "int8 channels in each vector, in NCHW with two spatial axes"},
       {"find",
        "the legacy Find call is made first; it must sort by time and keep to its workspace"}});
  return traits;
}

const Op& conv_op(Direction direction) {
  const auto op = [](const char* name, Direction way, Traits traits) {
    traits.is_gradient = way != Direction::forward;
    traits.everyday_layers = {"type=f16 layout=nhwc n=64 c=64 k=64 in=56x56 filter=3 pad=1",
                              "type=bf16 layout=nhwc n=32 c=1024 k=256 in=14x14"};
    return ConvOp(name, conv_fields(way), conv_traits(std::move(traits)));
  };
  static const std::array ops{
      op("conv.fwd", Direction::forward,
         {.title = "forward convolution",
          .spellings = {{"",
                         "conv conv1d conv2d conv3d convolution conv.forward conv.fprop fprop"}},
          .card_only_engines = {"3", "4", "6", "58"}}),
      op("conv.dgrad", Direction::data,
         {.title = "backward-data convolution",
          .spellings = {{"", "dgrad conv.bwd_data conv.backward_data"}},
          .card_only_engines = {"5", "7", "50", "63"}}),
      op("conv.wgrad", Direction::filter,
         {.title = "backward-filter convolution",
          .spellings = {{"", "wgrad conv.bwd_filter conv.backward_filter conv.backward_weight"}},
          .card_only_engines = {"17", "18", "62"}})};
  return ops.at(static_cast<size_t>(direction));
}

}  // namespace dnnfuzz
