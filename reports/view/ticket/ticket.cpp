#include "reports/view/ticket/ticket.h"

#include <fmt/core.h>

#include "reference/ops/meanings.h"
#include "reports/faults/lines.h"
#include "reports/store/results.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/local_paths.h"
#include "reports/view/text/text.h"
#include "reports/view/ticket/case_in_words.h"

namespace dnnfuzz {
namespace {

/// Such as " with sink, key_lengths": the features that the case asks for, and that the fault
/// needs.
std::string features_of(const Finding& finding) {
  const std::optional<Case> subject = case_of(finding.line);
  Words features;
  for (const FieldNote& note : subject ? finding.fields : std::vector<FieldNote>{}) {
    const std::string field = note.field();
    const Traits& traits = subject->op().traits();
    if (!note.cures.empty() && subject->is_set(field) && traits.meanings.contains(field) &&
        std::ranges::count(traits.sizes, field) == 0)
      features.push_back(field);
  }
  return features.empty() ? "" : " (with " + join(features, ", ") + ")";
}

std::string title_of(const Environment& environment, const Finding& finding,
                     const std::string& symptom) {
  const bool has_gpu = environment.target == TargetKind::cudnn && !environment.gpu.empty();
  const std::string title =
      fmt::format("{}: {} in {} {}{}{}", environment.title, traits_in(finding.line).title,
                  setting_in(finding.line, "type"), symptom,
                  has_gpu ? " on " + gpu_name(environment) : "", features_of(finding));
  return "# " + markdown_text(title) + "\n\n";
}

struct Complaint {
  std::string symptom;
  std::string expected;
};

Complaint complaint_of(const Signature& signature) {
  const std::string cause = split(signature.what, ' ').back();
  const bool is_illegal = signature.scope.legality == Legality::illegal;
  const std::string status = is_illegal
                                 ? "The arguments are illegal, so the call returns "
                                   "CUDNN_STATUS_BAD_PARAM or CUDNN_STATUS_NOT_SUPPORTED."
                                 : "Each call succeeds, or declines with "
                                   "CUDNN_STATUS_NOT_SUPPORTED before the engine is offered.";
  switch (signature.verdict) {
    case Verdict::crash: return {"crashes with " + cause, status};
    case Verdict::hang: return {"hangs", status};
    case Verdict::wrong_status: return {"fails with " + cause, status};
    case Verdict::wrong_shape:
      return {"reports a wrong shape or size",
              "The shape or size is the one that the documented formula gives."};
    case Verdict::nondeterministic:
      return {"gives different results from run to run",
              "An engine that is not marked as nondeterministic gives the same bits each time."};
    case Verdict::memory:
      return {"misuses memory",
              "The call uses only its own tensors and the workspace that it asked for."};
    default:
      return {"gives wrong values",
              "Each element is within the rounding error of the exact result."};
  }
}

Complaint complaint_of(ChangeKind kind) {
  if (kind == ChangeKind::lost_support)
    return {"is no longer supported", "It is supported, as it was."};
  if (kind == ChangeKind::workspace_growth)
    return {"needs a much larger workspace", "The workspace is about as large as it was."};
  return {kind == ChangeKind::slower_run ? "runs more slowly" : "is planned more slowly",
          "It takes about as long as it did."};
}

std::string card_text(const Environment& environment, Tier tier) {
  if (environment.target == TargetKind::stand_in)
    return "No. This is dnnfuzz's stand-in, a test double on the CPU, so this is no fault of "
           "cuDNN's.";
  if (environment.target == TargetKind::onednn) return "No. oneDNN ran on the CPU.";
  if (environment.is_gpu_live)
    return fmt::format("Yes, {}. The fault shows {} a kernel is launched.", environment.gpu,
                       tier == Tier::execute ? "once" : "before");
  if (tier == Tier::descriptor)
    return "No. The fault is in setting up descriptors, which needs no GPU.";
  return fmt::format(
      "No. cuDNN planned for the device properties of {}, in its deviceless mode, and no kernel "
      "ran.",
      gpu_name(environment));
}

std::string item(std::string_view label, const std::string& text) {
  return text.empty() ? "" : fmt::format("- **{}** {}\n", label, markdown_text(text));
}

std::string circumstances(const Finding& finding, const TicketFacts& facts) {
  return "## Circumstances\n\n" + item("Last good version:", facts.last_good) +
         item("Does a heuristic offer the engine?", facts.offered) +
         item("Was a GPU involved?", card_text(facts.environment, finding.tier)) +
         item("Could a model meet it?", "The case is " + reach_text(finding) + ".") +
         item("How often:", rate_text(finding)) +
         item("cuDNN's log:",
              facts.has_log ? "cudnn.log has the calls of this case, as dnnfuzz makes them." : "") +
         "\n## Versions\n\n" + markdown_block(join(facts.versions, "\n")) + "\n";
}

std::string reproducing(const Finding& finding, const TicketFacts& facts) {
  std::string text =
      "## Reproducing it\n\n`repro.cpp` needs no dnnfuzz. It exits 0 where the library gets this "
      "case right, or declines it. When "
      "it was written:\n\n" +
      markdown_block(without_folders(finding.repro_outcome)) + "\n";
  text += facts.build_script.empty() ? "Its first lines say how to build it.\n\n"
                                     : "On any Linux machine with pip and a C++ compiler, `sh "
                                       "build.sh` runs these lines:\n\n" +
                                           markdown_block(facts.build_script, "sh") + "\n";
  if (!facts.pytorch.empty()) text += markdown_text(facts.pytorch) + "\n\n";
  const std::string replay = portable_command(
      finding.replay, {facts.environment, facts.good_build.value_or(facts.environment)});
  return text + "With dnnfuzz, in this folder:\n\n" + markdown_block(replay) + "\n";
}

std::string field_meaning(const Case& subject, const std::string& field) {
  const Words parts = split(field, '.');
  if (parts.size() == 1) return meaning_of(subject.op(), parts.front());
  if (parts.back() == "offset") return "elements between an aligned address and " + parts.front();
  return fmt::format("the {} of {}", parts.back(), parts.front());
}

std::string fields_section(const Finding& finding) {
  const std::optional<Case> subject = case_of(finding.line);
  if (finding.fields.empty() || !subject) return "";
  std::string rows;
  Words others;
  for (const FieldNote& note : finding.fields) {
    if (note.cures.empty()) {
      if (!note.keeps.empty()) others.push_back(markdown_code(note.field()));
      continue;
    }
    rows +=
        fmt::format("| `{}` | {} | {} | {} |\n", note.setting,
                    markdown_text(field_meaning(*subject, note.field())),
                    markdown_text(join(note.cures, ", ")), markdown_text(join(note.keeps, ", ")));
  }
  std::string text = "## Which fields matter\n\nEach was changed alone.";
  if (!others.empty()) text += " The fault stayed with other values of " + join(others, ", ") + ".";
  if (rows.empty()) return text + "\n\n";
  return text + " Where it goes away, the changed case may just be one that is not supported.\n\n" +
         "| Field | Meaning | The fault goes away with | It stays with |\n|---|---|---|---|\n" +
         rows + "\n";
}

std::string captioned(std::string_view opening, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("{}\n\n{}\n", opening, markdown_block(lines));
}

std::string case_section(const Finding& finding) {
  Words matter;
  for (const FieldNote& note : finding.fields) {
    if (!note.cures.empty()) matter.push_back(note.field());
  }
  const std::optional<Case> subject = case_of(finding.line);
  std::string text = "## The case\n\n" + (subject ? case_in_words(*subject, matter) : "") +
                     captioned(finding.earlier.empty()
                                   ? "In dnnfuzz's notation:"
                                   : "It fails as the last of these, in one process and in this "
                                     "order. In dnnfuzz's notation:",
                               join(finding.lines(), "\n"));
  if (finding.original == finding.line) return text;
  return text + captioned(finding.is_minimal ? "It was shrunk from:"
                                             : "It was shrunk, perhaps not all the way, from:",
                          finding.original);
}

std::string readme(const Finding& finding, const TicketFacts& facts, const Complaint& complaint,
                   const std::string& expected_values, const std::string& actual,
                   const std::string& signature) {
  std::string text = title_of(facts.environment, finding, complaint.symptom);
  text += fmt::format("## Expected\n\n{}\n\n{}## Actual\n\n{}\n", markdown_text(complaint.expected),
                      expected_values, markdown_block(one_line(without_folders(actual))));
  text += captioned("The compiler, NVRTC, told cuDNN:", facts.compiler_message) +
          captioned("The failing part of cudnn.log:", facts.log_excerpt);
  text += case_section(finding) + circumstances(finding, facts) + reproducing(finding, facts);
  if (!finding.other_line.empty())
    text +=
        "## A second case\n\nWhat cures one of the two cases does not cure the other, so they may "
        "be two faults. "
        "Any repro of this one is in `also/`.\n\n" +
        markdown_block(finding.other_line) + "\n";
  if (!finding.workaround.note.empty())
    text += "## Blocking the engine\n\n" + markdown_block(one_line(finding.workaround.note)) + "\n";
  return text + fields_section(finding) + "dnnfuzz's signature for it is " +
         markdown_code(signature) + ".\n";
}

}  // namespace

std::string finding_readme(const Finding& finding, const TicketFacts& facts) {
  return readme(finding, facts, complaint_of(finding.signature), "", finding.detail,
                finding.signature.text());
}

std::string change_readme(const Change& change, const Environment& before,
                          const TicketFacts& facts) {
  return readme(
      change.finding, facts, complaint_of(change.difference.kind),
      markdown_block(one_line(before.title + ": " + without_folders(change.before))) + "\n",
      facts.environment.title + ": " + change.after, change.difference.signature);
}

}  // namespace dnnfuzz
