#include "reports/view/text/text.h"

#include <fmt/core.h>

#include "reference/core/contract.h"
#include "reference/core/op.h"
#include "reports/faults/buckets.h"
#include "reports/faults/practicality.h"
#include "reports/faults/withdrawn.h"
#include "reports/store/results.h"
#include "reports/view/text/advisory_text.h"
#include "reports/view/text/build_script.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/layer_names.h"
#include "reports/view/text/local_paths.h"

namespace dnnfuzz {
namespace {

/// What stands behind the rule for which a case was skipped.
std::string source_of_skip(const Result& result) {
  const Op* op = op_named(result.line.substr(0, result.line.find(' ')));
  for (const Rule* rule : op == nullptr ? Rules{} : op->rules()) {
    if (rule->skips() && rule->id == result.reason.words) return std::string(rule->source);
  }
  return "";
}

std::string tested_text(const Run& run) {
  int64_t planned = 0;
  int64_t executed = 0;
  std::map<Checked, int64_t> checked;
  for (const Tally& tally : run.tallies) {
    planned += tally.engines_planned;
    executed += tally.engines_run;
    checked[tally.checked] += tally.cases;
  }
  const std::vector<std::string> extras{
      "", fmt::format(", {}", counted(planned, "plan")),
      fmt::format(", {} run; every element checked in {}, only a part in {}",
                  counted(executed, "plan"), checked[Checked::all], checked[Checked::sampled])};
  std::string text = "Tested\n";
  for (size_t tier = 0; tier <= static_cast<size_t>(run.facts.environment.depth); ++tier) {
    text += fmt::format("   {:<11}{}{}\n", tier_names()[tier],
                        counted(run.tested(static_cast<Tier>(tier)), "case"), extras[tier]);
  }

  if (run.reached_pairs() > 0)
    text += fmt::format("   {:<11}{} of {} pairs of size classes\n", "sizes", run.reached_pairs(),
                        run.possible_pairs());
  // Cases that were given say nothing of those that could be drawn.
  if (const Saturation faults = run.saturation(); faults.seen > 1 && run.facts.account.drawn > 0)
    text += fmt::format("   {:<11}{} of {} seen only once, so about {} more to find\n", "faults",
                        faults.seen_once, faults.seen, faults.left);
  if (!run.engines.empty()) text += fmt::format("   {:<11}{}\n", "bounds", bounds_text(run));
  return text + fmt::format("   {:<11}{}\n", "verdicts", verdicts_text(run));
}

std::string section(std::string_view title, const Words& notes) {
  return notes.empty() ? "" : fmt::format("\n{}\n{}", title, notes_text(notes));
}

std::string listed_text(const Finding& finding, const std::filesystem::path& folder, bool is_full) {
  if (is_full) return finding_text(finding, folder);
  return fmt::format("{} ({})\n", one_line(finding.signature.text()),
                     counted(finding.count, "case")) +
         row("layer", layers_text(finding.layers)) + row("case", finding.line) +
         row("doubt", finding.doubt);
}

std::string findings_text(const Run& run, const std::filesystem::path& folder, bool is_verbose) {
  const int64_t known = std::ranges::count_if(run.findings, &Finding::is_known);
  if (run.findings.empty()) return run.facts.shortfall.empty() ? "\nNo findings.\n" : "";
  std::string text = "\n" + counted(std::ssize(run.findings), "finding");
  text += known == 0 ? "\n"
                     : fmt::format(": {} new, {} known\n", std::ssize(run.findings) - known, known);
  bool has_left_out = false;
  size_t printed = 0;
  for (size_t place = 0; place < run.findings.size(); ++place) {
    const Finding& finding = run.findings[place];
    if (is_verbose || !finding.is_known() || !finding.layers.empty() ||
        run.facts.fails_for(finding)) {
      const bool is_full = is_verbose || ++printed <= most_in_full;
      text += fmt::format("\n{}. {}", place + 1, listed_text(finding, folder, is_full));
      has_left_out = has_left_out || !is_full;
    } else {
      has_left_out = true;
    }
  }
  if (has_left_out) text += "\nreport.html has the rest, and --verbose prints it.\n";
  const int64_t excused = std::ranges::count_if(run.findings, [&](const Finding& finding) {
    return !finding.is_known() && !run.facts.fails_for(finding);
  });
  if (excused == 0) return text;
  return text + fmt::format("\nWith --fail-on practical, the run does not fail for {}.\n",
                            counted(excused, "new finding"));
}

}  // namespace

std::string row(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt::format("   {:<8} {}\n", label, one_line(text));
}

std::string rest_text(size_t count) {
  return count > most_printed
             ? fmt::format("   and {} more, which the JSON report lists\n", count - most_printed)
             : "";
}

std::string notes_text(const Words& notes) {
  std::string text;
  for (const std::string& note : std::span(notes).first(std::min(notes.size(), most_printed)))
    text += "   " + one_line(note) + "\n";
  return text + rest_text(notes.size());
}

std::string rate_text(const Finding& finding) {
  return finding.hits < finding.tries && finding.hits > 0
             ? fmt::format("in {} of {} replays", finding.hits, finding.tries)
             : "";
}

std::string reach_text(const Finding& finding) {
  if (finding.is_practical) return "practical";
  if (does_not_build(finding.signature) && is_practical(finding.line, {}))
    return "not practical: a framework takes another engine";
  return finding.is_minimal
             ? "not practical: no model has such a case, or no heuristic offers its engine"
             : "not practical so far: triage did not shrink it to the end, and a smaller case may "
               "be";
}

std::string local_script_in(const std::filesystem::path& folder, const Finding& finding) {
  const std::string script = local_script_of(finding.folder);
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / script, ignored) ? script : "";
}

