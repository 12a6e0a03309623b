// Compares real builds of cuDNN, and the stand-in with a copy of itself that has a planted
// regression.
#include "suites/cudnn/driver_library.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// It dies of SIGFPE in the heuristic up to 9.18, and plans from 9.19 on.
constexpr const char* grouped_case =
    "conv.wgrad api=graph type=bf16 layout=nhwc align=8 n=1 c=32768 k=65536 groups=1024 in=256x256 "
    "filter=7x7 pad=40x40 stride=2x2 dilation=2x2";
constexpr const char* grouped_crash =
    "crash conv.wgrad graph cudnnBackendFinalize(ENGINEHEUR) SIGFPE";
constexpr const char* small_case = "conv.fwd n=2 c=8 k=8 in=12x12 filter=3 dilation=2 heuristic=a";

std::string build(const std::string& version) {
  return "\"$($SOURCE/ci/get-cudnn " + version + ")\"";
}

class Qualifying : public Driving {
 protected:
  void write_cases(const Words& lines) const {
    write_file(folder / "cases.txt", join(lines, "\n"));
  }

  [[nodiscard]] Answer qualify(const std::string& before, const std::string& after,
                               const std::string& more) const {
    return dnnfuzz("qualify --corpus cases.txt --jobs 1 --old " + before + " --new " + after + " " +
                   more);
  }

  [[nodiscard]] Answer with_planted(const std::string& regression, const std::string& more) const {
    return shell(
        "DNNFUZZ_REGRESSION=" + regression +
        " $DNNFUZZ qualify --corpus cases.txt --jobs 1 --old $STANDIN --new " DNNFUZZ_REGRESSED
        " " +
        more);
  }

  [[nodiscard]] Words changes(const std::string& kind, const std::string& run = "run") const {
    Words signatures;
    const Json document = summary(run);
    for (const Json& change : document.at("comparisons").at(0).at("changes")) {
      if (change.at("kind") == kind) signatures.push_back(change.at("signature"));
    }
    return signatures;
  }

  [[nodiscard]] Json only_regression(const Answer& answer, const std::string& run = "run") const {
    EXPECT_EQ(answer.code, 1) << answer.out << answer.errors;
    EXPECT_EQ(summary(run).at("regressions").size(), 1) << answer.out;
    return summary(run).at("regressions").at(0);
  }
};

TEST_F(Qualifying, GoingBackFrom920To918Fails) {
  write_cases({grouped_case, "conv.fwd in=1x1x1x1"});
  const Json crash = only_regression(
      qualify(build("9.20"), build("9.18"), "--gpu h100 --triage-time 3s --out run"));
  EXPECT_EQ(crash.at("signature"), grouped_crash);
  EXPECT_EQ(crash.at("known"), true) << "the default list names it, and must not waive it";
  EXPECT_EQ(run_repro("run/" + crash.at("repro").get<std::string>()).code, 128 + SIGFPE);
  EXPECT_EQ(dnnfuzz("replay --cudnn " + build("9.20") + " " +
                    shell_quote(crash.at("case").get<std::string>()))
                .code,
            0);
  EXPECT_THAT(changes("shared-finding"), ElementsAre(HasSubstr("NOT_INITIALIZED")));
  EXPECT_THAT(dnnfuzz("report run --format junit").out, HasSubstr("failures=\"1\" errors=\"0\""));
  EXPECT_EQ(dnnfuzz("diff run/old run/new").code, 1);
  EXPECT_EQ(dnnfuzz("diff run/new run/old").code, 0);
}

TEST_F(Qualifying, GoingFrom918To920PassesOnEachProfile) {
  write_cases({grouped_case});
  const Answer answer =
      qualify(build("9.18"), build("9.20"), "--gpu h100,a100 --timed-cases 0 --out run");
  ASSERT_EQ(answer.code, 0) << answer.out << answer.errors;
  EXPECT_EQ(summary().at("verdict"), "qualified");
  EXPECT_THAT(changes("fixed-finding"), ElementsAre(grouped_crash));
  EXPECT_EQ(summary().at("comparisons").at(1).at("gpu"), "a100");
  EXPECT_EQ(summary("run/a100/new").at("environment").at("gpu"), "a100");
  const Answer refused = dnnfuzz("diff run/h100/old run/a100/new");
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.errors, HasSubstr("other GPUs: the profile h100 against the profile a100"));
  EXPECT_THAT(dnnfuzz("diff run/h100/old run/a100/new --force").out,
              HasSubstr("NOT COMPARABLE, other GPUs"));
}

TEST_F(Qualifying, BisectNames919AsTheFix) {
  const Answer answer = dnnfuzz("bisect " + shell_quote(grouped_case) +
                                " --json --gpu h100 --cudnn " + build("9.20") + " --cudnn " +
                                build("9.18") + " --cudnn $CUDNN --cudnn " + build("8.9.7"));
  ASSERT_EQ(answer.code, 0) << answer.errors;
  const Json history = Json::parse(answer.out);
  EXPECT_EQ(history.at("fixed_in"), "9.19.0");
  EXPECT_EQ(history.at("changes").size(), 1);
  EXPECT_THAT(history.at("builds").at(0).at("doubt").get<std::string>(),
              HasSubstr("9.11 or later"));
  EXPECT_EQ(history.at("builds").at(1).at("verdict"), "crash");
}

