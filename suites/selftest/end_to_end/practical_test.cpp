// --fail-on practical: red for what a user could meet, and for nothing else.
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

constexpr const char* wild = "conv.fwd api=legacy type=f32 n=2 in=1x1 stride=1x70000";
constexpr const char* usual =
    "conv.fwd api=legacy type=f32 n=2 c=16 k=16 in=14x14 filter=3x3 stride=1x2";

class Practical : public Driving {
 protected:
  [[nodiscard]] Answer run(const std::string& fault, const Words& lines,
                           const std::string& arguments) const {
    return shell(
        fmt::format("printf '%s\\n' '{}' | DNNFUZZ_STANDIN_FAULT={} $DNNFUZZ run --cudnn $STANDIN "
                    "--corpus - {}",
                    join(lines, "' '"), fault, arguments));
  }
};

TEST_F(Practical, AFaultThatNoModelMeetsIsReportedAndDoesNotFail) {
  const Answer answer =
      run("short_offset", {"conv.fwd api=legacy n=2 x.strides=4194305x1x1x1 engine=implicit_gemm"},
          "--triage-time 30s --fail-on practical --out run");
  EXPECT_EQ(answer.code, 0) << answer.out;
  EXPECT_THAT(answer.out, AllOf(HasSubstr("reach    not practical"),
                                HasSubstr("does not fail for 1 new finding")));
  EXPECT_EQ(summary().at("findings").at(0).at("practical"), false);
  EXPECT_THAT(dnnfuzz("report run --format junit").out, HasSubstr("failures=\"0\""));
  EXPECT_EQ(dnnfuzz("merge run --fail-on new --out strict").code, 1);
  EXPECT_EQ(dnnfuzz("merge run --out same").code, 0);
}

TEST_F(Practical, ShorterCasesThatNoModelHasDoNotHideOneThatAModelHas) {
  Words lines;
  for (int seed = 0; seed < 6; ++seed) lines.push_back(fmt::format("{} seed={}", wild, seed));
  lines.emplace_back(usual);
  const Answer answer =
      run("wrong_element", lines, "--triage-time 1ms --fail-on practical --out run");
  EXPECT_EQ(answer.code, 1) << answer.out;
  EXPECT_EQ(summary().at("findings").at(0).at("original"), usual);
  EXPECT_EQ(summary().at("findings").at(0).at("practical"), true);
}

TEST_F(Practical, AFaultThatShrinksToAPracticalCaseFails) {
  EXPECT_EQ(run("wrong_element", {wild}, "--fail-on practical --out run").code, 1);
}

TEST_F(Practical, AnEngineCountsOnlyWhereAHeuristicOffersIt) {
  const std::string line = "conv.fwd type=f16 layout=nhwc n=2 c=8 k=8 in=4x4 compile=0";
  std::map<std::string, bool> is_offered;
  const Json engines =
      Json::parse(dnnfuzz("replay --cudnn $STANDIN --json '" + line + "'").out).at("engines");
  for (const Json& engine : engines) {
    if (engine.at("state") == "checked")
      is_offered[engine.at("engine")] |= engine.at("offered").get<bool>();
  }
  for (const bool wanted : {true, false}) {
    const auto engine =
        std::ranges::find_if(is_offered, [&](const auto& each) { return each.second == wanted; });
    ASSERT_NE(engine, is_offered.end()) << engines;
    const Answer answer = run("wrong_element," + engine->first, {line + " engine=" + engine->first},
                              "--triage-time 1ms --fail-on practical --out " + engine->first);
    EXPECT_EQ(answer.code, wanted ? 1 : 0) << answer.out;
    EXPECT_EQ(summary(engine->first).at("findings").size(), 1);
  }
}

TEST_F(Practical, AQualificationAndANightFailForPracticalChangesAlone) {
  const std::string sparse = "conv.fwd api=legacy n=2 x.strides=4194305x1x1x1 engine=implicit_gemm";
  const auto code = [&](const std::string& fault, const std::string& line,
                        const std::string& command) {
    const Answer answer =
        shell(fmt::format("echo {} >own.txt; DNNFUZZ_REGRESSION=fault={} $DNNFUZZ {} --corpus "
                          "own.txt --triage-time 1ms --fail-on practical",
                          line, fault, command));
    EXPECT_THAT(
        answer.out + (command.starts_with("nightly") ? read("nights/latest/report.html") : ""),
        HasSubstr("wrong-value"))
        << answer.errors;
    return answer.code;
  };
  const std::string qualify = "qualify --old $STANDIN --new $REGRESSED --timed-cases 0 --out ";
  EXPECT_EQ(code("short_offset", sparse, qualify + "a"), 0);
  EXPECT_EQ(code("wrong_sum", usual, qualify + "b"), 1);
  const std::string night =
      "nightly --cudnn $REGRESSED --op conv.fwd --sizes tiny --cases 20 --seed 1 --fixed-cases 5 "
      "--conformance 'ops.*conv*fwd*legacy*' --timings <(echo conv.fwd) --out nights";
  EXPECT_EQ(code("short_offset", sparse, night), 0);
  EXPECT_EQ(code("wrong_sum", usual, night), 1);
}

using Knobs = Driving;

TEST_F(Knobs, DrawnSettingsAreNoOffersAndReplayByName) {
  const std::string line =
      "conv.fwd type=f16 layout=nhwc n=8 c=64 k=64 in=28x28 filter=3 heuristic=a compile=0";
  Words drawn;
  const Json engines =
      Json::parse(dnnfuzz("replay --json '" + line + " knobs=100'").out).at("engines");
  for (const Json& engine : engines) {
    if (!engine.at("offered") && engine.at("state") == "planned")
      drawn.push_back(engine.at("engine").get<std::string>() + "," +
                      engine.at("knobs").get<std::string>());
  }
  ASSERT_GT(drawn.size(), 5) << engines;
  EXPECT_EQ(Json::parse(dnnfuzz("replay --json '" + line + " engine=" + drawn.back() + "'").out)
                .at("first_engine"),
            drawn.back());
}

using Drawing = Driving;

TEST_F(Drawing, HugeCasesThatCannotFitAreAnErrorAndAllIncludesAnyScale) {
  const Answer answer = dnnfuzz("run --cudnn $STANDIN --sizes huge --cases 30 --out run");
  EXPECT_EQ(answer.code, 2);
  EXPECT_THAT(answer.errors, HasSubstr("the budget is 32 MiB"));
  EXPECT_EQ(dnnfuzz("generate --sizes all,tiny").out, dnnfuzz("generate").out);
}

TEST_F(Drawing, ARunStoresItsMachineAndReportsItsPairs) {
  const Answer answer =
      dnnfuzz("run --gpu t4 --op softmax.fwd,conv.fwd --cases 58 --seed 1 --out run");
  EXPECT_EQ(summary().at("machine"),
            Json({{"kind", "planner"}, {"memory", int64_t{4} << 30}, {"work", 0x1p39}}));
  EXPECT_EQ(summary().at("pairs"), Json({{"reached", 208}, {"possible", 208}}));
  EXPECT_THAT(answer.out, HasSubstr("208 of 208 pairs"));
}

}  // namespace
}  // namespace dnnfuzz
