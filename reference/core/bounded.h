// Numbers that carry a bound on how far an honest engine's value may be from theirs.
// The method and its margins are in docs/judging.md.
#pragma once

#include <cmath>
#include <limits>

#include "reference/core/element.h"

namespace dnnfuzz {

/// The error of a number about which nothing can be demanded.
inline constexpr double unknown_error = std::numeric_limits<double>::infinity();

/// The error of a result that has no documented value, but must be written: all but NaN is right.
inline constexpr double any_number_error = 1e300;

/// The arithmetic of the engine that is being judged.
struct Rounding {
  Precision accumulator;
  Precision operand;       ///< of a matrix product
  double sum_error = 0;    ///< what FFT or Winograd add to each sum of products
  bool keeps_nan = false;  ///< a NaN that goes in must come out

  double logarithm_error = 0;
  int64_t lanes = 1;  ///< the fewest sums that a very long one is split into

  [[nodiscard]] Precision product_sums() const {
    return product_sum_precision(operand, accumulator);
  }

  static Rounding in_f64() {
    return {precision_of(ElementType::f64), precision_of(ElementType::f64), 0, true};
  }
};

struct Bounded {
  double value = 0;
  double error = 0;
  const Rounding* rounding = nullptr;

  /// Another number, free of error, in the same arithmetic.
  [[nodiscard]] Bounded exactly(double other) const { return {other, 0, rounding}; }
  [[nodiscard]] Bounded unknown() const { return {value, unknown_error, rounding}; }
  /// Only for a result: arithmetic takes it for unknown.
  [[nodiscard]] Bounded any_number() const { return {value, any_number_error, rounding}; }
  [[nodiscard]] Bounded widened(double more) const;
  /// With the error of this many roundings more: for a value that an engine may scale or shift
  /// before it uses it, so that an exact result in our order need not be exact in its own.
  [[nodiscard]] Bounded rough(double roundings = 2) const {
    return widened(roundings * step() * std::abs(value));
  }
  /// After a round trip through a narrower format.
  [[nodiscard]] Bounded through(const Precision& format) const;
  [[nodiscard]] double step() const { return rounding->accumulator.step(); }
};

Bounded operator+(const Bounded& left, const Bounded& right);
Bounded operator-(const Bounded& number);
Bounded operator-(const Bounded& left, const Bounded& right);
Bounded operator*(const Bounded& left, const Bounded& right);
Bounded operator/(const Bounded& left, const Bounded& right);
Bounded operator/(const Bounded& left, int64_t count);
Bounded larger(const Bounded& left, const Bounded& right);
Bounded smaller(const Bounded& left, const Bounded& right);
Bounded magnitude(const Bounded& number);

/// The first, with the second allowed too, and all between them.
Bounded or_else(const Bounded& first, const Bounded& second);

/// Either, and all between them, where nothing speaks for one of the two.
Bounded between(const Bounded& first, const Bounded& second);

/// `low` up to and including the edge, `high` beyond it, and either where the error reaches it.
Bounded by_side(const Bounded& number, double edge, const Bounded& low, const Bounded& high);

/// A function that only rises or only falls, computed to within that many roundings of its value.
Bounded monotone(const Bounded& number, double (*function)(double), double roundings);

Bounded exponential(const Bounded& number);
Bounded logarithm(const Bounded& number);
Bounded root(const Bounded& number);
Bounded inverse_root(const Bounded& number);

/// A sum, taken in any order.
class Total {
 public:
  explicit Total(const Rounding& rounding) : rounding_(&rounding) {}
  void add(const Bounded& term, int64_t times = 1);
  [[nodiscard]] Bounded result() const { return result_in(rounding_->accumulator); }
  /// Of a sum over a whole batch, which a GPU spreads over its lanes.
  [[nodiscard]] Bounded result_in_lanes() const;
  /// Of a matrix product's terms.
  [[nodiscard]] Bounded product_sum() const { return result_in(rounding_->product_sums()); }
  [[nodiscard]] Bounded result_in(const Precision& format) const;

 private:
  const Rounding* rounding_;
  double value_ = 0;
  double error_ = 0;
  double magnitude_ = 0;
  int64_t count_ = 0;
  bool is_integral_ = true;
};

/// Higham's gamma: the error of a sum of that many terms in any order, as a share of their
/// magnitudes. The theorem ends where the roundings add up to 1. But a term moves a rounded sum by
/// at most twice its size, so the error stays below 3, and NaN is never an honest result.
inline double summation_error(double terms, double step) {
  constexpr double most = 3;
  const double first_order = terms * step;
  return first_order < most / (most + 1) ? first_order / (1 - first_order) : most;
}

/// Of `count` terms that are known only by their sum and the sum of their magnitudes.
Bounded sum_of(double value, double magnitude, int64_t count, bool is_integral,
               const Precision& format, const Rounding& rounding);

}  // namespace dnnfuzz