TEST_F(Qualifying, Version8Against9ShowsRank2AndNoRenumberedStatus) {
  write_cases({"tensor api=legacy dims=7x9", "tensor api=legacy dims=10x288x0x0",
               "conv.fwd stride=0", "conv.fwd api=legacy pad=-1",
               "tensor api=legacy dims=2x1073741824x3", "tensor dims=2x3x4 strides=1x-1x1"});
  const Answer forward = qualify(build("8.9.7"), "$CUDNN", "--out run");
  EXPECT_EQ(forward.code, 0) << forward.out << forward.errors;
  EXPECT_THAT(changes("gained-support"),
              ElementsAre("gained-support tensor legacy tensor.rank-at-least-3"));
  EXPECT_THAT(changes("changed-status"), IsEmpty());
  EXPECT_THAT(forward.out, HasSubstr("the plan tier: without a GPU it takes cuDNN 9.11"));
  const Json lost = only_regression(qualify("$CUDNN", build("8.9.7"), "--out back"), "back");
  EXPECT_EQ(lost.at("case"), "tensor api=legacy type=f32 dims=1x1");
  EXPECT_EQ(lost.at("reproduced"), true) << lost.at("repro_outcome");
  EXPECT_EQ(shell(lost.at("replay")).code, 0) << "in the order of versions, this is a gain";
  const Json again = only_regression(dnnfuzz("diff back/old back/new --out diffed"), "diffed");
  EXPECT_EQ(again.at("case"), lost.at("case"));
  ASSERT_EQ(dnnfuzz("accept back --known team.toml --reason 'we use no rank 2'").code, 0);
  EXPECT_EQ(qualify("$CUDNN", build("8.9.7"), "--known team.toml --out waived").code, 0);
  EXPECT_EQ(dnnfuzz("diff back/old back/new --regressions new-finding").code, 0);
}

TEST_F(Qualifying, ABuildAgainstItselfIsCleanAndWasTimed) {
  write_cases({small_case, "conv.dgrad type=f16 c=8 k=8 in=8x8 heuristic=a"});
  const Answer answer = qualify("$STANDIN", "$STANDIN", "--out run");
  EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
  EXPECT_THAT(answer.out,
              HasSubstr("run time of the first engine: 2 cases, with interleaved repeats"));
}

/// The plant is a share of each call's own time, so a slow or busy machine does not change it.
TEST_F(Qualifying, APlantedSlowdownOfAQuarterIsCaught) {
  write_cases({"conv.fwd n=2 c=8 k=8 in=12x12 filter=3 engine=0"});
  const Json slower =
      only_regression(with_planted("slow-run", "--repeats 40 --triage-time 1ms --out run"));
  EXPECT_EQ(slower.at("signature"), "slower-run conv.fwd graph");
  EXPECT_THAT(slower.at("repro_outcome").get<std::string>(), HasSubstr("built and run alone"));
  EXPECT_EQ(with_planted("slow-run", "--slowdown 100% --out lax").code, 0);
}

TEST_F(Qualifying, LostSupportShrinksOnTheDifference) {
  write_cases({small_case});
  const Json lost = only_regression(with_planted("no-dilation", "--tier plan --out run"));
  EXPECT_EQ(lost.at("case"), "conv.fwd api=graph type=f32 dilation=1x2");
  const std::string repro = "run/" + lost.at("repro").get<std::string>();
  EXPECT_EQ(run_repro(repro, "DNNFUZZ_REGRESSION=no-dilation").code, 1);
  EXPECT_EQ(run_repro(repro).out, "no regression\n");
}

TEST_F(Qualifying, SupportIsLostOnlyWhenNoHeuristicHasAnEngine) {
  const std::optional<std::string> driver = cudnn::spare_driver_folder();
  if (!driver) GTEST_SKIP() << "ci/get-driver-library has not run";
  const std::string with_driver = " LD_LIBRARY_PATH=" + shell_quote(*driver);
  write_cases({"conv.fwd heuristic=a compile=0"});
  // With no driver library, an engine that compiles might be left.
  const Answer open = with_planted("no-plans", "--tier plan --out open");
  EXPECT_EQ(open.code, 3);
  EXPECT_THAT(open.out, HasSubstr("no engine that could be tried"));

  const Answer harmless =
      with_planted("no-heuristic-a" + with_driver, "--tier plan --verbose --out harmless");
  EXPECT_EQ(harmless.code, 0) << harmless.out;
  EXPECT_THAT(harmless.out, HasSubstr("another heuristic or engine still takes it"));
  const Json lost = only_regression(
      with_planted("no-plans" + with_driver, "--tier plan --triage-time 1ms --out run"));
  EXPECT_EQ(lost.at("case"), "conv.fwd api=graph type=f32");
  const std::string repro = "run/" + lost.at("repro").get<std::string>();
  EXPECT_EQ(run_repro(repro, "DNNFUZZ_REGRESSION=no-plans").out, "FAULT: no engine takes it\n");
  EXPECT_EQ(run_repro(repro).code, 0);
}

