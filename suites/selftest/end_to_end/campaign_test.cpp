// Runs on the real cuDNN 9.19 and the real oneDNN.
#include "reports/store/database.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using Fuzzing = Driving;

Json finding_with(const Json& summary, const std::string& signature) {
  for (const Json& finding : summary.at("findings")) {
    if (finding.at("signature") == signature) return finding;
  }
  ADD_FAILURE() << "no finding " << signature << " in " << summary.at("findings").dump(1);
  return {};
}

int64_t query(const std::filesystem::path& run, const char* sql) {
  const Database database(run / "run.db", false);
  Statement statement = database.prepare(sql);
  statement.step();
  return statement.integer(0);
}

TEST_F(Fuzzing, FindsThePlannersCrashAndShrinksItToOneElement) {
  const std::string signature =
      "crash conv.dgrad graph cudnnBackendGetAttribute(ENGINEHEUR_RESULTS) SIGFPE";
  const std::string run = "run --cudnn $CUDNN --gpu h100 --timeout 1s --fail-on any ";
  // The draws also meet hangs, which are slow to shrink.
  ASSERT_EQ(
      dnnfuzz(run +
              "--op conv.dgrad --sizes extreme --seed 1 --cases 2500 --triage-time 1ms --out drawn")
          .code,
      1);
  write_file(folder / "case.txt",
             finding_with(summary("drawn"), signature).at("original").get<std::string>());
  const Answer answer = dnnfuzz(run + "--corpus case.txt --triage-time 2m --out run");
  ASSERT_EQ(answer.code, 1) << answer.errors;
  const Json crash = finding_with(summary(), signature);
  EXPECT_THAT(crash.at("case").get<std::string>(),
              testing::MatchesRegex(
                  "conv.dgrad api=graph type=f16 stride=[0-9x]+ dilation=[0-9x]+ heuristic=a"));
  EXPECT_EQ(crash.at("reproduced"), true);
  const std::string repro = "run/" + crash.at("repro").get<std::string>();
  EXPECT_LT(std::ranges::count(read(repro), '\n'), 120);
  EXPECT_EQ(run_repro(repro).code, 128 + SIGFPE);
  EXPECT_THAT(answer.out, HasSubstr(crash.at("replay").get<std::string>()));
  EXPECT_THAT(shell(crash.at("replay").get<std::string>() + " --json").out,
              HasSubstr(crash.at("signature").get<std::string>()));
  EXPECT_EQ(query(folder / "drawn", "SELECT count(*) FROM results"), 2500);
}

TEST_F(Fuzzing, FindsTheWrongOutputShape) {
  ASSERT_EQ(dnnfuzz("run --cudnn $CUDNN --tier descriptor --op 'conv.*' --seed 1 --cases 30000 "
                    "--fail-on never --out run")
                .code,
            0);
  const Json shape = finding_with(
      summary(), "wrong-shape legacy cudnnGetConvolutionNdForwardOutputDim output dims");
  EXPECT_EQ(run_repro("run/" + shape.at("repro").get<std::string>()).code, 1);
  EXPECT_EQ(summary().at("verdicts").at("harness-error"), 0);
}

TEST_F(Fuzzing, EveryProfilePlansEveryDirection) {
  for (const std::string gpu :
       {"t4", "a100", "a6000", "l4", "rtx4090", "h100", "h200", "b200", "rtxpro6000"}) {
    const Answer answer = shell(
        "printf 'conv.%s type=f16 layout=nhwc n=2 c=8 k=16 in=14x14 filter=3\\n' fwd dgrad wgrad | "
        "$DNNFUZZ replay --cudnn $CUDNN --json --gpu " +
        gpu + " -");
    ASSERT_EQ(answer.code, 0) << gpu << answer.errors;
    for (const std::string& line : split(trim(answer.out), '\n')) {
      EXPECT_EQ(Json::parse(line).at("verdict"), "pass") << gpu;
      EXPECT_GT(Json::parse(line).at("engines_planned"), 5) << gpu;
    }
  }
}

