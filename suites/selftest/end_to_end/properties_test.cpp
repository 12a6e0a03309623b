// The properties that every op has, and the bucketing of fused graphs.
#include "reference/ops/table.h"
#include "suites/selftest/end_to_end/stand_in_test.h"

namespace dnnfuzz {
namespace {

using testing::StartsWith;

using Properties = OnStandIn;

struct PropertyPlant {
  std::string fault;
  std::string options;
  std::string signature;
  std::string field;  ///< that shrinking must keep
};

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest looks for this name
void PrintTo(const PropertyPlant& plant, std::ostream* out) { *out << plant.fault; }

class PlantedProperty : public OnStandIn, public testing::WithParamInterface<PropertyPlant> {};

TEST_P(PlantedProperty, IsFoundShrunkAndReproduced) {
  const PropertyPlant& plant = GetParam();
  const Answer answer =
      on_stand_in(plant.fault,
                  "run --sizes tiny --seed 1 --jobs 1 --triage-time 5m --out run " + plant.options);
  EXPECT_EQ(answer.code, 1) << answer.errors;
  int64_t found = 0;
  for (const Json& finding : Json(summary().at("findings"))) {
    if (finding.at("signature").get<std::string>().find(plant.signature) == std::string::npos)
      continue;
    const std::string line = finding.at("case");
    EXPECT_THAT(line, HasSubstr(plant.field));
    EXPECT_LE(std::ranges::count(line, '='), 6) << line;
    if (found++ > 0) continue;
    const std::string repro = "run/" + finding.at("repro").get<std::string>();
    EXPECT_EQ(run_repro(repro, "DNNFUZZ_STANDIN_FAULT=" + plant.fault).code, 1) << read(repro);
    EXPECT_THAT(run_repro(repro).out, testing::EndsWith("no fault\n")) << read(repro);
  }
  EXPECT_GT(found, 0) << answer.out;
}

INSTANTIATE_TEST_SUITE_P(
    Fault, PlantedProperty,
    testing::Values(PropertyPlant{"ignores_stream", "--op rnn.bwd --cases 8 --check stream",
                                  "on a stream of its own", "stream=own"},
                    PropertyPlant{"escapes_capture", "--op matmul --cases 8 --check graph",
                                  "in a CUDA graph", "stream=graph"},
                    PropertyPlant{"rare_race", "--op softmax.fwd --cases 8 --check launches",
                                  "in one of many launches", "launches=300"},
                    PropertyPlant{"thread_unsafe", "--op lrn.fwd --cases 8 --check threads",
                                  "results in threads", "threads=1"},
                    PropertyPlant{"thread_workspace", "--op matmul --cases 8 --check threads",
                                  "plans in threads", "threads=1"},
                    PropertyPlant{"leaks_host", "--op matmul --cases 8 --check leaks",
                                  "leak on the host", "cycles="},
                    PropertyPlant{"leaks_device", "--op ctc --cases 8 --check leaks",
                                  "leak on the device", "cycles="},
                    PropertyPlant{"leaks_in_launch", "--op lrn.fwd --cases 8 --check leaks",
                                  "leak on the device", "cycles="},
                    PropertyPlant{"forgets_workspace", "--op matmul --cases 8 --check reload",
                                  "workspace size of a loaded plan", "reload=1"},
                    PropertyPlant{"forgets_kernel", "--op matmul --cases 8 --check reload",
                                  "wrong-value matmul", "reload=1"},
                    PropertyPlant{"unsorted_find", "--op conv.dgrad --cases 200",
                                  "cudnnFindConvolutionBackwardDataAlgorithm", "find="}),
    [](const testing::TestParamInfo<PropertyPlant>& each) { return each.param.fault; });

TEST_F(Properties, NoneRaisesAFalseAlarmInAnyOp) {
  for (const Op* op : all_ops()) {
    if (op->oracle() == nullptr) continue;
    const Answer answer = on_stand_in(
        "none",
        fmt::format(
            "run --op {0} --check all --sizes tiny --seed 2 --cases 25 --triage-time 1s --out {0}",
            op->name()));
    EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
  }
}

TEST_F(Properties, OneThatCannotBeCheckedIsNoPass) {
  const Answer refused =
      on_stand_in("none", "replay softmax.fwd c=3 stream=graph", "DNNFUZZ_STANDIN_NO_CAPTURE=1");
  EXPECT_THAT(refused.out, AllOf(StartsWith("inconclusive"), HasSubstr("could not be captured")));
  EXPECT_EQ(refused.code, 3);
  EXPECT_THAT(on_stand_in("none", "replay ctc c=3 steps=4 label_lengths=1 stream=graph").out,
              StartsWith("inconclusive"));
  for (const std::string field : {"stream=own", "threads=2", "cycles=2"})
    EXPECT_EQ(dnnfuzz("replay --target onednn softmax.fwd c=3 " + field).code, 3) << field;
  EXPECT_EQ(on_stand_in("thread_unsafe", "replay rnn.fwd steps=3 threads=2").code, 3);
  EXPECT_THAT(on_stand_in("none", "replay conv.fwd api=legacy reload=1").out,
              StartsWith("skipped"));
  const Answer no_gpu = dnnfuzz("run --check threads,stream --cases 5 --out run");
  EXPECT_EQ(no_gpu.code, 3);
  EXPECT_THAT(no_gpu.errors, HasSubstr("--check stream takes the execute tier"));
  EXPECT_THAT(dnnfuzz("run --check thraeds").errors, HasSubstr("did you mean 'threads'"));
  EXPECT_EQ(dnnfuzz("run --check reload --op ctc").code, 2);
}

TEST_F(Properties, ALeakCheckCompilesNoRecurrentKernelInItsCycles) {
  const auto builds = [&](const std::string& field) {
    return on_stand_in("none", "replay rnn.fwd c=2 hidden=4 " + field,
                       "DNNFUZZ_STANDIN_BUILDS=builds" + field)
                       .code == 0
               ? read("builds" + field)
               : "failed";
  };
  EXPECT_EQ(builds("cycles=8"), "built\n");
  EXPECT_EQ(builds("seed=1"), "built\n");
}

TEST_F(Properties, RecurrentWeightsGoWhereTheLibraryWantsThem) {
  const std::string replay =
      "replay rnn.bwd n=2 steps=3 c=4 hidden=6 projection=3 layers=2 bidirectional=1";
  EXPECT_THAT(on_stand_in("none", replay, "DNNFUZZ_STANDIN_WEIGHT_GAP=1").out, StartsWith("pass"));
  EXPECT_THAT(on_stand_in("stale_reserve", replay, "DNNFUZZ_STANDIN_WEIGHT_GAP=1").out,
              AllOf(StartsWith("wrong-value"), HasSubstr("dw[")));
}

TEST_F(Properties, TheRealLibraryReloadsPlansAndPlansInThreads) {
  for (const std::string field : {"reload=1", "threads=4", "cycles=4"}) {
    const Answer answer = dnnfuzz(
        "replay --json --gpu h100 conv.fwd type=f16 layout=nhwc n=2 c=16 k=16 in=8 filter=3 "
        "heuristic=framework " +
        field);
    EXPECT_EQ(Json::parse(answer.out).at("verdict"), "pass") << answer.out;
  }
}

TEST_F(Properties, ALoadOfNvrtcForEachPlanIsNoLeak) {
  const Answer answer =
      shell("DNNFUZZ_DRIVER_LIBRARY=none $DNNFUZZ replay --gpu h100 matmul cycles=2");
  EXPECT_THAT(answer.out, StartsWith("skipped"));
}

TEST_F(Properties, TheFirstCompilationsOfAProcessAreNoLeak) {
  // Without the driver library nothing would be compiled.
  EXPECT_THAT(shell("env -u DNNFUZZ_DRIVER_LIBRARY $DNNFUZZ replay --gpu h100 pool.fwd "
                    "heuristic=framework cycles=1")
                  .out,
              AllOf(StartsWith("pass"), HasSubstr("1 planned")));
}

TEST_F(Properties, FaultsOfFusedGraphsAreBucketedByTheNodesThatAreLeft) {
  write_file(
      folder / "cases.txt",
      "fusion graph=abs,matmul,add:row,tan,relu rows=8 inner=8 columns=8 data=real heuristic=a\n"
      "fusion graph=tan,mul:row,neg n=2 columns=8 data=real heuristic=a\n"
      "fusion graph=conv,tan inner=8 columns=8 data=real heuristic=a\n");
  ASSERT_EQ(on_stand_in("wrong_tan", "run --corpus cases.txt --triage-time 5m --out run").code, 1);
  ASSERT_EQ(summary().at("findings").size(), 1) << summary().at("findings");
  EXPECT_EQ(summary().at("findings").at(0).at("signature"),
            "wrong-value fusion graph at nodes tan");

  // The entry that accepts it must not excuse another node's fault, which has the same symptom.
  ASSERT_EQ(dnnfuzz("accept run 1 --known mine.toml --reason planted").code, 0);
  EXPECT_THAT(read("mine.toml"), HasSubstr("node=tan"));
  EXPECT_EQ(on_stand_in("wrong_tan", "run --corpus cases.txt --known mine.toml --out again").code,
            0);
  write_file(folder / "other.txt",
             "fusion graph=neg,cmp_le:1,mul:row columns=8 data=real heuristic=a\n");
  EXPECT_EQ(on_stand_in("strict_cmp",
                        "run --corpus other.txt --known mine.toml --triage-time 1s --out other")
                .code,
            1);
}

}  // namespace
}  // namespace dnnfuzz
