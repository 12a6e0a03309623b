// The contract: rules on what a library must do with a case.
#pragma once

#include <string_view>
#include <vector>

#include "reference/core/case.h"
#include "reference/core/environment.h"

namespace dnnfuzz {

enum class Api : uint8_t { both, legacy, graph };

enum class Demand : uint8_t {
  illegal,        ///< must be refused
  limit,          ///< has a meaning, but lies outside what is promised: may be declined
  inexpressible,  ///< the API has no way to say it, so the case is skipped
  excluded,       ///< a limit past which NVIDIA says that results are not to be trusted
  unsupported,    ///< NVIDIA's own frontend refuses it, so the case is skipped
};

enum class Allowed : uint8_t { bad_param, not_supported, either };

/// Library versions are major * 10000 + minor * 100 + patch, whatever the library's own scheme.
inline constexpr int64_t newest_version = largest_int32;

/// A set of GPUs, by the major numbers of their compute capabilities.
constexpr uint32_t on_gpus(std::initializer_list<uint32_t> majors) {
  uint32_t gpus = 0;
  for (const uint32_t major : majors) gpus |= 1U << major;
  return gpus;
}

/// As major * 10 + minor, or 0 where no profile tells it.
int64_t compute_capability(const Environment& environment);

struct Rule {
  std::string_view id;
  Api api;
  Demand demand;
  Allowed allowed;
  /// The tier by whose end the library has seen enough to refuse.
  Tier refused_by;
  std::string_view source;
  int64_t from_version = 0;
  int64_t until_version = newest_version;  ///< included
  uint32_t gpus = 0;  ///< if it holds only where the GPU is known to be one of these

  [[nodiscard]] bool is_limit() const {
    return demand == Demand::limit || demand == Demand::excluded;
  }

  [[nodiscard]] bool skips() const {
    return demand == Demand::inexpressible || demand == Demand::unsupported;
  }

  [[nodiscard]] bool applies(bool is_legacy, int64_t version) const {
    return api != (is_legacy ? Api::graph : Api::legacy) && version >= from_version &&
           version <= until_version;
  }
};

using Rules = std::vector<const Rule*>;

/// A row of a rule table, over whatever facts its predicate needs.
template <class Facts>
struct Check {
  Rule rule;
  bool (*is_broken)(const Facts&);
};

template <class Facts>
void collect_broken(const std::vector<Check<Facts>>& table, const Facts& facts, Rules& broken) {
  for (const Check<Facts>& check : table) {
    if (check.is_broken(facts) && std::ranges::find(broken, &check.rule) == broken.end())
      broken.push_back(&check.rule);
  }
}

template <class Facts>
void collect_all(const std::vector<Check<Facts>>& table, Rules& rules) {
  for (const Check<Facts>& check : table) rules.push_back(&check.rule);
}

/// What must happen to one case on one version.
struct Expectation {
  Rules broken;

  /// An excluded case is past a limit too.
  [[nodiscard]] const Rule* first(Demand demand) const;
  [[nodiscard]] bool is_legal() const { return first(Demand::illegal) == nullptr; }
};

Expectation expectation_of(const Case& subject, int64_t version = newest_version,
                           int64_t capability = 0);
Expectation expectation_of(const Case& subject, const Environment& environment);

}  // namespace dnnfuzz
