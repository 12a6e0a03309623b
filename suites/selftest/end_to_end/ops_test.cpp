// Every op on the stand-in: a planted wrong result is caught, and an honest one is not.
#include <fmt/core.h>
#include <fnmatch.h>

#include <map>

#include "reference/ops/parse.h"
#include "reference/ops/table.h"
#include "suites/conformance/named_case.h"
#include "suites/selftest/end_to_end/stand_in_test.h"

namespace dnnfuzz {
namespace {

class EveryOp : public OnStandIn {
 protected:
  /// Puts the newest cuDNN behind the stand-in, with the profile of an h100 or a b200.
  static std::string newest(bool is_blackwell) {
    return fmt::format(
        "DNNFUZZ_STANDIN_CAPABILITY={} LD_LIBRARY_PATH=$(cd \"$($SOURCE/ci/get-cudnn 9.29)\" && "
        "echo "
        "$PWD/lib:$PWD/../cu13/lib)",
        is_blackwell ? 100 : 90);
  }

  /// The verdicts of those named cases that have more outputs than that.
  void expect_verdicts(const std::string& fault, int64_t output, const std::string& verdict,
                       const std::string& names, const std::string& variables) const {
    Words lines;
    for (const conformance::NamedCase& named : conformance::named_cases()) {
      const Case subject = parse_case(named.line);
      // The stand-in counts the outputs of each call, where a gradient's y is the forward call's
      // first, and a recurrent layer's weights and biases are one.
      const auto is_result = [&](const Tensor& tensor) {
        const bool is_counted =
            !(subject.op().name().ends_with(".bwd") && tensor.name == "y") && tensor.shares != "dw";
        return tensor.role == Role::output && !tensor.reported && is_counted;
      };
      if (fnmatch(names.c_str(), (named.suite + "." + named.name).c_str(), 0) == 0 &&
          std::ranges::count_if(subject.op().tensors(subject), is_result) > output)
        lines.push_back(named.line);
    }
    ASSERT_FALSE(lines.empty()) << names;
    write_file(folder / "cases.txt", join(lines, "\n"));
    const Answer answer =
        on_stand_in(fault, "replay --json cases.txt",
                    fmt::format("{} DNNFUZZ_STANDIN_OUTPUT={}", variables, output));
    const Words results = split(trim(answer.out), '\n');
    ASSERT_EQ(results.size(), lines.size()) << answer.errors;
    for (const std::string& result : results)
      EXPECT_EQ(Json::parse(result).at("verdict"), verdict)
          << "output " << output << ": " << result;
  }
};

TEST_F(EveryOp, AWrongElementInAnyOutputIsCaught) {
  expect_verdicts("none", 0, "pass", "ops.*", "");
  for (int64_t output = 0; output < 5; ++output)
    expect_verdicts("wrong_element", output, "wrong-value", "ops.*", "");
}

TEST_F(EveryOp, EachFormRunsWhereItsNameSays) {
  for (const auto& [names, variables] :
       std::map<std::string, std::string>{{"forms.v9_19.h100.*", ""},
                                          {"forms.v9_19.b200.*", "DNNFUZZ_STANDIN_CAPABILITY=100"},
                                          {"forms.*.h100.*", newest(false)},
                                          {"forms.*.b200.*", newest(true)}})
    expect_verdicts("none", 0, "pass", names, variables);
}

TEST_F(EveryOp, AWrongElementInAnyFormIsCaught) {
  for (int64_t output = 0; output < 7; ++output)
    expect_verdicts("wrong_element", output, "wrong-value", "forms.*.h100.*", newest(false));
  expect_verdicts("wrong_element", 0, "wrong-value", "forms.*.b200.*", newest(true));
}

/// The stand-in rounds as an honest kernel of each precision would, so its pass is the other side
/// of each bound.
TEST_F(EveryOp, TheFaultsThatEachFormInvitesAreCaught) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"drops_key", "ops.attention.*"},
      {"drops_key", "forms.*.h100.attention.*"},
      {"drops_key", "forms.*.b200.attention.*"},
      {"early_offset", "ops.attention.*.ragged"},
      {"pages_in_order", "*paged"},
      {"half_dropout", "ops.attention.*.dropout"},
      {"half_dropout", "forms.*.unified_dropout"},
      {"other_mask", "*.attention.bwd.*dropout"},
      {"unscaled_dropout", "*.attention.*.given_mask"},
      {"unscaled_dropout", "forms.*.unified_dropout"},
      {"drops_factor", "forms.*.h100.attention.*fp8*"},
      {"drops_factor", "forms.*.h100.matmul.fp8"},
      {"drops_factor", "forms.*.conv.fused.fp8"},
      {"signed_amax", "forms.*.matmul.fp8"},
      {"untiled_scales", "forms.*blocks"},
      {"first_expert", "*.matmul.grouped*"},
      {"keyless_unwritten", "ops.attention.fwd.padded"}};
  for (const auto& [fault, names] : faults) {
    SCOPED_TRACE(fault);
    const bool is_blackwell =
        names.ends_with("blocks") || names.find("b200") != std::string::npos || names == "*paged";
    expect_verdicts(fault, 0, "wrong-value", names, newest(is_blackwell));
  }
}

