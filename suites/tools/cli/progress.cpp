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

void ProgressDisplay::show(const Progress& progress) {
  if (is_terminal_) {
    fmt::print(stderr, "\r{}\x1b[K", text_of(progress));
    return;
  }
  // Ever less often, so that a night's log stays short.
  const double pause = std::clamp(progress.seconds / 5, 10.0, 300.0);
  if (progress.is_triage == last_logged_.is_triage &&
      progress.seconds < last_logged_.seconds + pause)
    return;
  fmt::print(stderr, "{}\n", text_of(progress));
  last_logged_ = progress;
}

void ProgressDisplay::clear() const {
  if (is_terminal_) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace dnnfuzz::cli
