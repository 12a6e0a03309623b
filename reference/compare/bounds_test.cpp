#include "reference/compare/bounds.h"

#include <gmock/gmock.h>

#include <complex>
#include <numbers>

#include "reference/compare/compare.h"

namespace dnnfuzz {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Precision single() { return precision_of(ElementType::f32); }
Precision half() { return precision_of(ElementType::f16); }

double keep_digits(double value, int digits, bool truncates) {
  int exponent = 0;
  const double scaled = std::ldexp(std::frexp(value, &exponent), digits);
  return std::ldexp(truncates ? std::trunc(scaled) : std::nearbyint(scaled), exponent - digits);
}

Dense real_values(size_t count, uint64_t seed, int digits, bool is_positive = false) {
  Dense values;
  for (uint64_t state = scramble(seed); values.size() < count; state = scramble(state)) {
    const double sign = is_positive || state % 2 == 0 ? 1 : -1;
    values.push_back(
        sign * keep_digits(0.5 + std::ldexp(static_cast<double>(state >> 12U), -53), digits, true));
  }
  return values;
}

Data real_data() { return {.contents = {}, .largest_input = 1}; }

struct Engine {
  Precision storage;
  Numerics numerics;
  size_t terms;
  bool truncates;

  [[nodiscard]] double sum(const Dense& x, const Dense& w, size_t count) const {
    double total = 0;
    for (size_t at = 0; at < count; ++at) {
      const double term = keep_digits(x[at], numerics.operand.digits, truncates) *
                          keep_digits(w[at], numerics.operand.digits, truncates);
      total = keep_digits(total + term, numerics.accumulator.digits, truncates);
    }
    return keep_digits(total, storage.digits, truncates);
  }
  [[nodiscard]] Bound bound() const {
    return {{storage, static_cast<int64_t>(terms)}, real_data(), numerics};
  }
};

Due due_of(const Dense& x, const Dense& w) {
  Due due;
  for (size_t at = 0; at < w.size(); ++at)
    due.sum = {due.sum.value + x[at] * w[at], due.sum.magnitude + std::abs(x[at] * w[at])};
  return due;
}

TEST(Bound, AnHonestSumPassesAndADroppedTermFails) {
  const Precision brain = precision_of(ElementType::bf16);
  for (const Engine& engine :
       {Engine{single(), {single(), single()}, 1152, false},
        Engine{single(), {tf32_precision, single()}, 72, true},
        Engine{half(), {half(), single()}, 288, true}, Engine{brain, {brain, single()}, 27, false},
        Engine{half(), {half(), half()}, 18, true}}) {
    for (uint64_t seed = 0; seed < 300; ++seed) {
      const Dense x = real_values(engine.terms, seed, engine.storage.digits);
      const Dense w = real_values(engine.terms, seed + 1000, engine.storage.digits);
      ASSERT_TRUE(engine.bound().accepts(due_of(x, w), engine.sum(x, w, engine.terms)))
          << engine.terms;
      ASSERT_FALSE(engine.bound().accepts(due_of(x, w), engine.sum(x, w, engine.terms - 1)))
          << engine.terms;
    }
  }
}

TEST(Bound, HoldsWhenEveryErrorHasOneSign) {
  for (const Engine& engine : {Engine{single(), {tf32_precision, single()}, 100'000, true},
                               Engine{half(), {half(), half()}, 900, true}}) {
    const Dense x = real_values(engine.terms, 1, engine.storage.digits, true);
    EXPECT_TRUE(engine.bound().accepts(due_of(x, x), engine.sum(x, x, engine.terms)));
  }
}

TEST(Bound, Tf32FailsWhereItWasNotAdmitted) {
  const Engine tf32{single(), {tf32_precision, single()}, 9, false};
  const Engine fma{single(), {single(), single()}, 9, false};
  int caught = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Dense x = real_values(9, seed, 24);
    const Dense w = real_values(9, seed + 1000, 24);
    caught += fma.bound().accepts(due_of(x, w), tf32.sum(x, w, 9)) ? 0 : 1;
  }
  EXPECT_GT(caught, 90);
}

TEST(Bound, ExactDataHasNoToleranceUntilTheTypeRunsOut) {
  const Bound bound({half(), 4000, 2, 0.5}, {.contents = {}, .is_integral = true},
                    {half(), single()});
  EXPECT_EQ(bound.tolerance({{100, 511}, 4}), 0);
  EXPECT_GT(bound.tolerance({{100, 512}, 4}), 0);
}

TEST(Bound, NanAndInfinityFailWhereANumberIsDue) {
  const Bound bound({single(), 9}, real_data(), {single(), single()});
  EXPECT_FALSE(bound.accepts({{1, 3}}, std::nan("")));
  EXPECT_FALSE(bound.accepts({{1, 3}}, infinity));
}

TEST(Bound, OnlyAStrictEngineMustPropagateNanAndInfinity) {
  const Data data{.contents = {}, .is_special = true, .is_finite = false};
  const Bound strict({single(), 9}, data, {single(), single(), Transform::none, true, true});
  const Bound lax({single(), 9}, data, {single(), single()});
  const Due not_a_number{{std::nan(""), std::nan("")}};
  EXPECT_TRUE(strict.accepts(not_a_number, std::nan("")));
  EXPECT_FALSE(strict.accepts(not_a_number, 0));
  EXPECT_TRUE(strict.accepts({{infinity, infinity}}, infinity));
  EXPECT_FALSE(strict.accepts({{infinity, infinity}}, 1));
  EXPECT_TRUE(lax.accepts(not_a_number, 0));
  EXPECT_FALSE(compare({{}, {not_a_number}}, {0}, lax).is_conclusive);
}

TEST(Bound, OneTooWideToFailIsNotConclusive) {
  const Bound bound({half(), 4608}, real_data(), {half(), half()});
  EXPECT_FALSE(compare({{}, {{{30, 2600}}}}, {0}, bound).is_conclusive);
}

TEST(Bound, NanFailsHoweverLongTheSum) {
  const Precision brain = precision_of(ElementType::bf16);
  const Bound bound({brain, 6272}, real_data(), {brain, brain});
  EXPECT_FALSE(bound.accepts({{30, 3500}}, std::nan("")));
  EXPECT_FALSE(bound.accepts({{30, 3500}}, infinity));
}

TEST(Bound, ZerosFailTheWidestTransform) {
  const Bound bound({single(), 25}, real_data(),
                    {tf32_precision, single(), Transform::large_winograd});
  Expected expected;
  for (uint64_t seed = 0; seed < 256; ++seed)
    expected.elements.push_back(due_of(real_values(25, seed, 24), real_values(25, 1000, 24)));
  const Comparison comparison = compare(expected, Dense(256), bound);
  EXPECT_GT(comparison.wrong_count, 50);
  EXPECT_TRUE(comparison.is_conclusive);
}

/// The transforms of F(4, 3), from Lavin and Gray.
using Rows = std::vector<Dense>;

/// matrix * tile * matrix', rounded once at the end.
Dense sandwich(const Rows& matrix, const Dense& tile, int digits) {
  const size_t inner = matrix.front().size();
  Dense result;
  for (const Dense& left : matrix) {
    for (const Dense& right : matrix) {
      double sum = 0;
      for (size_t at = 0; at < tile.size(); ++at)
        sum += left[at / inner] * tile[at] * right[at % inner];
      result.push_back(keep_digits(sum, digits, false));
    }
  }
  return result;
}

TEST(Bound, AnHonestWinogradPassesAndADroppedTermFails) {
  const Rows input{{4, 0, -5, 0, 1, 0},  {0, -4, -4, 1, 1, 0}, {0, 4, -4, -1, 1, 0},
                   {0, -2, -1, 2, 1, 0}, {0, 2, -1, -2, 1, 0}, {0, 4, 0, -5, 0, 1}};
  const Rows filter{{1. / 4, 0, 0},
                    {-1. / 6, -1. / 6, -1. / 6},
                    {-1. / 6, 1. / 6, -1. / 6},
                    {1. / 24, 1. / 12, 1. / 6},
                    {1. / 24, -1. / 12, 1. / 6},
                    {0, 0, 1}};
  const Rows output{
      {1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}};
  for (const Precision& storage : {single(), half()}) {
    const Bound bound({storage, 9}, real_data(), {storage, single(), Transform::winograd});
    for (uint64_t seed = 0; seed < 2000; ++seed) {
      const Dense x = real_values(36, seed, storage.digits);
      const Dense w = real_values(9, seed + 5000, storage.digits);
      Dense products = sandwich(input, x, storage.digits);
      const Dense weights = sandwich(filter, w, storage.digits);
      for (size_t at = 0; at < products.size(); ++at)
        products[at] = keep_digits(products[at] * weights[at], storage.digits, false);
      // The last output of a tile has the largest coefficients, and so the largest error.
      const double got = sandwich(output, products, storage.digits).back();
      const Due due = due_of({x[21], x[22], x[23], x[27], x[28], x[29], x[33], x[34], x[35]}, w);
      ASSERT_TRUE(bound.accepts(due, got)) << got - due.sum.value;
      ASSERT_TRUE(storage.digits < 24 || !bound.accepts(due, got - x[21] * w[0]));
    }
  }
}

using Spectrum = std::vector<std::complex<float>>;

Spectrum fourier(const Spectrum& signal, float direction) {
  if (signal.size() == 1) return signal;
  std::array<Spectrum, 2> halves;
  for (size_t at = 0; at < signal.size(); ++at) halves.at(at % 2).push_back(signal[at]);
  for (Spectrum& part : halves) part = fourier(part, direction);
  Spectrum result;
  for (size_t at = 0; at < signal.size(); ++at) {
    const float angle = direction * 2 * std::numbers::pi_v<float> * static_cast<float>(at) /
                        static_cast<float>(signal.size());
    result.push_back(halves[0][at % halves[0].size()] +
                     std::polar(1.0F, angle) * halves[1][at % halves[1].size()]);
  }
  return result;
}

TEST(Bound, AnHonestFftPassesAndADroppedTermFails) {
  constexpr size_t length = 1024;
  const Dense x = real_values(length, 1, 24);
  const Dense w = real_values(25, 2, 24);
  Spectrum padded(w.begin(), w.end());
  padded.resize(length);
  Spectrum product = fourier({x.begin(), x.end()}, -1);
  const Spectrum weights = fourier(padded, -1);
  for (size_t at = 0; at < length; ++at)
    product[at] *= std::conj(weights[at]) / static_cast<float>(length);
  const Spectrum got = fourier(product, 1);
  const Bound bound({single(), 25}, real_data(), {single(), single(), Transform::fft});
  for (size_t at = 0; at + w.size() <= length; ++at) {
    const Due due = due_of({x.begin() + static_cast<std::ptrdiff_t>(at), x.end()}, w);
    ASSERT_TRUE(bound.accepts(due, got[at].real()));
    ASSERT_FALSE(bound.accepts(due, got[at].real() - x[at] * w[0]));
  }
}

TEST(Samples, IncludeCornersAndBothSidesOfEachCrossing) {
  const int64_t edge = int64_t{1} << 31;
  const Extents dims{3, edge};
  EXPECT_THAT(choose_samples({.name = "", .dims = dims, .strides = packed_strides(dims)}, 10),
              testing::IsSupersetOf(Extents{0, edge / 4 - 1, edge / 4, edge / 2, edge - 1, edge,
                                            2 * edge - 1, 2 * edge, 3 * edge - 1}));
  // Transposed, the element at address 2^31 has another index.
  EXPECT_THAT(choose_samples({.name = "", .dims = dims, .strides = {1, 3}}, 0),
              testing::Contains(edge % 3 * edge + edge / 3));
}

}  // namespace
}  // namespace dnnfuzz