TEST_F(EveryOp, NoneRaisesAFalseAlarm) {
  const char* wanted = std::getenv("DNNFUZZ_TEST_CASES");
  const int64_t cases = wanted == nullptr ? 150 : std::stoll(wanted);
  for (const Op* op : all_ops()) {
    if (op->oracle() == nullptr) continue;
    const Answer answer = on_stand_in(
        "none",
        fmt::format(
            "run --op {0} --sizes tiny,small --seed 1 --cases {1} --triage-time 1ms --out {0}",
            op->name(), cases));
    const Json run = summary(op->name());
    // What the real library behind it does wrong is among the known issues.
    EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
    // The real library's heuristics have a crash that depends on what the process did before.
    for (const Json& doubtful : run.at("unconfirmed"))
      EXPECT_THAT(doubtful.at("signature").get<std::string>(), HasSubstr("ENGINEHEUR"))
          << answer.out;
    EXPECT_THAT(answer.out, Not(HasSubstr("oneDNN and the oracle disagree")));
    // Many forms of attention need a newer cuDNN, or another GPU.
    EXPECT_GT(run.at("verdicts").at("pass"), cases / (op->name().starts_with("attention") ? 3 : 2))
        << op->name();
  }
}

TEST_F(EveryOp, NorDoTheNewestFormsOnBlackwell) {
  const Answer answer = on_stand_in(
      "none", "run --op 'attention.*' --sizes tiny --seed 1 --cases 200 --out run", newest(true));
  EXPECT_EQ(answer.code, 0) << answer.out << answer.errors;
  EXPECT_GT(summary().at("verdicts").at("pass"), 100);
}

TEST_F(EveryOp, WhatTheFrontendRefusesNeverReachesTheLibrary) {
  const Answer answer =
      on_stand_in("none", "replay attention.fwd type=e4m3 keys=9 depth=16 bias=1 dropout=0.5");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.out, AllOf(testing::StartsWith("skipped"), HasSubstr("attention.fp8-is-plain"),
                                HasSubstr("no dropout")));
}

/// A tiny mask has too few elements for its rate to tell.
TEST_F(EveryOp, AWrongRateOfDropoutIsReproduced) {
  write_file(folder / "cases.txt",
             "attention.fwd type=f16 heads=2 queries=32 keys=64 dropout=0.5 heuristic=a");
  const Answer answer =
      on_stand_in("half_dropout", "run --corpus cases.txt --triage-time 10m --out run");
  ASSERT_EQ(answer.code, 1) << answer.out << answer.errors;
  const std::string repro = "run/" + summary().at("findings").at(0).at("repro").get<std::string>();
  EXPECT_THAT(read(repro), HasSubstr("expect_drop_rate("));
  EXPECT_EQ(run_repro(repro, "DNNFUZZ_STANDIN_FAULT=half_dropout").code, 1);
  EXPECT_EQ(run_repro(repro).out, "no fault\n");
}

