#include "suites/tools/diagnose/explanation.h"

#include <fmt/core.h>

#include "generators/import/import.h"
#include "generators/import/regex.h"
#include "reference/ops/parse.h"
#include "reports/faults/advisories.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"
#include "suites/tools/diagnose/advice.h"

namespace dnnfuzz::diagnose {
namespace {

using Entry = paste::ImportResult::Entry;

constexpr size_t most_suspects = 3;

std::string row(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("   {:<9}{}\n", label, one_line(text));
}

std::string local_answer(const Result& result) {
  if (result.call.empty()) return result.reason.text();
  return result.status.empty() ? result.call : result.status + " in " + result.call;
}

/// A pass above the execute tier says nothing of a failure while running, and must not seem to.
std::string acceptance_text(const Replay& replay, const Result& result, const Case& subject) {
  const std::string library = describe(replay.environment);
  if (result.engines_run > 0) {
    return fmt::format("It does not happen here: {} ran it on {}.",
                       counted(result.engines_run, "engine"), library);
  }
  if (subject.op().oracle() == nullptr)
    return fmt::format("It does not happen here: {} accepts the descriptor.", library);
  const std::string done = result.engines_planned > 0
                               ? "it was planned for " + counted(result.engines_planned, "engine")
                               : "its descriptors were accepted";
  return fmt::format(
      "Not settled here: on {}, {}, but nothing was run ({}).", library, done,
      result.reason.empty() ? "that takes the execute tier, on a GPU" : result.reason.text());
}

std::string replay_text(const Replay& replay, const Case& subject) {
  if (!replay.result) return "Not replayed: " + replay.obstacle;
  const Result& result = *replay.result;
  const std::string library = describe(replay.environment);
  if (is_finding(result.verdict)) {
    return fmt::format("It fails here too, on {}: {}. {}", library, result.signature.text(),
                       result.detail);
  }
  if (result.verdict == Verdict::refused)
    return fmt::format("It happens here too, on {}: {}.", library, local_answer(result));
  if (result.verdict == Verdict::unsupported)
    return fmt::format("It is declined here too, by {}: {}.", library, local_answer(result));
  if (result.verdict == Verdict::harness_error)
    return "Not replayed, through a fault in dnnfuzz: " + result.detail;
  if (result.verdict == Verdict::skipped && result.engines_planned == 0)
    return "Not replayed: " + result.reason.text() + ".";
  return acceptance_text(replay, result, subject);
}

std::string rules_text(const Expectation& expectation, const Case& subject) {
  const Demand demand = expectation.is_legal() ? Demand::limit : Demand::illegal;
  const Rule* rule = expectation.first(demand);
  if (rule == nullptr) return row("rule", "None is broken: the case is legal.");
  std::string text = row("rule", fmt::format("{} ({})", rule->id, rule->source));
  for (const Advice& advice : advise(*rule, subject))
    text += row("cause", advice.cause) + row("cure", advice.cure);
  Words others;
  for (const Rule* other : expectation.broken) {
    if (other != rule && (other->is_limit() ? Demand::limit : other->demand) == demand)
      others.emplace_back(other->id);
  }
  return text + row("also", join(others, ", "));
}

std::string issue_text(const KnownIssue& issue) {
  Words versions;
  for (const VersionRange& range : issue.versions) {
    versions.push_back(version_text(range.least) +
                       (range.most == newest_version ? " and later"
                                                     : fmt::format(" to {}.{}", range.most / 10000,
                                                                   range.most / 100 % 100)));
  }
  return fmt::format("{}{}: {}", issue.id,
                     versions.empty() ? "" : " (cuDNN " + join(versions, ", ") + ")", issue.reason);
}

void explain_fault(const Replay& replay, const Case& subject, bool is_legal, Paragraph& paragraph) {
  paragraph.is_conclusive = true;
  if (is_legal) paragraph.text += row("cause", "A legal case that fails: a fault in the library.");
  if (replay.issue) {
    paragraph.text +=
        row("known", "This is the known issue " + issue_text(*replay.issue)) +
        row("cure",
            "Change the shape, or try another cuDNN; the versions are those where it was seen.");
    return;
  }
  paragraph.is_new_fault = true;
  paragraph.text += row("cure", fmt::format("Shrink it and get a repro to send to NVIDIA: {} {}",
                                            replay.minimize, shell_quote(subject.line())));
}

/// The paste may come from another version or GPU than this machine has.
void explain_no_fault(const Replay& replay, const Case& subject, const KnownIssues& issues,
                      bool is_sound, Paragraph& paragraph) {
  // A pattern may be wide where the cures say what the fault needs.
  const auto has_its_cause = [&](const std::string& cure) {
    return with_cure(subject, cure).has_value();
  };
  for (const KnownIssue& issue : issues) {
    if (issue.advisory) {
      if (exposure_of(issue, replay.environment, subject, "") == Exposure::certain)
        paragraph.text += row("known", fmt::format("{}: {}", issue.id, issue.reason_for("")));
      continue;
    }
    // With no fault here to give a signature, the example has to tell which API the issue is in.
    const bool is_same_api = issue.examples.empty() ||
                             parse_case(issue.examples.front()).is_legacy() == subject.is_legacy();
    if (issue.is_for(replay.environment) && !issue.patterns.empty() && issue.fits(subject) &&
        is_same_api && std::ranges::all_of(issue.cures, has_its_cause))
      paragraph.text += row("known", "It has the shape of the known issue " + issue_text(issue));
  }
  if (!is_sound) return;
  if (replay.result && replay.result->verdict == Verdict::unsupported) {
    paragraph.is_conclusive = true;
    paragraph.text +=
        row("cause", "The case is legal, but this cuDNN has no engine for it on this GPU.") +
        row("cure", "Try channels last, another type, symmetric padding, or a newer cuDNN.");
  } else {
    paragraph.text +=
        row("next",
            "No rule explains the failure. On the machine where it happened, run `dnnfuzz doctor`, "
            "and explain this again with that program's cuDNN as --cudnn.");
  }
}

}  // namespace

std::vector<const Entry*> suspects_of(const paste::ImportResult& imported) {
  std::vector<const Entry*> all = imported.cases();
  std::vector<const Entry*> suspects;
  for (const Entry* entry : all) {
    if (!entry->second.failure.empty() || !expectation_of(parse_case(entry->first)).is_legal())
      suspects.push_back(entry);
  }
  if (suspects.empty()) suspects = all;
  // A program stops at its failure, so the latest are the likeliest.
  std::ranges::stable_sort(suspects, {},
                           [](const Entry* entry) { return entry->second.last_line; });
  if (suspects.size() > most_suspects)
    suspects.erase(suspects.begin(), suspects.end() - most_suspects);
  return suspects;
}

Paragraph explain_case(const Entry& entry, const Replay& replay, const KnownIssues& issues,
                       Failure failure) {
  const paste::Tally& tally = entry.second;
  const Case subject = parse_case(entry.first);
  const Expectation expectation =
      replay.result ? expectation_of(subject, replay.environment) : expectation_of(subject);
  const bool is_sound = expectation.is_legal() && expectation.first(Demand::limit) == nullptr;
  Paragraph paragraph{fmt::format("Line {} ({})\n", tally.first.line, tally.first.format) +
                          row("case", entry.first) + row("assumed", tally.assumed) +
                          row("logged", tally.failure) +
                          (failure == Failure::none ? "" : rules_text(expectation, subject)) +
                          row("here", replay_text(replay, subject)),
                      !is_sound};
  if (replay.result && is_finding(replay.result->verdict)) {
    explain_fault(replay, subject, expectation.is_legal(), paragraph);
  } else if (failure == Failure::unexplained) {
    explain_no_fault(replay, subject, issues, is_sound, paragraph);
  }
  return paragraph;
}

Paragraph explain_problem(const std::string& cause, const paste::Problem& problem) {
  const std::string title = fmt::format("Line {} ({})\n", problem.first.line, problem.first.format);
  if (!paste::contains(cause, "do not fit together")) return {title + row("no case", cause)};
  return {title + row("cause", cause) +
              row("cure",
                  "Give the layer the input that it was built for: check its channel count, "
                  "and channels first against channels last."),
          true};
}

std::string explain_clues(const std::vector<Clue>& clues, bool has_case, bool is_settled) {
  Words paragraphs;
  for (const Clue& clue : clues) {
    if (clue.weight != Weight::cause && (is_settled || !paragraphs.empty())) break;
    if (clue.id == "refused" && has_case) continue;
    paragraphs.push_back(fmt::format("Line {} ({})\n", clue.line, clue.title) +
                         row("log", clue.quote) + row("cause", clue.cause) +
                         row("cure", clue.cure) + row("next", clue.next));
  }
  return join(paragraphs, "\n");
}

Failure failure_of(const paste::ImportResult& imported, const std::vector<Clue>& clues) {
  const Weight weight = clues.empty() ? Weight::harmless : clues.front().weight;
  if (weight == Weight::cause) return Failure::named;
  const auto cases = imported.cases();
  const bool is_healthy_log = weight == Weight::harmless && !cases.empty() &&
                              std::ranges::all_of(cases, [](const Entry* entry) {
                                return entry->second.first.format == paste::api_log_name &&
                                       entry->second.failure.empty() &&
                                       expectation_of(parse_case(entry->first)).is_legal();
                              });
  return is_healthy_log ? Failure::none : Failure::unexplained;
}

}  // namespace dnnfuzz::diagnose
