// Exit 0 needs evidence: what runs, what is named when it does not, and what settles a doubt.
#include <fmt/core.h>

#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::AllOf;
using testing::Not;
using testing::StartsWith;
using Evidence = Driving;

constexpr const char* padded = "conv.fwd c=2 in=3x3 pad=1 heuristic=a compile=0";

TEST_F(Evidence, AnOwnCaseRunsAtItsSizeAndOneThatCannotIsNamed) {
  const std::string qualify =
      "DNNFUZZ_REGRESSION=fault=wrong_sum $DNNFUZZ qualify --old $STANDIN --new $REGRESSED "
      "--timed-cases 0 --triage-time 1ms --corpus own.txt ";
  write_file(folder / "own.txt", "conv.fwd n=2 c=2 in=2048x2048 stride=64 engine=0\n");
  EXPECT_EQ(shell(qualify + "--out large").code, 1);
  write_file(folder / "own.txt",
             "conv.fwd\nconv.fwd type=f16 layout=nhwc n=256 c=64 k=64 in=56x56 filter=3 pad=1\n");
  const Answer answer = shell(qualify + "--out huge");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(
      answer.out,
      AllOf(
          HasSubstr("not done: conv.fwd api=graph type=f16 layout=nhwc n=256"),
          HasSubstr("Incomplete: 0 regressions in 2 cases, 1 of them compared at the execute tier"),
          Not(HasSubstr("nothing was left out"))));
}

TEST_F(Evidence, TooSmallAShareOfDrawnCasesIsIncomplete) {
  const std::string run =
      "run --cudnn $STANDIN --op conv.fwd --sizes tiny --seed 1 --cases 200 --memory 64 ";
  const Answer answer = dnnfuzz(run + "--out run");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors, HasSubstr("--least-share asks for 20%"));
  EXPECT_EQ(dnnfuzz(run + "--least-share 0% --out lax").code, 0);
  EXPECT_EQ(dnnfuzz(run + "--least-share 0.5 --out bad").code, 2);
  EXPECT_EQ(
      dnnfuzz("run --cudnn $CUDNN --tier plan --op 'attention.*' --sizes tiny --seed 1 --cases 100 "
              "--fail-on never --triage-time 1ms --out attention")
          .code,
      3);
}

TEST_F(Evidence, OneStrayEventRaisesNoAlarm) {
  for (const std::string stray : {"crash-once", "killed-once"}) {
    const Answer answer =
        shell(fmt::format("touch marker; echo {0} | DNNFUZZ_REGRESSION={1} "
                          "DNNFUZZ_REGRESSION_ONCE=$PWD/marker $DNNFUZZ run "
                          "--cudnn $REGRESSED --corpus - --out {1}",
                          padded, stray));
    EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
    EXPECT_FALSE(std::filesystem::exists(folder / "marker"));
    EXPECT_EQ(summary(stray).at("unconfirmed").size(), stray == "crash-once" ? 1 : 0);
  }
}

TEST_F(Evidence, AFaultThatRecursAndHasNoReproIsNotAPass) {
  const Answer answer = shell(
      "printf 'conv.fwd api=legacy n=%s\\n' 2 3 | DNNFUZZ_STANDIN_FAULT=in_worker,legacy:0 "
      "$DNNFUZZ run "
      "--cudnn $STANDIN --corpus - --triage-time 1ms --out run");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors, HasSubstr("neither confirmed nor ruled out"));
}

TEST_F(Evidence, AReproThatFailsInAnotherWayStillCounts) {
  const Answer answer = shell(fmt::format(
      "echo {} | DNNFUZZ_REGRESSION=other-crash-alone $DNNFUZZ run --cudnn $REGRESSED --corpus - "
      "--triage-time 1ms --out run",
      padded));
  EXPECT_EQ(answer.code, 1);
  EXPECT_THAT(answer.out, HasSubstr("it fails in another way (SIGABRT)"));
}

TEST_F(Evidence, AHangThatOutlastsTheRunsTimeIsFound) {
  const Answer answer = shell(
      "DNNFUZZ_REGRESSION=loop $DNNFUZZ run --cudnn $REGRESSED --op conv.fwd --sizes tiny --seed 1 "
      "--jobs 1 "
      "--time 3s --timeout 5s --triage-time 1ms --out run");
  EXPECT_EQ(answer.code, 1) << answer.out;
  EXPECT_EQ(summary().at("findings").at(0).at("verdict"), "hang");
}

TEST_F(Evidence, AHogsReproFollowsTheFault) {
  EXPECT_EQ(shell(fmt::format("DNNFUZZ_REGRESSION=memory-hog $DNNFUZZ minimize --cudnn $REGRESSED "
                              "--time 1ms --out run '{}'",
                              padded))
                .code,
            1);
  EXPECT_EQ(run_repro("run/findings/*/repro.cpp", "DNNFUZZ_REGRESSION=memory-hog").out,
            "FAULT: too much host memory\n");
  EXPECT_EQ(run_repro("run/findings/*/repro.cpp").out, "no fault\n");
}

