// One record of cuDNN's API log. Pastes lose their indentation, so names and order give the
// nesting.
#pragma once

#include "generators/import/call.h"

namespace dnnfuzz::paste {

enum class Severity : uint8_t { information, warning, error };

class Record {
 public:
  Record(std::string function, Severity level, int64_t first_line)
      : call{std::move(function)}, severity(level), line(first_line) {}

  /// Takes `name: type=...; val=...;` and its relatives.
  void add(std::string_view name, std::string_view rest);

  Call call;  ///< the function with its own arguments
  Severity severity;
  int64_t line;
  Graph operations;
  std::string first_descriptor;  ///< the kind of what a backend function was given
  std::string engine;
  std::string thread;
  std::string error;     ///< the first that its traceback names
  bool is_torn = false;  ///< it holds lines of another record, or more than any real one

 private:
  void open(std::string_view name, std::string_view type);
  void add_value(std::string_view name, std::string_view value);
  std::string_view name_by_place();
  void leave_nested(std::string_view name);
  Call& current() { return operations.empty() ? call : operations[current_]; }

  std::string descriptor_;  ///< what the names of the values that follow start with
  size_t current_ = 0;      ///< the operation that they belong to
  size_t nameless_ = 0;     ///< how many of its arguments had no name
  bool is_past_graph_ = false;
  size_t bytes_ = 0;
};

}  // namespace dnnfuzz::paste
