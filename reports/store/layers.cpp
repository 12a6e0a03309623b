#include "reports/store/layers.h"

#include "reports/faults/buckets.h"
#include "reports/policy/advisory_verdict.h"
#include "reports/store/results.h"

namespace dnnfuzz {
namespace {

void withdraw_default_excuse(Finding& finding) {
  if (!finding.is_known() || !fails(FailOn::unlisted, traits_of(finding))) return;
  finding.detail += std::string(finding.detail.ends_with('.') ? "" : ".") +
                    " The default list has it as " + finding.known_id +
                    ", which excuses no layer of a workload.";
  finding.known_id = finding.known_reason = "";
  finding.is_known_by_default = false;
}

LayerIssue issue_of(const Finding& finding, const RunFacts& facts) {
  const std::string change = finding.is_known() ? "known-finding" : "new-finding";
  if (!facts.fails_for(finding)) return {change, Consequence::accepted};
  if (finding.doubt.empty()) return {change, Consequence::fails};
  if (finding.tries == 0) return {change, Consequence::unexamined};
  return {change, finding.is_open ? Consequence::open : Consequence::unconfirmed, finding.doubt};
}

/// Names the layer in each finding that it shows.
std::vector<LayerIssue> issues_of(const Result& layer, Run& run) {
  if (!is_finding(layer.verdict)) return {};
  std::vector<LayerIssue> issues;
  const auto add_those_of = [&](const Cause& cause) {
    for (std::vector<Finding>* findings : {&run.findings, &run.unconfirmed}) {
      for (Finding& finding : *findings) {
        if (finding.original != layer.line && !absorbs(cause_of(finding), cause)) continue;
        add_layers(run.facts.workloads, layer.line, finding);
        withdraw_default_excuse(finding);
        issues.push_back(issue_of(finding, run.facts));
      }
    }
  };
  add_those_of(cause_of(layer));
  // A crash that comes of spoiled memory may have had other frames in a fresh process.
  if (issues.empty()) add_those_of({layer.signature});
  // `bench` looks into no fault.
  if (issues.empty()) issues.push_back({"new-finding", Consequence::fails});
  return issues;
}

}  // namespace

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

void judge_layers(const std::filesystem::path& folder, Run& run) {
  const Environment& environment = run.facts.environment;
  ModelEvidence evidence{environment.gpu, environment.gpu_bytes, environment.depth};
  const BuildAnswers answers{environment, layer_results(folder, run.facts.workloads)};
  for (const auto& [line, result] : answers.results)
    evidence.layers[line] = {.after = result, .issues = issues_of(result, run)};
  std::ranges::sort(run.findings, ranks_before);
  if (run.facts.assignment.shards > 1) return;
  for (const Workload& workload : run.facts.workloads) {
    // The build is the one that its user has, so a layer stays in a defect, and enters none.
    run.models.emplace_back(judge_model(workload, evidence)).advisories =
        match_advisories(workload, built_in_advisories(), &answers, answers);
  }
}

}  // namespace dnnfuzz
