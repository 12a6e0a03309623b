#include "reports/compare/pairing.h"

#include <fmt/core.h>

#include "reports/store/results.h"

namespace dnnfuzz {
namespace {

/// Gives each line once. Of a line that was run several times, the worst result speaks.
class DistinctLines {
 public:
  explicit DistinctLines(const std::filesystem::path& folder)
      : results_(folder, StoredResults::Order::by_line), ahead_(results_.next()) {}

  std::optional<Result> next() {
    std::optional<Result> worst = std::move(ahead_);
    for (ahead_.reset(); worst && (ahead_ = results_.next()) && ahead_->line == worst->line;) {
      if (standing_of(*ahead_) > standing_of(*worst)) worst = ahead_;
    }
    return worst;
  }

 private:
  StoredResults results_;
  std::optional<Result> ahead_;
};

std::string or_none(const std::string& text) { return text.empty() ? "none" : text; }

}  // namespace

Words incomparable_facts(const Environment& before, const Environment& after) {
  Words facts;
  const auto check = [&](std::string_view what, const std::string& old, const std::string& now) {
    if (old != now) facts.push_back(fmt::format("{}: {} against {}", what, old, now));
  };
  check("other targets", name_of(before.target), name_of(after.target));
  check("other tiers", name_of(before.depth), name_of(after.depth));
  if (std::min(before.depth, after.depth) == Tier::descriptor) return facts;
  const auto gpu = [](const Environment& side) {
    return (side.is_gpu_live ? "live " : "the profile ") + or_none(side.gpu);
  };
  check("other GPUs", gpu(before), gpu(after));
  // What a live GPU says of itself depends on the build that asks.
  if (facts.empty() && !before.is_gpu_live && before.profile != after.profile)
    facts.push_back("two different profiles named " + before.gpu);
  if (before.driver.empty() != after.driver.empty())
    check("with and without the driver library, which changes the list of engines",
          or_none(before.driver), or_none(after.driver));
  return facts;
}

std::pair<int64_t, int64_t> for_each_pair(const std::filesystem::path& before,
                                          const std::filesystem::path& after,
                                          const std::function<void(const ResultPair&)>& visit) {
  DistinctLines old_lines(before);
  DistinctLines new_lines(after);
  std::optional<Result> old_result = old_lines.next();
  std::optional<Result> new_result = new_lines.next();
  std::pair<int64_t, int64_t> unmatched;
  while (old_result || new_result) {
    int order = old_result ? -1 : 1;
    if (old_result && new_result) order = old_result->line.compare(new_result->line);
    if (order != 0) ++(order < 0 ? unmatched.first : unmatched.second);
    if (order == 0) visit({std::move(*old_result), std::move(*new_result)});
    if (order <= 0) old_result = old_lines.next();
    if (order >= 0) new_result = new_lines.next();
  }
  return unmatched;
}

}  // namespace dnnfuzz
