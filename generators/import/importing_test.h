// What the tests of the importers share.
#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "generators/import/import.h"
#include "reference/ops/parse.h"

namespace dnnfuzz::paste {

struct Imported {
  Words lines;
  std::string comments;
  std::string problems;  ///< and the reason for stopping
};

inline Imported imported(const std::string& text, const ImportOptions& options = {}) {
  std::istringstream input(text);
  const Import result = import_stream(input, options);
  Imported all{{}, "", result.stop};
  for (const auto* entry : result.imported.cases()) {
    all.lines.push_back(entry->first);
    all.comments += describe(entry->second) + "\n";
  }
  for (const auto& [cause, problem] : result.imported.problems())
    all.problems += describe(cause, problem) + "\n";
  return all;
}

inline std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + fresh.size()))
    text.replace(at, old.size(), fresh);
  return text;
}

inline std::string each_line(const std::string& text, const std::string& before,
                             const std::string& after = "") {
  return before + replaced(text, "\n", after + "\n" + before) + after;
}

/// Bytes past ASCII become letters of Latin-1, which is as good as any other language.
inline std::string widened(const std::string& text, size_t unit_bytes, bool is_big_endian) {
  std::string wide;
  for (const char letter : text) {
    std::string unit(unit_bytes, '\0');
    (is_big_endian ? unit.back() : unit.front()) = letter;
    wide += unit;
  }
  return wide;
}

struct Damage {
  std::string name;
  std::function<std::string(const std::string&)> apply;
};

/// What happens to text on its way from a terminal to us. None of it may change a case.
inline const std::vector<Damage>& damages() {
  using Text = const std::string&;
  const auto prefixed = [](Text prefix) {
    return Damage{prefix, [prefix](Text text) { return each_line(text, prefix); }};
  };
  const auto swapped = [](Text name, Text old, Text fresh) {
    return Damage{name, [=](Text text) { return replaced(text, old, fresh); }};
  };
  static const std::vector<Damage> all{
      swapped("CRLF", "\n", "\r\n"),
      swapped("CR", "\n", "\r"),
      swapped("doubled line endings", "\n", "\n\n"),
      swapped("lost indentation", "    ", ""),
      swapped("Julia's boxes for the log's marks", "i!    ", "\xE2\x94\x82"),
      swapped("no-break spaces", " ", "\xC2\xA0"),
      swapped("typographic quotes", "\"", "\xE2\x80\x9D"),
      swapped("entities", ">", "&gt;"),
      swapped("trimmed lines", " \n", "\n"),
      prefixed("> > "),
      prefixed("# "),
      prefixed("// "),
      prefixed("\xE2\x94\x82 "),
      prefixed("E       "),
      prefixed("[rank3]: "),
      prefixed("2025-03-01T10:00:00.1234567Z "),
      prefixed("[10:00:00] "),
      prefixed("test\tRun training\t2025-03-01T10:00:00.1234567Z "),
      prefixed("trainer-1  | "),
      prefixed("(Worker pid=12) "),
      {"colours", [](Text text) { return each_line(text, "\x1b[1;31m", "\x1b[0m"); }},
      {"colours without their escape", [](Text text) { return each_line(text, "[31m", "[0m"); }},
      {"a byte order mark", [](Text text) { return "\xEF\xBB\xBF" + text; }},
      {"UTF-16", [](Text text) { return "\xFF\xFE" + widened(text, 2, false); }},
      {"UTF-16, big-endian", [](Text text) { return "\xFE\xFF" + widened(text, 2, true); }},
      {"UTF-32",
       [](Text text) { return std::string("\xFF\xFE\0\0", 4) + widened(text, 4, false); }},
      {"a chat message",
       [](Text text) { return "Привет! \xC4\xE3 it's broken:\n```\n" + text + "\n```\n谢谢"; }},
      {"a JSON string", [](Text text) {
         return R"({"log": "\n)" +
                replaced(replaced(replaced(text, "\\\"", "\\\\\""), "\"", "\\\""), "\n", "\\n") +
                "\\n\"}";
       }}};
  return all;
}

}  // namespace dnnfuzz::paste
