#include "reference/core/data.h"

#include <gmock/gmock.h>

#include <cmath>

#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

Data data_of(const std::string& line) {
  const Case subject = parse_case(line);
  return make_data(subject, subject.op().tensors(subject));
}

TEST(Data, ExactSumsFitTheNarrowestTypeAndAreNotEmpty) {
  for (const std::string type : {"bf16", "f16", "f32"}) {
    const Case subject = parse_case("conv.fwd c=512 k=8 in=5x5 filter=3 type=" + type);
    const Tensors tensors = subject.op().tensors(subject);
    const Data data = make_data(subject, tensors);
    for (int64_t index = 0; index < tensors.back().elements(); ++index) {
      const Sum sum =
          subject.op().oracle()->evaluate_at(subject, make_reader(tensors, data), 2, index);
      EXPECT_LE(sum.magnitude, precision_of(element_type(type)).exact_limit());
      EXPECT_GE(sum.magnitude, 32);
    }
  }
}

TEST(Data, FollowsTheSeedAndNotTheLayout) {
  const auto x_of = [](const std::string& settings) {
    return data_of("conv.fwd c=4 in=5x5 " + settings).contents[0].values;
  };
  EXPECT_EQ(x_of("layout=nchw"), x_of("layout=nhwc"));
  EXPECT_NE(x_of("seed=1"), x_of("seed=2"));
}

TEST(Data, TheTwoElementsOfATinyTensorDiffer) {
  for (int seed = 0; seed < 100; ++seed) {
    const Dense x = data_of("conv.fwd n=2 seed=" + std::to_string(seed)).contents[0].values;
    EXPECT_NE(x[0], x[1]);
  }
}

TEST(Data, AnOutputHoldsNumbersOnlyWhenBetaReadsIt) {
  EXPECT_TRUE(data_of("conv.fwd").contents[2].values.empty());
  EXPECT_FALSE(data_of("conv.fwd beta=1").contents[2].values.empty());
}

TEST(Data, SpecialValuesOfEachFamilyOccur) {
  const auto has = [](int seed, const std::function<bool(double)>& test) {
    return std::ranges::any_of(
        data_of("conv.fwd type=f16 in=9x9 data=special seed=" + std::to_string(seed))
            .contents[0]
            .values,
        test);
  };
  EXPECT_TRUE(has(0, [](double value) { return std::isnan(value); }));
  EXPECT_TRUE(has(0, [](double value) { return std::isinf(value); }));
  EXPECT_TRUE(has(1, [](double value) { return value == 0x1p-24; }));
  EXPECT_TRUE(has(2, [](double value) { return value == -65504; }));
  EXPECT_TRUE(has(3, [](double value) { return value == 2048; }));
}

}  // namespace
}  // namespace dnnfuzz
