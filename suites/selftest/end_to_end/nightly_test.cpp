// Nights on the stand-in, and on the real cuDNN without a GPU.
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::AllOf;

constexpr const char* planted = "DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:1";

class Nightly : public Driving {
 protected:
  Nightly() { write_file(folder / "timed.txt", "conv.fwd api=legacy c=1 k=8 in=8x8\n"); }

  static std::string command(const std::string& options = "",
                             const std::string& length = "--cases 60") {
    return " $DNNFUZZ nightly --cudnn $STANDIN --out box --op conv.fwd --sizes tiny --fixed-cases "
           "30 --seed 1 "
           "--conformance 'ops.batchnorm.train.legacy.spatial' --timings timed.txt " +
           length + " " + options;
  }
  [[nodiscard]] Json record() const { return Json::parse(read("box/nights.json")); }
  [[nodiscard]] Json tonight() const { return record().at("nights").back(); }
  [[nodiscard]] std::string steps() const {
    Words states;
    for (const Json& step : Json(tonight().at("steps")))
      states.push_back(step.at("name").get<std::string>() + " " +
                       step.at("state").get<std::string>());
    return join(states, ", ");
  }
  [[nodiscard]] Json sighting(const std::string& start) const {
    for (const Json& each : Json(record().at("findings"))) {
      if (each.at("signature").get<std::string>().starts_with(start)) return each;
    }
    ADD_FAILURE() << "no " << start << " in " << record().dump(1);
    return {};
  }
};

TEST_F(Nightly, AFaultFailsUntilItIsAcceptedAndItsNightsAreOnThePage) {
  const Answer first = shell(command("--steer"));
  ASSERT_EQ(first.code, 0) << first.out << first.errors;
  EXPECT_EQ(steps(),
            "doctor passed, conformance passed, replay passed, timings passed, diff left out, "
            "campaign passed");
  EXPECT_NE(read("box/corpus.txt"), "");

  EXPECT_EQ(shell(planted + command("--steer")).code, 1);
  const Json second = tonight().at("name");
  EXPECT_THAT(read("box/latest/junit.xml"),
              AllOf(HasSubstr("<failure"), HasSubstr("first seen tonight")));
  EXPECT_THAT(read("box/latest/campaign/summary.json"), HasSubstr("--corpus box/corpus.txt"));
  EXPECT_EQ(shell(planted + command()).code, 1);
  EXPECT_THAT(read("box/latest/replay.txt"),
              HasSubstr(sighting("wrong-value").at("cases").at(0).get<std::string>()));

  ASSERT_EQ(shell("for step in replay campaign; do $DNNFUZZ accept box/latest/$step all --known "
                  "team.toml --reason filed; done")
                .code,
            0);
  const Answer accepted = shell(planted + command("--known team.toml"));
  EXPECT_EQ(accepted.code, 0) << accepted.out << accepted.errors;
  const Json fourth = tonight().at("name");

  EXPECT_EQ(shell(command("--known team.toml")).code, 0);
  EXPECT_THAT(steps(), HasSubstr("diff passed"));
  EXPECT_EQ(sighting("wrong-value").at("first_seen"), second);
  EXPECT_EQ(sighting("wrong-value").at("last_seen"), fourth);
  EXPECT_EQ(sighting("wrong-value").at("nights"), 3);
  EXPECT_THAT(
      read("box/report.html"),
      AllOf(HasSubstr("<title>Passed"), HasSubstr("accepted as"), HasSubstr("class=\"trend\""),
            HasSubstr("last good night"), HasSubstr("no longer match")));
}

