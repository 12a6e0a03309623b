// The entry point for libFuzzer; see ci/fuzz-import.
#include <sstream>

#include "generators/import/import.h"
#include "reference/ops/parse.h"

/// Any bytes give cases or problems, never an exception, and each printed line reads back as
/// itself.
// NOLINTNEXTLINE(misc-use-internal-linkage)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace dnnfuzz;
  std::istringstream input(std::string(bytes, bytes + size));
  const paste::Import result = paste::import_stream(input, {.keeps_engines = size % 2 == 0});
  for (const auto* entry : result.imported.cases()) {
    const std::string printed = entry->first + "  # " + describe(entry->second);
    if (parse_corpus(printed, "the output") != Words{entry->first}) std::abort();
  }
  for (const auto& [cause, problem] : result.imported.problems()) {
    if (cause.find_first_of("\r\n") != std::string::npos) std::abort();
  }
  return 0;
}
