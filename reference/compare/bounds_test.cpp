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
  [[nodiscard]] ErrorModel model() const {
    return {{storage, static_cast<int64_t>(terms)}, real_data(), numerics};
  }
};

Sum sum_of(const Dense& x, const Dense& w) {
  Sum sum;
  for (size_t at = 0; at < w.size(); ++at)
    sum = {sum.value + x[at] * w[at], sum.magnitude + std::abs(x[at] * w[at])};
  return sum;
}

TEST(ErrorModel, AnHonestSumPassesAndADroppedTermFails) {
  const Precision brain = precision_of(ElementType::bf16);
  for (const Engine& engine :
       {Engine{single(), {single(), single()}, 1152, false},
        Engine{single(), {tf32_precision, single()}, 72, true},
        Engine{half(), {half(), single()}, 288, true}, Engine{brain, {brain, single()}, 27, false},
        Engine{half(), {half(), half()}, 18, true}}) {
    for (uint64_t seed = 0; seed < 300; ++seed) {
      const Dense x = real_values(engine.terms, seed, engine.storage.digits);
      const Dense w = real_values(engine.terms, seed + 1000, engine.storage.digits);
      ASSERT_TRUE(engine.model().of_sum(sum_of(x, w)).accepts(engine.sum(x, w, engine.terms)))
          << engine.terms;
      ASSERT_FALSE(engine.model().of_sum(sum_of(x, w)).accepts(engine.sum(x, w, engine.terms - 1)))
          << engine.terms;
    }
  }
}

TEST(ErrorModel, HoldsWhenEveryErrorHasOneSign) {
  for (const Engine& engine : {Engine{single(), {tf32_precision, single()}, 100'000, true},
                               Engine{half(), {half(), half()}, 900, true}}) {
    const Dense x = real_values(engine.terms, 1, engine.storage.digits, true);
    EXPECT_TRUE(engine.model().of_sum(sum_of(x, x)).accepts(engine.sum(x, x, engine.terms)));
  }
}

TEST(ErrorModel, Tf32FailsWhereItWasNotAdmitted) {
  const Engine tf32{single(), {tf32_precision, single()}, 9, false};
  const Engine fma{single(), {single(), single()}, 9, false};
  int caught = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Dense x = real_values(9, seed, 24);
    const Dense w = real_values(9, seed + 1000, 24);
    caught += fma.model().of_sum(sum_of(x, w)).accepts(tf32.sum(x, w, 9)) ? 0 : 1;
  }
  EXPECT_GT(caught, 90);
}

TEST(ErrorModel, ExactDataHasNoToleranceUntilTheTypeRunsOut) {
  const ErrorModel model({half(), 4000, 2, 0.5}, {.contents = {}, .is_integral = true},
                         {half(), single()});
  EXPECT_EQ(model.of_sum({100, 511}, 4).tolerance, 0);
  EXPECT_GT(model.of_sum({100, 512}, 4).tolerance, 0);
}

TEST(ErrorModel, NanAndInfinityFailWhereANumberIsExpected) {
  const ErrorModel model({single(), 9}, real_data(), {single(), single()});
  EXPECT_FALSE(model.of_sum({1, 3}).accepts(std::nan("")));
  EXPECT_FALSE(model.of_sum({1, 3}).accepts(infinity));
}

TEST(ErrorModel, OnlyAStrictEngineMustPropagateNanAndInfinity) {
  const Data data{.contents = {}, .is_special = true, .is_finite = false};
  const ErrorModel strict({single(), 9}, data, {single(), single(), Transform::none, true, true});
  const ErrorModel lax({single(), 9}, data, {single(), single()});
  const Sum not_a_number{std::nan(""), std::nan("")};
  EXPECT_TRUE(strict.of_sum(not_a_number).accepts(std::nan("")));
  EXPECT_FALSE(strict.of_sum(not_a_number).accepts(0));
  EXPECT_TRUE(strict.of_sum({infinity, infinity}).accepts(infinity));
  EXPECT_FALSE(strict.of_sum({infinity, infinity}).accepts(1));
  EXPECT_TRUE(lax.of_sum(not_a_number).accepts(0));
  EXPECT_FALSE(compare({{}, {lax.of_sum(not_a_number)}}, {0}).is_conclusive);
}

