// Regular expressions over pasted text. RE2 takes time in proportion to the text, and no stack.
#pragma once

#include <re2/re2.h>

#include "reference/core/text.h"

namespace dnnfuzz::paste {

/// Works on bytes, so text that is not valid UTF-8 cannot hide a match.
class Regex {
 public:
  explicit Regex(const std::string& source);

  /// The first match: all of it, then its groups. Empty when there is none.
  [[nodiscard]] std::vector<std::string_view> find(std::string_view text) const;
  /// The same, and `text` is left with what follows the match.
  std::vector<std::string_view> take(std::string_view& text) const;
  /// The first group of the first match.
  [[nodiscard]] std::optional<std::string> group(std::string_view text) const;
  [[nodiscard]] bool is_in(std::string_view text) const;
  void replace_all(std::string& text, const std::string& replacement) const;

 private:
  RE2 expression_;
};

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// These throw InputError, which names `what`. A list may have any punctuation between numbers.
int64_t read_integer(std::string_view what, std::string_view text);
double read_real(std::string_view what, std::string_view text);
Extents read_list(std::string_view what, std::string_view text);

}  // namespace dnnfuzz::paste
