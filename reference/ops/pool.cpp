#include "reference/ops/pool.h"

#include "reference/core/data.h"
#include "reference/ops/families.h"
#include "reference/ops/next_below.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

Extents pooled_dims(const Case& subject) {
  return with_leading(subject.integer("n"), subject.integer("c"), subject.extents("out"));
}

/// Any of a window's equal maxima may get its gradient, so small integers leave most elements
/// without a tight bound. Cubing permutes the residues of the period, so these are all different.
void avoid_ties(const Case& subject, Tensors& tensors) {
  if (subject.word("data") != "periodic" || !Pool(subject).is_max) return;
  const auto shift = static_cast<int64_t>(to_size(subject.integer("seed")) % shared_period);
  tensors.front().table_period = shared_period;
  tensors.front().table = [shift](int64_t index) {
    const int64_t value = (index * index * index + shift) % shared_period - shared_period / 2;
    return static_cast<double>(value);
  };
}

bool window_fits_int(const Pool& pool) {
  return all_fit_int32(pool.window) && all_fit_int32(pool.pad) && all_fit_int32(pool.pad_end) &&
         all_fit_int32(pool.stride);
}

bool on_some_axis(const Shapes& shapes, bool (*holds)(const Pool&, size_t)) {
  const Pool pool(shapes.subject);
  for (size_t axis = 0; axis < pool.in.size(); ++axis) {
    if (holds(pool, axis)) return true;
  }
  return false;
}

bool has_empty_step(const Shapes& shapes) {
  return on_some_axis(shapes, [](const Pool& pool, size_t axis) {
    return pool.window[axis] < 1 || pool.stride[axis] < 1;
  });
}

const Checks& pool_rules() {
  using enum Demand;
  using enum Allowed;
  static const Checks rows{
      {{"pool.parameters-fit-int", Api::legacy, inexpressible, either, Tier::descriptor,
        "cudnn_ops.h: windows, pads and strides are int"},
       [](const Shapes& shapes) { return !window_fits_int(Pool(shapes.subject)); }},
      {{"pool.symmetric-padding", Api::legacy, inexpressible, either, Tier::descriptor,
        "cudnn_ops.h: one pad for each axis"},
       [](const Shapes& shapes) { return shapes.subject.is_set("pad_end"); }},
      {{"pool.graph-has-one-max", Api::graph, inexpressible, either, Tier::descriptor,
        "cudnn_graph.h: cudnnResampleMode_t"},
       [](const Shapes& shapes) { return shapes.subject.word("mode") == "max_deterministic"; }},
      {{"pool.indices-of-graph-maxima", Api::both, inexpressible, either, Tier::descriptor,
        "cudnn_graph.h: only max resampling has an index tensor"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("indices") &&
                (shapes.subject.is_legacy() || shapes.subject.is_set("mode"));
       }},
      {{"pool.steps-positive", Api::legacy, illegal, bad_param, Tier::descriptor,
        "API reference, cudnnSetPoolingNdDescriptor: windows and strides"},
       has_empty_step},
      {{"pool.graph-steps-positive", Api::graph, illegal, either, Tier::plan,
        "as the legacy API; the backend's status is not documented"},
       has_empty_step},
      {{"pool.window-fits", Api::both, illegal, either, Tier::plan,
        "the output formula has no positive answer; 9.19 gives BAD_PARAM"},
       [](const Shapes& shapes) { return !Pool(shapes.subject).window_fits(); }},
      {{"pool.usual-padding", Api::both, limit, either, Tier::plan,
        "the legacy setter takes any pad, but no document covers a negative one or an empty "
        "window"},
       [](const Shapes& shapes) {
         return on_some_axis(shapes, [](const Pool& pool, size_t axis) {
           return std::min(pool.pad[axis], pool.pad_end[axis]) < 0 ||
                  std::max(pool.pad[axis], pool.pad_end[axis]) >= pool.window[axis];
         });
       }},
      {{"pool.output-by-formula", Api::both, limit, either, Tier::plan,
        "API reference, cudnnPoolingForward: other sizes are allowed there only"},
       [](const Shapes& shapes) { return shapes.subject.is_set("out"); }},
      {{"pool.two-or-three-axes", Api::graph, limit, either, Tier::plan,
        "frontend guide, resampling"},
       [](const Shapes& shapes) {
         return shapes.subject.spatial_rank() < 2 || shapes.subject.spatial_rank() > 3;
       }},
      {{"pool.extents-fit-int", Api::both, limit, either, Tier::plan,
        "no document promises pads, strides or padded sizes past 32 bits"},
       [](const Shapes& shapes) {
         return !window_fits_int(Pool(shapes.subject)) ||
                on_some_axis(shapes, [](const Pool& pool, size_t axis) {
                  return pool.padded(axis) > largest_int32;
                });
       }},
  };
  return rows;
}

