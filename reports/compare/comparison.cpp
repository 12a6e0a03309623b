#include "reports/compare/comparison.h"

namespace dnnfuzz {

void Change::show(const ResultPair& pair) {
  const Result& telling = difference.kind == ChangeKind::fixed_finding ? pair.before : pair.after;
  finding.signature = telling.signature;
  finding.line = telling.line;
  finding.describe_as(telling);
  finding.tier = std::max(pair.before.tier, pair.after.tier);
  before = answer_line(pair.before);
  after = answer_line(pair.after);
}

int64_t BuildComparison::regressions() const {
  return std::ranges::count_if(changes, &Change::is_regression);
}

int64_t Qualification::regressions() const {
  int64_t count = 0;
  for (const BuildComparison& comparison : comparisons) count += comparison.regressions();
  return count;
}

std::string Qualification::shortfall() const {
  if (!not_reached.empty())
    return "it was interrupted before it reached " + join(not_reached, ", ");
  for (const BuildComparison& comparison : comparisons) {
    if (comparison.shortfall.empty()) continue;
    return (comparisons.size() > 1 ? comparison.gpu() + ": " : "") + comparison.shortfall;
  }
  return "";
}

Grounds Qualification::grounds() const {
  Grounds grounds{.failures = regressions(), .shortfall = shortfall()};
  for (const BuildComparison& comparison : comparisons) {
    if (grounds.failures == 0)
      grounds.own_faults += comparison.before.harness_errors + comparison.after.harness_errors;
  }
  return grounds;
}

std::string Qualification::verdict() const {
  const Conclusion conclusion = conclusion_of(grounds());
  if (conclusion == Conclusion::failed) return "regressed";
  return conclusion == Conclusion::passed ? "qualified" : "incomplete";
}

}  // namespace dnnfuzz
