#include "reports/store/layers.h"

#include "reports/known/known.h"
#include "reports/store/results.h"
#include "reports/triage/buckets.h"

namespace dnnfuzz {
namespace {

/// That NVIDIA's defect is on the default list does not make the user's model work.
void withdraw_default_excuse(Finding& finding) {
  if (!finding.is_known() ||
      std::ranges::count(load_known_issues(), finding.known_id, &KnownIssue::id) == 0)
    return;
  finding.detail +=
      " The default list has it as " + finding.known_id + ", which excuses no layer of a workload.";
  finding.known_id = finding.known_reason = "";
  finding.is_open = !finding.doubt.empty() && finding.tries == 0;
}

}  // namespace

Reach reach_of(const Result& result, Tier deepest) {
  const Reason::Kind reason = result.reason.kind;
  if (result.verdict == Verdict::unsupported || result.verdict == Verdict::refused ||
      reason == Reason::inexpressible || reason == Reason::unsupported)
    return Reach::declined;
  if (result.verdict == Verdict::skipped || result.verdict == Verdict::harness_error ||
      result.is_deferred())
    return Reach::none;
  if (result.tier == Tier::execute) {
    if (result.verdict == Verdict::inconclusive) return Reach::ran;
    const bool is_whole = result.checked == Checked::all || is_finding(result.verdict);
    return is_whole ? Reach::checked : Reach::sampled;
  }
  if (result.tier == Tier::plan) return Reach::planned;
  // Only a convolution has algorithms to choose among, which were then not asked for.
  const bool has_algorithms = op_in(result.line).starts_with("conv.") &&
                              op_in(result.line) != "conv.bias_grad" && deepest > Tier::descriptor;
  return has_algorithms && result.verdict == Verdict::pass ? Reach::none : Reach::descriptors;
}

std::string why_not_reached(const Result& result) {
  if (result.verdict == Verdict::pass)
    return "the legacy API's algorithms need a live GPU; write api=graph, as PyTorch 2 uses";
  return result.reason.empty() ? result.detail : result.reason.text();
}

std::map<std::string, Result> layer_results(const std::filesystem::path& folder,
                                            const Workloads& workloads) {
  const std::set<std::string> lines = lines_of(workloads);
  std::map<std::string, Result> found;
  StoredResults results(folder, StoredResults::Order::by_index, 0, std::ssize(lines));
  while (const std::optional<Result> result = results.next()) {
    if (lines.contains(result->line)) found.emplace(result->line, *result);
  }
  return found;
}

void add_layers(const Workloads& workloads, const std::string& line, Finding& finding) {
  const bool is_first = finding.layer_line.empty() || line == finding.original;
  Words names;
  for (const Workload& workload : workloads) {
    for (const Layer& layer : workload.layers) {
      if (layer.line == line) names.push_back(full_name(workload, layer.name));
    }
  }
  for (const std::string& name : names) std::erase(finding.layers, name);
  finding.layers.insert(is_first ? finding.layers.begin() : finding.layers.end(), names.begin(),
                        names.end());
  if (is_first) finding.layer_line = line;
  finding.is_practical = true;
}

void name_faulty_layers(const std::filesystem::path& folder, Run& run) {
  for (const auto& [line, result] : layer_results(folder, run.facts.workloads)) {
    for (std::vector<Finding>* findings : {&run.findings, &run.unconfirmed}) {
      for (Finding& finding : *findings) {
        if (!is_finding(result.verdict) ||
            (finding.original != line && !absorbs(finding.signature, result.signature)))
          continue;
        add_layers(run.facts.workloads, line, finding);
        withdraw_default_excuse(finding);
      }
    }
  }
  std::ranges::sort(run.findings, ranks_before);
}

}  // namespace dnnfuzz