ElementType index_type(const Case& subject) {
  return product(subject.extents("window")) < 128 ? ElementType::i8 : ElementType::i32;
}

/// A smaller window in an input that is smaller by as much.
std::vector<Case> shrink_windows(const Case& subject) {
  std::vector<Case> shrinks;
  const Pool pool(subject);
  for (size_t axis = 0; axis < pool.in.size(); ++axis) {
    for (const int64_t window :
         {int64_t{1}, pool.window[axis] / 2, next_below(pool.window[axis])}) {
      Pool less = pool;
      less.window[axis] = window;
      less.in[axis] =
          std::max<int64_t>(1, saturate(Wide{pool.in[axis]} - pool.window[axis] + window));
      shrinks.push_back(Case(subject).set("window", less.window).set("in", less.in));
    }
  }
  return shrinks;
}

}  // namespace

Pool::Pool(const Case& subject)
    : in(subject.extents("in")),
      window(subject.extents("window")),
      pad(subject.extents("pad")),
      pad_end(subject.extents("pad_end")),
      stride(subject.extents("stride")),
      out(subject.is_set("out") ? subject.extents("out") : formula_out()),
      is_max(subject.word("mode").starts_with("max")),
      counts_padding(subject.word("mode") == "avg_with_pad") {}

bool Pool::window_fits() const {
  for (size_t axis = 0; axis < in.size(); ++axis) {
    if (window[axis] > padded(axis)) return false;
  }
  return true;
}

Extents Pool::formula_out() const {
  Extents sizes(in.size(), 1);
  for (size_t axis = 0; axis < in.size(); ++axis) {
    const Wide slack = padded(axis) - window[axis];
    if (slack >= 0 && stride[axis] > 0) sizes[axis] = saturate(1 + slack / stride[axis]);
  }
  return sizes;
}

Family pool_ops() {
  const Meanings meanings{
      {"window", "the window's size"},
      {"mode", "the kind of pooling; avg leaves the padding out of the divisor"},
      {"indices",
       "the gradient gets the maxima's indices in place of x and y, as the graph API wants for "
       "NHWC"}};
  const Fields fields =
      leading_fields(false) + image_fields() +
      Fields{axes_field("window", 1),
             axes_field("pad", 0),
             derived_field("pad_end", FieldKind::axes,
                           [](const Case& subject) { return subject.value("pad"); }),
             axes_field("stride", 1),
             derived_field("out", FieldKind::axes,
                           [](const Case& subject) { return Pool(subject).formula_out(); }),
             word_field("mode", {"max", "avg", "avg_with_pad", "max_deterministic"}),
             flag_field("nan")};
  const Operand x = image_input("x", Domain::wide);
  return {
      define({.name = "pool.fwd",
              .fields = fields,
              .operands = {x, output("y", pooled_dims).batched()},
              .rules = {&pool_rules()},
              .formula = pool_forward,
              .joint_shrinks = shrink_windows},
             {.title = "forward pooling",
              .spellings = {{"", "pool pooling maxpool max_pool maxpool2d max_pool2d"},
                            {"mode=avg_with_pad", "avgpool avg_pool avgpool2d avg_pool2d"}},
              .meanings = meanings,
              .sizes = {"n", "c", "in", "window"},
              .window = "window"}),
      define({.name = "pool.bwd",
              .fields = fields + Fields{flag_field("indices")},
              .operands = {x, input("y", pooled_dims, Domain::derived).batched(),
                           input("dy", pooled_dims).batched(), image_output("dx"),
                           input("index", pooled_dims, Domain::derived)
                               .batched()
                               .typed(index_type)
                               .when("indices")},
              .rules = {&pool_rules(), &one_layout_rules()},
              .formula = pool_backward,
              .adjust = avoid_ties,
              .joint_shrinks = shrink_windows},
             {.title = "backward pooling",
              .meanings = meanings,
              .is_gradient = true,
              .sizes = {"n", "c", "in", "window"},
              .window = "window"}),
  };
}

}  // namespace dnnfuzz
