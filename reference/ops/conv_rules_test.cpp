#include <gmock/gmock.h>

#include "reference/ops/conv.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

std::string broken(const std::string& line, int64_t version = newest_version) {
  Words ids;
  for (const Rule* rule : expectation_of(parse_case(line), version).broken)
    ids.emplace_back(rule->id);
  return join(ids, " ");
}

TEST(Contract, AWiderTensorIsAlignedForItsOwnType) {
  for (const std::string name : {"a", "b", "y"})
    EXPECT_TRUE(
        expectation_of(parse_case("matmul type=f16 align=2 " + name + ".type=f32")).is_legal())
        << name;
}

TEST(Contract, RulesChangeExactlyAtTheirBoundaries) {
  const std::vector<std::array<std::string, 3>> boundaries{
      {"tensor api=legacy dims=1x1x1x2147483647", "tensor api=legacy dims=1x1x2x1073741824",
       "tensor.two-giga-elements"},
      {"tensor api=legacy dims=1x1x1x1", "tensor api=legacy dims=1x1x1x0", "tensor.dims-positive"},
      {"tensor dims=1x1x1x1x1x1x1x1", "tensor dims=1x1x1x1x1x1x1x1x1", "tensor.rank-at-most-8"},
      {"tensor align=4", "tensor align=2", "tensor.element-aligned"},
      {"conv.fwd in=5x5 filter=3 dilation=2", "conv.fwd in=5x4 filter=3 dilation=2",
       "conv.filter-fits"},
      {"conv.fwd filter=3 pad=0 pad_end=2", "conv.fwd filter=3 pad=0 pad_end=1",
       "conv.filter-fits"},
      {"conv.fwd c=4 k=4 groups=2", "conv.fwd c=4 k=5 groups=2", "conv.groups-divide-k"},
      {"conv.fwd in=7x7 stride=2 out=4", "conv.fwd in=7x7 stride=2 out=3",
       "conv.output-by-formula"},
      {"conv.fwd in=2x2 y.strides=4x4x1x2", "conv.fwd in=2x2 y.strides=4x4x1x1",
       "conv.no-overlap conv.axes-apart"},
      {"conv.wgrad n=2 c=2 x.strides=4x2x1x1", "conv.wgrad n=2 c=2 x.strides=3x2x1x1",
       "conv.axes-apart"},
      {"conv.fwd api=legacy pad=1", "conv.fwd api=legacy pad=1 pad_end=0",
       "conv.symmetric-padding"},
      {"conv.fwd k=2 w.strides=1x9x9x9", "conv.fwd k=2 w.strides=2x9x9x9", "conv.filter-packed"},
  };
  for (const auto& [inside, outside, rule] : boundaries) {
    EXPECT_EQ(broken(inside), "") << inside;
    EXPECT_EQ(broken(outside), rule) << outside;
  }
}

TEST(Contract, DependsOnTheVersion) {
  EXPECT_EQ(broken("tensor api=legacy dims=2x2", 80907), "tensor.rank-at-least-3 tensor.low-rank");
  EXPECT_EQ(broken("tensor api=legacy dims=2x2", 91900), "tensor.low-rank");
}

TEST(Contract, ArithmeticDoesNotOverflow) {
  EXPECT_THAT(Conv(parse_case("conv.fwd in=3 pad=2147483647 stride=5")).out,
              testing::ElementsAre(858993460));
  EXPECT_FALSE(
      Conv(parse_case("conv.fwd in=9 filter=4294967297 dilation=4294967296")).filter_fits());
  EXPECT_THAT(broken("conv.fwd n=4294967296 c=4294967296"),
              testing::HasSubstr("tensor.bytes-fit-int64"));
}

}  // namespace
}  // namespace dnnfuzz
