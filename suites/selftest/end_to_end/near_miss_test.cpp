// Each entry of the default list is as narrow as its evidence: a case just outside its pattern is
// not excused, and the library gets that case right.
#include "reference/ops/parse.h"
#include "reports/faults/known.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

class NearMiss : public Driving {
 protected:
  NearMiss() {
    const std::string text =
        read_user_file(DNNFUZZ_SOURCE "/suites/selftest/fixtures/near-misses.txt", 1 << 20);
    for (const std::string& line : split(text, '\n')) {
      if (const size_t mark = line.find("  # "); mark != std::string::npos)
        misses.emplace(line.substr(mark + 4), parse_case(line.substr(0, mark)));
    }
    // These are held to their cures, on the build under test.
    std::erase_if(narrow,
                  [](const KnownIssue& issue) { return !issue.cures.empty() || issue.advisory; });
  }

  std::map<std::string, Case> misses;
  KnownIssues narrow = load_known_issues();
};

TEST_F(NearMiss, NoEntryFitsItsOwn) {
  EXPECT_EQ(narrow.size(), misses.size());
  for (const KnownIssue& issue : narrow) {
    ASSERT_TRUE(misses.contains(issue.id)) << issue.id;
    const Case& miss = misses.at(issue.id);
    // This one covers every case of its ops.
    if (issue.id != "norm-barriers-under-synccheck") {
      EXPECT_EQ(&miss.op(), &parse_case(issue.examples.front()).op()) << issue.id;
    }
    EXPECT_FALSE(issue.fits(miss)) << issue.id;
  }
}

/// An entry that only a kernel can show has no answer without a GPU.
TEST_F(NearMiss, IsSoundOnTheRealLibraryOrElseTheCaseOfAnotherEntry) {
  Words lines;
  for (const KnownIssue& issue : narrow) {
    if (issue.tier < Tier::execute) lines.push_back(misses.at(issue.id).line());
  }
  write_file(folder / "misses.txt", join(lines, "\n"));
  const Answer answer =
      shell("env -u DNNFUZZ_DRIVER_LIBRARY $DNNFUZZ replay --json --gpu h100 misses.txt");
  const Words results = split(trim(answer.out), '\n');
  ASSERT_EQ(results.size(), lines.size()) << answer.errors;
  const KnownIssues all = load_known_issues();
  size_t sound = 0;
  for (const std::string& text : results) {
    const Json result = Json::parse(text);
    const std::string signature = result.value("signature", "");
    const Case subject = parse_case(result.at("case").get<std::string>());
    const auto has_it = [&](const KnownIssue& issue) {
      return issue.names(signature) && issue.fits(subject);
    };
    EXPECT_TRUE(signature.empty() || std::ranges::any_of(all, has_it)) << text;
    sound += signature.empty() ? 1 : 0;
  }
  EXPECT_GT(sound, lines.size() * 3 / 4);
}

}  // namespace
}  // namespace dnnfuzz
