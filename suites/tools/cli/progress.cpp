#include "suites/tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

namespace dnnfuzz::cli {
namespace {

std::string clock_text(double seconds) {
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e8));
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string text_of(const Progress& progress) {
  if (progress.is_triage)
    return fmt::format("confirming and shrinking: {} of {} findings done, {} of its time left",
                       progress.done, progress.faults, clock_text(progress.seconds_left));
  return fmt::format("{} cases, {:.0f} a second, {} left, findings: {}", progress.done,
                     static_cast<double>(progress.done) / progress.seconds,
                     clock_text(progress.seconds_left), progress.faults);
}

}  // namespace

ProgressDisplay::ProgressDisplay() : is_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressDisplay::show(const Progress& progress, const std::string& more) {
  if (is_terminal_) {
    fmt::print(stderr, "\r{}\x1b[K", text_of(progress) + more);
    return;
  }
  // Ever less often, so that a night's log stays short.
  const double pause = std::clamp(progress.seconds / 5, 10.0, 300.0);
  if (progress.is_triage == last_logged_.is_triage &&
      progress.seconds < last_logged_.seconds + pause)
    return;
  fmt::print(stderr, "{}\n", text_of(progress) + more);
  last_logged_ = progress;
}

void ProgressDisplay::clear() const {
  if (is_terminal_) fmt::print(stderr, "\r\x1b[K");
}

std::string Estimate::text(const Progress& progress) const {
  std::string place = fmt::format("; run {} of {}", ended_ + 1, runs_);
  const bool has_begun = progress.done > 0;
  if (!has_begun && ended_ == 0) return place;
  const double whole = has_begun ? progress.seconds + progress.seconds_left : 0;
  const double mean = (seconds_ + whole) / static_cast<double>(ended_ + (has_begun ? 1 : 0));
  const double later = mean * static_cast<double>(runs_ - ended_ - 1);
  return fmt::format("{}, about {} left in all", place,
                     clock_text((has_begun ? progress.seconds_left : mean) + later));
}

void Estimate::end_run(double seconds) {
  ++ended_;
  seconds_ += seconds;
}

}  // namespace dnnfuzz::cli