TEST_F(Nightly, PeopleAreToldOnceOfEachChangeAndAFailedNoticeIsRepeated) {
  const std::string mail =
      R"(--notify 'test ! -e down && echo "$DNNFUZZ_VERDICT" >>verdicts && cat >message')";
  const auto night = [&](const std::string& before) {
    return shell(before + command(mail, "--cases 5")).code;
  };
  EXPECT_EQ(night(""), 0);
  EXPECT_EQ(night(""), 0);
  EXPECT_EQ(read("verdicts"), "passed\n");
  EXPECT_EQ(shell("grep -r 'e down' box message").out, "") << "the command may hold a secret";
  EXPECT_EQ(night(std::string("touch down; ") + planted), 1);
  EXPECT_THAT(steps(), HasSubstr("notify broken"));
  EXPECT_EQ(night(std::string("rm down; ") + planted), 1);
  EXPECT_THAT(read("message"), AllOf(testing::StartsWith("# Failed"), HasSubstr("wrong-value"),
                                     testing::Not(HasSubstr("#include"))));
  EXPECT_EQ(shell(command(mail + " --known missing.toml")).code, 2);
  EXPECT_THAT(read("message"), HasSubstr("could not start"));
  EXPECT_EQ(read("verdicts"), "passed\nfailed\nincomplete\n");
}

TEST_F(Nightly, SaysWhatChangedAndConfirmsAStepThatIsSlowerTwice) {
  write_file(folder / "model.txt", "conv.fwd n=2 c=8 k=8 in=12x12 filter=3 # stem\n");
  const std::string night = command("--workload model.txt --notify 'cat >message'", "--cases 5");
  ASSERT_EQ(shell(night).code, 0);
  // As if this model had been a hundred times faster before, on an older kernel.
  Json nights = record();
  Json earlier = nights.at("nights").at(0);
  earlier["name"] = "20000101-000000";
  earlier["timed_steps"][0]["seconds"] = earlier["timed_steps"][0]["seconds"].get<double>() / 100;
  nights["nights"][0]["timed_steps"][0]["seconds"] = 1;
  nights["nights"][0]["box"]["kernel"] = "Linux 2.6";
  nights["nights"].insert(nights["nights"].begin(), earlier);
  write_file(folder / "box/nights.json", nights.dump());
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_THAT(steps(), HasSubstr("timings-repeat3 passed"));
  EXPECT_THAT(read("message"), AllOf(HasSubstr("kernel: from Linux 2.6 to"),
                                     testing::ContainsRegex("model: .* against the usual")));
  EXPECT_THAT(read("box/report.html"), HasSubstr("2000-01-01 to "));
  const Answer links = shell(
      R"(for page in box box/latest/.; do grep -oP '(?<=href=")[^"]+' $page/report.html | while read -r link; do ls "$page/$link" || exit; done || exit; done)");
  EXPECT_EQ(links.code, 0) << links.errors;
  EXPECT_THAT(links.out, AllOf(HasSubstr("campaign/report.html"), HasSubstr("doctor.log")));
}

TEST_F(Nightly, APlanningFaultInAnotherShapeIsToldOnceAndAWrongResultFails) {
  write_file(folder / "model.txt", "conv.fwd c=1 k=8 in=12x12 filter=3 # stem\n");
  const std::string night =
      " $DNNFUZZ nightly --cudnn $REGRESSED --out box --op conv.fwd --sizes tiny --fixed-cases 30 "
      "--seed 1 --conformance 'ops.batchnorm.train.legacy.spatial' --cases 20 --triage-time 1ms "
      "--workload model.txt --notify 'cat >>messages'";
  const std::string refusing = "DNNFUZZ_REGRESSION=refuses-padding" + night;
  const Answer first = shell(refusing);
  EXPECT_EQ(first.code, 0) << first.out << first.errors;
  EXPECT_THAT(read("messages"), AllOf(HasSubstr("model: go"), HasSubstr("News: planning faults"),
                                      HasSubstr("CONVOLUTION")));
  EXPECT_EQ(shell("rm messages; " + refusing).code, 0);
  EXPECT_FALSE(std::filesystem::exists(folder / "messages"));
  EXPECT_THAT(read("box/report.html"), HasSubstr("CONVOLUTION"));
  EXPECT_EQ(shell(refusing + " --fail-on practical").code, 1);
  EXPECT_EQ(shell("rm -r box; DNNFUZZ_REGRESSION=fault=wrong_sum" + night).code, 1);
}