TEST_F(EveryOp, ARefusedLaunchIsNoWrongValueForACarelessCaller) {
  for (const std::string op : {"transform", "add"}) {
    const Answer answer =
        on_stand_in("none", "replay '" + op + " api=legacy dims=1x1x1x1x1x2 unchecked=1'");
    EXPECT_THAT(answer.out, testing::StartsWith("unsupported")) << answer.errors;
  }
}

TEST_F(EveryOp, TheIndexOfANanIsNoWrongValue) {
  const Answer answer = on_stand_in("none",
                                    "replay reduce api=legacy dims=1x16x1x2x3 mode=max indices=1 "
                                    "nan=1 y.dims=1x16x1x2x1 data=special seed=880");
  EXPECT_THAT(answer.out, testing::StartsWith("pass"));
}

TEST_F(EveryOp, LengthsThatOverlapAreNoWrongValue) {
  const Answer answer = on_stand_in(
      "none", "replay attention.fwd type=f16 n=2 keys=9 key_lengths=2x9 key_count.strides=0x1x1x1");
  EXPECT_THAT(answer.out, testing::StartsWith("skipped")) << answer.errors;
}

TEST_F(EveryOp, ADeterministicGradientIsHeldToEqualBits) {
  const std::string replay =
      "replay attention.bwd type=f16 queries=17 keys=33 data=real heuristic=a";
  EXPECT_THAT(on_stand_in("unordered_sum", replay).out, testing::StartsWith("pass"));
  EXPECT_THAT(on_stand_in("unordered_sum", replay + " deterministic=1").out,
              testing::StartsWith("nondeterministic"));
}

TEST_F(EveryOp, AQueryThatSeesNoKeyMustGiveZero) {
  for (const std::string form :
       {"key_lengths=0x9 form=unified", "key_lengths=2x9 causal=1 window=2",
        "key_lengths=2x9 causal=1 diagonal=bottom_right"}) {
    const std::string replay =
        "replay attention.fwd type=f16 n=2 queries=9 keys=9 data=real heuristic=a " + form;
    EXPECT_THAT(on_stand_in("none", replay).out, testing::StartsWith("pass")) << form;
    EXPECT_THAT(on_stand_in("keyless_nan", replay).out, testing::StartsWith("wrong-value")) << form;
  }
}

struct OpPlant {
  std::string fault;
  std::string op;
  std::string minimum;
  /// A failing case. With none, one is drawn: that also meets the real library's crashes, which are
  /// slow to triage in the graph ops.
  std::string start{};
  size_t ways =
      1;  ///< into the fault that have no setting in common, which nothing tells from two faults
};

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest looks for this name
void PrintTo(const OpPlant& plant, std::ostream* out) { *out << plant.fault; }

class PlantedInOp : public EveryOp, public testing::WithParamInterface<OpPlant> {};

TEST_P(PlantedInOp, IsFoundShrunkAndReproduced) {
  const OpPlant& plant = GetParam();
  write_file(folder / "start.txt", plant.op + " " + plant.start);
  const std::string cases = plant.start.empty()
                                ? "--sizes tiny --seed 1 --cases 400 --op " + plant.op
                                : "--corpus start.txt";
  const Answer answer =
      on_stand_in(plant.fault, "run --jobs 1 --triage-time 10m --out run " + cases);
  std::vector<Json> findings;
  std::ranges::copy_if(Json(summary().at("findings")), std::back_inserter(findings),
                       [](const Json& finding) { return finding.at("verdict") == "wrong-value"; });
  ASSERT_EQ(findings.size(), plant.ways) << answer.out << answer.errors;
  EXPECT_THAT(findings.front().at("case").get<std::string>(), testing::MatchesRegex(plant.minimum));
  const std::string repro = "run/" + findings.front().at("repro").get<std::string>();
  EXPECT_EQ(run_repro(repro, "DNNFUZZ_STANDIN_FAULT=" + plant.fault).code, 1) << read(repro);
  EXPECT_EQ(run_repro(repro).out, "no fault\n") << read(repro);
}

