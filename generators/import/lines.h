// Reads a stream of any size line by line, in whatever encoding a shell or an editor saved it.
#pragma once

#include <istream>
#include <optional>
#include <string>

#include "reference/core/encoding.h"

namespace dnnfuzz::paste {

inline constexpr size_t longest_line = size_t{1} << 20U;

class LineReader {
 public:
  explicit LineReader(std::istream& input) : reader_(input) {}

  /// UTF-8 without its ending, valid until the next call. Throws InputError, without reading on,
  /// at a line past the limit or a stream that holds no text.
  std::optional<std::string_view> next();
  [[nodiscard]] int64_t number() const { return number_; }

 private:
  bool refill();

  TextReader reader_;
  std::string text_;
  size_t place_ = 0;
  int64_t number_ = 0;
  bool follows_return_ = false;
};

}  // namespace dnnfuzz::paste