TEST_F(Nightly, AModelMayGainALayerAndIsHeldWhenItLosesOne) {
  write_file(folder / "model.txt", "conv.fwd c=2 k=8 in=12x12 filter=3 # stem\n");
  const std::string night =
      " $DNNFUZZ nightly --cudnn $REGRESSED --out box --op conv.fwd --sizes tiny --fixed-cases 10 "
      "--seed 1 --conformance 'ops.batchnorm.train.legacy.spatial' --cases 2 --triage-time 1ms "
      "--workload model.txt";
  ASSERT_EQ(shell(night).code, 0);
  const Answer grown =
      shell("echo 'conv.fwd in=9x9 filter=2 dilation=2 # wide' >>model.txt;" + night);
  EXPECT_EQ(grown.code, 0) << grown.errors;
  const Answer lost = shell("DNNFUZZ_REGRESSION=no-dilation" + night);
  EXPECT_EQ(lost.code, 1);
  EXPECT_THAT(lost.out, HasSubstr("model: hold (wide: lost-support"));
}

TEST_F(Nightly, AFaultIsGoneOnlyAfterAnUpgradeAndTheNoticeLeadsWithThat) {
  const std::string night =
      command(R"(--notify 'echo "$DNNFUZZ_SUBJECT" >subject; cat >message')", "--cases 5");
  ASSERT_EQ(shell(planted + night).code, 1);
  EXPECT_THAT(read("subject"), testing::StartsWith("dnnfuzz: Failed: 1 new finding"));
  EXPECT_LT(read("message").find("wrong-value"), read("message").find("Not tested"));
  const std::string faulty = read("box/nights.json");
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_THAT(read("box/report.html"), HasSubstr("not seen tonight"));
  EXPECT_THAT(read("message"), testing::Not(HasSubstr("gone")));

  Json nights = Json::parse(faulty);
  nights["nights"][0]["box"]["cuDNN"] = "cuDNN 9.1.0";
  Json unproved = nights;
  unproved["findings"][0]["original"] = "conv.fwd api=legacy type=f32 pad=1x1 pad_end=2x2";
  write_file(folder / "box/nights.json", unproved.dump());
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_EQ(sighting("wrong-value").at("gone_since"), "") << "its original case was skipped";
  write_file(folder / "box/nights.json", nights.dump());
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_THAT(read("subject"), testing::StartsWith("dnnfuzz: Passed: 1 fault gone since stand-in"));
  EXPECT_THAT(read("message"), HasSubstr("## Gone since the upgrade\n\n- wrong-value"));
  EXPECT_EQ(sighting("wrong-value").at("gpus"), Json{"stand-in"});
  EXPECT_GT(sighting("wrong-value").at("count"), 1);

  ASSERT_EQ(shell(planted + night).code, 1);
  EXPECT_EQ(sighting("wrong-value").at("gone_since"), "");
}

TEST_F(Nightly, ShortNightsTakeTheConformanceSuiteInTurns) {
  const std::string night =
      "$DNNFUZZ nightly --no-gpu --out box --op conv.fwd --sizes tiny --seed 1 --time 1s";
  const auto tested = [&] {
    std::set<std::string> cases;
    for (const Json& suite :
         Json(Json::parse(read("box/latest/conformance.json")).at("testsuites"))) {
      for (const Json& test : suite.at("testsuite")) {
        if (test.contains("verdict"))
          cases.insert(suite.value("name", "") + "." + test.value("name", ""));
      }
    }
    return cases;
  };
  const Answer first = shell(night);
  ASSERT_EQ(first.code, 0) << first.out << first.errors;
  EXPECT_THAT(first.out, HasSubstr("left for the next nights"));
  const std::string next = tonight().at("next_test");
  EXPECT_THAT(tested(), testing::AllOf(testing::Not(testing::IsEmpty()),
                                       testing::Not(testing::Contains(next))));
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_NE(tonight().at("next_test"), next);
  EXPECT_EQ(
      Json::parse(read("box/latest/conformance.json"))["testsuites"][0]["testsuite"][0]["name"],
      next.substr(next.find('.') + 1));
}

