#include "generators/import/regex.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"

namespace dnnfuzz::paste {
namespace {

re2::StringPiece piece_of(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

Regex::Regex(const std::string& source) : expression_(source, RE2::Latin1) {
  if (!expression_.ok()) throw std::logic_error("a bad pattern: " + expression_.error());
}

bool Regex::is_in(std::string_view text) const {
  return RE2::PartialMatch(piece_of(text), expression_);
}

std::vector<std::string_view> Regex::find(std::string_view text) const {
  const int count = expression_.NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> pieces(to_size(count));
  if (!expression_.Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, pieces.data(), count))
    return {};
  std::vector<std::string_view> groups;
  for (const re2::StringPiece& piece : pieces) groups.emplace_back(piece.data(), piece.size());
  return groups;
}

std::vector<std::string_view> Regex::take(std::string_view& text) const {
  std::vector<std::string_view> groups = find(text);
  if (!groups.empty()) text.remove_prefix(to_size(groups.front().end() - text.begin()));
  return groups;
}

std::optional<std::string> Regex::group(std::string_view text) const {
  const std::vector<std::string_view> groups = find(text);
  return groups.empty() ? std::nullopt : std::optional(std::string(groups.at(1)));
}

void Regex::replace_all(std::string& text, const std::string& replacement) const {
  RE2::GlobalReplace(&text, expression_, replacement);
}

int64_t read_integer(std::string_view what, std::string_view text) {
  const auto number = parse_integer(trim(text));
  if (!number)
    throw InputError(fmt::format("{} needs a 64-bit whole number, not {}", what, excerpt(text)));
  return *number;
}

double read_real(std::string_view what, std::string_view text) {
  const auto number = parse_real(trim(text));
  if (!number)
    throw InputError(fmt::format("{} needs a finite number, not {}", what, excerpt(text)));
  return *number;
}

Extents read_list(std::string_view what, std::string_view text) {
  constexpr std::string_view punctuation = "[](), \t\nx_";
  Extents numbers;
  for (size_t start = text.find_first_not_of(punctuation); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(punctuation, start);
    numbers.push_back(read_integer(what, text.substr(start, end - start)));
    if (numbers.size() > axis_limit)
      throw InputError(fmt::format("{} has more than {} numbers", what, axis_limit));
    start = text.find_first_not_of(punctuation, end);
  }
  return numbers;
}

}  // namespace dnnfuzz::paste
