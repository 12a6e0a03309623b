#include "reports/policy/model_verdict.h"

#include <fmt/core.h>

#include "reference/core/op.h"
#include "reference/core/outcome.h"
#include "reports/faults/lines.h"

namespace dnnfuzz {
namespace {

std::string brief_answer(const Result& result, Tier deepest) {
  if (is_finding(result.verdict)) return name_of(result.verdict) + ": " + result.signature.what;
  switch (depth_of(result, deepest)) {
    case LayerDepth::none: return "no answer";
    case LayerDepth::declined:
      if (result.reason.kind == Reason::inexpressible) return "no such form";
      return result.verdict == Verdict::refused ? "illegal" : "no engine";
    case LayerDepth::descriptors: return "descriptors accepted";
    default: break;
  }
  return fmt::format("engine {}, {}", engine_family(result.first_engine),
                     describe_bytes(result.workspace_bytes));
}

std::string reason_of(const LayerOutcome& layer) {
  if (layer.decision != Decision::hold) return layer.note;
  if (layer.before.empty()) return layer.after;
  return fmt::format("{}, from {} to {}", layer.change, layer.before, layer.after);
}

std::pair<Decision, std::string> decision_on(const LayerIssue& issue) {
  switch (issue.consequence) {
    case Consequence::harmless: return {Decision::go, ""};
    case Consequence::accepted: return {Decision::go, "your list of known issues accepts it"};
    case Consequence::unconfirmed: return {Decision::go, "not confirmed: " + issue.doubt};
    case Consequence::open: return {Decision::not_tested, "not confirmed: " + issue.doubt};
    case Consequence::unexamined: return {Decision::not_tested, "it was not looked into"};
    case Consequence::shared:
      return {Decision::not_tested, "it fails on both builds, which hides any change"};
    case Consequence::fails: break;
  }
  return {Decision::hold, ""};
}

/// Every issue counts, so one that is accepted cannot stand in for another.
void weigh_issues(const std::vector<LayerIssue>& issues, LayerOutcome& outcome) {
  for (const LayerIssue& issue : issues) {
    const auto [decision, note] = decision_on(issue);
    if (&issue != &issues.front() && decision <= outcome.decision) continue;
    outcome.change = issue.change;
    outcome.decision = decision;
    outcome.note = note;
  }
}

class ModelJudge {
 public:
  ModelJudge(const Workload& workload, const ModelEvidence& evidence)
      : workload_(workload),
        evidence_(evidence),
        verdict_{.name = workload.name, .gpu = evidence.gpu} {}

  ModelVerdict judge() {
    for (const Layer& layer : workload_.layers) add(layer);
    for (const LayerWithoutCase& layer : workload_.not_captured)
      verdict_.layers.push_back(
          {layer.name, "", 1, "not-captured", Decision::not_tested, "", "", layer.reason});
    note_scope();
    decide();
    return verdict_;
  }

 private:
  [[nodiscard]] LayerDepth depth(const Result& result) const {
    return depth_of(result, evidence_.deepest);
  }

  void add(const Layer& layer) {
    const bool is_other_form = layer.is_other_form;
    const auto found = evidence_.layers.find(layer.line);
    if (found == evidence_.layers.end()) {
      if (!is_other_form)
        verdict_.layers.push_back({layer.name, layer.line, layer.count, "not-tested",
                                   Decision::not_tested, "", "", "it was not run"});
      return;
    }
    const LayerEvidence& seen = found->second;
    // A framework does not take a form that the release lacks, so that is no layer of the model.
    if (is_other_form && depth(seen.after) == LayerDepth::declined && seen.issues.empty()) return;
    if (!is_other_form) reached_[depth(seen.after)].insert(layer.line);
    verdict_.layers.push_back(outcome_of(layer, seen));
  }