TEST(ErrorModel, OneTooWideToFailIsNotConclusive) {
  const ErrorModel model({half(), 4608}, real_data(), {half(), half()});
  EXPECT_FALSE(compare({{}, {model.of_sum({30, 2600})}}, {0}).is_conclusive);
}

TEST(ErrorModel, NanFailsHoweverLongTheSum) {
  const Precision brain = precision_of(ElementType::bf16);
  const ErrorModel model({brain, 6272}, real_data(), {brain, brain});
  EXPECT_FALSE(model.of_sum({30, 3500}).accepts(std::nan("")));
  EXPECT_FALSE(model.of_sum({30, 3500}).accepts(infinity));
}

TEST(ErrorModel, ZerosFailTheWidestTransform) {
  const ErrorModel model({single(), 25}, real_data(),
                         {tf32_precision, single(), Transform::large_winograd});
  ExpectedOutput expected;
  for (uint64_t seed = 0; seed < 256; ++seed)
    expected.elements.push_back(
        model.of_sum(sum_of(real_values(25, seed, 24), real_values(25, 1000, 24))));
  const Comparison comparison = compare(expected, Dense(256));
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

TEST(ErrorModel, AnHonestWinogradPassesAndADroppedTermFails) {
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
    const ErrorModel model({storage, 9}, real_data(), {storage, single(), Transform::winograd});
    for (uint64_t seed = 0; seed < 2000; ++seed) {
      const Dense x = real_values(36, seed, storage.digits);
      const Dense w = real_values(9, seed + 5000, storage.digits);
      Dense products = sandwich(input, x, storage.digits);
      const Dense weights = sandwich(filter, w, storage.digits);
      for (size_t at = 0; at < products.size(); ++at)
        products[at] = keep_digits(products[at] * weights[at], storage.digits, false);
      // The last output of a tile has the largest coefficients, and so the largest error.
      const double got = sandwich(output, products, storage.digits).back();
      const Sum exact = sum_of({x[21], x[22], x[23], x[27], x[28], x[29], x[33], x[34], x[35]}, w);
      ASSERT_TRUE(model.of_sum(exact).accepts(got)) << got - exact.value;
      ASSERT_TRUE(storage.digits < 24 || !model.of_sum(exact).accepts(got - x[21] * w[0]));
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

TEST(ErrorModel, AnHonestFftPassesAndADroppedTermFails) {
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
  const ErrorModel model({single(), 25}, real_data(), {single(), single(), Transform::fft});
  for (size_t at = 0; at + w.size() <= length; ++at) {
    const Sum exact = sum_of({x.begin() + static_cast<std::ptrdiff_t>(at), x.end()}, w);
    ASSERT_TRUE(model.of_sum(exact).accepts(got[at].real()));
    ASSERT_FALSE(model.of_sum(exact).accepts(got[at].real() - x[at] * w[0]));
  }
}

TEST(Samples, IncludeCornersAndBothSidesOfEachCrossing) {
  const int64_t edge = int64_t{1} << 31;
  const Extents dims{3, edge};
  EXPECT_THAT(choose_samples({.name = "", .dims = dims, .strides = packed_strides(dims)}, 10, 0),
              testing::IsSupersetOf(Extents{0, edge / 4 - 1, edge / 4, edge / 2, edge - 1, edge,
                                            2 * edge - 1, 2 * edge, 3 * edge - 1}));
  // Transposed, the element at address 2^31 has another index.
  EXPECT_THAT(choose_samples({.name = "", .dims = dims, .strides = {1, 3}}, 0, 0),
              testing::Contains(edge % 3 * edge + edge / 3));
}

TEST(Samples, DependOnTheSeed) {
  const Tensor tensor{.name = "", .dims = {1 << 20}, .strides = {1}};
  EXPECT_EQ(choose_samples(tensor, 10, 1), choose_samples(tensor, 10, 1));
  EXPECT_NE(choose_samples(tensor, 10, 1), choose_samples(tensor, 10, 2));
}

}  // namespace
}  // namespace dnnfuzz
