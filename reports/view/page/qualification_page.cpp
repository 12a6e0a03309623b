#include "reports/view/page/qualification_page.h"

#include <fmt/core.h>

#include <functional>

#include "reports/faults/withdrawn.h"
#include "reports/policy/statistics.h"
#include "reports/view/page/model_sections.h"
#include "reports/view/page/parts.h"
#include "reports/view/text/advisory_text.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

using State = TestCase::State;

class Builder {
 public:
  Builder(const Qualification& qualification, const std::filesystem::path& folder)
      : qualification_(qualification), folder_(folder) {}

  Page build() {
    open();
    for (const BuildComparison& comparison : qualification_.comparisons) {
      add_scope(comparison);
      for (const Change& change : comparison.changes) add_change(comparison, change);
      add_tests(comparison);
      add_times(comparison, false);
      add_times(comparison, true);
    }
    if (!shared_.entries.empty())
      page_.headline += "; both builds have " + counted(std::ssize(shared_.entries), "fault");
    if (!doubtful_.entries.empty())
      page_.headline += fmt::format("; {} not confirmed", doubtful_.entries.size());
    for (const std::string& gpu : qualification_.not_reached)
      leave_out(gpu + ": it was not reached");
    if (untested_.notes.empty()) untested_.notes = {"nothing was left out"};
    page_.sections = {tested_, untested_, regressions_};
    add_models();
    page_.sections.insert(page_.sections.end(),
                          {waived_, impractical_, changed_, better_, shared_, doubtful_, times_});
    std::erase_if(page_.sections, std::mem_fn(&Section::is_empty));
    return page_;
  }

 private:
  [[nodiscard]] std::string on(const BuildComparison& comparison) const {
    return qualification_.comparisons.size() + qualification_.not_reached.size() > 1
               ? comparison.gpu() + ": "
               : "";
  }

  /// Those that need a decision come first.
  void add_models() {
    std::vector<ModelVerdict> models;
    bool has_run = false;
    for (const BuildComparison& comparison : qualification_.comparisons) {
      models.insert(models.end(), comparison.workloads.begin(), comparison.workloads.end());
      has_run = has_run || comparison.compared.back() > 0;
    }
    std::ranges::stable_sort(models, {}, &ModelVerdict::name);
    std::ranges::stable_sort(models, std::greater(), &ModelVerdict::decision);
    for (const ModelVerdict& model : models) {
      page_.sections.push_back(model_section(model, has_run));
      page_.tests.push_back(model_test(model));
    }
    page_.verdicts = verdict_table(qualification_);
  }

  void open() {
    const BuildComparison& first = qualification_.comparisons.front();
    const Environment& before = first.before.facts.environment;
    const Environment& after = first.after.facts.environment;
    Words gpus;
    const Tier depth = std::min(before.depth, after.depth);
    int64_t cases = 0;
    int64_t deep_cases = 0;
    for (const BuildComparison& comparison : qualification_.comparisons) {
      deep_cases += comparison.compared.at(static_cast<size_t>(depth));
      gpus.push_back(comparison.gpu());
      cases += comparison.compared.front();
    }
    page_.title = fmt::format("From {} to {}", build_name(before), build_name(after));
    if (after.target == TargetKind::stand_in) page_.title += " (a CPU test double)";
    if (after.target != TargetKind::stand_in && !after.gpu.empty())
      page_.title += (after.is_gpu_live ? " on " : ", planning for ") + join(gpus, ", ");
    page_.verdict = qualification_.verdict();
    page_.tone = page_.verdict == "qualified" ? Tone::good : Tone::warning;
    if (qualification_.end_state().failures > 0) page_.tone = Tone::bad;
    page_.verdict.replace(0, 1, upper_case(page_.verdict.substr(0, 1)));
    page_.headline = fmt::format("{} in {}, {} of them compared at the {} tier",
                                 counted(qualification_.regressions(), "regression"),
                                 counted(cases, "case"), deep_cases, name_of(depth));
    if (const std::string models = models_headline(qualification_); !models.empty())
      page_.headline = models + (qualification_.regressions() > 0
                                     ? "; " + counted(qualification_.regressions(), "regression")
                                     : "");
    if (!qualification_.shortfall().empty()) page_.headline += "; " + qualification_.shortfall();
    for (const std::string& warning : warnings_about(after)) {
      page_.headline += "; " + warning;
      page_.tone = std::max(page_.tone, Tone::warning);
    }
    for (const std::string& caveat : first.caveats) {
      if (!caveat.starts_with(incomparable_mark)) continue;
      page_.headline += "; " + caveat;
      page_.tone = std::max(page_.tone, Tone::warning);
    }
    page_.seconds = qualification_.seconds;
    page_.facts = {
        {"old", build_with_libraries(before) + ", " + before.library},
        {"new", build_with_libraries(after) + ", " + after.library},
        {"driver", after.driver.empty() ? "none" : after.driver},
        {"command", qualification_.command},
        {"started", fmt::format("{}; seed {}; dnnfuzz {}", first.before.facts.started,
                                first.before.facts.seed, first.after.facts.tool_version)}};
  }

