// Whole-file reading and writing, with errors that name the file, and the environment.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dnnfuzz {

/// Reads a file that a user wrote, as UTF-8 with no byte order mark; "-" is standard input.
/// Throws InputError, without reading on, once the file passes `limit` bytes.
std::string read_user_file(const std::filesystem::path& path, int64_t limit);

/// Replaces the file in one step, so that a reader never sees half of it.
void write_file(const std::filesystem::path& path, std::string_view text);

/// The value of an environment variable. One that is empty counts as not set.
std::string from_environment(const char* name, const std::string& fallback = "");

}  // namespace dnnfuzz
