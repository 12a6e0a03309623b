#include "reference/core/encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <array>
#include <cstring>

#include "reference/core/errors.h"

namespace dnnfuzz {
namespace {

using namespace std::string_view_literals;

constexpr size_t block_bytes = size_t{1} << 16U;

/// An std::istream as RapidJSON's stream of bytes.
class ByteStream {
 public:
  using Ch = char;
  explicit ByteStream(std::istream& input) : input_(input) { refill(); }

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these
  [[nodiscard]] const char* Peek4() const {
    for (const auto mark : {"\xEF\xBB\xBF"sv, "\xFF\xFE"sv, "\xFE\xFF"sv, "\0\0\xFE\xFF"sv}) {
      if (block_.starts_with(mark)) return block_.data();
    }
    return nullptr;
  }
  char Take() {
    if (place_ == size_) refill();
    is_past_end = size_ == 0;
    return is_past_end ? '\0' : block_[place_++];
  }
  // NOLINTEND(readability-identifier-naming)

  /// With no byte order mark, RapidJSON would guess from four bytes, which suits only JSON. A paste
  /// may start with anything, so UTF-16 is told by which byte of each pair is often zero.
  [[nodiscard]] rapidjson::UTFType unmarked_type() const {
    std::array<size_t, 2> zeros{};
    for (size_t at = 0; at < size_; ++at) zeros.at(at % 2) += block_[at] == '\0' ? 1U : 0U;

    if ((zeros[0] > size_ / 8) == (zeros[1] > size_ / 8)) return rapidjson::kUTF8;
    return zeros[0] > zeros[1] ? rapidjson::kUTF16BE : rapidjson::kUTF16LE;
  }

  bool is_past_end = false;

 private:
  void refill() {
    input_.read(block_.data(), std::ssize(block_));
    if (input_.bad()) throw InputError(std::string("cannot read it: ") + std::strerror(errno));
    size_ = static_cast<size_t>(input_.gcount());
    place_ = 0;
  }

  std::istream& input_;
  std::string block_ = std::string(block_bytes, '\0');
  size_t size_ = 0;
  size_t place_ = 0;
};

/// Keeps the last unit, which RapidJSON swallows if it follows half of a surrogate pair.
struct UnitStream : rapidjson::AutoUTFInputStream<unsigned, ByteStream> {
  using AutoUTFInputStream::AutoUTFInputStream;
  // RapidJSON's streams are not virtual.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  unsigned Take() { return last = AutoUTFInputStream::Take(); }
  unsigned last = 0;
};

/// RapidJSON 1.1's own StringBuffer adds to a null pointer on its first byte, which is undefined.
struct StringStream {
  using Ch = char;
  // NOLINTNEXTLINE(readability-identifier-naming): RapidJSON calls it
  void Put(char byte) { bytes += byte; }
  std::string bytes;
};

}  // namespace

struct TextReader::Decoder {
  explicit Decoder(std::istream& input) : bytes(input), units(bytes, bytes.unmarked_type()) {}
  ByteStream bytes;
  UnitStream units;
};

TextReader::TextReader(std::istream& input) : decoder_(std::make_unique<Decoder>(input)) {}

TextReader::~TextReader() = default;

std::string TextReader::read() {
  auto& [bytes, units] = *decoder_;
  StringStream text;
  for (size_t count = 0; count < block_bytes && !bytes.is_past_end; ++count) {
    if (unsigned code = 0; units.GetType() == rapidjson::kUTF8) {
      text.Put(static_cast<char>(units.Take()));
    } else if (rapidjson::AutoUTF<unsigned>::Decode(units, &code)) {
      rapidjson::UTF8<>::Encode(text, code);
    } else {
      rapidjson::UTF8<>::Encode(text, 0xFFFD);
      if (units.last > 0 && units.last < 0xD800) rapidjson::UTF8<>::Encode(text, units.last);
    }
  }
  return std::move(text.bytes);
}

std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    rapidjson::MemoryStream rest(text.data(), text.size());
    unsigned code = 0;
    const bool is_character = rapidjson::UTF8<>::Decode(rest, &code);
    if (!is_character || (code >= 0x80 && code < 0xA0) || code == 0xFFFE || code == 0xFFFF) {
      clean += "\uFFFD";
    } else {
      clean += code != '\n' && (code < ' ' || code == 0x7F) ? " " : text.substr(0, rest.Tell());
    }
    text.remove_prefix(is_character ? rest.Tell() : 1);
  }
  return clean;
}

}  // namespace dnnfuzz
