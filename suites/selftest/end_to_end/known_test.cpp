#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::Not;

class Known : public Driving {
 protected:
  /// In one legacy algorithm of the stand-in, the last of several input channels is dropped.
  [[nodiscard]] Answer run(const Words& settings, const std::string& more,
                           bool is_planted = true) const {
    std::string lines;
    for (const std::string& each : settings) lines += "conv.fwd api=legacy " + each + "\n";
    write_file(folder / "cases.txt", lines);
    return shell(std::string(is_planted ? "DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:1" : "") +
                 " $DNNFUZZ run --cudnn $STANDIN --corpus cases.txt --jobs 1 " + more);
  }
};

TEST_F(Known, EveryDefaultEntryForThisBuildStillShows) {
  const Answer answer =
      shell("DNNFUZZ_DRIVER_LIBRARY= $DNNFUZZ known --verbose --cudnn $CUDNN --timeout 2s");
  EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
  EXPECT_THAT(answer.out, HasSubstr("shows    dgrad-stride-times-dilation"));
  EXPECT_THAT(answer.out, HasSubstr("absent   wgrad-many-groups"));
  EXPECT_THAT(answer.out, Not(HasSubstr("unlisted")));
}

TEST_F(Known, ADefaultEntryKeepsARunGreenUnlessAnyFindingIsToFail) {
  const std::string command =
      "echo 'conv.fwd in=2x2x2x2' | $DNNFUZZ run --cudnn $CUDNN --tier descriptor --corpus - ";
  EXPECT_EQ(shell(command + "--out run").code, 0);
  EXPECT_EQ(summary().at("findings").at(0).at("known"), true);
  EXPECT_EQ(summary().at("findings").at(0).at("known_id"), "four-spatial-axes");
  EXPECT_EQ(shell(command + "--fail-on any --out strict").code, 1);
}

TEST_F(Known, AFaultInADescriptorHasItsSignatureOnAGpuToo) {
  write_file(folder / "cases.txt",
             "conv.fwd api=legacy in=3x1 pad=2147483647x0\n"
             "pool.fwd api=legacy in=1x3 pad=0x2147483647 stride=1x3\n"
             "conv.fwd in=1x1x1x1 unchecked=1\n");
  const auto signatures = [&](const std::string& where) {
    return shell("$DNNFUZZ replay --json cases.txt " + where +
                 " | grep -oE '\"signature\":\"[^\"]+'")
        .out;
  };
  const std::string shallow = signatures("--cudnn $CUDNN --tier descriptor");
  EXPECT_EQ(std::ranges::count(shallow, '\n'), 3);
  EXPECT_EQ(signatures("--cudnn $CUDNN --gpu h100"), shallow);
  EXPECT_EQ(signatures("--cudnn $STANDIN --tier execute"), shallow);
}

TEST_F(Known, AnAcceptedFindingStillRunsAndIsReportedOnceItIsGone) {
  ASSERT_EQ(run({"c=4 k=3", "c=7 n=2"}, "--out first").code, 1);
  const std::string notes = "# Our list; keep it short.\r\n";
  write_file(folder / "team.toml", notes);
  ASSERT_EQ(dnnfuzz(R"(accept first --known team.toml --reason 'ticket "7"\ [[issue]]')").code, 0);
  const std::string list = read("team.toml");
  EXPECT_THAT(list, testing::StartsWith(notes));
  EXPECT_THAT(list, HasSubstr("case = \"conv.fwd api=legacy c>=2 data=exact\"\r\n"));
  EXPECT_EQ(dnnfuzz("accept first 1 --known team.toml --reason again").code, 0);
  EXPECT_EQ(read("team.toml"), list);
  EXPECT_EQ(run({"c=5 in=3x3"}, "--known team.toml --out run").code, 0);
  EXPECT_EQ(summary().at("findings").at(0).at("known_reason"), R"(ticket "7"\ [[issue]])");
  const Answer mended = run({"c=5 in=3x3"}, "--known team.toml --out mended", false);
  EXPECT_EQ(mended.code, 0);
  EXPECT_THAT(mended.out, HasSubstr("Known issues that no longer match"));
  EXPECT_EQ(summary("mended").at("unmet_known_issues").at(0).at("stale"), true);
  EXPECT_EQ(dnnfuzz("known --cudnn $STANDIN --known team.toml").code, 1);
}

TEST_F(Known, ALongListDoesNotHoldUpAShortRun) {
  std::string list;
  for (int k = 2; k < 2002; ++k)
    list += fmt::format(
        "[[issue]]\nsignature = 'wrong-value *'\nreason = 'filed'\ncase = 'conv.fwd k={0}'\n"
        "example = 'conv.fwd api=legacy k={0}'\n",
        k);
  write_file(folder / "team.toml", list);
  const Answer answer = run({"k=1"}, "--known team.toml --out run", false);
  EXPECT_EQ(answer.code, 0) << answer.errors;
  EXPECT_LT(answer.out.size(), 30'000);
  const Json unmet = summary().at("unmet_known_issues");
  ASSERT_EQ(unmet.size(), 2000);
  EXPECT_EQ(unmet.front().at("stale"), true);
  EXPECT_THAT(unmet.back().at("detail").get<std::string>(), HasSubstr("no time for its example"));
}

TEST_F(Known, ManyKnownCasesDoNotHideANewOneWithTheirSignature) {
  write_file(folder / "team.toml",
             "[[issue]]\nsignature = 'wrong-value conv.fwd *'\ncase = 'conv.fwd type=f16'\nreason "
             "= 'half only'\n");
  Words settings{"type=f32 n=2 c=16 k=10 in=10x10 filter=2x2 pad=1x1"};
  for (int channels = 2; channels < 9; ++channels)
    settings.push_back("type=f16 c=" + std::to_string(channels));
  EXPECT_EQ(run(settings, "--known team.toml --out run").code, 1);
  settings.erase(settings.begin());
  EXPECT_EQ(run(settings, "--known team.toml --triage-time 1us --out half").code, 0);
  // Given the time, they shrink to f32, which the entry does not cover.
  EXPECT_EQ(run(settings, "--known team.toml --out shrunk").code, 1);
}

TEST_F(Known, ABadListRunsNothingAndIsNotAddedTo) {
  const std::string list = "[[issue]]\nsignature = 'crash *'\nversions = 9.20\nreason = 'x'\n";
  write_file(folder / "team.toml", list);
  const Answer answer = run({"c=2"}, "--known team.toml --out run");
  EXPECT_EQ(answer.code, 2);
  EXPECT_THAT(answer.errors, HasSubstr("team.toml: line 3, 'versions': expected text in quotes"));
  ASSERT_EQ(run({"c=2"}, "--out run").code, 1);
  EXPECT_EQ(dnnfuzz("accept run --known team.toml --reason x").code, 2);
  EXPECT_EQ(read("team.toml"), list);
  EXPECT_THAT(dnnfuzz("accept run 2 --known other.toml --reason x").errors,
              HasSubstr("there is no finding '2' here"));
}

}  // namespace
}  // namespace dnnfuzz