std::string second_case_text(const Finding& finding) {
  return finding.other_line.empty()
             ? ""
             : finding.other_line +
                   "  # perhaps a second fault: the two cases have different cures";
}

std::string fields_that_matter(const Finding& finding) {
  Words settings;
  for (const FieldNote& note : finding.fields) {
    if (!note.cures.empty() || !note.trades.empty()) settings.push_back(note.setting);
  }
  return join(settings, " ");
}

std::string describe(const Environment& environment) {
  if (environment.target == TargetKind::stand_in) return "the stand-in (a CPU test double)";
  std::string name = build_name(environment);
  if (environment.is_gpu_live) return name + " on " + environment.gpu;
  if (environment.gpu.empty()) return name;
  return fmt::format("{}, planning for the {} profile", name, gpu_name(environment));
}

std::string finding_text(const Finding& finding, const std::filesystem::path& folder) {
  std::string text =
      fmt::format("{} ({})\n", one_line(finding.signature.text()), counted(finding.count, "case"));
  text += row("reach", reach_text(finding));
  if (finding.is_known()) text += row("known", finding.known_id + ": " + finding.known_reason);
  for (const std::string& earlier : finding.earlier) text += row("after", earlier);
  text += row("layer", layers_text(finding.layers)) + row("fails at", finding.sizes) +
          row("case", finding.layer_line);
  text += row(finding.layer_line.empty() ? "case" : "shrunk",
              finding.line + (finding.is_minimal ? "" : "  # may shrink further"));
  text += row("also", second_case_text(finding)) + row("seen", finding.detail) +
          row("cause", finding.fingerprint.text()) + row("flaky", rate_text(finding)) +
          row("matters", fields_that_matter(finding)) + row("doubt", finding.doubt);
  if (!finding.folder.empty())
    text += row(
        "repro",
        fmt::format("{} ({})", (folder / finding.folder / "repro.cpp").lexically_normal().string(),
                    finding.repro_outcome));
  if (const std::string script = local_script_in(folder, finding); !script.empty())
    text += row("run", "sh " + shell_quote((folder / script).lexically_normal().string()));
  return text + row("errata", finding.workaround.note) + row("replay", finding.replay);
}

std::string bounds_text(const Run& run) {
  if (run.engines.empty()) return "";
  int64_t checks = 0;
  int64_t vacuous = 0;
  for (const EngineTally& tally : run.engines) {
    checks += tally.checks;
    vacuous += tally.vacuous;
  }
  const EngineTally worst = std::ranges::max(run.engines, {}, &EngineTally::worst_ratio);
  std::string text =
      fmt::format("{} of {} of values could not have failed", vacuous, counted(checks, "check"));
  if (worst.worst_ratio == 0) return text;
  return fmt::format("{}; the worst error was {:.2g} of its bound ({} {} {}, engine {})", text,
                     worst.worst_ratio, worst.op, worst.api, worst.type, worst.engine);
}

std::string verdicts_text(const Run& run) {
  Words verdicts;
  for (size_t verdict = 0; verdict < verdict_names().size(); ++verdict) {
    if (const int64_t count = run.cases(static_cast<Verdict>(verdict)); count > 0)
      verdicts.push_back(fmt::format("{} {}", count, verdict_names()[verdict]));
  }
  return join(verdicts, ", ");
}

