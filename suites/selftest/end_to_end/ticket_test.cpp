// What a finding's folder tells a vendor.
#include <csignal>

#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

/// It dies of SIGFPE up to cuDNN 9.18.
constexpr const char* planner_crash =
    "conv.wgrad type=bf16 layout=nhwc align=8 c=32768 k=65536 groups=1024 in=256x256 filter=7 "
    "pad=40 stride=2 dilation=2 heuristic=a";

class Ticket : public Driving {
 protected:
  [[nodiscard]] std::string file(const std::string& name) const {
    return shell("cat run/findings/*/" + name).out;
  }
  /// The lines of the tickets that name the program's, a library's or the run's folder.
  [[nodiscard]] std::string local_paths() const {
    return shell(
               R"sh(grep -rF -e "$PWD" -e "$HOME/" -e "${DNNFUZZ%/*}" -e "${CUDNN%/*}" -e run/findings run/findings)sh")
        .out;
  }
};

TEST_F(Ticket, ARealFaultHasItsVersionsItsLogAndLinesThatBuildFromPipsPackages) {
  const Answer answer = shell(
      "cp $SOURCE/suites/cudnn/profiles/h100.json . && $DNNFUZZ minimize --cudnn 9.18 --gpu "
      "$PWD/h100.json --time 1s --out run " +
      shell_quote(planner_crash));
  ASSERT_EQ(answer.code, 1) << answer.out << answer.errors;
  EXPECT_THAT(
      file("README.md"),
      AllOf(ContainsRegex("^# cuDNN 9.18.[0-9]: backward-filter convolution in [a-z0-9]+ crashes "
                          "with SIGFPE on h100"),
            HasSubstr("## Expected"), HasSubstr("## Actual"),
            HasSubstr("Last good version:** Not known"), HasSubstr("offer the engine?** Yes"),
            HasSubstr("GPU involved?** No"),
            ContainsRegex("libcudnn_graph.so.9 .pip: nvidia_cudnn_cu13-9.18.[0-9]+.[0-9]+")));
  EXPECT_THAT(file("cudnn.log"), HasSubstr("function cudnnBackendFinalize() called"));
  EXPECT_THAT(file("README.md"), HasSubstr(", the last that it logged]\nI! CuDNN"));
  EXPECT_EQ(local_paths(), "");
  EXPECT_THAT(file("README.md"), ContainsRegex("\ndnnfuzz replay --cudnn 9.18.[0-9]-cu13 "));
  const Answer offline =
      shell("cp -r run/findings/* offline && PIP_NO_INDEX=1 PIP_FIND_LINKS=. sh offline/build.sh");
  EXPECT_EQ(offline.code, 2) << "1 would say that the fault is there";
  // The cache has what the script would fetch.
  const Answer built = shell(
      R"(cp -r run/findings/* sent && ln -s "$($SOURCE/ci/get-cudnn 9.18)/../.." sent/packages && sh sent/build.sh)");
  EXPECT_EQ(built.code, 128 + SIGFPE) << built.errors;
  EXPECT_EQ(shell("echo damaged >sent/repro.cpp; sh sent/build.sh").code, 2);
}

TEST_F(Ticket, AFaultThatNeedsTheDriverLibraryIsNotSaidToBeGoneWithoutIt) {
  ASSERT_EQ(shell("DNNFUZZ_DRIVER_LIBRARY= $DNNFUZZ minimize --cudnn 9.18 --time 1ms --out run " +
                  shell_quote(planner_crash))
                .code,
            1);
  // An empty file hides any driver that this machine has.
  const Answer built =
      shell("touch libcuda.so.1; LD_LIBRARY_PATH=$PWD PIP_NO_INDEX=1 sh run/findings/*/build.sh");
  EXPECT_EQ(built.code, 2);
  EXPECT_THAT(built.errors, HasSubstr("libcuda.so.1"));
}

TEST_F(Ticket, AKernelThatDoesNotCompileComesWithTheCompilersMessage) {
  const Answer answer = shell(
      "env -u DNNFUZZ_DRIVER_LIBRARY $DNNFUZZ minimize --gpu h100 --time 0.1s --out run conv.fwd "
      "type=e4m3 c=8 in=1x2 w.offset=1 engine=7,kernel_cfg:29");
  ASSERT_EQ(answer.code, 1) << answer.out << answer.errors;
  EXPECT_THAT(
      file("README.md"),
      AllOf(ContainsRegex("[.]cu[(][0-9]+[)]: error: "), HasSubstr("E! CuDNN"),
            HasSubstr("compilationResult != NVRTC_SUCCESS\ne!"), HasSubstr("API, on engine 7"),
            HasSubstr("| w | input | FP8 E4M3 | [1, 8, 1, 1] | [8, 1, 1, 1] | 1 byte |")));
  EXPECT_EQ(local_paths(), "");
}

TEST_F(Ticket, AReproStillFailsOnALaterBuildThatDeclinesTheBareEngine) {
  const Answer answer = shell(
      "unset DNNFUZZ_DRIVER_LIBRARY; $DNNFUZZ minimize --gpu h100 --time 3s --out run "
      "attention.fwd "
      "type=f16 queries=2 sink=1 key_lengths=0 heuristic=a >&2\n"
      "$DNNFUZZ replay --cudnn 9.29 --gpu h100 run/findings/*/case.txt");
  EXPECT_THAT(answer.out, HasSubstr("COMPILATION_FAILED")) << answer.errors;
}

TEST_F(Ticket, TheLogOfALeakDoesNotRepeatEveryCycle) {
  ASSERT_EQ(shell("DNNFUZZ_STANDIN_FAULT=leaks_device $DNNFUZZ minimize --cudnn $STANDIN --time "
                  "1ms --out run conv.fwd api=legacy cycles=32")
                .code,
            1);
  EXPECT_THAT(file("cudnn.log"), AllOf(HasSubstr("cudnnCreateConvolutionDescriptor"),
                                       testing::Not(HasSubstr("bytes are left out"))));
}

TEST_F(Ticket, AQualificationNamesTheOldBuildAsTheLastGoodOne) {
  ASSERT_EQ(
      shell(
          "echo 'conv.fwd n=2 c=4 in=6x6' | DNNFUZZ_REGRESSION=fault=wrong_sum $DNNFUZZ qualify "
          "--old $STANDIN --new $REGRESSED --workload - --timed-cases 0 --triage-time 2s --out run")
          .code,
      1);
  EXPECT_THAT(file("README.md"),
              AllOf(HasSubstr("gives wrong values"), HasSubstr("which it was compared with"),
                    HasSubstr("no fault of cuDNN"), HasSubstr("may pick another one")));
  EXPECT_THAT(file("repro.py"), HasSubstr("F.conv2d("));
  EXPECT_EQ(file("build.sh"), "");
  EXPECT_EQ(local_paths(), "");
}

TEST_F(Ticket, AnEngineThatNoHeuristicOffersIsSaidToBeSo) {
  const std::string line = "conv.fwd type=f16 layout=nhwc n=2 c=8 k=8 in=8x8 compile=0";
  const Json engines =
      Json::parse(dnnfuzz("replay --json --cudnn $STANDIN " + shell_quote(line)).out).at("engines");
  for (const bool is_offered : {true, false}) {
    const auto engine = std::ranges::find_if(engines, [&](const Json& each) {
      return each.at("offered") == is_offered && each.at("state") == "checked";
    });
    ASSERT_NE(engine, engines.end());
    const std::string knobs = engine->at("knobs");
    const std::string name =
        engine->at("engine").get<std::string>() + (knobs.empty() ? "" : "," + knobs);
    ASSERT_EQ(shell(fmt::format("rm -rf run; DNNFUZZ_STANDIN_FAULT=wrong_sum $DNNFUZZ minimize "
                                "--cudnn $STANDIN --time 1ms --out run '{} engine={}'",
                                line, name))
                  .code,
              1);
    EXPECT_THAT(file("README.md"),
                HasSubstr(is_offered ? "the engine?** Yes" : "the engine?** No"));
  }
}

TEST_F(Ticket, ACaseThatPyTorchCannotGiveToCudnnGetsNoScript) {
  for (const char* line :
       {"conv.fwd pad=1 pad_end=2", "conv.fwd x.offset=1", "conv.fwd c=4 k=4 groups=4",
        "conv.fwd n=0", "conv.fwd beta=1", "pool.fwd", "batchnorm.train api=legacy type=bf16 n=2",
        "attention.fwd type=f16 keys=2 window=1",
        "attention.fwd type=f16 heads=2 queries=2 keys=2 o.layout=bshd"}) {
    const Answer answer = dnnfuzz("export " + shell_quote(line));
    EXPECT_EQ(answer.code, 2) << line;
    EXPECT_THAT(answer.errors, HasSubstr("no PyTorch script: "));
  }
}

TEST_F(Ticket, ABuildThatDeclinesTheCaseIsNotTheLastGoodOne) {
  ASSERT_EQ(
      shell("echo conv.fwd n=2 c=4 in=6x6 | DNNFUZZ_REGRESSION=no-plans "
            "DNNFUZZ_STANDIN_FAULT=wrong_sum $DNNFUZZ qualify --old $REGRESSED --new $STANDIN "
            "--workload - --timed-cases 0 --triage-time 2s --out run")
          .code,
      1);
  EXPECT_THAT(file("README.md"), HasSubstr("which gives this case no result"));
}

}  // namespace
}  // namespace dnnfuzz
