// Where cuDNN and oneDNN differ. Each of these would be a false alarm if the reference missed it.
// The expected values are worked out from cuDNN's documented formulas.
#include "reference/ops/evaluation_test.h"

namespace dnnfuzz {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double unbounded = std::numeric_limits<double>::infinity();

void expect_both(const std::string& line, const Named& given, const Named& due) {
  const Evaluation evaluation(line, given);
  const Named from_onednn = evaluation.by_onednn();
  ASSERT_THAT(from_onednn, Not(IsEmpty())) << line;
  for (const auto& [name, values] : due) {
    EXPECT_THAT(evaluation.by_oracle().at(name), is_near(values)) << line << ": " << name;
    EXPECT_THAT(from_onednn.at(name), is_near(values)) << line << ": " << name;
  }
}

void expect_oracle_alone(const std::string& line, const Named& given, const Named& due) {
  const Evaluation evaluation(line, given);
  EXPECT_THAT(evaluation.by_onednn(), IsEmpty()) << line;
  for (const auto& [name, values] : due)
    EXPECT_THAT(evaluation.by_oracle().at(name), is_near(values)) << line << ": " << name;
}

TEST(Differences, ConvolutionModeFlipsTheFilter) {
  expect_both("conv.fwd in=2 filter=2 mode=convolution", {{"x", {1, 10}}, {"w", {2, 3}}},
              {{"y", {23}}});
  expect_both("conv.wgrad in=2 filter=2 mode=convolution", {{"x", {1, 10}}, {"y", {2}}},
              {{"w", {20, 2}}});
  expect_both("conv.fused in=2 filter=2 mode=convolution",
              {{"x", {1, 10}}, {"w", {2, 3}}, {"bias", {1}}}, {{"y", {24}}});
}

TEST(Differences, DilationCountsFromOne) {
  expect_both("conv.fwd in=3 filter=2 dilation=2", {{"x", {1, 10, 100}}, {"w", {1, 1}}},
              {{"y", {101}}});
}

TEST(Differences, GroupsHaveNoAxisOfTheirOwn) {
  expect_both("conv.fwd c=2 k=4 groups=2", {{"x", {1, 10}}, {"w", {1, 2, 3, 4}}},
              {{"y", {1, 2, 30, 40}}});
}

TEST(Differences, Tf32IsAllowedOnlyToAnEngineThatAdmitsIt) {
  const Evaluation evaluation("matmul", {{"a", {1.0004}}, {"b", {1}}});
  const ElementReader read = make_reader(evaluation.tensors, evaluation.data);
  const auto error_with = [&](const Precision& operand) {
    const Rounding rounding{precision_of(ElementType::f32), operand};
    double error = 0;
    evaluation.subject.op()
        .oracle()
        ->formula(evaluation.subject)
        ->evaluate_all(
            FormulaIo(evaluation.subject, evaluation.tensors, read, rounding,
                      [&](size_t, int64_t, const Bounded& number) { error = number.error; }));
    return error;
  };
  EXPECT_GT(error_with(tf32_precision), 0.0004);
  EXPECT_LT(error_with(precision_of(ElementType::f32)), 1e-6);
}

TEST(Differences, AlphaAndBetaBlendAllButTheStatistics) {
  expect_both("activation.fwd c=2 alpha=2 beta=0.5", {{"x", {-1, 3}}, {"y", {8, 4}}},
              {{"y", {4, 8}}});
  expect_both("batchnorm.train api=legacy n=2 epsilon=0 alpha=2 beta=1",
              {{"x", {1, 3}}, {"scale", {1}}, {"bias", {0}}, {"y", {10, 10}}},
              {{"y", {8, 12}}, {"mean", {2}}});
}

TEST(Differences, PoolingTakesNegativePadsAndAnyOutputSize) {
  expect_oracle_alone("pool.fwd in=4 window=2 pad=-1", {{"x", {9, 1, 2, 9}}}, {{"y", {2}}});
  expect_oracle_alone("pool.fwd in=3 window=2 stride=2 out=2", {{"x", {1, 2, 3}}}, {{"y", {2, 3}}});
}

TEST(Differences, OneAverageCountsThePaddingAndAnEmptyWindowHasNoContract) {
  expect_both("pool.fwd in=2 window=2 pad=1 mode=avg", {{"x", {2, 4}}}, {{"y", {2, 3, 4}}});
  expect_both("pool.fwd in=2 window=2 pad=1 mode=avg_with_pad", {{"x", {2, 4}}},
              {{"y", {1, 3, 2}}});
  const Evaluation empty("pool.fwd in=1 pad=1 mode=avg", {{"x", {5}}});
  EXPECT_TRUE(empty.accepts("y", 0, std::nan("")));
  EXPECT_FALSE(empty.accepts("y", 1, 0));
}

TEST(Differences, AnyTiedMaximumMayTakeTheGradient) {
  const Evaluation tied("pool.bwd in=3 window=3", {{"x", {5, 1, 5}}, {"dy", {2}}});
  EXPECT_THAT(tied.by_oracle().at("dx"), ElementsAre(2, 0, 0));
  EXPECT_TRUE(tied.accepts("dx", 0, 0) && tied.accepts("dx", 2, 2));
  EXPECT_FALSE(tied.accepts("dx", 1, 2));
  EXPECT_FALSE(
      Evaluation("pool.bwd in=3 window=3", {{"x", {5, 1, 4}}, {"dy", {2}}}).accepts("dx", 0, 0));
}

TEST(Differences, TheLowestMaximumHasNoContractAndGradientsSumInTheirOwnType) {
  EXPECT_TRUE(Evaluation("pool.fwd type=f16", {{"x", {-65504}}}).accepts("y", 0, -unbounded));
  EXPECT_FALSE(Evaluation("pool.fwd type=f16", {{"x", {-65472}}}).accepts("y", 0, -unbounded));
  // In bf16, 256 + 1 + 1 is 256.
  const Named given{{"x", {0, 0, 9, 0, 0}}, {"dy", {256, 1, 1}}};
  EXPECT_TRUE(Evaluation("pool.bwd type=bf16 in=5 window=3", given).accepts("dx", 2, 256));
  EXPECT_FALSE(Evaluation("pool.bwd in=5 window=3", given).accepts("dx", 2, 256));
}

TEST(Differences, NanIsDueOnlyWhereTheFlagAsksForIt) {
  const Named given{{"x", {1, std::nan("")}}};
  for (const std::string line :
       {"pool.fwd api=legacy in=2 window=2", "reduce api=legacy mode=max"}) {
    EXPECT_TRUE(Evaluation(line, given).accepts("y", 0, 1, true)) << line;
    EXPECT_FALSE(Evaluation(line + " nan=1", given).accepts("y", 0, 1, true)) << line;
    EXPECT_TRUE(Evaluation(line + " nan=1", given).accepts("y", 0, std::nan(""), true)) << line;
  }
}

TEST(Differences, TheRunningVarianceIsUnbiasedAndTheSavedOneIsAnInverseDeviation) {
  const Named given{{"x", {1, 5}},
                    {"scale", {1}},
                    {"bias", {0}},
                    {"running_mean", {1}},
                    {"running_variance", {2}}};
  expect_both("batchnorm.train api=legacy n=2 epsilon=5 running=1 momentum=0.25", given,
              {{"y", {-2.0 / 3, 2.0 / 3}},
               {"mean", {3}},
               {"inverse", {1.0 / 3}},
               {"running_mean", {1.5}},
               {"running_variance", {3.5}}});
  EXPECT_TRUE(Evaluation("batchnorm.train api=legacy running=1")
                  .accepts("running_variance", 0, std::nan("")));
}

TEST(Differences, PerActivationKeepsAStatisticForEachPoint) {
  expect_both("batchnorm.train api=legacy n=2 in=2 mode=per_activation", {{"x", {1, 10, 3, 30}}},
              {{"mean", {2, 20}}});
  expect_both("batchnorm.train api=legacy n=2 in=2", {{"x", {1, 10, 3, 30}}}, {{"mean", {11}}});
}

TEST(Differences, AnEvenLrnWindowHasItsExtraChannelAbove) {
  expect_oracle_alone("lrn.fwd c=3 window=2 gain=2 power=1 offset=1", {{"x", {1, 2, 3}}},
                      {{"y", {1.0 / 6, 2.0 / 14, 3.0 / 10}}});
  expect_both("lrn.fwd c=3 window=3 gain=3 power=1 offset=1", {{"x", {1, 2, 3}}},
              {{"y", {1.0 / 6, 2.0 / 15, 3.0 / 14}}});
}

TEST(Differences, ReluHasNeitherASlopeNorACeiling) {
  expect_both("activation.fwd c=2 coef=2", {{"x", {-3, 5}}}, {{"y", {0, 5}}});
}

TEST(Differences, TheGradientAtTheCeilingMayPassOrNot) {
  const Named given{{"x", {0, 1, 2, 3}}, {"dy", {4, 4, 4, 4}}};
  const std::string line = "activation.bwd c=4 mode=clipped_relu coef=2";
  expect_both(line, given, {{"dx", {0, 4, 4, 0}}});
  EXPECT_TRUE(Evaluation(line, given).accepts("dx", 2, 0));
  EXPECT_FALSE(Evaluation(line, given).accepts("dx", 1, 0));
}

TEST(Differences, TheCoefficientIsElusAlphaAndSwishsBeta) {
  expect_both("activation.fwd mode=elu coef=2", {{"x", {-std::log(2)}}}, {{"y", {-1}}});
  expect_both("activation.fwd mode=swish coef=2", {{"x", {std::log(3) / 2}}},
              {{"y", {0.375 * std::log(3)}}});
}

TEST(Differences, ABackwardActivationIsGivenItsForwardResult) {
  const Evaluation evaluation("activation.bwd c=5 mode=tanh data=real");
  for (size_t index = 0; index < 5; ++index)
    EXPECT_NEAR(evaluation.data.contents[1].values[index],
                std::tanh(evaluation.data.contents[0].values[index]), 1e-7);
  EXPECT_THAT(evaluation.by_onednn().at("dx"), is_near(evaluation.by_oracle().at("dx")));
}

TEST(Differences, SoftmaxSpansChannelsOrASampleAndTheFastOneMayOverflow) {
  expect_both("softmax.fwd c=2 in=2", {{"x", {0, 0, 0, 0}}}, {{"y", Dense(4, 0.5)}});
  expect_both("softmax.fwd c=2 in=2 mode=instance", {{"x", {0, 0, 0, 0}}}, {{"y", Dense(4, 0.25)}});
  EXPECT_TRUE(Evaluation("softmax.fwd c=2 algorithm=fast", {{"x", {100, 100}}})
                  .accepts("y", 0, std::nan("")));
  EXPECT_FALSE(Evaluation("softmax.fwd c=2", {{"x", {100, 100}}}).accepts("y", 0, std::nan("")));
}

TEST(Differences, SomeReductionsAreTheOraclesAlone) {
  const Named given{{"x", {3, 0, -4}}};
  expect_both("reduce dims=1x3x1x1 mode=norm2", given, {{"y", {5}}});
  expect_oracle_alone("reduce dims=1x3x1x1 mode=mul_no_zeros", given, {{"y", {-12}}});
  expect_oracle_alone("reduce api=legacy dims=1x3x1x1 mode=amax indices=1", given,
                      {{"y", {4}}, {"index", {2}}});
}

TEST(Differences, OnlyTheSecondOperandIsBroadcast) {
  expect_both("binary dims=1x2x1x1 b.dims=1x1x1x1 mode=mul", {{"x", {2, 3}}, {"b", {5}}},
              {{"y", {10, 15}}});
  EXPECT_FALSE(expectation_of(parse_case("binary dims=1x2x1x1 x.dims=1x1x1x1")).is_legal());
}

TEST(Differences, AnEmptyTensorIsIllegalWhateverOnednnSays) {
  for (const char* line : {"pool.fwd n=0", "softmax.fwd c=0", "add dims=1x0x1x1"})
    EXPECT_FALSE(expectation_of(parse_case(line)).is_legal()) << line;
}

TEST(Differences, DoubleIsHeldToDoublePrecision) {
  const Evaluation evaluation("softmax.fwd type=f64 c=3", {{"x", {0, 0, 0}}});
  const ElementReader read = make_reader(evaluation.tensors, evaluation.data);
  const Rounding rounding = Rounding::in_f64();
  evaluation.subject.op()
      .oracle()
      ->formula(evaluation.subject)
      ->evaluate_all(FormulaIo(
          evaluation.subject, evaluation.tensors, read, rounding,
          [](size_t, int64_t, const Bounded& number) { EXPECT_LT(number.error, 1e-14); }));
}

TEST(Differences, SixteenBitTypesRunInF32AndAreRoundedOnce) {
  const Evaluation evaluation("softmax.fwd type=bf16 c=3", {{"x", {0, 0, 0}}});
  EXPECT_THAT(evaluation.by_onednn().at("y"), is_near(Dense(3, 1.0 / 3)));
  EXPECT_TRUE(evaluation.accepts("y", 0, round_to(ElementType::bf16, 1.0 / 3)));
  EXPECT_FALSE(evaluation.accepts("y", 0, 0.35));
}

TEST(Differences, Int8SumsIn32BitsAndSaturates) {
  const Evaluation large("conv.fwd type=i8 c=4",
                         {{"x", {127, 127, 127, 127}}, {"w", {127, 127, -127, -126}}});
  EXPECT_TRUE(large.accepts("y", 0, 127));
  EXPECT_FALSE(large.accepts("y", 0, 126));
  EXPECT_TRUE(Evaluation("conv.fwd type=i8", {{"x", {127}}, {"w", {-2}}}).accepts("y", 0, -128));
  const Evaluation halved("conv.fwd type=i8 alpha=0.5", {{"x", {5}}, {"w", {1}}});
  EXPECT_TRUE(halved.accepts("y", 0, 2) && halved.accepts("y", 0, 3) && !halved.accepts("y", 0, 4));
}

}  // namespace
}  // namespace dnnfuzz
