// Known issues cost nothing and hide nothing.
#include <fmt/core.h>

#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::Not;

class KnownTriage : public Driving {
 protected:
  void list(const std::string& signature, const std::string& pattern) const {
    write_file(folder / "team.toml",
               fmt::format("[[issue]]\nsignature = '{}'\ncase = '{}'\nreason = 'ticket'\n",
                           signature, pattern));
  }
  [[nodiscard]] Answer run(const std::string& fault, const std::string& line,
                           const std::string& more = "") const {
    return shell(
        fmt::format("rm -rf run; echo {} | DNNFUZZ_STANDIN_FAULT={} $DNNFUZZ run --cudnn $STANDIN "
                    "--corpus - --known team.toml --out run {}",
                    line, fault, more));
  }
};

TEST_F(KnownTriage, TheShrunkCaseDecides) {
  list("wrong-value conv.fwd legacy", "conv.fwd c>=2");
  const std::string line = "conv.fwd api=legacy c=3 in=4x4 filter=3 pad=1";
  EXPECT_EQ(run("wrong_sum", line).code, 0);
  EXPECT_EQ(run("wrong_border", line).code, 1);
}

/// The planted fault shows for two maps or for two samples, and the list has only the former.
TEST_F(KnownTriage, ACaseThatShrinksIntoAKnownIssueIsNotExcusedUnlessItsCureHolds) {
  list("wrong-value conv.fwd legacy", "conv.fwd k>=2 n=1");
  const Answer answer = run("unwritten", "conv.fwd api=legacy n=3 k=2");
  EXPECT_EQ(answer.code, 1) << answer.out;
  const Json finding = summary().at("findings").at(0);
  EXPECT_EQ(finding.at("case"), "conv.fwd api=legacy type=f32 n=2");
  EXPECT_EQ(finding.at("other_case"), "conv.fwd api=legacy type=f32 k=2");
  EXPECT_EQ(run_repro("run/findings/*/also/repro.cpp", "DNNFUZZ_STANDIN_FAULT=unwritten").code, 1);
  EXPECT_THAT(dnnfuzz("accept run 1 --known both.toml --reason ticket").out,
              AllOf(HasSubstr(" n>=2"), HasSubstr(" k>=2")));
  list("wrong-value conv.fwd legacy", "conv.fwd c=2");
  EXPECT_EQ(run("wrong_sum", "conv.fwd api=legacy c=5 in=5x5").code, 0);
}

TEST_F(KnownTriage, AnAcceptedFaultStaysKnownOnOtherSeedsAndHidesNoOtherFromConformance) {
  const std::string run =
      "DNNFUZZ_STANDIN_FAULT=wrong_sum $DNNFUZZ run --cudnn $STANDIN --op conv.fwd --sizes tiny ";
  ASSERT_EQ(shell(run + "--cases 60 --seed 1 --out first; $DNNFUZZ accept first all --known "
                        "team.toml --reason ticket")
                .code,
            0);
  for (const char* seed : {"2", "3"}) {
    const Answer answer =
        shell(run + fmt::format("--cases 300 --known team.toml --seed {0} --out {0}", seed));
    EXPECT_EQ(answer.code, 0) << answer.out << read("team.toml");
  }
  const std::string conformance =
      " $DNNFUZZ-conformance --cudnn $STANDIN --known team.toml "
      "--gtest_filter=ops.add:ops.conv.fwd.legacy";
  EXPECT_EQ(shell("DNNFUZZ_STANDIN_FAULT=wrong_sum" + conformance).code, 0);
  EXPECT_EQ(shell("DNNFUZZ_STANDIN_FAULT=wrong_border" + conformance).code, 1);
}

TEST_F(KnownTriage, PastTheDeadlineAKnownFindingGetsNoWork) {
  list("wrong-value conv.fwd legacy", "conv.fwd c>=2");
  EXPECT_EQ(run("wrong_sum", "conv.fwd api=legacy c=3", "--triage-time 1us").code, 0);
  const Json finding = summary().at("findings").at(0);
  EXPECT_TRUE(finding.at("known"));
  EXPECT_EQ(finding.at("tries"), 0);
}

TEST_F(KnownTriage, ASlowCaseIsSetAsideOnlyWhereAKnownHangFitsIt) {
  write_file(folder / "cases.txt", "conv.fwd n=2 pad=1 engine=0\nconv.fwd n=3 engine=0\n");
  const std::string command =
      "rm -rf run; DNNFUZZ_REGRESSION=loop $DNNFUZZ run --cudnn $REGRESSED --corpus cases.txt "
      "--own-cases 0 "
      "--timeout 3s --triage-time 1ms --known team.toml --out run";
  list("hang *", "conv.fwd n=2");
  EXPECT_EQ(shell(command).code, 0);
  EXPECT_EQ(summary().at("verdicts").at("hang"), 0);
  list("hang *", "conv.fwd n=3");
  EXPECT_EQ(shell(command).code, 1);
}

