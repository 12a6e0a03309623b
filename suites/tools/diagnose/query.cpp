#include "suites/tools/diagnose/query.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>

#include "reference/core/stopwatch.h"
#include "suites/harness/process/process.h"

namespace dnnfuzz::diagnose {
namespace {

constexpr size_t most_bytes = size_t{1} << 20U;

/// What the command writes to `answers_descriptor`, as lines of a key, a tab and a value.
Answers collect(Command command, double timeout) {
  const int file = memfd_create("dnnfuzz-answers", MFD_CLOEXEC);
  command.descriptors = {file};
  Process process(command);
  const Stopwatch stopwatch;
  while (!process.poll() && stopwatch.seconds() < timeout)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const std::optional<ExitStatus> ending = process.poll();
  process.kill();
  std::string text(most_bytes, '\0');
  text.resize(to_size(std::max<ssize_t>(0, pread(file, text.data(), text.size(), 0))));
  close(file);
  Answers answers;
  for (const std::string& line : split(text, '\n')) {
    if (const size_t tab = line.find('\t'); tab != std::string::npos)
      answers.facts.emplace(line.substr(0, tab), line.substr(tab + 1));
  }
  answers.error = answers.text("error");
  if (!ending) {
    answers.error = fmt::format("it did not answer within {:g} s", timeout);
  } else if (answers.error.empty() && !answers.facts.contains("end")) {
    answers.error =
        trim(fmt::format("it ended the process ({}). {}", ending->text(), process.output()));
  }
  return answers;
}

}  // namespace

std::string Answers::text(const std::string& key) const {
  const auto found = facts.find(key);
  return found == facts.end() ? "" : found->second;
}

int64_t Answers::number(const std::string& key) const {
  return parse_integer(text(key)).value_or(0);
}

Words Answers::all(const std::string& key) const {
  Words values;
  for (auto [at, end] = facts.equal_range(key); at != end; ++at) values.push_back(at->second);
  return values;
}

Answers run_query(const Query& query, double timeout) {
  Command command{{"/proc/self/exe", "doctor"},
                  {{query_variable, query.topic + " " + query.subject}}};
  if (query.loader_path) command.variables["LD_LIBRARY_PATH"] = *query.loader_path;
  return collect(command, timeout);
}

Words cached_libraries(double timeout) {
  const char* script =
      R"(PATH=$PATH:/sbin:/usr/sbin ldconfig -p | sed -n 's/.*libcudnn[._].* => /file\t/p' >&3)";
  return collect({{"/bin/sh", "-c", script}}, timeout).all("file");
}

}  // namespace dnnfuzz::diagnose