TEST_F(Evidence, AFinishedRunSaysThatNothingRanAgain) {
  const std::string run =
      "run --cudnn $CUDNN --tier descriptor --op conv.fwd --sizes tiny --seed 1 --cases 5 --resume "
      "--out run";
  EXPECT_THAT(dnnfuzz(run).out, Not(HasSubstr("Nothing ran now")));
  EXPECT_THAT(dnnfuzz(run).out, HasSubstr("Nothing ran now"));
}

TEST_F(Evidence, AnInterruptedQualificationNamesWhatItMissedAndResumes) {
  const std::string qualify =
      "$DNNFUZZ qualify --old $CUDNN --new $CUDNN --gpu t4,a100,h100 --op conv.fwd --sizes tiny "
      "--cases 300 "
      "--timed-cases 0 --resume --out run";
  const Answer cut =
      shell(qualify + " & until [ -e run/t4/old/run.db ]; do sleep 0.01; done; kill $!; wait $!");
  EXPECT_EQ(cut.code, 130);
  EXPECT_EQ(summary().at("not_reached"), Json({"a100", "h100"}));
  EXPECT_EQ(summary().at("verdict"), "incomplete");
  const Answer resumed = shell(qualify);
  EXPECT_EQ(resumed.code, 0) << resumed.out << resumed.errors;
  for (const Json whole = summary(); const Json& comparison : whole.at("comparisons"))
    EXPECT_EQ(comparison.at("new").at("cases"), 300);
  EXPECT_EQ(summary().at("comparisons").size(), 3);
  EXPECT_EQ(shell(qualify + " --memory 1M").code, 2);
}

TEST_F(Evidence, MemoryIsCheckedWhereThereIsNoReference) {
  const std::string replay =
      "$DNNFUZZ replay --cudnn $STANDIN 'conv.wgrad api=legacy type=f16 n=21 in=1024x1024 "
      "engine=algo_1'";
  EXPECT_THAT(shell(replay).out, AllOf(StartsWith("inconclusive"),
                                       HasSubstr("memory and repeatability were checked")));
  EXPECT_THAT(shell("DNNFUZZ_STANDIN_FAULT=write_past " + replay).out, StartsWith("memory"));
}

TEST_F(Evidence, AFaultInASampledTensorIsFound) {
  for (const std::string fault : {"wrong_element", "wrong_border", "unwritten"}) {
    EXPECT_THAT(shell("DNNFUZZ_STANDIN_FAULT=" + fault +
                      " $DNNFUZZ replay --cudnn $STANDIN 'conv.fwd in=3000x3000 pad=0x1 engine=0'")
                    .out,
                AllOf(StartsWith("wrong-value"), testing::ContainsRegex(" of [0-9]{1,4} checked")));
  }
}

TEST_F(Evidence, AnEmptyShareThatIsAcceptedIsNoted) {
  EXPECT_THAT(shell("DNNFUZZ_REGRESSION=takes-empty-batch $DNNFUZZ replay --cudnn $REGRESSED "
                    "'conv.fwd n=5 c=2 replicas=4'")
                  .out,
              AllOf(StartsWith("lenient"), HasSubstr("an empty share of the batch was accepted")));
}

TEST_F(Evidence, NanFailsWhereTheSumIsTooLongForItsBound) {
  EXPECT_THAT(shell("DNNFUZZ_STANDIN_FAULT=unwritten $DNNFUZZ replay --cudnn $STANDIN "
                    "'conv.wgrad api=legacy type=bf16 n=8 c=2 k=2 in=28x28 data=real'")
                  .out,
              StartsWith("wrong-value"));
}

TEST_F(Evidence, EachEngineHasItsVacuousChecksAndItsWorstError) {
  write_file(folder / "own.txt",
             "conv.fwd api=legacy c=8 in=8x8 filter=3 data=real engine=gemm\n"
             "conv.wgrad api=legacy type=bf16 n=8 in=28x28 data=real engine=algo_1\n");
  const Answer answer = dnnfuzz("run --cudnn $STANDIN --corpus own.txt --out run");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.out, HasSubstr("1 of 2 checks of values could not have failed"));
  const Json engines = summary().at("engines");
  ASSERT_EQ(engines.size(), 2);
  EXPECT_EQ(engines[0].at("vacuous"), 0);
  EXPECT_THAT(engines[0].at("worst_ratio").get<double>(), AllOf(testing::Gt(0), testing::Lt(1)));
  EXPECT_EQ(engines[1].at("vacuous"), 1);
  EXPECT_THAT(read("run/report.html"), HasSubstr("Worst error over bound"));
}

TEST_F(Evidence, BatchNormIsGivenTheDescriptorThatCudnnDerived) {
  const Answer answer = shell(
      "DNNFUZZ_STANDIN_FAULT=wrong_element $DNNFUZZ minimize --cudnn $STANDIN --time 1us --out run "
      "'batchnorm.train api=legacy layout=nhwc n=2 c=2 mode=per_activation' >/dev/null\n"
      "grep -A3 ForwardTraining run/findings/*/repro.cpp");
  EXPECT_THAT(answer.out, AllOf(HasSubstr("derived_desc"), Not(HasSubstr("scale_desc"))));
}

