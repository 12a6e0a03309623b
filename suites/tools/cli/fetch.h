// Gets what a version stands for, by the scripts that travel with the program.
#pragma once

#include <string>

namespace dnnfuzz::cli {

/// For "9.19", "latest" or "9.19-cu12", the build's folder in the cache. Any other text, and the
/// name of a file that exists, is given back. Throws EnvironmentError, which says what to fetch.
std::string fetched(const std::string& build);

/// Attention cannot be planned without it. Does nothing where the machine has one, and only warns
/// where it cannot be had, since the layers that need it are then listed as not tested.
void fetch_driver_library();

}  // namespace dnnfuzz::cli