INSTANTIATE_TEST_SUITE_P(
    Fault, PlantedInOp,
    testing::Values(
        OpPlant{"wrong_element", "softmax.fwd", "softmax.fwd api=legacy type=f32 engine=only"},
        OpPlant{"biased_variance,legacy", "batchnorm.train",
                "batchnorm.train api=legacy type=f32 [nc]=2 running=1 engine=only"},
        OpPlant{"mirrored_window", "lrn.bwd",
                "lrn.bwd api=legacy type=f32 c=2 window=2 engine=only"},
        OpPlant{"counts_padding,legacy", "pool.fwd",
                "pool.fwd api=legacy type=f32 window=1x2 pad=0x1 mode=avg engine=only"},
        OpPlant{"drops_nan", "activation.fwd",
                "activation.fwd api=legacy type=f32 .*nan=1 data=special .*"},
        OpPlant{"hides_diagonal", "attention.bwd", "attention.bwd api=graph type=f16 .*causal=1.*",
                "type=f16 layout=bshd heads=2 queries=4 keys=4 depth=24 causal=1 data=positive "
                "seed=199"},
        OpPlant{"wide_window", "attention.bwd", "attention.bwd api=graph type=f16 .*window=1( .*)?",
                "type=f16 layout=bshd heads=2 kv_heads=1 queries=6 keys=6 depth=24 causal=1 "
                "window=1 seed=202 heuristic=a"},
        OpPlant{"top_left", "attention.fwd",
                "attention.fwd api=graph type=f16 .*diagonal=bottom_right.*"},
        OpPlant{"first_bias", "attention.bwd", "attention.bwd api=graph type=f16 .*bias=1.*",
                "type=bf16 queries=6 keys=3 depth=24 bias=1 bias_shape=b1ss data=shifted seed=557 "
                "heuristic=a"},
        OpPlant{"drops_sink", "attention.fwd", "attention.fwd api=graph type=f16 .*sink=1.*",
                "type=bf16 n=3 queries=5 keys=2 depth=16 causal=1 sink=1 seed=712"},
        OpPlant{"early_offset", "attention.bwd", "attention.bwd api=graph type=f16 .*ragged=1.*",
                "type=f16 layout=bshd n=3 heads=8 kv_heads=2 queries=5 keys=4 depth=16 ragged=1 "
                "gap=8 seed=604 heuristic=a"},
        OpPlant{"pages_in_order", "attention.fwd", "attention.fwd api=graph type=f16 .*page=.*",
                "type=f16 layout=bshd n=2 heads=2 queries=5 page=64 q.strides=312x104x8x1 "
                "data=special seed=567 heuristic=a"},
        OpPlant{"unscaled_dropout", "attention.fwd",
                "attention.fwd api=graph type=f16 .*dropout=.*",
                "type=f16 layout=bshd heads=2 queries=6 keys=6 dropout=0.1 v.layout=bhsd "
                "data=special seed=974 heuristic=a"},
        OpPlant{
            "other_mask", "attention.bwd", "attention.bwd api=graph type=f16 .*dropout=.*",
            "type=f16 heads=2 queries=6 keys=5 scale=0.03 dropout=0.125 data=positive seed=550"},
        OpPlant{"drops_factor", "attention.fwd", "attention.fwd api=graph type=e[45]m[23] .*",
                "type=e4m3 layout=bshd n=2 heads=4 kv_heads=1 queries=5 keys=5 depth=128 causal=1 "
                "seed=830"},
        OpPlant{"first_expert", "matmul.grouped", "matmul.grouped api=graph .*experts=2.*",
                "type=bf16 experts=5 inner=8 columns=8 data=positive seed=733"},
        OpPlant{"swapped_gates", "rnn.fwd", "rnn.fwd api=legacy type=f32( engine=[a-z_]+)?"},
        OpPlant{"reverses_padding", "rnn.fwd",
                "rnn.fwd api=legacy .*steps=2 .*lengths=1 .*bidirectional=1.*"},
        OpPlant{"stale_reserve", "rnn.bwd", "rnn.bwd api=legacy type=f32 .*"},
        OpPlant{"skips_repeats", "ctc",
                "ctc api=legacy type=f32 steps=[23] c=2 label_lengths=2( .*)?"},
        OpPlant{"unmasked_dz", "batchnorm.bwd",
                "batchnorm.bwd api=legacy type=f16 .*fuse=add_relu.*"},
        OpPlant{"half_pixel", "sampler.fwd", "sampler.fwd api=legacy type=f32 .*engine=only"},
        OpPlant{"half_pixel", "sampler.bwd", "sampler.bwd api=legacy type=f32 .*engine=only"},
        OpPlant{"first_sample", "conv.bias_grad",
                "conv.bias_grad api=legacy type=f32 n=2 engine=only"},
        OpPlant{"unscaled_dropout", "dropout.fwd", "dropout.fwd api=legacy type=f32 .*engine=only"},
        OpPlant{"other_mask", "dropout.bwd", "dropout.bwd api=legacy type=f32 engine=only"},
        OpPlant{"reversed_vectors,legacy", "conv.fwd", "conv.fwd api=legacy type=i8 .*vector=4.*"},
        OpPlant{"clobbers_input", "activation.fwd",
                "activation.fwd api=legacy type=f32 (inplace|beta)=1 engine=only", "", 2},
        OpPlant{"wrong_tan", "fusion", "fusion api=graph type=f32 graph=tan( [a-z_]+=[0-9a-z]+)*"},
        OpPlant{"reads_padding", "attention.fwd",
                "attention.fwd api=graph type=f16 .*key_lengths=[01] .*form=unified.*",
                "type=f16 layout=bshd n=3 heads=4 kv_heads=2 queries=7 keys=2 key_lengths=1x1 "
                "form=unified seed=339 heuristic=a"}),
    [](const testing::TestParamInfo<OpPlant>& each) {
      std::string name = split(each.param.fault, ',').front() + "_in_" + each.param.op;
      std::ranges::replace(name, '.', '_');
      return name;
    });