TEST_F(Evidence, AShapeFromAFilterThatWrappedIsWrong) {
  const std::string replay =
      "replay --cudnn $CUDNN 'conv.fwd api=legacy in=8x8 filter=3x3 dilation=";
  EXPECT_THAT(dnnfuzz(replay + "2147483647'").out, StartsWith("wrong-shape"));
  EXPECT_THAT(dnnfuzz(replay + "100'").out, Not(StartsWith("wrong-shape")));
}

using BusyMachine = Driving;

TEST_F(BusyMachine, ALimitOrAFullOutputIsNamed) {
  for (const std::string limit : {"-v 300000", "-n 20", "-f 1000"}) {
    const Answer answer =
        shell(fmt::format("ulimit {}; $DNNFUZZ replay --cudnn $CUDNN conv.fwd", limit));
    EXPECT_EQ(answer.code, 3) << limit;
    EXPECT_THAT(answer.errors, HasSubstr("ulimit " + limit));
  }
  EXPECT_EQ(dnnfuzz("replay --cudnn $CUDNN --tier descriptor conv.fwd >/dev/full").code, 3);
}

TEST_F(BusyMachine, AWorkerKilledAsItStartsIsReplaced) {
  const Answer answer = shell(
      "echo '#include <csignal>\n#include <unistd.h>\n#include <cerrno>\n#include <cstring>\n"
      "int killed = !strcmp(program_invocation_short_name, \"exe\") && !unlink(\"marker\") && "
      "raise(SIGKILL);' |\n"
      "c++ -x c++ -shared -fPIC -o killer.so - && touch marker &&\n"
      "LD_PRELOAD=$PWD/killer.so $DNNFUZZ replay --cudnn $CUDNN --tier descriptor conv.fwd");
  EXPECT_EQ(answer.code, 0) << answer.errors;
  EXPECT_FALSE(std::filesystem::exists(folder / "marker"));
}

TEST_F(BusyMachine, AStoppedHolderOfTheGpusLockIsNamed) {
  const Answer answer = shell(
      "export DNNFUZZ_STANDIN_GPUS=one CUDA_VISIBLE_DEVICES=0; replay() { $DNNFUZZ replay --cudnn "
      "$STANDIN conv.fwd; }; "
      "replay\n"
      "flock --no-fork dnnfuzz-*.lock sh -c 'touch held; kill -STOP $$' & until [ -e held ]; do "
      "sleep 0.01; done\n"
      "replay; code=$?; kill -KILL $!; exit $code");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors,
              testing::ContainsRegex("held by process [0-9]+ .sh., which is stopped"));
}

TEST_F(BusyMachine, AGpuInExclusiveModeIsNotCalledLost) {
  const Answer answer =
      shell("DNNFUZZ_STANDIN_FAULT=exclusive $DNNFUZZ replay --cudnn $STANDIN conv.fwd");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors, AllOf(HasSubstr("compute mode is exclusive"), Not(HasSubstr("lost"))));
}

TEST_F(BusyMachine, NewerStickyErrorsAreTheKernelsFault) {
  for (const std::string error : {"226", "721"}) {
    EXPECT_THAT(shell("DNNFUZZ_STANDIN_FAULT=sticky_error DNNFUZZ_STANDIN_ERROR=" + error +
                      " $DNNFUZZ replay --cudnn $STANDIN conv.fwd dilation=2")
                    .out,
                AllOf(StartsWith("crash"), HasSubstr(error)));
  }
}

TEST_F(BusyMachine, NoProgramSearchesTheCurrentFolder) {
  EXPECT_THAT(shell("readelf -d $DNNFUZZ $DNNFUZZ-conformance | grep PATH").out,
              AllOf(HasSubstr("$ORIGIN/../lib"), Not(testing::ContainsRegex(":]|::|\\[:"))));
}

TEST_F(BusyMachine, AReproFindsTheHeadersOfWheels) {
  const Answer answer = shell(
      "mkdir -p nvidia/{cudnn/lib,cu13/include,cuda_nvcc/include/crt}\n"
      "ln -s $(dirname $CUDNN)/libcudnn* nvidia/cudnn/lib/\n"
      "echo '#include \"crt/absent.h\"' >nvidia/cu13/include/cuda_runtime_api.h; touch "
      "nvidia/cuda_nvcc/include/crt/host_defines.h\n"
      "mkdir nvidia/cudnn/include; echo '#include <cuda_runtime_api.h>' "
      ">nvidia/cudnn/include/cudnn.h\n"
      "$DNNFUZZ minimize --cudnn nvidia/cudnn --tier descriptor --time 1ms --out run 'tensor "
      "api=legacy dims=2x65536x65536'\n"
      "cat run/local/*/run.sh");
  EXPECT_THAT(answer.out,
              AllOf(HasSubstr("nvidia/cu13/include"), HasSubstr("nvidia/cuda_nvcc/include"),
                    HasSubstr("install the wheel nvidia-cuda-crt")));
}

}  // namespace
}  // namespace dnnfuzz
