// Large tensors on the stand-in: the kernels that check them.
#include <numeric>

#include "reference/core/errors.h"
#include "suites/cudnn/kernel_compiler.h"
#include "suites/cudnn/locate.h"
#include "suites/cudnn/profile.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::Not;
using testing::StartsWith;

/// Its output spans 2.2 GiB, in rows with gaps, and has too many elements to be checked whole.
constexpr const char* wide_output =
    "conv.fwd api=legacy type=f64 in=2100x2100 y.strides=1x1x140000x1 data=periodic";
/// The same with narrow gaps, for the tests that replay it many times.
constexpr const char* gapped_output =
    "conv.fwd api=legacy in=2100x2100 y.strides=1x1x2200x1 data=periodic";

class Large : public Driving {
 protected:
  /// Without shrinking, so that the repro is of the large case.
  void expect_repro(const std::string& fault, const std::string& line,
                    const std::string& signature) {
    const std::string planting = "DNNFUZZ_STANDIN_FAULT=" + fault;
    const Answer answer = shell(fmt::format(
        "{} $DNNFUZZ minimize --cudnn $STANDIN --time 1ms --out run '{}'", planting, line));
    EXPECT_THAT(answer.out,
                AllOf(HasSubstr(signature), HasSubstr("it reproduces"), HasSubstr("2100x2100")))
        << answer.errors;
    EXPECT_EQ(run_repro("run/findings/*/repro.cpp").out, "no fault\n");
  }
};

TEST_F(Large, OneWrongElementIsFoundAmongTheGaps) {
  expect_repro("lone_element,legacy:0", gapped_output,
               "wrong-value conv.fwd legacy engine implicit_gemm");
}

TEST_F(Large, TheHostPathFindsItToo) {
  const Answer answer = shell(
      "DNNFUZZ_NO_KERNELS=1 DNNFUZZ_STANDIN_FAULT=lone_element,legacy:1 $DNNFUZZ replay --cudnn "
      "$STANDIN 'conv.fwd api=legacy in=2100x2100'");
  EXPECT_THAT(answer.out, HasSubstr("engine implicit_precomp_gemm: 1 of 1"));
}

TEST_F(Large, AStrayWriteIsFound) {
  expect_repro("write_past,legacy:0", std::string(gapped_output) + " engine=implicit_gemm",
               "write past y");
}

TEST_F(Large, TheKernelsSeeAWriteIntoAGapOrAnInput) {
  for (const auto& [fault, what] :
       {std::pair{"write_gap", "into a stride gap of y"}, {"modified_input", "into the input x"}}) {
    EXPECT_THAT(shell(fmt::format("DNNFUZZ_STANDIN_FAULT={} $DNNFUZZ replay --cudnn $STANDIN "
                                  "'conv.fwd api=legacy in=200x200 y.strides=1x1x201x1'",
                                  fault))
                    .out,
                HasSubstr(what));
  }
}

TEST_F(Large, ARunMovesUnderAMegabyteAndTakesNoHostMemory) {
  // The stand-in's device memory is host memory too, so the worker gets that and 512 MiB for all
  // else.
  const Answer answer =
      shell(fmt::format("ulimit -d $(((2300 + 512) * 1024)); DNNFUZZ_STANDIN_COPIES=$PWD/large "
                        "$DNNFUZZ replay --cudnn $STANDIN '{} engine=first'\n"
                        "DNNFUZZ_STANDIN_COPIES=$PWD/least $DNNFUZZ replay --cudnn $STANDIN "
                        "'conv.fwd api=legacy in=128x128 engine=first' >/dev/null",
                        wide_output));
  EXPECT_THAT(answer.out, AllOf(StartsWith("pass"), HasSubstr("1 run"))) << answer.errors;
  const auto moved = [&](const char* name) {
    return std::stoll(
        shell(fmt::format("awk '{{ all += $1 }} END {{ printf \"%.0f\", all }}' {}", name)).out);
  };
  // The second command has what both spend on trying the kernels.
  EXPECT_GT(moved("least"), 0);
  EXPECT_LT(moved("large") - moved("least"), 1 << 19);
}

TEST_F(Large, KernelsThatDisagreeWithTheHostAreNotUsed) {
  const std::string replay =
      "$DNNFUZZ replay --cudnn $STANDIN 'conv.fwd api=legacy n=2 c=3 in=100x100'";
  const Answer answer = shell("DNNFUZZ_STANDIN_FAULT=lost_thread " + replay);
  EXPECT_THAT(answer.out, StartsWith("pass"));
  EXPECT_THAT(answer.errors, HasSubstr("not by kernels: they disagree with the host"));
  EXPECT_THAT(shell(replay).errors, Not(HasSubstr("Warning")));
}

TEST_F(Large, TheKernelsCompileForEveryProfile) {
  // As a worker finds it.
  std::string nvrtc;
  for (const std::filesystem::path place :
       split(cudnn::loader_path_for(DNNFUZZ_CUDNN_LIBRARY), ':')) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      if (nvrtc.empty() && std::filesystem::exists(place / name)) nvrtc = place / name;
    }
  }
  for (const std::string& name : cudnn::built_in_profiles()) {
    const int version = Json::parse(cudnn::load_profile(name).json).at("deviceVer");
    EXPECT_THAT(cudnn::compile_kernels(nvrtc, version / 10),
                AllOf(StartsWith("\177ELF"), HasSubstr("inspect_tensor")))
        << name;
  }
  EXPECT_THROW(cudnn::compile_kernels(nvrtc, 11), EnvironmentError);
}

TEST_F(Large, FurtherDatasetsRunOnTheSamePlans) {
  const auto copies = [&](int datasets) {
    return std::stoi(shell(fmt::format("DNNFUZZ_STANDIN_COPIES=$PWD/{0} $DNNFUZZ replay --cudnn "
                                       "$STANDIN 'conv.fwd datasets={0}' >/dev/null && wc -l <{0}",
                                       datasets))
                         .out);
  };
  const int second = copies(2) - copies(1);
  EXPECT_GT(second, 10);
  EXPECT_EQ(copies(4) - copies(3), second);
}

}  // namespace
}  // namespace dnnfuzz
