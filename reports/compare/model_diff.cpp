#include "reports/compare/model_diff.h"

#include <fmt/core.h>

#include "reference/core/outcome.h"
#include "reports/page/parts.h"
#include "reports/render/text.h"
#include "reports/store/layers.h"
#include "reports/triage/buckets.h"

namespace dnnfuzz {
namespace {

std::string brief_answer(const Result& result, Tier deepest) {
  if (is_finding(result.verdict)) return name_of(result.verdict) + ": " + result.signature.what;
  switch (reach_of(result, deepest)) {
    case Reach::none: return "no answer";
    case Reach::declined:
      if (result.reason.kind == Reason::inexpressible) return "no such form";
      return result.verdict == Verdict::refused ? "illegal" : "no engine";
    case Reach::descriptors: return "descriptors accepted";
    default: break;
  }
  return fmt::format("engine {}, {}", engine_family(result.first_engine),
                     describe_bytes(result.workspace_bytes));
}

class ModelJudge {
 public:
  ModelJudge(const ModelDiff& model, BuildComparison& comparison, const Differ& differ,
             bool has_open_doubt)
      : model_(model),
        comparison_(comparison),
        has_open_doubt_(has_open_doubt),
        deepest_(std::min(comparison.before.facts.environment.depth,
                          comparison.after.facts.environment.depth)),
        verdict_{.name = model.workload.name,
                 .gpu = comparison.gpu(),
                 .peak_workspace = model.peak_workspace(),
                 .workspace_limit = differ.workspace_limit(model.peak_workspace().before),
                 .plan_seconds = model.plan_seconds(),
                 .step_seconds = model.step_seconds} {}

  ModelVerdict judge() {
    for (const Layer& layer : model_.workload.layers) add(layer);
    for (const LayerWithoutCase& layer : model_.workload.not_captured)
      verdict_.layers.push_back(
          {layer.name, "", 1, "not-captured", Decision::not_tested, "", "", layer.reason});
    note_scope();
    decide();
    return verdict_;
  }

 private:
  void add(const Layer& layer) {
    LayerOutcome outcome{layer.name, layer.line, layer.count};
    const auto found = model_.layers.find(layer.line);
    if (found == model_.layers.end()) {
      leave_untested("not-tested", "it was not run", outcome);
    } else {
      const LayerDiff& diff = found->second;
      describe(diff, outcome);
      const Reach reach = reach_of(diff.pair.after, deepest_);
      // A framework does not take a form that the release lacks, so that is no layer of the model.
      if (layer.count == 0 && reach == Reach::declined && diff.differences.empty()) return;
      if (layer.count > 0) reached_[reach].insert(layer.line);
    }
    verdict_.layers.push_back(outcome);
  }

  static void leave_untested(const char* change, const std::string& why, LayerOutcome& outcome) {
    outcome.change = change;
    outcome.decision = Decision::not_tested;
    outcome.note = why;
  }

  void describe(const LayerDiff& layer, LayerOutcome& outcome) const {
    const auto& [before, after] = layer.pair;
    outcome.before = brief_answer(before, deepest_);
    outcome.after = brief_answer(after, deepest_);
    if (layer.slowdown) {
      outcome.before += ", " + time_text(layer.slowdown->before);
      outcome.after += ", " + time_text(layer.slowdown->after);
    }
    if (!layer.differences.empty()) describe_change(layer, outcome);
    if (outcome.decision != Decision::go) return;
    const Reach old_reach = reach_of(before, deepest_);
    const Reach new_reach = reach_of(after, deepest_);
    if (old_reach == Reach::none || new_reach == Reach::none) {
      leave_untested("not-tested", why_not_reached(new_reach == Reach::none ? after : before),
                     outcome);
    } else if (!layer.differences.empty()) {
      return;
    } else if (after.verdict == Verdict::refused || after.verdict == Verdict::lenient) {
      leave_untested("not-tested", "the case breaks the rule " + after.rule, outcome);
    } else if (new_reach == Reach::declined && old_reach > Reach::declined) {
      leave_untested("not-tested", after.reason.text(), outcome);
    } else if (old_reach == Reach::declined) {
      outcome.change =
          new_reach == Reach::declined ? "declined" : name_of(ChangeKind::gained_support);
    } else if (before.first_engine != after.first_engine) {
      outcome.change = changed_knobs;
    }
  }

  void describe_change(const LayerDiff& layer, LayerOutcome& outcome) const {
    const Change* change = change_of(layer, comparison_.changes);
    const ChangeKind kind =
        (change == nullptr ? layer.differences.front() : change->difference).kind;
    outcome.change = name_of(kind);
    if (kind == ChangeKind::shared_finding) {
      if (!layer.is_waived)
        leave_untested("shared-finding", "it fails on both builds, which hides any change",
                       outcome);
    } else if (change == nullptr) {
      leave_untested("not-tested", "the builds differ on it, and that was not looked into",
                     outcome);
    } else if (layer.is_waived) {
      outcome.note = "your list of known issues accepts it";
    } else if (!change->finding.doubt.empty()) {
      outcome.note = "not confirmed: " + change->finding.doubt;
      if (has_open_doubt_ && kind == ChangeKind::new_finding)
        outcome.decision = Decision::not_tested;
    } else if (change->is_regression) {
      outcome.decision = Decision::hold;
    }
  }

