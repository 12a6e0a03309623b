#include "suites/harness/execute/further_cases.h"

namespace dnnfuzz {
namespace {

/// In a longer sum of terms of either sign, the bound outgrows what a narrow accumulator loses.
constexpr int64_t longest_signed_sum = 1024;

/// A workload's layer, or a case that is as large as one.
bool is_layer(const Case& subject, const Tensors& tensors, bool is_own) {
  // No field marks a layer of the legacy API.
  const int64_t fewest_elements = int64_t{1} << (is_own && subject.is_legacy() ? 12 : 16);
  if (subject.is_set("data")) return false;
  if (subject.has("heuristic") && subject.word("heuristic") == "framework") return true;
  return std::ranges::any_of(
      tensors, [=](const Tensor& tensor) { return tensor.elements() >= fewest_elements; });
}

}  // namespace

FurtherCases further_cases(const Case& subject, const ValueJudge& judge, bool is_own) {
  FurtherCases further;
  const auto add = [&](const std::string& data) {
    if (data != subject.word("data"))
      further.on_same_plans.push_back(Case(subject).set("data", data).normalize());
  };
  for (int64_t step = 1; subject.has("datasets") && step < subject.integer("datasets"); ++step)
    further.on_same_plans.push_back(
        Case(subject).set("seed", saturating_add(subject.integer("seed"), step)).normalize());

  const Oracle& oracle = *subject.op().oracle();
  const std::optional<Formula> formula = oracle.formula(subject);
  const bool is_real_layer = is_layer(subject, judge.tensors(), is_own);
  const bool has_checksum = !formula || formula->checksum;
  if (formula && !formula->exact_data.empty()) {
    const bool is_exact = std::ranges::count(formula->exact_data, subject.word("data")) > 0;
    if (is_real_layer || (judge.is_sampled() && !is_exact))
      std::ranges::for_each(formula->exact_data, add);
  } else if (judge.is_sampled() && has_checksum && !judge.data().is_integral) {
    add("exact");
  } else if (judge.is_sampled() && formula && formula->class_of && !has_checksum) {
    add("periodic");
  }
  if (!is_real_layer) return further;
  add("real");
  if (has_checksum && oracle.terms(subject) > longest_signed_sum) add("positive");
  if (formula) further.on_own_plan = formula->telling_case;
  return further;
}

}  // namespace dnnfuzz
