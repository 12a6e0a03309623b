#include "suites/tools/nightly/notice.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reference/core/stopwatch.h"
#include "reports/render/escape.h"
#include "reports/render/formats.h"
#include "reports/store/documents.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz::nightly {
namespace {

namespace fs = std::filesystem;

constexpr const char* told_file = "notified.json";
constexpr double delivery_seconds = 120;

/// A record that is missing or damaged costs one notice too many.
bool has_news(const Notice& notice, const fs::path& record) {
  try {
    const Json told = Json::parse(read_user_file(record, int64_t{1} << 24));
    return told.at("verdict") != notice.summary.verdict ||
           !std::ranges::includes(told.at("topics").get<std::set<std::string>>(), notice.topics);
  } catch (const InputError&) {
    return true;
  } catch (const Json::exception&) {
    return true;
  }
}

/// The text comes from memory, since a full disk is among the things to be told. Gives the
/// complaint.
std::string deliver(const std::string& command, const Page& summary, const fs::path& archive) {
  const std::string text = page_markdown(summary);
  const int file = memfd_create("dnnfuzz-notice", MFD_CLOEXEC);
  const bool is_written = pwrite(file, text.data(), text.size(), 0) == std::ssize(text);
  Process process({{"sh", "-c", R"(exec sh -c "$0" <&3)", command},
                   {{"DNNFUZZ_VERDICT", lower_case(summary.verdict)},
                    {"DNNFUZZ_SUBJECT",
                     one_line(fmt::format("dnnfuzz: {}: {}", summary.verdict, summary.title))},
                    {"DNNFUZZ_REPORT", fs::absolute(archive / "report.html")}},
                   {file},
                   true});
  close(file);
  const std::optional<ExitStatus> ending = process.wait(never, delivery_seconds);
  if (is_written && ending && ending->signal == 0 && ending->code == 0) return "";
  return one_line(fmt::format(
      "the command of --notify {}. {}",
      ending ? "ended with " + ending->text() : "did not end in two minutes", process.output()));
}

}  // namespace

Notice notice_of(const Page& summary, const Nights& nights, const NightDetails& details) {
  Notice notice{summary};
  for (const Observation& observation : details.observations) {
    if (observation.fails) notice.topics.insert(observation.entry.title);
  }
  for (const auto& entry : details.slower_steps) notice.topics.insert("slower: " + entry.first);
  for (const std::string& change : nights.box_changes()) notice.topics.insert(change);
  for (const NightStep& step : nights.nights.back().steps) {
    if (step.state == NightStep::State::broken) notice.topics.insert("broken: " + step.name);
  }
  return notice;
}

NightStep notify(const std::string& command, const Notice& notice, const fs::path& archive) {
  const Stopwatch stopwatch;
  const bool is_due = has_news(notice, archive / told_file);
  const std::string complaint = is_due ? deliver(command, notice.summary, archive) : "";
  if (!complaint.empty())
    return {"notify", NightStep::State::broken, complaint, stopwatch.seconds()};
  // A folder that is no archive yet must stay empty, or no night would take it.
  if (std::error_code ignored; fs::exists(archive / nights_file, ignored))
    write_file(
        archive / told_file,
        json_text({{"verdict", notice.summary.verdict}, {"topics", notice.topics}}, 1) + "\n");
  if (!is_due)
    return {"notify", NightStep::State::left_out, "the verdict is the same, and nothing is new"};
  return {"notify", NightStep::State::passed, "the summary was sent", stopwatch.seconds()};
}

}  // namespace dnnfuzz::nightly