  [[nodiscard]] LayerOutcome outcome_of(const Layer& layer, const LayerEvidence& seen) const {
    LayerOutcome outcome{layer.name, layer.line, layer.count, change_of_engine(seen)};
    if (seen.before) outcome.before = brief_answer(*seen.before, evidence_.deepest);
    outcome.after = brief_answer(seen.after, evidence_.deepest);
    if (seen.slowdown.before > 0) {
      outcome.before += ", " + time_text(seen.slowdown.before);
      outcome.after += ", " + time_text(seen.slowdown.after);
    }
    outcome.sizes = layer.sizes;
    weigh_issues(seen.issues, outcome);
    if (outcome.decision != Decision::go) return outcome;
    if (const std::string why = why_untested(layer, seen); !why.empty()) {
      outcome.change = "not-tested";
      outcome.decision = Decision::not_tested;
      outcome.note = why;
    }
    return outcome;
  }

  [[nodiscard]] std::string change_of_engine(const LayerEvidence& seen) const {
    if (depth(seen.after) == LayerDepth::declined) return "declined";
    if (!seen.before) return same_layer;
    if (depth(*seen.before) == LayerDepth::declined) return "gained-support";
    return seen.before->first_engine == seen.after.first_engine ? same_layer : changed_knobs;
  }

  /// For a layer that none of its issues stops.
  [[nodiscard]] std::string why_untested(const Layer& layer, const LayerEvidence& seen) const {
    const Result& after = seen.after;
    const Result& before = seen.before ? *seen.before : after;
    if (depth(after) == LayerDepth::none) return why_not_reached(after);
    if (depth(before) == LayerDepth::none) return why_not_reached(before);
    if (std::ranges::count(seen.issues, Consequence::accepted, &LayerIssue::consequence) > 0)
      return "";
    if (after.verdict == Verdict::refused || after.verdict == Verdict::lenient)
      return "the case breaks the rule " + after.rule;
    if (depth(after) != LayerDepth::declined) return why_not_fitting(after, evidence_.gpu_bytes);
    if (is_finding(before.verdict) && !layer.is_other_form)
      return "the old build fails on it, and the new one has no engine";
    const bool has_lost_its_form = depth(before) > LayerDepth::declined && seen.issues.empty();
    return has_lost_its_form ? after.reason.text() : "";
  }

  void note_scope() {
    const std::map<LayerDepth, const char*> phrases{
        {LayerDepth::checked, "run, with their results checked"},
        {LayerDepth::sampled, "run, with only a part of their results checked"},
        {LayerDepth::ran, "run, with memory and repeatability checked but not their values"},
        {LayerDepth::planned, "planned"},
        {LayerDepth::descriptors, "tested only as far as the descriptors"},
        {LayerDepth::declined, "without an engine"},
        {LayerDepth::none, "without an answer"}};
    int64_t cases = 0;
    for (const auto& entry : reached_) cases += std::ssize(entry.second);
    for (const auto& [reach, lines] : reached_)
      (reach >= LayerDepth::planned ? verdict_.checked : verdict_.not_checked)
          .push_back(fmt::format("{} of {} {}", lines.size(), counted(cases, "distinct case"),
                                 phrases.at(reach)));
    if (evidence_.step_repeats > 0)
      verdict_.checked.push_back(
          fmt::format("a step was timed in {} pairs of processes", evidence_.step_repeats));
    if (evidence_.deepest < Tier::execute) {
      verdict_.not_checked.emplace_back("results and speed, since no kernel ran");
      if (std::ranges::any_of(workload_.layers, [](const Layer& layer) {
            return !traits_in(layer.line).card_only_engines.empty();
          }))
        verdict_.not_checked.emplace_back(
            "the engines that only a card shows (cuBLASLt's, FFT, Winograd), which may come first "
            "there");
    } else if (evidence_.step_repeats == 0) {
      verdict_.not_checked.emplace_back("speed, since no step was timed");
    }
    if (const auto missing = std::ssize(workload_.not_captured); missing > 0)
      verdict_.not_checked.push_back(
          counted(missing, "layer") +
          " that capture could not express (to accept that, delete the `# not captured` lines)");
    std::set<std::string> others;
    for (const LayerWithoutCase& layer : workload_.not_cudnn) others.insert(layer.name);
    if (!others.empty())
      verdict_.not_checked.push_back(counted(std::ssize(others), "layer") +
                                     " that the framework runs without cuDNN");
  }

  [[nodiscard]] std::string lack_of_evidence() const {
    if (!evidence_.shortfall.empty()) return evidence_.shortfall;
    if (evidence_.deepest == Tier::execute)
      return reached_.contains(LayerDepth::checked) || reached_.contains(LayerDepth::sampled)
                 ? ""
                 : "no layer's results were checked";
    return reached_.contains(LayerDepth::planned) ? "" : "no layer was planned";
  }

