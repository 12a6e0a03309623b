#include "reports/view/ticket/log_excerpt.h"

#include <fmt/core.h>

#include <algorithm>

namespace dnnfuzz {
namespace {

constexpr size_t most_quoted_lines = 16;
constexpr size_t most_quoted_columns = 240;

std::string first_lines(std::string_view text) {
  Words lines;
  for (const std::string& line : split(text, '\n')) {
    const bool is_stamp = line.find("! Time: ") == 1 || line.find("! Process=") == 1;
    if (!is_stamp && !trim(line).empty())
      lines.push_back(
          line.size() > most_quoted_columns ? line.substr(0, most_quoted_columns) + " ..." : line);
  }
  if (lines.size() > most_quoted_lines) {
    lines.resize(most_quoted_lines);
    lines.emplace_back("...");
  }
  return join(lines, "\n");
}

}  // namespace

std::string failing_part(const std::string& log, const Signature& signature) {
  const bool has_died = signature.verdict == Verdict::crash || signature.verdict == Verdict::hang;
  if (!has_died && signature.verdict != Verdict::wrong_status) return "";
  const Words words = split(signature.what, ' ');
  const auto status = std::ranges::find_if(
      words, [](const std::string& word) { return word.starts_with("CUDNN_STATUS_"); });
  const size_t place = status == words.end() ? log.size() : log.rfind("Error: " + *status);
  if (place == std::string::npos || (!has_died && status == words.end())) return "";
  // A record opens with its level, as in "E! CuDNN (v91900 56) function ...".
  const size_t heading = log.rfind("! CuDNN (", place);
  if (heading == std::string::npos || heading == 0) return "";
  const std::string_view record = std::string_view(log).substr(heading - 1);
  const auto line = 1 + std::ranges::count(std::string_view(log).substr(0, heading), '\n');
  return fmt::format("[line {}{}]\n{}", line,
                     status == words.end() ? ", the last that it logged" : "",
                     first_lines(record.substr(0, record.find("\n\n"))));
}

std::string compiler_errors(const std::string& log) {
  const size_t error = std::min(log.find(": error"), log.find("error:"));
  const size_t line_end = error == std::string::npos ? error : log.rfind('\n', error);
  return first_lines(line_end == std::string::npos ? log : log.substr(line_end + 1));
}

}  // namespace dnnfuzz