  void leave_out(const std::string& note) {
    if (std::ranges::count(untested_.notes, note) == 0) untested_.notes.push_back(note);
  }

  void add_scope(const BuildComparison& comparison) {
    const Environment& after = comparison.after.facts.environment;
    Words tiers;
    for (size_t tier = 0; tier <= static_cast<size_t>(after.depth); ++tier)
      tiers.push_back(
          fmt::format("{} at the {} tier", comparison.compared.at(tier), tier_names()[tier]));
    tested_.notes.push_back(on(comparison) + "cases compared: " + join(tiers, ", "));
    for (const std::string& note : comparison.caveats) leave_out(note);
    for (const std::string& note : comparison.before.facts.environment.left_out) leave_out(note);
    for (const std::string& note : after.left_out) leave_out(note);
    for (const Side* side : {&comparison.before, &comparison.after}) {
      for (const std::string& note : side->facts.account.not_done_notes())
        leave_out(on(comparison) + note);
    }
    if (after.depth == Tier::execute && comparison.compared[2] < comparison.compared[1])
      leave_out(fmt::format("{}{} planned or declined, and not executed", on(comparison),
                            counted(comparison.compared[1] - comparison.compared[2], "case")));
    std::map<std::string, int64_t> counts;
    for (const auto& [text, count] : comparison.not_compared) {
      const Reason reason = Reason::parse(text);
      // A model's section says which of its layers a build has no form for.
      if (comparison.workloads.empty() || reason.kind != Reason::inexpressible)
        counts[reason.brief()] += count;
    }
    for (const auto& [reason, count] : counts)
      leave_out(fmt::format("{}{}: {}", on(comparison), counted(count, "case"), reason));
  }

  Section& section_for(const Change& change) {
    const ChangeKind kind = change.difference.kind;
    if (change.is_regression) return regressions_;
    if (!change.finding.doubt.empty()) return doubtful_;
    if (kind == ChangeKind::shared_finding) return shared_;
    if (qualification_.thresholds.regressions.contains(kind))
      return qualification_.thresholds.counts(change.finding.is_practical) ? waived_ : impractical_;
    return kind >= ChangeKind::gained_support ? better_ : changed_;
  }

  void add_change(const BuildComparison& comparison, const Change& change) {
    PageEntry entry = entry_of(change.finding, folder_);
    entry.title = on(comparison) + change.difference.signature;
    entry.kind = name_of(change.difference.kind);
    std::erase_if(entry.facts, [](const Fact& fact) { return fact.label == "seen"; });
    const auto line = std::ranges::find(entry.facts, "case", &Fact::label);
    entry.facts.insert(line == entry.facts.end() ? line : line + 1,
                       {{"old", change.before}, {"new", change.after}});
    Section& section = section_for(change);
    // The models' own sections list these by layer.
    if ((&section == &changed_ || &section == &better_) && !change.finding.layers.empty()) return;
    if (&section == &better_) entry.tone = Tone::good;
    if (&section == &waived_ || &section == &shared_) entry.tone = Tone::warning;
    if (change.is_regression) entry.tone = Tone::bad;
    if (&section != &better_ && &section != &changed_ && &section != &impractical_) {
      page_.tests.push_back(test_of(entry.kind, entry,
                                    change.is_regression ? State::failed : State::skipped,
                                    change.is_regression ? change.after : section.title));
    }
    section.entries.push_back(std::move(entry));
  }

