#include "reference/core/files.h"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "reference/core/encoding.h"
#include "reference/core/errors.h"
#include "reference/core/text.h"

namespace dnnfuzz {

std::string read_user_file(const std::filesystem::path& path, int64_t limit) try {
  std::ifstream file;
  if (path != "-") file.open(path, std::ios::binary);
  if (!file) throw InputError(std::string("cannot read it: ") + std::strerror(errno));
  TextReader reader(path == "-" ? std::cin : file);
  std::string text;
  for (std::string block; !(block = reader.read()).empty();) {
    text += block;
    if (std::ssize(text) > limit)
      throw InputError("larger than the limit of " + describe_bytes(limit));
  }
  return text;
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what());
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