TEST_F(Nightly, AStretchOfTheSuiteThatProvesNothingIsNoPass) {
  EXPECT_EQ(shell(DNNFUZZ_CONFORMANCE " --time 1ms --gtest_filter='defects.conv.*'").code, 3);
}

TEST_F(Nightly, AFailedTestIsGoneOnlyOnceItHasPassed) {
  const std::string night = command("", "--cases 5");
  ASSERT_EQ(shell(night).code, 0);
  Json nights = record();
  nights["nights"][0]["box"]["cuDNN"] = "cuDNN 9.1.0";
  const Json name = tonight().at("name");
  for (const char* test : {"conformance ops.batchnorm.train.legacy.spatial", "conformance ops.add"})
    nights["findings"].push_back({{"signature", test},
                                  {"first_seen", name},
                                  {"last_seen", name},
                                  {"nights", 1},
                                  {"cases", Json::array()},
                                  {"known_id", ""}});
  write_file(folder / "box/nights.json", nights.dump());
  ASSERT_EQ(shell(night).code, 0);
  EXPECT_EQ(sighting("conformance ops.batchnorm").at("gone_since"), "stand-in");
  EXPECT_EQ(sighting("conformance ops.add").at("gone_since"), "");
}

TEST_F(Nightly, CanFailOnlyOnAFindingsFirstNight) {
  EXPECT_EQ(shell(planted + command("--fail-on unseen")).code, 1);
  EXPECT_EQ(shell(planted + command("--fail-on unseen")).code, 0);
  EXPECT_FALSE(std::filesystem::exists(folder / "box/corpus.txt"));
}

TEST_F(Nightly, AFailedNamedCaseIsShrunkAndFailsTheNight) {
  EXPECT_EQ(shell("DNNFUZZ_STANDIN_FAULT=biased_variance" + command()).code, 1);
  EXPECT_THAT(steps(), HasSubstr("conformance failed"));
  EXPECT_EQ(sighting("wrong-value batchnorm.train").at("nights"), 1);
}

TEST_F(Nightly, AGpuThatIsGoneIsExit3AndTheOldPageIsReplaced) {
  const std::string two = "DNNFUZZ_STANDIN_GPUS=big,big CUDA_VISIBLE_DEVICES=";
  ASSERT_EQ(shell(two + "0,1" + command()).code, 0);
  const Answer fewer = shell(two + "0" + command());
  EXPECT_EQ(fewer.code, 3);
  EXPECT_THAT(fewer.errors, HasSubstr("a GPU is gone: it tested 1 and not 2"));
  EXPECT_EQ(shell(two + "0" + command("--gpus 1")).code, 0);
  EXPECT_EQ(shell(two + command()).code, 3);
  EXPECT_THAT(steps(), testing::StartsWith("doctor broken, conformance left out"));
  EXPECT_THAT(read("box/report.html"), HasSubstr("<title>Incomplete"));
  EXPECT_THAT(read("box/latest/junit.xml"), HasSubstr("<error"));
  EXPECT_EQ(shell("DNNFUZZ_STANDIN_LOST=$PWD/lost DNNFUZZ_STANDIN_FAULT=lost_gpu" + command()).code,
            3);
}

