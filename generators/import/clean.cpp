#include "generators/import/clean.h"

#include <array>

#include "generators/import/regex.h"

namespace dnnfuzz::paste {
namespace {

struct Repair {
  Regex damage;
  std::string cure;
};

bool may_be_damaged(std::string_view line) {
  unsigned marks = 0;  // no early exit, so that the loop is vectorized
  for (const char letter : line) {
    marks |= static_cast<unsigned>(static_cast<signed char>(letter) < ' ') |
             static_cast<unsigned>(letter == '\\') | static_cast<unsigned>(letter == '&');
  }
  // A colour code whose escape character was lost or spelled out.
  for (size_t at = line.find('['); marks == 0 && at != std::string_view::npos;
       at = line.find('[', at + 1)) {
    const size_t end = line.find_first_not_of("0123456789;", at + 1);
    if (end != std::string_view::npos && line[end] == 'm') return true;
  }
  return marks != 0;
}

}  // namespace

std::string_view clean(std::string_view line, std::string& storage) {
  if (!may_be_damaged(line)) return line;
  static const std::array<Repair, 9> repairs{{
      {Regex(R"((?:\x1b|\^\[|\\(?:x1b|u001[bB]|033|e)|\xe2\x90\x9b|\xef\xbf\xbd)\[[0-9;?]*[A-Za-z])"
             R"(|\[[0-9;]+m|\x1b\(B|\xef\xbb\xbf|\xe2\x80[\x8b-\x8f]|\xc2\xad|\x00)"),
       ""},
      {Regex(R"(\xc2\xa0|\xe2\x80[\x80-\x8a\xaf]|\xe3\x80\x80|&nbsp;|\\t)"), " "},
      {Regex(R"(\\*(?:\xe2\x80[\x9c-\x9e]|&quot;|&#34;)|\\+")"), "\""},
      {Regex(R"(\xe2\x80[\x98\x99]|&#39;|&#x27;|\\+')"), "'"},
      {Regex(R"(&gt;|\\u003[eE])"), ">"},
      {Regex(R"(&lt;|\\u003[cC])"), "<"},
      {Regex(R"(\xe2\x80[\x93\x94]([a-z]))"), R"(--\1)"},
      {Regex(R"(\xe2\x88\x92)"), "-"},
      {Regex(R"(\\([_*\[\]$]))"), R"(\1)"},  // Markdown's escapes
  }};
  storage = line;
  for (const Repair& repair : repairs) repair.damage.replace_all(storage, repair.cure);
  return storage;
}

std::string_view without_prefix(std::string_view line) {
  static const std::string time =
      R"((?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)";
  static const Regex prefix(
      R"(^(?:[^\t]*\t[^\t]*\t)" + time + R"()?(?:[\s>#|]|//|\xe2[\x94\x95].|E\s\s|)" + time +
      R"(:?|\[)" + time +
      R"(\]:?|\[[\w ,]{1,30}\](?:<std\w+>)?:|\(\w+ pid=\d+[^)]*\)|[\w.-]+ +\|)*)");
  prefix.take(line);
  return line;
}

}  // namespace dnnfuzz::paste