TEST_F(Fuzzing, ARefusalNeverGivesAnEarlierCasesReason) {
  const Answer answer = shell(R"(
      $DNNFUZZ generate --op 'pool.*,conv.fwd' --seed 1 --cases 1500 | grep api=legacy >legacy.txt
      sed 's/^/conv.fwd c=8 k=8 heuristic=a\n/' legacy.txt |
        $DNNFUZZ replay --cudnn $CUDNN --json - | grep api=legacy | grep -o "detail.*engines_planned" >after
      $DNNFUZZ replay --cudnn $CUDNN --json legacy.txt | grep -o "detail.*engines_planned" >alone)");
  EXPECT_THAT(read("alone"), HasSubstr("dimA[i]")) << answer.errors;
  EXPECT_EQ(read("after"), read("alone"));
}

TEST_F(Fuzzing, AnEmptyTensorIsRefusedByName) {
  const Json result =
      Json::parse(dnnfuzz("replay --cudnn $CUDNN --json 'tensor api=legacy dims=10x288x0x0'").out);
  EXPECT_EQ(result.at("verdict"), "refused");
  EXPECT_EQ(result.at("status"), "CUDNN_STATUS_BAD_PARAM");
  EXPECT_EQ(result.at("call"), "cudnnSetTensorNdDescriptorEx");
  EXPECT_EQ(result.at("tier"), "descriptor");
}

TEST_F(Fuzzing, AnOutputTooLargeToDescribeIsStillAskedFor) {
  const Answer answer =
      dnnfuzz("replay --cudnn $CUDNN 'conv.fwd api=legacy in=3x1 pad=2147483647x0'");
  EXPECT_THAT(answer.out, HasSubstr("output dims 1x1x1x1, expected 1x1x4294967297x1"));
}

TEST_F(Fuzzing, MinimizePrintsTheCaseLast) {
  const Answer answer = dnnfuzz(
      "minimize --cudnn $CUDNN --out small 'conv.fwd api=legacy type=f16 n=7 c=3 in=9x9 "
      "dilation=0x1 unchecked=1'");
  EXPECT_EQ(answer.code, 1);
  EXPECT_THAT(answer.out,
              testing::EndsWith("\nconv.fwd api=legacy type=f32 dilation=0x0 unchecked=1\n"));
}

TEST_F(Fuzzing, OnednnRaisesNoAlarmOnOrdinarySizes) {
  const Answer answer = dnnfuzz(
      "run --target onednn --op 'conv.*' --sizes tiny,small --seed 1 --cases 1500 --out run");
  EXPECT_EQ(answer.code, 0) << answer.out;
  EXPECT_GT(summary().at("verdicts").at("pass"), 1000);
  EXPECT_GT(
      query(folder / "run",
            "SELECT count(*) FROM results WHERE run_nanoseconds > 0 AND plan_microseconds > 0"),
      1000);
}

TEST_F(Fuzzing, WorkThatOnlyANaiveKernelDoesIsBudgetedAndNoHang) {
  const Answer answer = dnnfuzz(
      "replay --target onednn 'conv.dgrad n=32 in=131071 filter=65536 stride=33554431 dilation=2'");
  EXPECT_THAT(answer.out, HasSubstr("over the work budget"));
}