TEST_F(KnownTriage, AnEngineThatEndsTheWorkerDoesNotHideTheNext) {
  write_file(folder / "team.toml", "[[issue]]\nsignature = 'memory *'\nreason = 'ticket'\n");
  const Answer answer = run("'sticky_error,legacy:1;wrong_sum,legacy:2'",
                            "conv.fwd api=legacy c=2 in=4x4 dilation=2", "--triage-time 1ms");
  EXPECT_EQ(answer.code, 1) << answer.out;
  EXPECT_EQ(summary().at("findings").at(0).at("signature"),
            "wrong-value conv.fwd legacy engine gemm");
}

TEST_F(KnownTriage, AnAcceptedCrashKeepsItsZeroAndItsPlace) {
  write_file(
      folder / "cases.txt",
      "attention.bwd type=f16 heads=0 kv_heads=0\nattention.bwd type=f16 n=0 heads=2 queries=3\n");
  const Answer answer = shell(
      "$DNNFUZZ run --cudnn $CUDNN --corpus cases.txt --fail-on any --out run\n"
      "$DNNFUZZ accept run 1 --known team.toml --reason ticket");
  EXPECT_THAT(read("team.toml"),
              AllOf(testing::ContainsRegex("(heads| n)<=0"),
                    testing::ContainsRegex("library = \"libcudnn_[a-z_.0-9]+\\+0x")))
      << answer.out << answer.errors;
}

TEST_F(KnownTriage, AcceptsAtOnceAllLandAndOneThatCannotWriteLosesNothing) {
  ASSERT_EQ(shell("printf 'conv.%s api=legacy c=2 k=2\\n' fwd dgrad wgrad | "
                  "DNNFUZZ_STANDIN_FAULT=write_past $DNNFUZZ run "
                  "--cudnn $STANDIN --corpus - --triage-time 1ms --out run")
                .code,
            1);
  const std::string comment = "# " + std::string(1000, '-') + "\n";
  write_file(folder / "real.toml", comment);
  EXPECT_EQ(shell("ln -s real.toml team.toml; ulimit -f 1; $DNNFUZZ accept run 1 --known team.toml "
                  "--reason ticket")
                .code,
            3);
  EXPECT_EQ(read("real.toml"), comment);
  const Answer answer = shell(
      "for i in 1 2 3 1 2 3; do $DNNFUZZ accept run $i --known team.toml --reason ticket "
      ">/dev/null & done; wait\n"
      "test -L team.toml && grep -c '^\\[\\[issue' real.toml");
  EXPECT_EQ(answer.out, "3\n") << answer.errors;
}

TEST_F(KnownTriage, AnExcludedCaseHasASignatureOfItsOwn) {
  const std::string replay =
      "DNNFUZZ_DRIVER_LIBRARY= DNNFUZZ_STANDIN_FAULT=wrong_element $DNNFUZZ replay --cudnn "
      "$STANDIN "
      "attention.fwd type=f16 queries=4 keys=4 heuristic=a ";
  EXPECT_THAT(shell(replay + "q.strides=48x48x12x1").out,
              HasSubstr("wrong-value attention.fwd graph excluded"));
  EXPECT_THAT(shell(replay).out,
              AllOf(HasSubstr("wrong-value attention.fwd graph"), Not(HasSubstr("excluded"))));
}

TEST_F(KnownTriage, ExplainOffersNoIssueOfAnotherTarget) {
  EXPECT_THAT(
      shell(
          "echo conv.wgrad api=legacy n=2 in=5 y.strides=6x5x1 | $DNNFUZZ explain --cudnn $CUDNN -")
          .out,
      AllOf(HasSubstr("conv.wgrad"), Not(HasSubstr("onednn"))));
}

TEST_F(KnownTriage, AKeyOfEndlessDepthIsRefused) {
  write_file(folder / "team.toml", join(Words(100'000, "a"), ".") + " = 1\n");
  const Answer answer = dnnfuzz("known --known team.toml");
  EXPECT_EQ(answer.code, 2);
  EXPECT_THAT(answer.errors, HasSubstr("team.toml: line 1"));
}

}  // namespace
}  // namespace dnnfuzz
