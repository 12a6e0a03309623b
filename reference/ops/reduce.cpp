// Reductions over the axes on which `y.dims` is 1, with the places of the extremes on request.
#include "reference/ops/families.h"
#include "reference/ops/lanes.h"

namespace dnnfuzz {
namespace {

Extents ones(const Case& subject) { return Extents(listed_dims(subject).size(), 1); }

Extents result_dims(const Case& subject) { return subject.extents("y.dims"); }

Extents reduced_dims(const Case& subject) {
  Extents dims = listed_dims(subject);
  const Extents kept = result_dims(subject);
  for (size_t axis = 0; axis < dims.size(); ++axis) dims[axis] = kept[axis] == 1 ? dims[axis] : 1;
  return dims;
}

bool picks_one(const std::string& mode) { return mode == "min" || mode == "max" || mode == "amax"; }

/// Some order of the factors overflows or underflows unless those above and below 1 both fit.
Bounded product_of(const Numbers& factors, bool skips_zeros) {
  const Bounded one = factors.front().exactly(1);
  Bounded large = one;
  Bounded small = one;
  bool has_zero = false;
  for (const Bounded& factor : factors) {
    if (factor.error > 0) return one.unknown();
    has_zero = has_zero || factor.value == 0;
    Bounded& part = std::abs(factor.value) < 1 ? small : large;
    if (factor.value != 0) part = part * factor;
  }
  // No document says what is left when every factor is skipped.
  if (skips_zeros &&
      std::ranges::all_of(factors, [](const Bounded& each) { return each.value == 0; }))
    return one.unknown();
  return large * small * one.exactly(has_zero && !skips_zeros ? 0 : 1);
}

Bounded combine(const std::string& mode, const Numbers& terms) {
  if (mode == "mul" || mode == "mul_no_zeros") return product_of(terms, mode != "mul");
  if (mode == "avg") return sum(terms) / std::ssize(terms);
  if (mode == "norm2") return root(larger(dot(terms, terms), terms.front().exactly(0)));
  if (!picks_one(mode)) return sum(terms);
  Bounded extreme = terms.front();
  for (const Bounded& term : terms)
    extreme = mode == "min" ? smaller(extreme, term) : larger(extreme, term);
  return extreme;
}

/// The first place that holds the extreme. No document says which of several is given, so any up to
/// the last is allowed.
Bounded place_of_extreme(const Numbers& terms, const Bounded& extreme) {
  // Nor which place a NaN or an infinity leads to.
  if (!std::isfinite(extreme.value + extreme.error)) return extreme.unknown();
  std::optional<Bounded> first;
  Bounded last = extreme.unknown();
  for (size_t place = 0; place < terms.size(); ++place) {
    if (!(std::abs(terms[place].value - extreme.value) <= terms[place].error + extreme.error))
      continue;
    last = extreme.exactly(static_cast<double>(place));
    if (!first) first = last;
  }
  return first ? or_else(*first, last) : last;
}

Formula reduce(const Case& subject, const Tensors& tensors) {
  const Extents reduced = reduced_dims(subject);
  const std::string mode = subject.word("mode");
  const bool takes_magnitudes = mode == "amax" || mode == "norm1";
  const Tensor corner{
      .name = "", .dims = tensors[1].dims, .strides = packed_strides(tensors[0].dims)};
  const Tensor within{.name = "", .dims = reduced, .strides = corner.strides};
  Formula formula =
      by_element(corner, 4 * static_cast<double>(within.elements()),
                 [=, has_indices = tensors.size() > 2](const FormulaIo& io, int64_t index) {
                   Numbers terms;
                   const int64_t start = corner.offset_of(index);
                   for (int64_t place = 0, count = within.elements(); place < count; ++place) {
                     const Bounded term = io.at(0, start + within.offset_of(place));
                     terms.push_back(takes_magnitudes ? magnitude(term) : term);
                   }
                   const Bounded result = combine(mode, terms);
                   io.blend(1, index, result);
                   if (has_indices) io.put(2, index, place_of_extreme(terms, result));
                 });
  formula.classes_of = [=, has_prior = subject.beta() != 0](size_t) {
    return classes_by_phases(corner.dims, corner.strides, has_prior);
  };
  return formula;
}

/// Fusion engines reduce into f32 only.
ElementType reduced_type(const Case& subject) {
  return subject.is_legacy() ? element_type(subject.word("type")) : at_least_f32(subject);
}

void adjust_reduction(const Case& subject, Tensors& tensors) {
  if (subject.word("mode") == "mul") tensors[0].domain = Domain::nonzero;
  // The call takes a bare pointer for these.
  if (subject.flag("indices")) tensors[2].strides = packed_strides(tensors[2].dims);
}

const Checks& reduce_rules() {
  using enum Demand;
  static const Checks rows{
      {{"reduce.some-axis", Api::legacy, illegal, Allowed::either, Tier::plan,
        "API reference, cudnnReduceTensor: at least one axis is reduced"},
       [](const Shapes& shapes) { return shapes["x"].dims == shapes["y"].dims; }},
      {{"reduce.graph-some-axis", Api::graph, limit, Allowed::either, Tier::plan,
        "as the legacy API; the backend's answer is not documented"},
       [](const Shapes& shapes) { return shapes["x"].dims == shapes["y"].dims; }},
      {{"reduce.indices-of-extremes", Api::legacy, illegal, Allowed::either, Tier::plan,
        "API reference, cudnnReduceTensor: indices are for min and max"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("indices") && !picks_one(shapes.subject.word("mode"));
       }},
      {{"reduce.graph-has-no-indices", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "cudnn_graph.h: a reduction has x and y only"},
       [](const Shapes& shapes) {
         return shapes.subject.flag("indices") || shapes.subject.flag("nan");
       }},
      {{"reduce.indices-of-packed", Api::legacy, inexpressible, Allowed::either, Tier::descriptor,
        "no document says how indices are laid out or counted unless x and y are row-major"},
       [](const Shapes& shapes) {
         const auto is_row_major = [](const Tensor& tensor) {
           return tensor.strides == packed_strides(tensor.dims);
         };
         return shapes.subject.flag("indices") &&
                !std::ranges::all_of(shapes.tensors, is_row_major);
       }},
  };
  return rows;
}

}  // namespace

Family reduce_ops() {
  const auto reduce_one_axis = [](Case& subject) {
    Extents dims = subject.extents("dims");
    dims[2] = 1;
    subject.set("y.dims", dims);
    dims[2] = 2;
    subject.set("dims", dims);
  };
  return {define(
      {
          .name = "reduce",
          .fields = leading_fields(false) +
                    Fields{dims_field({1, 2, 1, 1}),
                           word_field("mode", {"add", "mul", "min", "max", "amax", "avg", "norm1",
                                               "norm2", "mul_no_zeros"}),
                           flag_field("indices"), flag_field("nan")},
          .operands =
              {input("x", listed_dims), output("y", ones).typed(reduced_type).broadcast(),
               output("index", result_dims, Prior::never).typed(ElementType::i32).when("indices")},
          .rules = {&reduce_rules()},
          .formula = reduce,
          .terms =
              [](const Case& subject) {
                return picks_one(subject.word("mode")) ? 4 : product(reduced_dims(subject));
              },
          .adjust = adjust_reduction,
      },
      {.title = "reduction",
       .meanings = {{"mode", "the function, over the axes where y.dims is 1"},
                    {"indices", "it also gives the indices of the elements that it picks"}},
       .sizes = {"dims"},
       .make_legal = reduce_one_axis})};
}

}  // namespace dnnfuzz
