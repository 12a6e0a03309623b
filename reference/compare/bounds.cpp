#include "reference/compare/bounds.h"

#include <cmath>

namespace dnnfuzz {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// How much a transform and its inverse amplify a rounding error. These are engineering margins
/// over the simulations in bounds_test.cpp, not theorems. Winograd's grows steeply with the tile
/// (Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks").
double growth(Transform transform) {
  switch (transform) {
    case Transform::none: return 0;
    case Transform::fft: return 32;
    case Transform::winograd: return 64;
    case Transform::large_winograd: break;
  }
  return 4096;
}

/// A sum of terms of either sign is about the root of their number times one of them. An engine
/// that is off by half of that gives noise, whatever its method, and zeros would pass a wider
/// bound.
constexpr double largest_transform_share = 0.5;

/// A transform spreads error over a whole tile, so it is bounded in the maximum norm.
double transform_error(const Arithmetic& arithmetic, const Data& data, const Numerics& numerics) {
  if (numerics.transform == Transform::none) return 0;
  const double root = std::sqrt(static_cast<double>(arithmetic.terms));
  const double step =
      narrowest(numerics.operand, arithmetic.storage).step() + root * numerics.accumulator.step();
  return std::min(growth(numerics.transform) * step, largest_transform_share) * root *
         data.largest_term;
}

/// Flushing to zero is allowed: no document forbids it.
double underflow_error(const Arithmetic& arithmetic, const Data& data, const Numerics& numerics) {
  const Precision inputs = narrowest(numerics.operand, arithmetic.storage);
  const double each =
      numerics.accumulator.smallest_normal + (data.is_special ? inputs.smallest_normal : 0);
  return static_cast<double>(arithmetic.terms) * each;
}

bool has_no_contract(const Arithmetic& arithmetic, const Data& data, const Numerics& numerics) {
  if (data.largest_input > numerics.operand.largest) return true;
  if (data.is_special && numerics.transform != Transform::none) return true;
  return !data.is_finite && (!numerics.propagates_nan || arithmetic.alpha == 0);
}

}  // namespace

Arithmetic arithmetic_of(const Case& subject, ElementType output) {
  const Oracle& oracle = *subject.op().oracle();
  const bool is_formula = oracle.formula(subject).has_value();
  return {precision_of(output),
          oracle.terms(subject),
          is_formula ? 1 : subject.alpha(),
          is_formula ? 0 : subject.beta(),
          is_formula,
          is_integer(output)};
}

Rounding rounding_of(const Case& subject, const Data& data, const Numerics& numerics) {
  const Arithmetic arithmetic = arithmetic_of(subject, element_type(subject.word("type")));
  return {numerics.accumulator, numerics.operand, transform_error(arithmetic, data, numerics),
          numerics.propagates_nan && subject.uses("nan"), numerics.logarithm_error};
}

Bound::Bound(const Arithmetic& arithmetic, const Data& data, const Numerics& numerics)
    : arithmetic_(arithmetic),
      path_(narrowest(numerics.accumulator, arithmetic.storage)),
      is_void_(has_no_contract(arithmetic, data, numerics)),
      has_finite_data_(data.is_finite),
      may_be_exact_(data.is_integral && numerics.transform == Transform::none),
      granularity_(scale_granularity(arithmetic.alpha, arithmetic.beta)),
      accumulator_step_(numerics.accumulator.step()),
      sum_error_(summation_error(static_cast<double>(arithmetic.terms), accumulator_step_)),
      floor_(std::abs(arithmetic.alpha) * (transform_error(arithmetic, data, numerics) +
                                           underflow_error(arithmetic, data, numerics)) +
             2 * path_.smallest_normal) {
  if (numerics.operand.digits < arithmetic.storage.digits)
    operand_error_ = summation_error(2, numerics.operand.step());
  may_be_exact_ = may_be_exact_ && granularity_ >= path_.smallest_normal;
}

double Bound::formula_tolerance(const Due& due) const {
  const double size = std::abs(due.sum.value);
  if (arithmetic_.is_integer || std::isnan(size) || due.error == unbounded) return due.error;
  const Precision& storage = arithmetic_.storage;
  if (size + due.error > storage.largest)
    return due.error == 0 && size <= storage.largest ? 0 : unbounded;
  if (due.error == 0 && storage.holds(size)) return 0;
  return due.error + storage.step() * (size + due.error) + storage.smallest_normal;
}

/// The sum is exact in 32-bit integers, and is scaled in f32. No document says how a half rounds.
double Bound::integer_tolerance(const Due& due) const {
  const double size =
      std::abs(arithmetic_.alpha) * due.sum.magnitude + std::abs(arithmetic_.beta * due.prior);
  const Precision scaling = precision_of(ElementType::f32);
  if (due.sum.magnitude > largest_int32) return unbounded;
  const double blended = arithmetic_.blend(due);
  if (std::max(due.sum.magnitude, size / granularity_) <= scaling.exact_limit())
    return blended == std::floor(blended) ? 0 : 0.5;
  return 0.5 + 4 * scaling.step() * size;
}

double Bound::tolerance(const Due& due) const {
  if (arithmetic_.is_integer && !arithmetic_.is_formula) return integer_tolerance(due);
  if (is_void_) return unbounded;
  if (arithmetic_.is_formula) return formula_tolerance(due);
  if (!has_finite_data_ && !std::isfinite(due.sum.value)) return 0;
  const double prior = std::abs(arithmetic_.beta * due.prior);
  const double terms = std::abs(arithmetic_.alpha) * due.sum.magnitude;
  const double result = std::abs(arithmetic_.alpha * due.sum.value);
  if (may_be_exact_ &&
      std::max(due.sum.magnitude, (terms + prior) / granularity_) <= path_.exact_limit())
    return 0;
  if (std::max(due.sum.magnitude, terms + prior) > path_.largest) return unbounded;
  // Whatever the order, no partial sum exceeds the terms of one sign.
  const double largest_partial = terms / 2 + result / 2 + prior;
  const double computed = operand_error_ * terms +
                          sum_error_ * (1 + operand_error_) * largest_partial +
                          2 * accumulator_step_ * (terms + prior) + floor_;
  // An engine that blends in a second kernel stores the result twice.
  const double stores = arithmetic_.alpha == 1 && arithmetic_.beta == 0 ? 1 : 2;
  return computed + stores * arithmetic_.storage.step() * (result + prior + computed);
}

bool Bound::accepts(const Due& due, double got) const {
  const double allowed = tolerance(due);
  const double wanted = expected(due);
  if (allowed == unbounded || got == wanted) return true;
  if (std::isnan(wanted)) return std::isnan(got);
  const bool may_round_up = std::abs(wanted) + allowed > path_.largest && std::isfinite(wanted);
  if (std::isinf(got) && may_round_up) return std::signbit(got) == std::signbit(wanted);
  return std::abs(got - wanted) <= allowed;
}

bool Bound::is_sharp(const Due& due) const {
  const double allowed = tolerance(due);
  return allowed == 0 || allowed < std::abs(expected(due)) / 2;
}

}  // namespace dnnfuzz
