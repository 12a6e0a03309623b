// Gathers the text that follows a marker, for formats whose statements span lines or get wrapped.
#pragma once

#include "generators/import/reader.h"
#include "generators/import/regex.h"

namespace dnnfuzz::paste {

struct Match {
  std::string_view lead;  ///< a little of what came before the marker
  std::string_view text;  ///< from the marker to the next one, or to a limit
  Place place;
};

struct MatchFormat {
  std::string_view name;
  const Regex& marker;
  std::string_view hint;  ///< a part of every marker, which is far quicker to look for
  /// What only this format says. Outside any match it shows that the marker was cut off.
  std::string_view telltale;
  std::string_view lost_start;  ///< the problem to report then
  int64_t most_lines;
  std::string_view joint;  ///< put between lines
  /// Throws InputError.
  std::function<void(const Match&, ImportResult&)> read;
};

class MatchReader : public Reader {
 public:
  MatchReader(MatchFormat format, ImportResult& imported)
      : format_(std::move(format)), imported_(imported) {}

  void read(const Line& line) override;
  void finish() override { close(text_.size()); }

 private:
  void close(size_t end);

  MatchFormat format_;
  ImportResult& imported_;
  std::string text_;
  std::optional<size_t> start_;  ///< of the open match
  size_t searched_ = 0;          ///< no new marker starts before this
  int64_t first_line_ = 0;
  int64_t previous_line_ = 0;
};

}  // namespace dnnfuzz::paste
