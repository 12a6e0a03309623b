#include "suites/conformance/named_case.h"

#include <gmock/gmock.h>

#include <set>

#include "reference/core/data.h"
#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"

namespace dnnfuzz::conformance {
namespace {

bool is_published(const NamedCase& named) {
  return named.suite == "reports" || named.suite == "defects";
}

TEST(NamedCases, HaveNamesOfTheirOwnThatAFilterCanSelect) {
  std::set<std::string> names;
  for (const NamedCase& named : named_cases()) {
    EXPECT_TRUE(names.insert(named.suite + "." + named.name).second) << named.name;
    EXPECT_THAT(named.name, testing::MatchesRegex("[a-z0-9_.]+"));
  }
  EXPECT_GT(names.size(), 700);
}

TEST(NamedCases, MeetEveryRuleFromBothSides) {
  std::map<std::string, std::string> lines;
  for (const NamedCase& named : named_cases()) {
    if (named.suite == "rules") lines[named.name] = named.line;
  }
  for (const Op* op : all_ops()) {
    for (const Rule* rule : op->rules()) {
      std::string name(rule->id);
      std::ranges::replace(name, '-', '_');
      for (const char* side : {".inside", ".outside"}) {
        ASSERT_TRUE(lines.contains(name + side)) << name << side;
        const Case subject = parse_case(lines[name + side]);
        const int64_t gpu = rule->gpus == 0 ? 0 : 10 * (int64_t{std::bit_width(rule->gpus)} - 1);
        const Rules broken = expectation_of(subject, rule->from_version, gpu).broken;
        EXPECT_EQ(std::ranges::count(broken, rule), std::string_view(side) == ".outside" ? 1 : 0)
            << name << side;
      }
    }
  }
}

TEST(NamedCases, RunEveryOpInEachOfItsApis) {
  std::set<std::string> seen;
  for (const NamedCase& named : named_cases()) {
    if (named.suite == "ops" && named.must_run)
      seen.insert(named.line.substr(0, named.line.find(" type=")));
  }
  for (const Op* op : all_ops()) {
    for (const std::string& api : op->oracle() == nullptr ? Words{} : op->fields().front().words)
      EXPECT_TRUE(seen.contains(op->name() + " api=" + api)) << op->name() << " " << api;
  }
}

TEST(NamedCases, TheNetworksHoldOnlyLegalCases) {
  for (const NamedCase& named : named_cases()) {
    if (named.suite == "rules" || is_published(named) || named.suite == "failures") continue;
    EXPECT_THAT(expectation_of(parse_case(named.line)).broken, testing::IsEmpty()) << named.line;
  }
}

TEST(NamedCases, AGpuCanRunEveryLegalReport) {
  for (const NamedCase& named : named_cases()) {
    const Case subject = parse_case(named.line);
    if (!is_published(named) || !expectation_of(subject).is_legal() ||
        subject.op().oracle() == nullptr)
      continue;
    EXPECT_LE(naive_work(subject), 1e14) << named.line;
    EXPECT_FALSE(make_data(subject, subject.op().tensors(subject)).lacks_forward_pass)
        << named.line;
  }
}

TEST(NamedCases, AMistakeNamesItsLine) {
  EXPECT_THAT([] { parse_suite("mine", "\ntensor # one rusn"); },
              testing::ThrowsMessage<InputError>(
                  testing::HasSubstr("mine: line 2: unknown demand 'rusn'; did you mean 'runs'?")));
}

}  // namespace
}  // namespace dnnfuzz::conformance
