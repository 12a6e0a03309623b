#include "generators/import/api_log.h"

#include <cctype>

#include "generators/import/regex.h"

namespace dnnfuzz::paste {
namespace {

constexpr size_t none = std::string_view::npos;
constexpr size_t most_open_records = 32;
constexpr size_t most_functions = 1000;
constexpr size_t longest_name = 100;

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// The place of the next "i! ", "W! " or the like, with which every line of the log starts.
size_t find_mark(std::string_view text, size_t from) {
  for (size_t at = text.find("! ", from + 1); at != none; at = text.find("! ", at + 1)) {
    if (contains("iIwWeE", text.substr(at - 1, 1)) && (at == 1 || !is_name_letter(text[at - 2])))
      return at - 1;
  }
  return none;
}

/// How torchrun, mpirun, Ray and srun tell the lines of their processes apart.
std::string_view tag_in(std::string_view prefix) {
  static const Regex tag(
      R"(\[(?:rank|default)\d{1,6}\]|\[\d{1,6},\d{1,6}\]<|pid=\d{1,9}|^ *\d{1,6}: )");
  const auto found = prefix.empty() ? std::vector<std::string_view>{} : tag.find(prefix);
  return found.empty() ? "" : found.front();
}

Severity severity_of(std::string_view lead) {
  if (lead.starts_with("I! ")) return Severity::information;
  if (lead.starts_with("E! ") || contains(lead, "Error: C")) return Severity::error;
  return lead.starts_with("W! ") || contains(lead, "Warning: C") ? Severity::warning
                                                                 : Severity::information;
}

std::string_view name_before(std::string_view text, size_t end) {
  size_t start = end;
  while (start > 0 && is_name_letter(text[start - 1])) --start;
  return text.substr(start, std::min(end - start, longest_name));
}

/// The place of the colon in `name: type=...` or `name: location=...`.
size_t find_entry(std::string_view text) {
  for (size_t at = text.find(": "); at != none; at = text.find(": ", at + 1)) {
    const std::string_view rest = text.substr(at + 2);
    if (rest.starts_with("type=") || rest.starts_with("location=")) return at;
  }
  return none;
}

}  // namespace

/// A launcher's tag may be missing from a record's first line, or be no tag at all.
ApiLog::Open* ApiLog::open_for(std::string_view& tag) {
  if (!open_.contains(tag)) tag = latest_tag_;
  const auto found = open_.find(tag);
  return found == open_.end() ? nullptr : &found->second;
}

void ApiLog::end(std::string_view tag) {
  const auto found = open_.find(tag);
  if (found == open_.end()) return;
  interpreter_.read(found->second.record);
  open_.erase(found);
}

void ApiLog::begin(std::string_view tag, Record record) {
  const std::string own_tag(tag);
  end(own_tag);
  if (open_.size() == most_open_records) end(std::string(open_.begin()->first));
  if (needed_.size() == most_functions) needed_.clear();
  const auto [known, is_new] = needed_.try_emplace(record.call.name);
  if (is_new) known->second = LogInterpreter::needs(record.call.name);
  open_.emplace(own_tag, Open{std::move(record), known->second});
  latest_tag_ = own_tag;
}

bool ApiLog::read_part(std::string_view tag, std::string_view part, int64_t number) {
  static const Regex error(R"(Error: (CUDNN_STATUS_\w+(?:; Reason: [ -~]{0,200})?))");
  if (const size_t colon = find_entry(part); colon != none) {
    if (open_for(tag) == nullptr) begin(tag, {"", Severity::information, number});
    if (Open* open = open_for(tag); open->is_needed)
      open->record.add(name_before(part, colon), part.substr(colon + 2));
    return true;
  }
  if (const size_t called = part.find("() called"); called != none) {
    const std::string_view function = name_before(part, called);
    if (!function.starts_with("cudnn")) return false;
    begin(tag, {std::string(function), severity_of(part.substr(0, called)), number});
    return true;
  }
  Open* open = open_for(tag);
  if (open == nullptr) return false;
  if (const size_t start = part.find("Process="); start != none) {
    open->record.thread = part.substr(start, std::min(part.find("GPU=") - start, longest_name));
    end(std::string(tag));
    return true;
  }
  if (open->record.severity == Severity::error && open->record.error.empty())
    open->record.error = error.group(part).value_or("");
  return contains(part, "since start)");
}

bool ApiLog::read(std::string_view line, int64_t number) {
  size_t start = find_mark(line, 0);
  if (start == none) return read_part("", line, number);
  const std::string_view tag = tag_in(line.substr(0, start));
  bool is_log = false;
  // A chat program may have run the lines together.
  for (size_t next = 0; start != none; start = next) {
    next = find_mark(line, start + 2);
    is_log = read_part(tag, line.substr(start, next - start), number) || is_log;
  }
  return is_log;
}

void ApiLog::finish() {
  while (!open_.empty()) end(std::string(open_.begin()->first));
  interpreter_.finish();
}

}  // namespace dnnfuzz::paste