using LegacyCall = Driving;

TEST_F(LegacyCall, AnIllegalCaseIsLaunchedWhereOnlyTheCallCanRefuseIt) {
  const std::string line = "--json 'softmax.fwd c=3 y.dims=1x4x1x1'";
  const Json launched = Json::parse(dnnfuzz("replay --cudnn $STANDIN " + line).out);
  EXPECT_EQ(launched.at("verdict"), "refused");
  EXPECT_EQ(launched.at("call"), "cudnnSoftmaxForward");
  EXPECT_EQ(Json::parse(dnnfuzz("replay --cudnn $STANDIN --tier plan " + line).out).at("verdict"),
            "inconclusive");
}

TEST_F(LegacyCall, ASamplersGridCoversAResultOfTheWrongSize) {
  for (const std::string line : {"sampler.fwd y.dims=8x5x3x12", "sampler.bwd dy.dims=8x5x3x12"})
    EXPECT_THAT(dnnfuzz("replay --cudnn $STANDIN " + line + " n=8 c=5").out,
                testing::AllOf(testing::StartsWith("lenient"), HasSubstr("1 planned")))
        << line;
}

TEST_F(LegacyCall, ALargeTensorIsCheckedAtSamples) {
  const std::string command =
      "$DNNFUZZ replay --cudnn $STANDIN --memory 1G --work 1e9 'transform type=f16 "
      "dims=3x3x1000x1000 y.layout=nhwc'";
  EXPECT_THAT(shell(command).out, testing::StartsWith("pass"));
  EXPECT_THAT(shell("$DNNFUZZ replay --cudnn $STANDIN --memory 1G --work 1e9 'softmax.fwd type=f16 "
                    "n=9 c=10 in=320x320'")
                  .out,
              testing::StartsWith("pass"));
}

}  // namespace
}  // namespace dnnfuzz
