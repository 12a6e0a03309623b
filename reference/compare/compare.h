// Compares an output with its expected values, whole or at sampled elements.
#pragma once

#include <cmath>

#include "reference/core/mismatch.h"
#include "reference/core/op.h"

namespace dnnfuzz {

struct ExpectedValue {
  double value = 0;
  double tolerance = unknown_error;  ///< infinite where nothing can be demanded
  bool may_overflow = false;         ///< an infinity of its sign is right too

  [[nodiscard]] bool accepts(double actual) const;
  /// Whether an element that is badly wrong would be noticed.
  [[nodiscard]] bool is_sharp() const { return tolerance == 0 || tolerance < std::abs(value) / 2; }
};

struct ExpectedOutput {
  Extents samples;  ///< row-major indexes; empty when `elements` is the whole tensor
  std::vector<ExpectedValue> elements;
};

struct Comparison {
  /// Of an output in which every element has just the expected value.
  static Comparison of_exact(int64_t count) { return {.count = count, .bounded = count}; }

  void add(int64_t index, const ExpectedValue& expected, double actual);
  /// Whether the usual element, and not only some, has a tolerance well below its size.
  [[nodiscard]] bool is_tight() const { return bounded > 0 && tolerances <= sizes / 2; }

  int64_t count = 0;
  int64_t bounded = 0;    ///< elements of which a value is demanded
  double tolerances = 0;  ///< their sum, among those
  double sizes = 0;
  int64_t wrong_count = 0;
  std::vector<WrongElement> wrong{};  ///< the first few
  bool is_conclusive = false;
  double worst_ratio = 0;  ///< of error to tolerance, among the elements that are right
  /// The indexes of the element with that ratio, and of the first that made it conclusive.
  int64_t worst_index = 0;
  int64_t sharp_index = 0;
};

Comparison compare(const ExpectedOutput& expected, const Dense& actual);

/// Elements worth checking in a tensor too large to check whole: the corners, the neighbours of
/// each address and index where 24-, 31- or 32-bit arithmetic runs out, and a scatter of others.
Extents choose_samples(const Tensor& tensor, int64_t scattered, int64_t seed);

}  // namespace dnnfuzz