TEST_F(Fuzzing, CtrlCKeepsEverythingSoFarAndLeavesNoWorker) {
  const Answer answer = shell(R"(
      $DNNFUZZ run --target onednn --sizes tiny --seed 1 --time 1h --out run 2>progress &
      until grep -q 'cases,' progress; do sleep 0.2; done
      workers=$(cat /proc/$!/task/*/children); kill -INT $!; wait $!; code=$?
      [ -n "$workers" ] && ! kill -0 $workers && exit $code)");
  EXPECT_EQ(answer.code, 130);
  EXPECT_EQ(summary().at("ending"), "interrupted");
  EXPECT_GT(summary().at("cases"), 0);
  EXPECT_EQ(summary().at("cases"), query(folder / "run", "SELECT count(*) FROM cases"));
}

TEST_F(Fuzzing, BenchGivesGoogleBenchmarksJsonAndStoresTimings) {
  for (const std::string target : {"--target onednn", "--cudnn $STANDIN"}) {
    const Answer answer = shell(
        "rm -rf run; printf 'conv.fwd c=%s k=8 in=8x8 filter=3\\n' 8 16 8 >step.txt; $DNNFUZZ "
        "bench step.txt --json --repetitions 2 --out run " +
        target);
    ASSERT_EQ(answer.code, 0) << answer.errors;
    const Json document = Json::parse(answer.out);
    const Json& first = document.at("benchmarks").at(0);
    EXPECT_THAT(first.at("name").get<std::string>(), HasSubstr("c=8 k=8 in=8x8 filter=3x3/choice"));
    EXPECT_EQ(first.at("count_in_step"), 2);
    // Two operations for each of 8 * 8 * 36 * 9 terms; the time is in microseconds.
    EXPECT_NEAR(
        first.at("flops_per_second").get<double>() * first.at("real_time").get<double>() / 1e6,
        41472, 1);
    EXPECT_GT(document.at("context").at("step_seconds_best"), 0);
    EXPECT_GE(query(folder / "run", "SELECT count(*) FROM timings WHERE seconds > 0"), 80);
  }
}

TEST_F(Fuzzing, TheBundleRunsGpuCheckFromAnotherFolder) {
  const Answer answer = shell(R"(
      DNNFUZZ_BUILT=$DNNFUZZ $SOURCE/ci/bundle bundle.tar.xz && mkdir 'else where' && tar -xf bundle.tar.xz -C 'else where' &&
      cd 'else where' && ldd dnnfuzz/bin/dnnfuzz | grep 'libdnnl.*else where' && ! find . -iname '*cud*' -not -name '*.md' -not -name get-cudnn | grep . &&
      DNNFUZZ_DRIVER_LIBRARY= CUDA_VISIBLE_DEVICES=0 DNNFUZZ_REHEARSAL=1 dnnfuzz/ci/gpu-check ../check --cudnn $STANDIN --work 2e7)");
  // The campaigns may meet the real library's own descriptor faults, which is exit 1.
  EXPECT_LE(answer.code, 1) << answer.out << answer.errors;
  ASSERT_EQ(shell("ls -A check; for part in check/*; do tar -xf $part; done").out,
            "part-1.tar.gz\npart-2.tar.gz\npart-3.tar.gz\n");
  EXPECT_THAT(read("part-1/steps.txt"), HasSubstr("conformance-0: exit 0"));
  EXPECT_THAT(read("part-3/steps.txt"),
              AllOf(HasSubstr("offers: exit 0"), HasSubstr("timings: exit 0")));
  EXPECT_GT(summary("part-3/fence-start").at("tested").at("execute"), 0);
  EXPECT_THAT(read("part-1/api.log"), HasSubstr("cudnnSetConvolutionNdDescriptor"));
  EXPECT_EQ(dnnfuzz("replay --cudnn $CUDNN --gpu part-1/profile.json conv.fwd").code, 0);
  EXPECT_EQ(dnnfuzz("rejudge part-2/1-matrix.jsonl.gz").code, 0);
  EXPECT_EQ(shell("ls dnnfuzz-*.budget").code, 0) << "the rehearsal takes the real lock";
}

TEST_F(Fuzzing, GpuCheckLeavesItsArchiveWhateverEndsItAndRanksTheFaults) {
  const std::string check =
      "export DNNFUZZ_REHEARSAL=1 DNNFUZZ_JOBS=2 CUDA_VISIBLE_DEVICES=0 TMPDIR=$PWD\n"
      "check() { exec $SOURCE/ci/gpu-check \"$@\"; }\n";
  const Answer no_gpu = shell(check + "(check none --cudnn $CUDNN); echo $?; ls none");
  EXPECT_THAT(no_gpu.out, AllOf(HasSubstr("smoke: dnnfuzz: the execute tier cannot run"),
                                testing::EndsWith("3\npart-1.tar.gz\n")));
  for (const std::string signal : {"TERM", "KILL"}) {
    const Answer answer = shell(check + fmt::format(R"(
        check {0} --part 3 --cudnn $STANDIN >{0}.txt &
        until grep -q smoke {0}.txt && [[ -e {0}/part-3.tar.gz ]]; do sleep 0.05; done
        kill -{0} $!; wait $!; tar -xOf {0}/part-3.tar.gz part-3/summary.txt)",
                                                    signal));
    EXPECT_THAT(answer.out, HasSubstr(signal == "KILL" ? "it is no pass" : "was interrupted"))
        << answer.errors;
  }
  const Answer faulty =
      shell(check + "DNNFUZZ_STANDIN_FAULT=biased_variance check faulty --part 1 --cudnn $STANDIN");
  EXPECT_EQ(faulty.code, 1);
  EXPECT_THAT(faulty.out, AllOf(HasSubstr("fault    wrong-value batchnorm.train"),
                                HasSubstr("that this op executed")));
}

}  // namespace
}  // namespace dnnfuzz