  void decide() {
    const auto worst = std::ranges::max_element(verdict_.layers, {}, &LayerOutcome::decision);
    if (worst == verdict_.layers.end() || worst->decision == Decision::go) {
      verdict_.reason = lack_of_evidence();
      verdict_.decision = verdict_.reason.empty() ? Decision::go : Decision::not_tested;
      return;
    }
    verdict_.decision = worst->decision;
    std::set<std::string> names;
    for (const LayerOutcome& layer : verdict_.layers) {
      if (layer.decision == worst->decision) names.insert(layer.name);
    }
    verdict_.reason = fmt::format(
        "{}{}: {}", name_with_sizes(*worst, verdict_.layers),
        names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", reason_of(*worst));
  }

  const Workload& workload_;
  const ModelEvidence& evidence_;
  ModelVerdict verdict_;
  std::map<LayerDepth, std::set<std::string>, std::greater<>> reached_;
};

}  // namespace

LayerDepth depth_of(const Result& result, Tier deepest) {
  const Reason::Kind reason = result.reason.kind;
  if (result.verdict == Verdict::unsupported || result.verdict == Verdict::refused ||
      reason == Reason::inexpressible || reason == Reason::unsupported)
    return LayerDepth::declined;
  if (result.verdict == Verdict::skipped || result.verdict == Verdict::harness_error ||
      result.is_deferred())
    return LayerDepth::none;
  if (result.tier == Tier::execute) {
    if (result.verdict == Verdict::inconclusive) return LayerDepth::ran;
    const bool is_whole = result.checked == Checked::all || is_finding(result.verdict);
    return is_whole ? LayerDepth::checked : LayerDepth::sampled;
  }
  if (result.tier == Tier::plan) return LayerDepth::planned;
  // Only a convolution has algorithms to choose among, which were then not asked for.
  const bool has_algorithms = traits_in(result.line).is_convolution() && deepest > Tier::descriptor;
  return has_algorithms && result.verdict == Verdict::pass ? LayerDepth::none
                                                           : LayerDepth::descriptors;
}

std::string why_not_reached(const Result& result) {
  if (result.verdict == Verdict::pass)
    return "the legacy API's algorithms need a live GPU; write api=graph, as PyTorch 2 uses";
  return result.reason.empty() ? result.detail : result.reason.text();
}

std::string why_not_fitting(const Result& result, int64_t gpu_bytes) {
  if (result.engines_planned == 0 || result.engines_run > 0) return "";
  const int64_t tensors = tensor_bytes(result.line);
  if (saturating_add(tensors, result.workspace_bytes) <= gpu_bytes) return "";
  return fmt::format("it does not fit: {} of tensors and {} of workspace, on a GPU with {}",
                     describe_bytes(tensors), describe_bytes(result.workspace_bytes),
                     describe_bytes(gpu_bytes));
}

ModelVerdict judge_model(const Workload& workload, const ModelEvidence& evidence) {
  return ModelJudge(workload, evidence).judge();
}

std::string name_with_sizes(const LayerOutcome& layer, const std::vector<LayerOutcome>& all) {
  if (layer.sizes.empty()) return layer.name;
  std::set<std::string> tried;
  Words alike;
  for (const LayerOutcome& other : all) {
    if (other.name != layer.name || other.sizes.empty()) continue;
    tried.insert(other.sizes);
    if (other.decision == layer.decision && other.change == layer.change &&
        std::ranges::count(alike, other.sizes) == 0)
      alike.push_back(other.sizes);
  }
  if (alike.size() == tried.size()) return layer.name + " at every size tried";
  return fmt::format("{} at {} ({} of {} sizes tried)", layer.name, join(alike, ", "), alike.size(),
                     tried.size());
}

std::string untested_model(const std::vector<ModelVerdict>& models) {
  const auto model = std::ranges::find(models, Decision::not_tested, &ModelVerdict::decision);
  if (model == models.end()) return "";
  return fmt::format("{} is not tested: {}", model->name, model->reason);
}

}  // namespace dnnfuzz
