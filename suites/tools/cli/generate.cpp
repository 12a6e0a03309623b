#include <fmt/core.h>

#include "suites/tools/cli/commands.h"

namespace dnnfuzz::cli {

Exit generate(const Options& options) {
  constexpr int64_t default_cases = 100;
  const CaseStream stream(recipe_of(options, 0));
  const Shard shard = parse_shard(options.shard);
  const int64_t unasked = stream.corpus_size() > 0 ? stream.corpus_size() : default_cases;
  const int64_t count =
      shard.share_of(options.cases.empty() ? unasked : parse_count("--cases", options.cases, 1));
  for (int64_t position = 0; position < count; ++position)
    fmt::print("{}\n", stream.at(shard.case_at(position)).subject.line());
  return Exit::clean;
}

}  // namespace dnnfuzz::cli
