#include "generators/import/lines.h"

#include <fmt/core.h>

#include <utility>

#include "reference/core/errors.h"
#include "reference/core/text.h"

namespace dnnfuzz::paste {
namespace {

using namespace std::string_view_literals;

void refuse_archives(std::string_view start) {
  for (const std::string_view magic :
       {"\x1F\x8B"sv, "PK\x03\x04"sv, "\xFD\x37zXZ"sv, "\x28\xB5\x2F\xFD"sv}) {
    if (start.starts_with(magic))
      throw InputError("it is compressed; unpack it into a pipe, as in: zcat FILE | dnnfuzz ... -");
  }
}

}  // namespace

bool LineReader::refill() {
  text_.erase(0, place_);
  place_ = 0;
  const std::string block = reader_.read();
  if (number_ == 0 && text_.empty()) refuse_archives(block);
  text_ += block;
  return !block.empty();
}

std::optional<std::string_view> LineReader::next() {
  if (place_ == text_.size() && !refill()) return std::nullopt;
  if (std::exchange(follows_return_, false) && text_[place_] == '\n') {
    ++place_;
    return next();
  }
  size_t length = 0;
  do {
    const std::string_view rest = std::string_view(text_).substr(place_);
    while (length < rest.size() && rest[length] != '\n' && rest[length] != '\r') ++length;
    if (length > longest_line) {
      throw InputError(fmt::format("line {} is longer than the limit of {}", number_ + 1,
                                   describe_bytes(longest_line)));
    }
  } while (place_ + length == text_.size() && refill());
  const std::string_view line = std::string_view(text_).substr(place_, length);
  follows_return_ = text_[place_ + length] == '\r';
  place_ = std::min(text_.size(), place_ + length + 1);
  ++number_;
  return line;
}

}  // namespace dnnfuzz::paste
