// A night passes only on tonight's evidence, and reports each cause once.
#include <fmt/core.h>

#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::Not;

class NightEvidence : public Driving {
 protected:
  [[nodiscard]] Answer night(const std::string& variables = "",
                             const std::string& more = "--cases 20 --conformance ops.add") const {
    return shell(
        fmt::format("echo conv.fwd api=legacy >timed.txt; {} $DNNFUZZ nightly --cudnn $STANDIN "
                    "--op conv.fwd --sizes tiny --seed 1 "
                    "--fixed-cases 5 --timings timed.txt --triage-time 1ms --out nights {}",
                    variables, more));
  }
  [[nodiscard]] Json tonight() const {
    return Json::parse(read("nights/nights.json")).at("nights").back();
  }
};

TEST_F(NightEvidence, AnUnseenFaultFailsOneNightThatRanToItsEnd) {
  const std::string fault = "DNNFUZZ_STANDIN_FAULT=write_past,legacy:0";
  const std::string options = "--cases 5 --conformance ops.add --fail-on unseen";
  write_file(folder / "team.toml", "[[issue]]\nsignature = '*'\nreason = 'ticket'\n");

  EXPECT_EQ(night(fault, options + " --known team.toml").code, 0);
  EXPECT_EQ(night(fault, options).code, 1);
  EXPECT_EQ(night(fault, options).code, 0);
}

TEST_F(NightEvidence, ANoticeThatFailedIsSentLaterAndItsOutputIsInNoReport) {
  const std::string options = "--cases 5 --conformance ops.add --notify ";
  const Answer failed =
      night("DNNFUZZ_STANDIN_FAULT=write_past,legacy:0", options + "'echo SECRET; exit 7'");
  EXPECT_EQ(failed.code, 1);
  EXPECT_THAT(failed.errors, HasSubstr("SECRET"));
  EXPECT_THAT(read("nights/latest/report.md"), HasSubstr("ended with exit 7"));
  EXPECT_EQ(shell("grep -r SECRET nights").out, "");
  const std::string page = "nights/" + tonight().at("name").get<std::string>() + "/report.html";

  const std::string mail =
      options + R"('echo $DNNFUZZ_VERDICT $DNNFUZZ_REPORT >>told; cat >>told')";
  EXPECT_EQ(night("", mail).code, 0);
  const std::string told = read("told");
  EXPECT_THAT(told, testing::ContainsRegex("^failed [^\n]*" + page +
                                           "\n# Failed.*memory conv.fwd.*"
                                           "\npassed [^\n]*nights/report.html\n# Passed"));
  EXPECT_EQ(night("", mail).code, 0);
  EXPECT_EQ(read("told"), told);
}

TEST_F(NightEvidence, AStoredRecordLosesWhatANotifierPrintedAndNothingElse) {
  ASSERT_EQ(shell("cp -r $SOURCE/suites/selftest/fixtures/format-1/notices nights").code, 0);
  Json stored = Json::parse(read("nights/nights.json")).at("nights");
  Json& note = stored.back().at("steps").back().at("note");
  ASSERT_THAT(note.get<std::string>(), HasSubstr("SECRET"));
  note = "the command of --notify ended with exit 7";
  EXPECT_EQ(night("", "--cases 5 --conformance ops.add --notify 'cat >told'").code, 0);
  EXPECT_EQ(shell("grep -r SECRET nights").out, "");
  Json now = Json::parse(read("nights/nights.json")).at("nights");
  now.erase(now.size() - 1);
  for (Json& each : stored) each["next_test"] = "";
  EXPECT_EQ(now, stored);
  const Json fault = Json::parse(read("nights/nights.json")).at("findings").at(0);
  EXPECT_EQ(fault.at("first_seen"), "20270102-100329");
  EXPECT_EQ(fault.at("builds"), Json{"stand-in"});
}

TEST_F(NightEvidence, ANotifierMayFinishInTheBackground) {
  // It waits for a sign that comes only after dnnfuzz has ended.
  const Answer answer = shell(R"sh(
      $DNNFUZZ nightly --known absent.toml --out nights --notify \
        '(for try in $(seq 200); do [ -e ended ] && break; sleep 0.05; done; touch told) &'
      touch ended
      for try in $(seq 100); do [ -e told ] && exit 0; sleep 0.05; done; exit 1)sh");
  EXPECT_EQ(answer.code, 0) << answer.errors;
}