  /// A kind of regression that nothing looked for is skipped, and never passed.
  void add_tests(const BuildComparison& comparison) {
    page_.tests.push_back({"qualification", on(comparison) + "finished and compared something",
                           comparison.shortfall.empty() ? State::passed : State::error,
                           comparison.shortfall});
    for (const ChangeKind kind : qualification_.thresholds.regressions) {
      if (std::ranges::any_of(comparison.changes, [&](const Change& change) {
            return change.is_regression && change.difference.kind == kind;
          }))
        continue;
      const bool needs_plans =
          kind == ChangeKind::workspace_growth || kind == ChangeKind::changed_engine;
      int64_t cases = comparison.compared.at(needs_plans ? 1 : 0);
      if (kind == ChangeKind::slower_plan || kind == ChangeKind::slower_run) {
        cases = std::ranges::count_if(comparison.timings, [&](const TimePoint& point) {
          return point.repeats > 0 && point.is_run == (kind == ChangeKind::slower_run);
        });
      }
      page_.tests.push_back({name_of(kind), on(comparison) + "none",
                             cases > 0 ? State::passed : State::skipped,
                             counted(cases, "case") + " compared"});
    }
  }

  void add_times(const BuildComparison& comparison, bool is_run) {
    Plot plot{on(comparison) + (is_run ? "run time of the first engine" : "time to plan"), {}};
    std::vector<double> repeated;
    std::vector<double> single;
    for (const TimePoint& point : comparison.timings) {
      if (point.is_run != is_run || point.before <= 0 || point.after <= 0) continue;
      plot.points.push_back(point);
      (point.repeats > 0 ? repeated : single).push_back(point.after / point.before);
    }
    if (plot.points.empty()) return;
    times_.plots.push_back(plot);
    if (repeated.empty()) {
      leave_out(plot.title + ": no slowdown is judged without interleaved repeats");
      times_.notes.push_back(
          fmt::format("{}: new over old is {:.2f} at the median of {}, each timed once", plot.title,
                      median(single), counted(std::ssize(single), "case")));
      return;
    }
    const std::string cases = counted(std::ssize(repeated), "case");
    tested_.notes.push_back(fmt::format("{}: {}, with interleaved repeats", plot.title, cases));
    times_.notes.push_back(
        fmt::format("{}: new over old is {:.2f} at the median of {} with repeats, and {:.2f} at "
                    "most; {} slower by {:g}% or more",
                    plot.title, median(repeated), cases, std::ranges::max(repeated),
                    std::ranges::count_if(plot.points, &TimePoint::is_slower),
                    100 * qualification_.thresholds.slowdown));
  }

  const Qualification& qualification_;
  const std::filesystem::path& folder_;
  Page page_;
  Section tested_{.title = "Tested", .is_opening = true};
  Section untested_{.title = "Not tested", .is_opening = true};
  Section regressions_{"Regressions"};
  Section waived_{.title = "Regressions that your list of known issues accepts", .is_detail = true};
  Section impractical_{"Worse, but in cases that are not practical"};
  Section changed_{.title = "Changed, and no regression", .is_detail = true};
  Section better_{.title = "Fixed or gained", .is_detail = true};
  Section shared_{.title = "Faults that both builds have", .is_detail = true};
  Section doubtful_{"Seen, but not confirmed"};
  Section times_{.title = "Timings", .is_detail = true};
};

}  // namespace

Page qualification_page(const Qualification& qualification, const std::filesystem::path& folder) {
  return Builder(qualification, folder).build();
}

void add_coverage(const Qualification& qualification, const std::filesystem::path& folder,
                  Page& page) {
  // Nothing was drawn, or only mutations of the layers.
  if (!qualification.comparisons.front().workloads.empty()) return;
  std::optional<Coverage> coverage;
  for (const BuildComparison& comparison : qualification.comparisons) {
    const std::filesystem::path run = folder / comparison.after.folder;
    if (std::error_code ignored; !std::filesystem::exists(run / "run.db", ignored)) continue;
    read_checked_run(run);
    coverage = read_coverage(run);
    page.sections.push_back(support_section(*coverage));
    page.sections.back().title +=
        " in the new build" + (comparison.gpu().empty() ? "" : ", " + comparison.gpu());
  }
  if (!coverage) return;
  page.sections.push_back(reach_section(*coverage));
  if (const std::string ops = ops_not_reached(*coverage); !ops.empty()) {
    Words& untested = std::ranges::find(page.sections, "Not tested", &Section::title)->notes;
    std::erase(untested, "nothing was left out");
    untested.push_back(ops);
  }
  std::erase_if(page.sections, std::mem_fn(&Section::is_empty));
}

}  // namespace dnnfuzz