TEST_F(Qualifying, WorkspaceGrowthHasAThreshold) {
  write_cases({small_case});
  const Json grown =
      only_regression(with_planted("workspace", "--tier plan --timed-cases 0 --out run"));
  EXPECT_EQ(grown.at("signature"), "workspace-growth conv.fwd graph");
  EXPECT_EQ(grown.at("reproduced"), true) << grown.at("repro_outcome");
  EXPECT_EQ(
      with_planted("workspace", "--tier plan --timed-cases 0 --workspace-floor 1G --out lax").code,
      0);
}

TEST_F(Qualifying, AFlakyFaultOfBothBuildsIsNoRegression) {
  Words lines;
  // Two cases in nine go wrong on the new build alone, so with 80 some surely do.
  for (int k = 1; k <= 80; ++k)
    lines.push_back("conv.fwd api=legacy engine=implicit_gemm k=" + std::to_string(k));
  write_cases(lines);
  // Each build's own count of runs decides which go wrong, and the old one is given a head start.
  const Answer answer = shell(R"(export DNNFUZZ_STANDIN_FAULT=intermittent
      { echo conv.fwd api=legacy engine=implicit_gemm c=2; cat cases.txt; } | $DNNFUZZ run --cudnn $STANDIN --corpus - --jobs 1 --triage-time 1ms --out old
      $DNNFUZZ run --cudnn )" DNNFUZZ_REGRESSED
                              R"( --corpus cases.txt --jobs 1 --triage-time 1ms --out new
      $DNNFUZZ diff old new --json >stored.json; $DNNFUZZ diff old new --out run)");
  ASSERT_THAT(read("stored.json"), HasSubstr("\"kind\": \"new-finding\""))
      << "the two must differ by chance";
  EXPECT_EQ(answer.code, 0) << answer.out;
  EXPECT_THAT(changes("shared-finding"), ElementsAre(HasSubstr("wrong-value conv.fwd legacy")));
}

TEST_F(Qualifying, AWrongEngineGetsErrataWhoseNextEngineIsRight) {
  write_cases({small_case});
  const std::string engine =
      Json::parse(dnnfuzz("replay --cudnn $STANDIN --json cases.txt").out).at("first_engine");
  const std::string index = engine.substr(0, engine.find(','));
  const Json wrong = only_regression(
      with_planted("fault=wrong_sum," + index, "--timed-cases 0 --triage-time 5s --out run"));
  const Json rule = Json::parse(read("run/errata.json")).at("rules").at(0);
  EXPECT_EQ(rule.at("operation"), "ConvFwd");
  EXPECT_EQ(rule.at("engine"), std::stoi(index));
  EXPECT_FALSE(rule.contains("cudnn_version_start"));
  const Json& errata = wrong.at("errata");
  EXPECT_GT(errata.at("seconds"), 0);
  EXPECT_GT(errata.at("next_seconds"), 0);
  EXPECT_EQ(
      shell("DNNFUZZ_STANDIN_FAULT=wrong_sum," + index + " $DNNFUZZ replay --cudnn $STANDIN '" +
            small_case + " engine=" + errata.at("next_engine").get<std::string>() + "'")
          .code,
      0);
  EXPECT_EQ(Json::parse(read("run/" + errata.at("file").get<std::string>())),
            Json::parse(read("run/errata.json")));
  EXPECT_THAT(read("run/errata.json"), HasSubstr("PyTorch's own"));
}

TEST_F(Qualifying, NothingComparedIsNotGreenAndBadOptionsRunNothing) {
  write_cases({"tensor api=legacy dims=4294967296x1x1"});
  EXPECT_EQ(qualify("$CUDNN", "$CUDNN", "--out empty").code, 3);
  EXPECT_EQ(summary("empty").at("verdict"), "incomplete");
  const std::vector<std::tuple<std::string, int, std::string>> examples{
      {"--slowdown 0.25", 2, "a percentage such as 25%"},
      {"--repeats 5", 2, "give --repeats 15 or more"},
      {"--regressions lost-suport", 2, "did you mean 'lost-support'?"},
      {"--gpu a100,h10", 2, "unknown GPU profile 'h10'"},
      {"--tier execute", 3, "the execute tier cannot run"}};
  for (const auto& [options, code, message] : examples) {
    const Answer answer = qualify("$CUDNN", "$CUDNN", options + " --out never");
    EXPECT_EQ(answer.code, code) << options;
    EXPECT_THAT(answer.errors, HasSubstr(message));
  }
  EXPECT_THAT(qualify("$CUDNN", "$STANDIN", "--out never").errors,
              HasSubstr("not comparable (other targets"));
  EXPECT_FALSE(std::filesystem::exists(folder / "never"));
}

}  // namespace
}  // namespace dnnfuzz