  void note_scope() {
    const std::map<Reach, const char*> phrases{
        {Reach::checked, "run, with their results checked"},
        {Reach::sampled, "run, with only a part of their results checked"},
        {Reach::ran, "run, with memory and repeatability checked but not their values"},
        {Reach::planned, "planned"},
        {Reach::descriptors, "tested only as far as the descriptors"},
        {Reach::declined, "without an engine on the new build"},
        {Reach::none, "without an answer"}};
    int64_t cases = 0;
    for (const auto& entry : reached_) cases += std::ssize(entry.second);
    for (const auto& [reach, lines] : reached_)
      (reach >= Reach::planned ? verdict_.checked : verdict_.not_checked)
          .push_back(fmt::format("{} of {} {}", lines.size(), counted(cases, "distinct case"),
                                 phrases.at(reach)));
    if (model_.step_repeats > 0)
      verdict_.checked.push_back(
          fmt::format("a step was timed in {} pairs of processes", model_.step_repeats));
    if (deepest_ < Tier::execute) {
      verdict_.not_checked.emplace_back("results and speed, since no kernel ran");
    } else if (model_.step_repeats == 0) {
      verdict_.not_checked.emplace_back("speed, since no step was timed");
    }
    if (const auto missing = std::ssize(model_.workload.not_captured); missing > 0)
      verdict_.not_checked.push_back(
          counted(missing, "layer") +
          " that capture could not express (to accept that, delete the `# not captured` lines)");
    std::set<std::string> others;
    for (const LayerWithoutCase& layer : model_.workload.not_cudnn) others.insert(layer.name);
    if (!others.empty())
      verdict_.not_checked.push_back(counted(std::ssize(others), "layer") +
                                     " that the framework runs without cuDNN");
  }

  [[nodiscard]] std::string lack_of_evidence() const {
    if (!comparison_.shortfall.empty()) return comparison_.shortfall;
    if (!model_.doubt.empty()) return model_.doubt;
    if (deepest_ == Tier::execute)
      return reached_.contains(Reach::checked) || reached_.contains(Reach::sampled)
                 ? ""
                 : "no layer's results were checked";
    return reached_.contains(Reach::planned) ? "" : "no layer was planned";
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
        "{}{}: {}", worst->name,
        names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "",
        worst->decision == Decision::hold
            ? fmt::format("{}, from {} to {}", worst->change, worst->before, worst->after)
            : worst->note);
  }

  const ModelDiff& model_;
  BuildComparison& comparison_;
  bool has_open_doubt_;
  Tier deepest_;
  ModelVerdict verdict_;
  std::map<Reach, std::set<std::string>, std::greater<>> reached_;
};

}  // namespace

bool LayerDiff::is_taken_by_both() const {
  return count > 0 && standing_of(pair.before) == Standing::accepted &&
         standing_of(pair.after) == Standing::accepted;
}

BeforeAndAfter<int64_t> ModelDiff::peak_workspace() const {
  BeforeAndAfter<int64_t> peak;
  for (const auto& [line, layer] : layers) {
    // Either form of a layer may be the one that runs.
    if (layer.pair.before.engines_planned == 0 || layer.pair.after.engines_planned == 0) continue;
    peak.before = std::max(peak.before, layer.pair.before.workspace_bytes);
    peak.after = std::max(peak.after, layer.pair.after.workspace_bytes);
  }
  return peak;
}

BeforeAndAfter<double> ModelDiff::plan_seconds() const {
  BeforeAndAfter<double> total;
  for (const auto& [line, layer] : layers) {
    if (!layer.is_taken_by_both()) continue;
    total.before += layer.pair.before.plan_seconds;
    total.after += layer.pair.after.plan_seconds;
  }
  return total;
}

Change* change_of(const LayerDiff& layer, std::vector<Change>& changes) {
  if (layer.differences.empty()) return nullptr;
  const Difference& own = layer.differences.front();
  // Confirming may show that both builds have the fault, and a wider fault may have absorbed it.
  for (const Difference& wanted : {own, Difference{ChangeKind::shared_finding, own.signature}}) {
    const auto found = std::ranges::find(changes, wanted, &Change::difference);
    if (found != changes.end()) return &*found;
  }
  const auto wider = std::ranges::find_if(changes, [&](const Change& change) {
    return is_finding(change.finding.signature.verdict) &&
           (change.difference.kind == own.kind ||
            change.difference.kind == ChangeKind::shared_finding) &&
           absorbs(parse_signature(change.difference.signature), parse_signature(own.signature));
  });
  return wider == changes.end() ? nullptr : &*wider;
}

ModelVerdict verdict_of(const ModelDiff& model, BuildComparison& comparison, const Differ& differ,
                        bool has_open_doubt) {
  return ModelJudge(model, comparison, differ, has_open_doubt).judge();
}

}  // namespace dnnfuzz
