// What a run's cases covered: which kinds the library took, and which values were drawn.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "reference/core/verdict.h"

namespace dnnfuzz {

/// Illegal cases are not counted, unless they showed a fault.
struct Support {
  int64_t accepted = 0;
  int64_t declined = 0;
  int64_t findings = 0;
};

using NamePair = std::pair<std::string, std::string>;

struct SupportRow {
  Tier depth = Tier::descriptor;
  std::map<NamePair, Support> cells;  ///< by type and layout
};

/// The values that a field took off its default.
struct FieldReach {
  int64_t cases = 0;
  std::set<std::string, std::less<>> words;  ///< the first few, where they are no whole numbers
  int64_t least = largest_int64;
  int64_t most = -largest_int64;
};

struct OpReach {
  int64_t cases = 0;
  std::map<std::string, FieldReach, std::less<>> fields;
  std::set<std::string> rules;  ///< of the contract, that decided a case
};

/// The cases in which one engine, with one set of knobs, got so far.
struct SettingReach {
  std::string op, api, engine, knobs;
  int64_t offered, planned, run, checked, failed;
};

struct Coverage {
  std::map<NamePair, SupportRow> support;  ///< by op and API
  std::map<std::string, OpReach> reach;
  std::vector<SettingReach> engine_settings;
  int64_t cases_without_engines = 0;  ///< planned by a release that stored no engine results
};

/// Its size does not grow with the number of cases.
Coverage read_coverage(const std::filesystem::path& folder);

}  // namespace dnnfuzz
