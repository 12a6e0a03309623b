#include "suites/harness/worker/judge.h"

#include <gmock/gmock.h>

#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

Result judged(const std::string& line, const Outcome& outcome) {
  const Case subject = parse_case(line);
  return judge(subject, expectation_of(subject), outcome, {});
}

Outcome refused_with(StatusKind kind) {
  Outcome outcome;
  outcome.refusal = {kind, "STATUS", "call"};
  return outcome;
}

Outcome with_engines(Tier tier, std::vector<EngineOutcome> engines) {
  Outcome outcome;
  outcome.tier = tier;
  outcome.engines = std::move(engines);
  return outcome;
}

EngineOutcome ran(std::string name, bool is_right = true, bool is_conclusive = true) {
  EngineOutcome engine{std::move(name), true, true, true, is_conclusive};
  engine.run_seconds = {1};
  if (!is_right) engine.defect = Defect{};
  return engine;
}

TEST(Judge, WeighsAStatusAgainstTheRules) {
  using enum StatusKind;
  const std::vector<std::tuple<std::string, StatusKind, Verdict>> table{
      {"conv.fwd", not_supported, Verdict::unsupported},
      {"conv.fwd", bad_param, Verdict::wrong_status},
      {"conv.fwd", failure, Verdict::wrong_status},
      {"conv.fwd", out_of_memory, Verdict::skipped},
      {"conv.fwd", unavailable, Verdict::skipped},
      {"conv.fwd api=legacy n=0", bad_param, Verdict::refused},
      {"conv.fwd api=legacy n=0", not_supported, Verdict::wrong_status},
      {"conv.fwd api=legacy n=0", failure, Verdict::wrong_status},
      {"conv.fwd n=2 x.strides=0x1x1x1", bad_param, Verdict::unsupported},
  };
  for (const auto& [line, kind, verdict] : table)
    EXPECT_EQ(judged(line, refused_with(kind)).verdict, verdict) << line;
}

TEST(Judge, AcceptingAnIllegalCaseIsLenientOnlyOnceItWasDueToBeRefused) {
  EXPECT_EQ(judged("conv.fwd out=2", {}).verdict, Verdict::inconclusive);
  EXPECT_EQ(judged("conv.fwd out=2", with_engines(Tier::plan, {{.name = "1", .was_planned = true}}))
                .verdict,
            Verdict::lenient);
  EXPECT_EQ(judged("conv.fwd out=2", with_engines(Tier::plan, {})).verdict, Verdict::refused);
}

TEST(Judge, AnEngineThatLacksItsPrerequisiteIsSkippedAndNotUnsupported) {
  const auto declining = [](StatusKind kind) {
    return with_engines(Tier::plan, {{.name = "1", .refusal = Refusal{kind, "", ""}}});
  };
  EXPECT_EQ(judged("conv.fwd", declining(StatusKind::not_supported)).verdict, Verdict::unsupported);
  EXPECT_EQ(judged("conv.fwd", declining(StatusKind::unavailable)).verdict, Verdict::skipped);
  EXPECT_EQ(judged("conv.fwd", declining(StatusKind::failure)).verdict, Verdict::wrong_status);
}

TEST(Judge, ACheckThatCouldNotFailIsNoPass) {
  EXPECT_EQ(judged("conv.fwd", with_engines(Tier::execute, {ran("1", true, false)})).verdict,
            Verdict::inconclusive);
  EXPECT_EQ(
      judged("conv.fwd", with_engines(Tier::execute, {ran("1", true, false), ran("2")})).verdict,
      Verdict::pass);
}

TEST(Judge, NamesTheEngineUnlessAllAreWrong) {
  const Result one =
      judged("conv.fwd", with_engines(Tier::execute, {ran("1"), ran("2,stages:3", false)}));
  EXPECT_EQ(one.signature.text(), "wrong-value conv.fwd graph engine 2");
  EXPECT_EQ(one.pin, "engine=2,stages:3");
  EXPECT_EQ(judged("conv.fwd", with_engines(Tier::execute, {ran("1", false), ran("2", false)}))
                .signature.text(),
            "wrong-value conv.fwd graph");
}

TEST(Judge, ListsEveryEngineButThoseThatDeclinedUnasked) {
  const Refusal declined{StatusKind::not_supported, "", ""};
  Outcome outcome = with_engines(Tier::execute, {ran("1"),
                                                 ran("2", true, false),
                                                 ran("3", false),
                                                 {.name = "4", .was_planned = true},
                                                 {.name = "5", .refusal = declined},
                                                 {.name = "6", .refusal = declined}});
  outcome.offers = {"1", "5", "1,stages:2"};
  Words listed;
  for (const EngineResult& engine : judged("conv.fwd", outcome).engines)
    listed.push_back(engine.name + (engine.is_offered ? " offered " : " ") +
                     engine_state_names().at(static_cast<size_t>(engine.state)));
  EXPECT_THAT(listed, testing::ElementsAre("1 offered checked", "2 run", "3 failed", "4 planned",
                                           "5 offered declined", "1,stages:2 offered skipped"));
}

TEST(Judge, ARelativeMayBeDeclinedButMayNotFailOrBeAcceptedWhenEmpty) {
  const auto verdict_with = [](const RelativeOutcome& relative) {
    Outcome outcome = with_engines(Tier::execute, {ran("1")});
    outcome.relatives = {relative};
    return judged("conv.fwd", outcome).verdict;
  };
  EXPECT_EQ(verdict_with({false, false, Refusal{StatusKind::bad_param, "", ""}}), Verdict::pass);
  EXPECT_EQ(verdict_with({true, false, Refusal{StatusKind::failure, "", ""}}),
            Verdict::wrong_status);
  EXPECT_EQ(verdict_with({false, true}), Verdict::lenient);
}

TEST(Judge, ALostCaseIsTheLibrarysFaultOnlyInsideItsCall) {
  const std::vector<std::tuple<LostCase::Kind, Verdict, Verdict>> table{
      {LostCase::died, Verdict::crash, Verdict::harness_error},
      {LostCase::overdue, Verdict::hang, Verdict::harness_error},
      {LostCase::overgrown, Verdict::memory, Verdict::skipped},
      {LostCase::killed, Verdict::skipped, Verdict::skipped},
      {LostCase::own_error, Verdict::harness_error, Verdict::harness_error}};
  for (const auto& [kind, inside, outside] : table) {
    EXPECT_EQ(judge(parse_case("conv.fwd"), LostCase{.kind = kind, .is_in_call = true}, {}).verdict,
              inside);
    EXPECT_EQ(judge(parse_case("conv.fwd"), LostCase{.kind = kind}, {}).verdict, outside);
  }
}

}  // namespace
}  // namespace dnnfuzz