TEST_F(Nightly, PrunesOnlyItsOwnNightsAndKeepsTheLastGoodOne) {
  ASSERT_EQ(shell(command() + "&& mkdir box/nights/20000101-000000 && touch box/notes.txt").code,
            0);
  const std::string good = tonight().at("name");
  for (int night = 0; night < 3; ++night)
    ASSERT_EQ(dnnfuzz("nightly --cudnn $CUDNN --out box --keep 1").code, 3);
  EXPECT_EQ(shell("ls box/nights box/notes.txt | xargs").out,
            "box/notes.txt box/nights: 20000101-000000 " + good + " " +
                tonight().at("name").get<std::string>() + "\n");
  EXPECT_EQ(record().at("nights").size(), 4);
}

TEST_F(Nightly, ASecondOneIsRefusedAndATermEndsTheFirstInOrder) {
  const Answer answer = shell(command("", "--time 1h") + R"( >/dev/null &
      until [[ -e box/latest/campaign/run.db ]]; do kill -0 $! || exit; sleep 0.05; done
      )" + command() + "; echo $?; kill -TERM $!; wait $!; echo $?");
  EXPECT_EQ(answer.out, "2\n130\n") << answer.errors;
  EXPECT_EQ(tonight().at("verdict"), "incomplete");
  EXPECT_EQ(summary("box/latest/campaign").at("ending"), "interrupted");
}

TEST_F(Nightly, AForeignFolderADamagedRecordOrABadOptionChangesNothing) {
  EXPECT_EQ(shell(command("--time soon")).code, 2);
  EXPECT_EQ(shell(command("--gpu a100")).code, 2);
  EXPECT_FALSE(std::filesystem::exists(folder / "box"));
  EXPECT_EQ(shell("mkdir box; touch box/mine;" + command()).code, 2);
  for (
      const std::string text :
      {"{", R"({"format": 2})",
       R"({"format": 1, "findings": [], "nights": [{"name": "..", "verdict": "", "cause": "", "tested": "", "gpus": 0,
          "cases": 0, "behaviours": 0, "failures": 0, "known": 0, "timed_seconds": 0, "steps": []}]})"}) {
    write_file(folder / "box/nights.json", text);
    const Answer answer = shell(command("--keep 1"));
    EXPECT_EQ(answer.code, 2);
    EXPECT_THAT(answer.errors, HasSubstr("box/nights.json: "));
    EXPECT_EQ(read("box/nights.json"), text);
  }
  EXPECT_EQ(shell("ls box | xargs").out, "mine nights.json\n");
}

TEST_F(Nightly, WithoutAGpuItPlansAndSeesWhatAnotherBuildHasLost) {
  write_file(folder / "own.txt", "conv.fwd type=f16 layout=nhwc n=2 c=8 k=16 in=14x14 filter=3\n");
  const std::string night =
      " $SOURCE/ci/nightly --no-gpu --out box --op conv.fwd --sizes tiny --seed 1 --cases 30 "
      "--fixed-cases 30 --conformance 'failures.small_image.*' --corpus own.txt --cudnn $CUDNN";
  const Answer first = shell(night);
  ASSERT_EQ(first.code, 0) << first.out << first.errors;
  EXPECT_THAT(first.out, AllOf(HasSubstr("planning for the h100 profile"),
                               HasSubstr("timings: there is no GPU to time")));
  // As if that night's build had asked for a far smaller workspace.
  ASSERT_EQ(shell(R"sh(python3 -c "
import sqlite3
with sqlite3.connect('box/latest/replay/run.db') as store:
    store.execute('UPDATE cases SET workspace_bytes = -(1 << 30) WHERE id = 0')")sh")
                .code,
            0);
  const Answer second = shell(night);
  EXPECT_EQ(second.code, 1) << second.out << second.errors;
  EXPECT_THAT(steps(), HasSubstr("timings left out, diff failed, campaign passed"));
  EXPECT_THAT(second.out, HasSubstr("workspace-growth conv.fwd"));
}

}  // namespace
}  // namespace dnnfuzz
