#include "suites/harness/worker/behaviours.h"

#include <gmock/gmock.h>

#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

TEST(Behaviours, NumbersDoNotMakeAReasonNew) {
  EXPECT_EQ(without_numbers("dims [2, -3, 4] != 1x5"), "dims [#] != #");
  EXPECT_EQ(without_numbers("dims [-70] != 0.5"), "dims [#] != #");
}

TEST(Behaviours, NorDoAddresses) {
  EXPECT_EQ(without_numbers("(cur=0x7ffd8b1f, at)"), "(cur=#, at)");
}

TEST(Behaviours, AreEnginesKnobsStatusesAndReasons) {
  Outcome outcome;
  outcome.engines = {{.name = "7,stages:2", .was_planned = true},
                     {.name = "9",
                      .refusal = Refusal{StatusKind::not_supported, "NO", "plan",
                                         "{}\nWarning; Reason: c > 64\nmore"}}};
  EXPECT_THAT(behaviours_of(parse_case("conv.fwd"), outcome),
              testing::ElementsAre("engine conv.fwd graph 7", "knobs conv.fwd graph 7,stages:2",
                                   "status conv.fwd graph plan NO", "reason conv.fwd graph c > #"));
}

}  // namespace
}  // namespace dnnfuzz
