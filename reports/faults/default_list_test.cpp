// Each entry of the default list is as narrow as its evidence: a case just outside is not excused.
#include <gmock/gmock.h>

#include "reference/ops/parse.h"
#include "reports/faults/known.h"

namespace dnnfuzz {
namespace {

TEST(DefaultList, NoEntryExcusesACrashOnALongContextOfRealDepth) {
  Environment environment;
  environment.title = "cuDNN 9.19.0";
  environment.gpu = "NVIDIA B200";
  const KnownIssues issues = load_known_issues();
  const auto entry_for = [&](const std::string& depth) {
    return find_known_issue(
        issues, "crash attention.fwd graph cudnnBackendGetAttribute(ENGINEHEUR_RESULTS) SIGFPE",
        parse_case("attention.fwd type=bf16 queries=524288 causal=1 depth=" + depth), environment,
        "libcudnn_graph.so.9+0x1");
  };
  EXPECT_NE(entry_for("8"), nullptr);
  EXPECT_EQ(entry_for("128"), nullptr);
}

TEST(DefaultList, ALegacyQueryIsExpectedToFailAsThePlannerDoes) {
  Environment environment;
  environment.title = "cuDNN 9.19.0";
  environment.gpu = "NVIDIA H100 80GB HBM3";
  const KnownIssues issues = load_known_issues();
  const std::string signature =
      "crash conv.dgrad legacy cudnnGetConvolutionBackwardDataAlgorithm_v7 SIGFPE";
  const KnownIssue* issue = find_known_issue(
      issues, signature, parse_case("conv.dgrad api=legacy stride=3 dilation=2147483647"),
      environment, "libcudnn_graph.so.9+0x1");
  ASSERT_NE(issue, nullptr);
  EXPECT_THAT(issue->reason_for(signature), testing::HasSubstr("predicted"));
  EXPECT_EQ(find_known_issue(issues, signature, parse_case("conv.dgrad api=legacy stride=3"),
                             environment, "libcudnn_graph.so.9+0x1"),
            nullptr);
}

}  // namespace
}  // namespace dnnfuzz
