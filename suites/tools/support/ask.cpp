#include "suites/tools/support/ask.h"

#include <fmt/core.h>

#include "reference/core/op.h"
#include "reference/ops/parse.h"
#include "reports/faults/withdrawn.h"
#include "reports/policy/advisory_verdict.h"
#include "reports/store/results.h"
#include "suites/harness/triage/everyday.h"
#include "suites/harness/triage/logged_run.h"
#include "suites/tools/support/nearest.h"
#include "suites/tools/support/offers.h"

namespace dnnfuzz {
namespace {

constexpr size_t most_reasons = 3;
constexpr double seconds_for_nearest = 20;

/// Each refused engine leaves a traceback in the log, and its first line is the cause.
Words reasons_in(const std::string& log) {
  constexpr std::string_view mark = "; Reason: ";
  Words reasons;
  bool is_in_traceback = false;
  for (const std::string& line : split(log, '\n')) {
    const size_t at = line.find(mark);
    if (at != std::string::npos && !is_in_traceback &&
        line.find("CUDNN_STATUS_SUCCESS") == std::string::npos) {
      const std::string reason = "cuDNN: " + std::string(trim(line.substr(at + mark.size())));
      // The bare name of a function says nothing.
      if (!reason.ends_with("()") && std::ranges::count(reasons, reason) == 0 &&
          reasons.size() < most_reasons)
        reasons.push_back(reason);
    }
    is_in_traceback = at != std::string::npos;
  }
  return reasons;
}

Words rule_texts(const Result& result) {
  Words texts;
  for (const Rule* rule : op_named(op_in(result.line))->rules()) {
    if (rule->id == result.rule || rule->id == result.reason.words)
      texts.push_back(fmt::format("{} ({})", rule->source, rule->id));
  }
  return texts;
}

Supported supported_by(const Result& choice) {
  if (is_finding(choice.verdict)) return Supported::fails;
  if (choice.verdict == Verdict::pass && choice.engines_planned > 0) return Supported::yes;
  const bool is_ruled_out =
      choice.reason.kind == Reason::inexpressible || choice.reason.kind == Reason::unsupported;
  return is_ruled_out || response_of(choice) == Response::declined ||
                 response_of(choice) == Response::lenient
             ? Supported::no
             : Supported::unknown;
}

void explain_refusal(const Build& build, const std::string& line, SupportAnswer& answer) {
  if (response_of(answer.choice) == Response::declined)
    answer.reasons =
        reasons_in(run_logged(build.worker, never, {answer.choice.line}, LogLevel::warnings).log);
  if (answer.reasons.empty() && response_of(answer.choice) == Response::declined)
    answer.reasons.push_back("cuDNN gives no reason: " + answer_line(answer.choice));
  std::ranges::copy(rule_texts(answer.choice), std::back_inserter(answer.reasons));
  WorkerProcess worker(build.worker);
  answer.nearest = nearest_supported(worker, line, seconds_for_nearest);
}

}  // namespace

SupportAnswer ask_support(const Build& build, const std::string& line, const KnownIssues& issues) {
  const Environment& environment = build.environment;
  SupportAnswer answer{environment.gpu, environment.title, environment.library};
  answer.is_withdrawn = withdrawn_release(environment).has_value();
  const bool chooses_engines = !setting_in(line, "heuristic").empty();
  answer.choice =
      plan_alone(build.worker, chooses_engines ? line : with_heuristic(line, "framework"));
  answer.supported = supported_by(answer.choice);
  const BuildAnswers answers{environment, {{answer.choice.line, answer.choice}}};
  answer.advisories = match_advisories({.name = "", .layers = {{"", answer.choice.line}}}, issues,
                                       &answers, answers);
  if (const Case subject = parse_case(line);
      answer.supported == Supported::no && response_of(answer.choice) == Response::declined &&
      answer.choice.tier == Tier::plan && answer.choice.rule.empty() && !environment.is_gpu_live &&
      subject.named_engine() && is_card_only(subject, subject.word("engine"))) {
    answer.supported = Supported::unknown;
    answer.reasons = {"cuDNN builds this engine only where a card is present"};
    return answer;
  }
  if (answer.supported == Supported::no) explain_refusal(build, line, answer);
  if (const std::string why = why_not_fitting(answer.choice, environment.gpu_bytes);
      answer.supported == Supported::yes && !why.empty()) {
    answer.supported = Supported::no;
    answer.reasons = {why};
  }
  if (answer.supported == Supported::fails) {
    answer.reasons = {answer.choice.detail};
    WorkerProcess worker(build.worker);
    if (const std::string why = why_only_a_card_can_tell(answer.choice, environment, worker);
        !why.empty()) {
      answer.supported = Supported::unknown;
      answer.reasons.insert(answer.reasons.begin(), why);
      return answer;
    }
  }
  if (answer.supported == Supported::unknown) {
    answer.reasons = {
        answer.choice.verdict == Verdict::pass
            ? "its descriptors are accepted, and only a call on a live GPU can tell more"
            : answer_line(answer.choice)};
    return answer;
  }
  const Result all = plan_alone(build.worker, with_heuristic(line, "all"));
  if (is_finding(all.verdict) && answer.supported != Supported::fails)
    answer.reasons.push_back("an engine that a framework does not reach has a fault: " +
                             answer_line(all));
  for (const EngineResult& engine : all.engines_planned > 0 ? all.engines : answer.choice.engines) {
    if (engine.state == EngineState::planned) answer.engines.push_back(engine);
  }
  return answer;
}

}  // namespace dnnfuzz
