#include "reference/core/files.h"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "reference/core/errors.h"
#include "reference/core/text.h"

namespace dnnfuzz {
namespace {

/// PowerShell's `>` writes UTF-16. Our formats are ASCII outside comments, so other letters
/// become a question mark, which a parser then reports at its place.
std::string narrow_utf16(std::string_view bytes, size_t low_byte) {
  std::string text;
  for (size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const char low = bytes[at + low_byte];
    const bool is_ascii = bytes[at + 1 - low_byte] == 0 && static_cast<unsigned char>(low) < 128;
    text += is_ascii ? low : '?';
  }
  return text;
}

std::string decode(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (bytes.starts_with("\xFF\xFE")) return narrow_utf16(bytes, 0);
  if (bytes.starts_with("\xFE\xFF")) return narrow_utf16(bytes, 1);
  return bytes;
}

}  // namespace

std::string read_user_file(const std::filesystem::path& path, int64_t limit) {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  std::istream& input = path == "-" ? std::cin : file;
  std::string bytes;
  std::string block(size_t{1} << 16U, '\0');
  while (input.read(block.data(), std::ssize(block)) || input.gcount() > 0) {
    bytes.append(block, 0, to_size(input.gcount()));
    if (std::ssize(bytes) > limit) {
      throw InputError(
          fmt::format("{}: larger than the limit of {}", path.string(), describe_bytes(limit)));
    }
  }
  if (!input.eof())
    throw InputError(fmt::format("{}: cannot read it: {}", path.string(), std::strerror(errno)));
  return decode(std::move(bytes));
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  const std::filesystem::path draft = path.string() + ".part";
  std::ofstream file(draft, std::ios::binary);
  file << text;
  file.close();
  std::error_code ignored;
  if (const auto old = std::filesystem::status(path, ignored); file && exists(old))
    std::filesystem::permissions(draft, old.permissions(), ignored);
  if (file && std::rename(draft.c_str(), path.c_str()) == 0) return;
  const std::string cause = std::strerror(errno);
  std::filesystem::remove(draft, ignored);
  throw EnvironmentError(fmt::format("{}: cannot write it: {}", path.string(), cause));
}

}  // namespace dnnfuzz