Words reason_notes(const Run& run, Verdict verdict) {
  Words notes;
  for (const auto& [reason, count] : run.reasons(verdict))
    notes.push_back(fmt::format("{} {}: {}", count, name_of(verdict), reason));
  return notes;
}

Words untested_notes(const Run& run) {
  Words notes = run.facts.environment.left_out;
  for (const Words& more : {run.facts.account.not_done_notes(), reason_notes(run, Verdict::skipped),
                            reason_notes(run, Verdict::inconclusive)})
    std::ranges::copy(more, std::back_inserter(notes));
  return notes;
}

Words model_notes(const std::vector<ModelVerdict>& models) {
  Words notes;
  for (const ModelVerdict& model : models) {
    const Words words{"go", "not tested", "hold"};
    notes.push_back(fmt::format("{}: {} ({})", model.name,
                                words.at(static_cast<size_t>(model.decision)),
                                model.reason.empty() ? join(model.checked, "; ") : model.reason));
    std::map<std::string, Words> names;
    for (const LayerOutcome& layer : model.layers) {
      if (layer.change != same_layer)
        names[layer.note.empty() ? layer.after : layer.note].push_back(layer.name);
    }
    for (const auto& [what, layers] : names)
      notes.push_back(fmt::format("{}, {}: {}", model.name, layers_text(layers), what));
    for (const std::string& note : advisory_notes(model.advisories))
      notes.push_back(model.name + ": " + note);
  }
  return notes;
}

Words unmet_notes(const Run& run, bool is_stale) {
  Words notes;
  for (const UnmetIssue& issue : run.facts.unmet_issues) {
    if (issue.is_stale == is_stale) notes.push_back(issue.id + ": " + issue.detail);
  }
  return notes;
}

std::string summary_text(const Run& run, const std::filesystem::path& folder, bool is_verbose) {
  const RunFacts& facts = run.facts;
  std::string text = fmt::format("{}: {} in {:.1f} s, seed {}\n   {}\n",
                                 describe(facts.environment), counted(run.cases(), "case"),
                                 facts.seconds, facts.seed, facts.environment.library);
  if (!facts.ending.is_complete())
    text += "   The run did not finish: " + one_line(facts.ending.text()) + "\n";
  text +=
      "\n" + tested_text(run) + section("Not tested", untested_notes(run)) +
      section("Accepted though illegal (this fails no run)", reason_notes(run, Verdict::lenient));
  if (!run.unconfirmed.empty()) text += "\nSeen, but not confirmed\n";
  for (const Finding& finding : run.unconfirmed)
    text += " - " + listed_text(finding, folder, is_verbose || finding.is_open);
  text += section("Faults in dnnfuzz itself", run.harness_errors);
  text += section("Known issues that no longer match", unmet_notes(run, true)) +
          section("Known issues that were not met", unmet_notes(run, false));
  text += findings_text(run, folder, is_verbose) + section("Models", model_notes(run.models));
  if (!facts.shortfall.empty()) text += "\nIncomplete: " + one_line(facts.shortfall) + "\n";
  return text + fmt::format("\nResults are in {}\n", folder.string());
}

std::string result_text(const Result& result) {
  std::string text = fmt::format("{}: {}\n", name_of(result.verdict), result.line) +
                     row("tier", name_of(result.tier));
  if (!result.call.empty())
    text += row("call", result.status.empty() ? result.call : result.call + ": " + result.status);
  if (result.engines_planned > 0) {
    text += row("engines", fmt::format("{} planned, {} run, {} skipped; the first is {}",
                                       result.engines_planned, result.engines_run,
                                       result.engines_skipped, result.first_engine));
  }
  if (result.engines_run > 0 && !is_finding(result.verdict))
    text += row("checked", name_of(result.checked));
  Words vacuous;
  for (const EngineCheck& check : result.checks) {
    if (check.is_vacuous && std::ranges::count(vacuous, check.engine) == 0)
      vacuous.push_back(check.engine);
  }
  if (!vacuous.empty())
    text += row("vacuous", "no bound could fail for engine " + join(vacuous, ", "));
  return text + row("rule", result.rule) + row("reason", result.reason.text()) +
         row("source", source_of_skip(result)) + row("detail", result.detail) +
         row("fault", result.signature.text()) + row("cause", result.fingerprint.text());
}

}  // namespace dnnfuzz
