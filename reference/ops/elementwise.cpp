// Ops that combine tensors element by element: add, transform, binary and pointwise.
#include "reference/ops/families.h"
#include "reference/ops/functions.h"
#include "reference/ops/lanes.h"

namespace dnnfuzz {
namespace {

/// Reads an input at the place of an output element.
auto broadcast_reader(const Tensors& tensors, size_t tensor) {
  return [tensor, full = tensors.back().dims, narrow = tensors[tensor].dims](const FormulaIo& io,
                                                                             int64_t index) {
    return io.at(tensor, broadcast_index(index, full, narrow));
  };
}

Formula copy(const Case& /*subject*/, const Tensors& tensors) {
  return by_phases(
      by_element(tensors[1], 4,
                 [x = broadcast_reader(tensors, 0)](const FormulaIo& io, int64_t index) {
                   io.blend(1, index, x(io, index));
                 }),
      tensors[1].dims, tensors[0].dims);
}

/// y = op(alpha * x, alpha2 * b) + beta * y, where `sqrt` and `not` ignore b.
Formula binary(const Case& subject, const Tensors& tensors) {
  const bool is_not = subject.word("mode") == "not";
  const PointFunction* function = &point_function(is_not ? "identity" : subject.word("mode"));
  return by_phases(
      by_element(tensors[2], 6,
                 [=, b = broadcast_reader(tensors, 1), alpha2 = subject.real("alpha2")](
                     const FormulaIo& io, int64_t index) {
                   const Bounded second =
                       alpha2 == 1 ? b(io, index) : io.parameter(alpha2) * b(io, index);
                   const Bounded result = function->apply(io.scaled(io.at(0, index)), second);
                   io.accumulate(2, index, is_not ? io.exactly(1) - result : result);
                 }),
      tensors[2].dims, tensors[1].dims);
}

Formula pointwise(const Case& subject, const Tensors& tensors) {
  const PointFunction* function = &point_function(subject.word("mode"));
  const size_t y = tensors.size() - 1;
  return by_phases(
      by_element(tensors[y], 8,
                 [=, b = broadcast_reader(tensors, y - 1)](const FormulaIo& io, int64_t index) {
                   io.put(y, index,
                          function->apply_fused(
                              io.at(0, index), function->takes_two ? b(io, index) : io.exactly(1)));
                 }),
      tensors[y].dims, tensors[y - 1].dims);
}

bool takes_two(const Case& subject) { return point_function(subject.word("mode")).takes_two; }

void set_pointwise_domain(const Case& subject, Tensors& tensors) {
  tensors[tensors.size() - 2].domain = point_function(subject.word("mode")).domain;
}

void set_binary_domain(const Case& subject, Tensors& tensors) {
  if (subject.word("mode") != "sqrt") return;
  tensors[0].domain = Domain::positive;
  tensors[0].factor = subject.alpha() < 0 ? -1 : 1;
}

Field pointwise_mode() {
  Words names;
  for (const PointFunction& function : point_functions()) names.emplace_back(function.name);
  return word_field("mode", names);
}

}  // namespace

Family elementwise_ops() {
  const Fields legacy = leading_fields(false, {"legacy"}) + Fields{dims_field()};
  const Operand x = input("x", listed_dims);
  const Operand b = input("b", listed_dims).broadcast();
  const Operand y = output("y", listed_dims);
  return {
      define({"add", legacy, {x.broadcast(), y}, {}, copy},
             {.title = "cudnnAddTensor", .sizes = {"dims"}}),
      define({.name = "binary",
              .fields =
                  legacy + Fields{word_field("mode", {"add", "mul", "min", "max", "sqrt", "not"}),
                                  real_field("alpha2", 1), flag_field("nan")},
              .operands = {x, b, y},
              .rules = {},
              .formula = binary,
              .adjust = set_binary_domain,
              .in_place = {"y", "x"}},
             {.title = "cudnnOpTensor",
              .meanings = {{"mode", "the function; b is broadcast where b.dims is 1"},
                           {"alpha2", "the factor on b"}},
              .sizes = {"dims"}}),
      define({"transform", legacy, {x, y}, {}, copy},
             {.title = "cudnnTransformTensor", .sizes = {"dims"}}),
      define({.name = "pointwise",
              .fields = leading_fields(false, {"graph"}) + Fields{dims_field(), pointwise_mode()},
              .operands = {x, b.when(takes_two), y},
              .rules = {},
              .formula = pointwise,
              .adjust = set_pointwise_domain},
             {.title = "pointwise operation",
              .meanings = {{"mode", "the function; b is broadcast where b.dims is 1"}},
              .sizes = {"dims"}}),
  };
}

}  // namespace dnnfuzz
