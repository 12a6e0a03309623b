#include "suites/tools/nightly/notice.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reference/core/stopwatch.h"
#include "reports/store/outbox.h"
#include "reports/view/page/formats.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz::nightly {
namespace {

namespace fs = std::filesystem;

constexpr double delivery_seconds = 120;
constexpr size_t longest_subject = 120;

/// A full disk is among the things to be told, so it must not stop a delivery.
void save_outbox(const Outbox& outbox, const fs::path& archive) {
  // A folder that is no archive yet must stay empty, or no night would take it.
  if (std::error_code ignored; !fs::exists(archive / nights_file, ignored)) return;
  try {
    write_file(archive / outbox_file, outbox_json(outbox));
  } catch (const EnvironmentError& error) {
    fmt::print(stderr, "Warning: {}\n", error.what());
  }
}

NightMessage message_of(const Page& summary, const fs::path& archive) {
  const size_t end = summary.headline.rfind(' ', longest_subject);
  const std::string news = summary.headline.size() <= longest_subject
                               ? summary.headline
                               : summary.headline.substr(0, end) + " ...";
  std::error_code ignored;
  return {lower_case(summary.verdict),
          one_line(fmt::format("dnnfuzz: {}: {} ({})", summary.verdict, news, summary.title)),
          page_markdown(summary), fs::read_symlink(archive / "latest", ignored) / "report.html"};
}

/// The archive's own page is tonight's, so a late message names that of its night while it is kept.
fs::path page_for(const NightMessage& message, const fs::path& archive) {
  std::error_code ignored;
  const fs::path own = archive / message.page;
  const bool is_tonights = fs::equivalent(own, archive / "latest/report.html", ignored);
  return fs::absolute(is_tonights || !fs::exists(own, ignored) ? archive / "report.html" : own);
}

/// The text comes from memory, for the sake of a full disk. Gives the complaint.
std::string deliver(const std::string& command, const NightMessage& message,
                    const fs::path& archive) {
  const std::string& text = message.text;
  const int file = memfd_create("dnnfuzz-notice", MFD_CLOEXEC);
  const bool is_written = pwrite(file, text.data(), text.size(), 0) == std::ssize(text);
  Process process({.arguments = {"sh", "-c", R"(exec sh -c "$0" <&3)", command},
                   .variables = {{"DNNFUZZ_VERDICT", message.verdict},
                                 {"DNNFUZZ_SUBJECT", message.subject},
                                 {"DNNFUZZ_REPORT", page_for(message, archive)}},
                   .descriptors = {file},
                   .hears_interrupts = true,
                   .may_hand_off = true});
  close(file);
  const std::optional<ExitStatus> ending = process.wait(never, delivery_seconds);
  if (is_written && ending && ending->signal == 0 && ending->code == 0) return "";
  // The complaint goes into reports, and what the command printed may hold its secret.
  if (const std::string output = process.output(); !output.empty())
    fmt::print(stderr, "{}\n", output);
  return "the command of --notify " +
         (ending ? "ended with " + ending->text() : "did not end in two minutes");
}

}  // namespace

Notice notice_of(const Page& summary, const Nights& nights, const NightDetails& details) {
  Notice notice{summary};
  for (const Observation& observation : details.observations) {
    if (observation.fails) notice.topics.insert(observation.entry.title);
    if (observation.is_news) notice.topics.insert("news: " + observation.entry.title);
  }
  for (const std::string& title : newly_gone(nights)) notice.topics.insert("gone: " + title);
  for (const auto& entry : details.slower_steps) notice.topics.insert("slower: " + entry.first);
  for (const std::string& change : nights.box_changes()) notice.topics.insert(change);
  for (const NightStep& step : nights.nights.back().steps) {
    if (step.state == NightStep::State::broken) notice.topics.insert("broken: " + step.name);
  }
  return notice;
}

NightStep notify(const std::string& command, const Notice& notice, const fs::path& archive) {
  const Stopwatch stopwatch;
  Outbox outbox = read_outbox(archive / outbox_file);
  if (outbox.verdict != notice.summary.verdict ||
      !std::ranges::includes(outbox.topics, notice.topics))
    outbox.owed.push_back(message_of(notice.summary, archive));
  outbox.verdict = notice.summary.verdict;
  outbox.topics = notice.topics;
  // Before any delivery, since the night may be killed during one.
  save_outbox(outbox, archive);
  if (outbox.owed.empty())
    return {"notify", NightStep::State::left_out, "the verdict is the same, and nothing is new"};
  const int64_t count = std::ssize(outbox.owed);
  while (!outbox.owed.empty()) {
    const std::string complaint = deliver(command, outbox.owed.front(), archive);
    if (!complaint.empty())
      return {"notify", NightStep::State::broken,
              fmt::format("{}; {} still to send", complaint,
                          counted(std::ssize(outbox.owed), "notice")),
              stopwatch.seconds()};
    outbox.owed.erase(outbox.owed.begin());
    save_outbox(outbox, archive);
  }
  return {"notify", NightStep::State::passed, "sent " + counted(count, "notice"),
          stopwatch.seconds()};
}

}  // namespace dnnfuzz::nightly