TEST_F(NightEvidence, AFindingIsReplayedOnItsOwnGpu) {
  const std::string variables =
      "DNNFUZZ_STANDIN_GPUS=a,a CUDA_VISIBLE_DEVICES=0,1 DNNFUZZ_STANDIN_FAULT=wrong_sum,gpu:1";
  ASSERT_EQ(night(variables, "--cases 300 --conformance ops.add").code, 1);
  const Answer second = night(variables, "--cases 1 --conformance ops.add");
  EXPECT_EQ(second.code, 1) << second.out;
  EXPECT_THAT(second.errors, HasSubstr("replay-gpu1: failed"));
}

TEST_F(NightEvidence, AFaultInALargeTimedCaseFailsTheNight) {
  const Answer answer = shell(
      "echo conv.fwd n=2 c=2 in=2048x2048 stride=64 api=legacy engine=implicit_gemm >timed.txt\n"
      "DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:0 $DNNFUZZ nightly --cudnn $STANDIN --op add --sizes "
      "tiny --seed 1 --cases 20 "
      "--fixed-cases 5 --conformance ops.add --timings timed.txt --triage-time 1ms --out nights");
  EXPECT_EQ(answer.code, 1) << answer.out << answer.errors;
  EXPECT_THAT(answer.out, HasSubstr("in=2048x2048"));
}

TEST_F(NightEvidence, ADamagedBaselineIsIncompleteUntilItIsRemoved) {
  ASSERT_EQ(night().code, 0);
  const std::string baseline =
      "nights/nights/" + tonight().at("name").get<std::string>() + "/replay";
  std::filesystem::resize_file(folder / baseline / "run.db", 5000);
  const Answer answer = night();
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors, HasSubstr("remove " + baseline));
  std::filesystem::remove_all(folder / baseline);
  EXPECT_EQ(night().code, 0);
}

TEST_F(NightEvidence, ANightThatCannotStartReplacesTheLastPages) {
  for (const std::string trouble :
       {"--known absent.toml",
        "--cases 1 --conformance ops.add $(echo damaged >nights/nights.json)"}) {
    ASSERT_EQ(night().code, 0);
    EXPECT_EQ(night("", trouble).code, 2);
    EXPECT_THAT(read("nights/report.html"),
                AllOf(HasSubstr("it could not start"), Not(HasSubstr("Passed"))));
    EXPECT_THAT(read("nights/latest/junit.xml"), HasSubstr("<error"));
  }
}

TEST_F(NightEvidence, OneCauseIsOneEntryWhichReportAndAcceptTake) {
  const std::string fault = "DNNFUZZ_STANDIN_FAULT=wrong_border,legacy";
  const std::string options = "--cases 100 --conformance 'ops.conv.fwd.legacy*'";
  const Answer answer = night(fault, options);
  EXPECT_EQ(answer.code, 1);
  EXPECT_EQ(tonight().at("failures"), 1) << answer.out;
  EXPECT_THAT(dnnfuzz("report nights").out, AllOf(HasSubstr("repro.cpp"), HasSubstr("/run.sh")));
  EXPECT_THAT(dnnfuzz("report nights/latest --format junit").out, HasSubstr("<failure"));
  EXPECT_THAT(dnnfuzz("accept nights 1 --known team.toml --reason ticket").out,
              HasSubstr("wrong-value conv.fwd legacy"));
}

TEST_F(NightEvidence, WrongValuesInTheDoctorsConvolutionAreAFinding) {
  const Answer answer = night("DNNFUZZ_STANDIN_FAULT=wrong_sum,graph");
  EXPECT_EQ(answer.code, 1) << answer.out << answer.errors;
  EXPECT_THAT(answer.out, AllOf(HasSubstr("Failed: 1 new finding"), HasSubstr("README.md")));
}

}  // namespace
}  // namespace dnnfuzz
