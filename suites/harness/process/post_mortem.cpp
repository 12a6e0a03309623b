// Turns the end of a worker into the result of the case that it was in.
#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reports/store/results.h"
#include "suites/harness/process/worker_process.h"
#include "suites/harness/triage/field_notes.h"
#include "suites/harness/worker/judge.h"

namespace dnnfuzz {
namespace {

/// cuDNN prints one of these and aborts when a library that it needs is missing.
bool tells_of_missing_library(const std::string& output) {
  const std::string text = lower_case(output);
  return std::ranges::any_of(
      Words{"cannot load symbol", "could not load library", "unable to load any of",
            "symbol lookup error", "cannot open shared object"},
      [&](const std::string& phrase) { return text.find(phrase) != std::string::npos; });
}

}  // namespace

/// Of the case that the worker is in, with the signature of the hang that it may be.
Result WorkerProcess::result_in_hand(const Job& job, size_t place) {
  if (job.lines.empty() && !stream_) stream_.emplace(options_.setup.recipe);
  const Case subject = job.lines.empty() ? stream_->at(job.indexes.at(place)).subject
                                         : parse_case(job.lines.at(place));
  const Activity& activity = channel_->activity();
  Result result;
  result.index = job.indexes.empty() ? -1 : job.indexes.at(place);
  result.line = subject.line();
  result.tier = activity.tier;
  result.call = CallName{activity.function.get(), activity.subject.get()}.text();
  result.pin = activity.pin.get();
  result.step = std::ssize(trace_) - 1;
  result.signature = hang_signature(subject, result, environment_);
  return result;
}

Result WorkerProcess::post_mortem(const Job& job, Wake wake, double soft_timeout,
                                  const std::optional<WorkerError>& complaint) {
  Result result = result_in_hand(job, 0);
  if (complaint && complaint->kind == WorkerError::Kind::input)
    throw InputError(result.line + ": " + complaint->text);
  if (complaint && complaint->kind == WorkerError::Kind::environment)
    throw EnvironmentError(complaint->text);
  if (wake == Wake::overgrown) {
    explain_growth(result);
  } else if (complaint || (wake == Wake::overdue && !channel_->activity().is_in_call)) {
    result.verdict = Verdict::harness_error;
    result.detail = complaint ? complaint->text : "the worker stalled outside any library call";
  } else if (wake == Wake::overdue || wake == Wake::deferred) {
    result.is_deferred = wake == Wake::deferred;
    result.verdict = result.is_deferred ? Verdict::inconclusive : Verdict::hang;
    result.reason = result.is_deferred ? set_aside_reason : "";
    result.detail = fmt::format("{} did not return within {:g} s of the worker's own time",
                                result.call, result.is_deferred ? soft_timeout : options_.timeout);
  } else {
    explain_death(result);
  }
  if (!is_finding(result.verdict) && !result.is_deferred) result.signature = {};
  return result;
}

/// A planner may need that much for a huge case, but not for one of ordinary size.
void WorkerProcess::explain_growth(Result& result) const {
  const std::string limit = describe_bytes(host_memory_limit);
  if (channel_->activity().is_in_call && has_ordinary_sizes(parse_case(result.line))) {
    result.verdict = result.signature.verdict = Verdict::memory;
    result.signature.what = host_memory_fault;
    result.detail = fmt::format("{} took over {} of the host's memory", result.call, limit);
    return;
  }
  result.verdict = Verdict::skipped;
  result.reason = fmt::format(
      "the worker took more host memory than allowed ({} and four times its tensors)", limit);
}

void WorkerProcess::explain_death(Result& result) {
  const Activity& activity = channel_->activity();
  const ExitStatus ending = this->ending();
  const std::string output = process_->output();
  if (tells_of_missing_library(output))
    throw EnvironmentError(fmt::format("{} lacks a library that it needs: {}",
                                       options_.setup.request.library, output));
  result.site = activity.site.get();
  result.detail = std::string(
      trim(fmt::format("{} {} {}{}. {}", ending.text(), activity.is_in_call ? "in" : "after",
                       result.call, result.site.empty() ? "" : ", at " + result.site, output)));
  if (ending.is_from_outside()) {
    result.verdict = Verdict::skipped;
    result.reason = killed_reason;
    return;
  }
  result.verdict = result.signature.verdict =
      activity.is_in_call ? Verdict::crash : Verdict::harness_error;
  result.status = ending.text();
  result.signature.what += " " + ending.text();
}

}  // namespace dnnfuzz
