#include "reports/faults/known.h"

#include <gmock/gmock.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reports/store/accept.h"
#include "reports/store/results.h"

namespace dnnfuzz {
namespace {

using testing::HasSubstr;

bool matches(const char* pattern, const char* line) {
  return CasePattern(pattern).matches(parse_case(line));
}

Environment environment_of(const char* title, const char* gpu) {
  Environment environment;
  environment.title = title;
  environment.gpu = gpu;
  return environment;
}

TEST(CasePattern, HoldsOnOneSideOfEachCondition) {
  const std::vector<std::array<const char*, 3>> examples{
      {"conv.*", "conv.wgrad", "tensor"},
      {"conv.fwd|tensor type=f16|BF16", "conv.fwd type=bf16", "conv.fwd"},
      {"* layout!=nchw", "tensor layout=nhwc", "tensor"},
      {"attention.fwd keys%128=64", "attention.fwd keys=192", "attention.fwd keys=256"},
      {"attention.fwd kv_heads<heads", "attention.fwd heads=4 kv_heads=2", "attention.fwd heads=4"},
      {"conv.fwd filter>=in+1", "conv.fwd in=4x2 filter=3", "conv.fwd in=4x3 filter=3"},
      {"* n=2..8", "conv.fwd n=8", "conv.fwd n=9"},
      {"* n=..0|5..", "conv.fwd n=-1", "conv.fwd n=4"},
      {"* n>=1", "conv.fwd", "tensor"},
      {"* stride=2", "conv.fwd stride=2", "conv.fwd stride=2x1"},
      {"* stride=2x1", "conv.fwd stride=2x1", "conv.fwd stride=1x2"},
      {"* stride>1", "conv.fwd stride=1x2", "conv.fwd"},
      {"* dims<1", "tensor dims=4x0x4", "tensor dims=1x1x1"},
      {"* stride*dilation>=6", "conv.fwd stride=2x1 dilation=3x1",
       "conv.fwd stride=2x1 dilation=1x3"},
      {"* in+2*pad>2^31-1", "conv.fwd in=2x1 pad=1073741823x0", "conv.fwd pad=1073741823x0"},
      {"* rank(dims)=2", "tensor dims=3x3", "tensor dims=3x3x3"},
      {"* w.elements=2^4", "conv.fwd c=2 k=8", "conv.fwd n=16"},
      {"* elements>=2^62", "tensor dims=4294967296x4294967296x2", "tensor dims=4294967296x2"},
      {"* engine=28", "conv.fwd engine=28,tile_size:2", "conv.fwd engine=280"},
      {"* given=x.strides", "conv.fwd x.strides=2x1x1x1", "conv.fwd x.strides=1x1x1x1"},
      {"* node=cmp_*", "fusion graph=abs,cmp_lt:row", "fusion graph=abs"},
      {"* node=add:row", "fusion graph=add:row", "fusion graph=add:full"},
      {"* prologue=abs", "fusion graph=abs,conv", "fusion graph=conv,abs"},
      {"* alpha=0.50", "conv.fwd alpha=0.5", "conv.fwd"},
      {"conv.fwd breaks=conv.stride-positive", "conv.fwd stride=0", "conv.fwd dilation=0"}};
  for (const auto& [pattern, inside, outside] : examples) {
    EXPECT_TRUE(matches(pattern, inside)) << pattern;
    EXPECT_FALSE(matches(pattern, outside)) << pattern;
  }
}

TEST(KnownIssues, AListMayHaveAnyLineEndsAndNoBreakSpaces) {
  const KnownIssues issues = parse_known_issues(
      "[[issue]]\rsignature\xC2\xA0= 'crash\xC2\xA0*'\r\nreason = 'r'\r", "list");
  EXPECT_NE(find_known_issue(issues, "crash f(x) SIGFPE", parse_case("conv.fwd"),
                             environment_of("cuDNN 9.19.1", "l4")),
            nullptr);
}

TEST(KnownIssues, AnEntryCoversOnlyItsVersionsAndGpus) {
  const KnownIssues issues = parse_known_issues(
      "[[issue]]\nsignature = 'crash * SIGFPE'\nversions = ['8.9.7', '9.12..9.19']\ngpus = 'l4, "
      "rtx4090'\nreason = 'r'",
      "list");
  const auto covers = [&](const char* signature, const char* title, const char* gpu) {
    return find_known_issue(issues, signature, parse_case("conv.fwd"),
                            environment_of(title, gpu)) != nullptr;
  };
  EXPECT_TRUE(covers("crash f(x) SIGFPE", "cuDNN 9.19.1", "NVIDIA L4"));
  EXPECT_TRUE(covers("crash f(x) SIGFPE", "cuDNN 8.9.7", "NVIDIA GeForce RTX 4090"));
  EXPECT_FALSE(covers("crash f(x) SIGSEGV", "cuDNN 9.19.1", "l4"));
  EXPECT_FALSE(covers("crash f(x) SIGFPE", "cuDNN 9.20.0", "l4"));
  EXPECT_FALSE(covers("crash f(x) SIGFPE", "cuDNN 8.9.6", "l4"));
  EXPECT_FALSE(covers("crash f(x) SIGFPE", "cuDNN 9.19.1", "NVIDIA L40S"));
}

TEST(KnownIssues, AFaultOfPlanningIsCoveredAlsoWhereAnExcludedCaseRan) {
  const auto names = [](const std::string& tier, const std::string& signature) {
    return parse_known_issues(
               "[[issue]]\nsignature = 'crash matmul graph f(x) SIGFPE'\nreason = "
               "'r'\ntier = '" +
                   tier + "'",
               "list")
        .front()
        .names(signature);
  };
  EXPECT_TRUE(names("plan", "crash matmul graph excluded f(x) SIGFPE"));
  EXPECT_FALSE(names("plan", "crash matmul graph illegal f(x) SIGFPE"));
  EXPECT_FALSE(names("execute", "crash matmul graph excluded f(x) SIGFPE"));
}

TEST(KnownIssues, AnEntryCoversOnlyItsTargetAndItsLibrary) {
  const auto covers = [](const std::string& keys, const char* target, const char* detail) {
    Environment environment;
    environment.target = static_cast<TargetKind>(find_word("target", target, target_names()));
    const KnownIssues issues = parse_known_issues("[[issue]]\nreason = 'r'\n" + keys, "list");
    return find_known_issue(issues, "crash onednn", parse_case("conv.fwd"), environment,
                            site_in(detail)) != nullptr;
  };
  EXPECT_TRUE(covers("signature = '*'", "stand-in", ""));
  EXPECT_FALSE(covers("signature = '*'\ntarget = 'cudnn'", "onednn", ""));
  EXPECT_TRUE(covers("signature = '*'\ntarget = 'onednn'", "onednn", ""));
  // Lists from before there was a target.
  EXPECT_TRUE(covers("signature = '*'", "onednn", ""));
  EXPECT_FALSE(covers("signature = 'crash onednn'", "cudnn", ""));
  const char* crash = "SIGFPE in f(x), at libcudnn_graph.so.9+0xf62f2. More";
  EXPECT_TRUE(covers("signature = '*'\nlibrary = 'libcudnn_graph.so.9'", "cudnn", crash));
  EXPECT_TRUE(covers("signature = '*'\nlibrary = 'libcudnn_graph*+0xf62f2'", "cudnn", crash));
  EXPECT_FALSE(covers("signature = '*'\nlibrary = 'libcudnn_graph.so.9+0xf6277'", "cudnn", crash));
  EXPECT_FALSE(covers("signature = '*'\nlibrary = 'libcudnn_ops*'", "cudnn", crash));
}

TEST(KnownIssues, AMistakeIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> examples{
      {"gpu = 'h100'", "list: line 4, 'gpu': unknown key 'gpu'; did you mean 'gpus'?"},
      {"case = 'conv.fwd strid>1'", "'strid>1': unknown field 'strid'; did you mean 'stride'?"},
      {"case = 'conv.fwd type=f61'", "did you mean 'f16'?"},
      {"case = 'conv.fwd n >= 2'", "no spaces"},
      {"case = 'conv.fwd type>f16'", "takes = and != only"},
      {"case = 'conv.fwd n=8..2'", "the range is empty"},
      {"case = []", "the list is empty"},
      {"versions = '9.19..9.12'", "a rising range"},
      {"calibrated = true", "needs an 'example'"},
      {"example = 'conv.fwd'\ncalibrated = true\ncures = 'sink=0'", "does not change the example"},
      {"leak_kib = '1M'", "whole number"},
      {"case = 'tensor'\nexample = 'conv.fwd'", "does not fit"},
      {"erratic = true", "needs a 'case'"},
      {"id = unquoted", "list: line 4, column"},
      {"[[issue]]\nreason = 'r'", "list: line 4: the entry has no 'signature'"},
      {"[[issues]]", "each entry starts with [[issue]]"}};
  for (const auto& [line, message] : examples) {
    const std::string text = "[[issue]]\nsignature = 'crash *'\nreason = 'r'\n" + line;
    EXPECT_THAT([&] { parse_known_issues(text, "list"); },
                testing::ThrowsMessage<InputError>(HasSubstr(message)));
  }
}

TEST(KnownIssues, EveryDefaultEntryIsBoundAndCanBeChecked) {
  KnownIssues issues = load_known_issues();
  std::erase_if(issues, [](const KnownIssue& issue) { return issue.advisory.has_value(); });
  ASSERT_GT(issues.size(), 10);
  for (const KnownIssue& issue : issues) {
    EXPECT_FALSE(issue.patterns.empty() || issue.examples.empty()) << issue.id;
    EXPECT_FALSE(issue.applies_to_version(newest_version)) << issue.id;
  }
}

TEST(Evidence, KeepsWhatTheShrunkCaseNeeds) {
  Finding finding;
  finding.line = "attention.bwd type=f16 heads=0";
  Evidence evidence(finding);
  evidence.add(parse_case("attention.bwd type=f16 n=0 heads=4"));
  EXPECT_EQ(evidence.pattern(), "attention.bwd api=graph type=f16 heads<=0");
}

TEST(Evidence, GivesTheNarrowestPatternOverTheFieldsThatMatter) {
  Finding finding;
  finding.line = "conv.dgrad type=f16 stride=3x1 dilation=800x1 heuristic=a";
  finding.fields = {{"layout=nchw", {"nhwc"}, {}}, {"n=1", {}, {"2"}}};
  Evidence evidence(finding);
  evidence.add(parse_case("conv.dgrad type=bf16 n=9 stride=1x50 dilation=2x70"));
  EXPECT_EQ(evidence.pattern(),
            "conv.dgrad api=graph type=bf16|f16 layout=nchw stride>=3 dilation>=70");
}

TEST(Advisory, ForAMistypedGpuIsRefused) {
  const auto with_gpu = [](const std::string& gpu) {
    return parse_known_issues(
        "[[advisory]]\nid = 'a'\nsymptom = 'crash'\ncase = 'conv.fwd'\n"
        "reason = 'r'\nsource = 's'\ngpus = '" +
            gpu + "'",
        "team.toml");
  };
  for (const char* gpu : {"h100", "NVIDIA H100 80GB HBM3", "A100-SXM4-80GB", "RTX 4090", "V100"})
    EXPECT_EQ(with_gpu(gpu).at(0).gpus, Words{gpu});
  for (const char* gpu : {"h1000", "hopper", "sm90", "b20"})
    EXPECT_THROW(with_gpu(gpu), InputError) << gpu;
}

}  // namespace
}  // namespace dnnfuzz
