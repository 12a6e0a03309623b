#include "reference/core/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "reference/core/encoding.h"
#include "reference/core/errors.h"
#include "reference/core/text.h"

namespace dnnfuzz {
namespace {

namespace fs = std::filesystem;

/// /dev/stdout may lead to a plain file, which the shell has opened and we must not replace.
bool is_stream(const fs::path& path, const fs::file_status& status) {
  return fs::is_other(status) || path.parent_path() == "/dev" || path.parent_path() == "/dev/fd";
}

/// Gives the number of the error, or 0.
int write_all(const fs::path& path, int flags, std::string_view text, bool waits_for_disk) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  int error = 0;
  while (error == 0 && !text.empty()) {
    const ssize_t count = write(file, text.data(), text.size());
    if (count >= 0) text.remove_prefix(static_cast<size_t>(count));
    if (count < 0 && errno != EINTR) error = errno;
  }
  if (error == 0 && waits_for_disk && fdatasync(file) != 0 && errno != EINVAL) error = errno;
  // Over NFS, a full disk shows only here.
  if (close(file) != 0 && error == 0) error = errno;
  return error;
}

int replace_file(const fs::path& path, const fs::file_status& old, std::string_view text) {
  std::error_code ignored;
  // Through a link, it is the file that is replaced, and the link stays.
  const fs::path file = fs::exists(old) ? fs::canonical(path, ignored) : path;
  const fs::path draft = file.string() + ".part";
  // A box that goes down, as one with a faulty GPU does, must keep the old text or the new.
  int error = write_all(draft, O_CREAT | O_TRUNC, text, fs::exists(old));
  if (error == 0 && fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (error == 0 && std::rename(draft.c_str(), file.c_str()) != 0) error = errno;
  if (error != 0) fs::remove(draft, ignored);
  return error;
}

}  // namespace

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
  std::error_code ignored;
  const fs::file_status old = fs::status(path, ignored);
  const int error =
      is_stream(path, old) ? write_all(path, O_APPEND, text, false) : replace_file(path, old, text);
  if (error != 0)
    throw EnvironmentError(
        fmt::format("{}: cannot write it: {}", path.string(), std::strerror(error)));
}

std::string from_environment(const char* name, const std::string& fallback) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

}  // namespace dnnfuzz
