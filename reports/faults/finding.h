// One fault, with all that was learnt about it.
#pragma once

#include <tuple>

#include "reference/core/result.h"

namespace dnnfuzz {

/// What happened when one field of the shrunk case was changed alone.
struct FieldNote {
  std::string setting;  ///< `field=value`, as in the shrunk case
  Words cures;          ///< values with which the fault does not show
  Words keeps;          ///< values with which it still does
  Words trades{};       ///< values with which another fault takes its place

  [[nodiscard]] std::string field() const { return setting.substr(0, setting.find('=')); }
};

/// Where in an output the wrong elements lie.
struct WrongElements {
  std::string title;
  std::string tensor;
  Extents dims;
  Extents indexes;    ///< row-major and rising; the first few only
  int64_t count = 0;  ///< of all that were wrong
};

/// What an errata file can do about a fault in one engine.
struct Workaround {
  std::string operation{};  ///< cudnn-frontend's name for the graph; empty when no file helps
  Extents engines{};        ///< to block
  std::string next_engine{};
  double seconds = 0;  ///< of the faulty engine; 0 where it cannot be timed
  double next_seconds = 0;
  std::string note;  ///< what was checked, or why no file helps
};

struct Finding {
  Signature signature;
  Fingerprint fingerprint;
  int64_t count = 1;
  std::string original;
  std::string line;  ///< shrunk
  Words earlier;     ///< cases that the same process must run first
  std::string detail;
  std::string site;  ///< as in a Result
  /// Why it does not count as a finding. Empty for one that does.
  std::string doubt;
  /// The doubt keeps the run from passing: nobody looked, or it was more than one stray event.
  bool is_open = false;
  /// What the original also shrinks to, where a cure for one case does not cure the other.
  std::string other_line;
  int64_t device = 0;
  int64_t hits = 0;  ///< of `tries` replays
  int64_t tries = 0;
  bool is_minimal = false;
  bool is_ordinary = false;  ///< legal, and of sizes that real networks have
  bool is_practical =
      true;  ///< a user could meet it; until that is known, it is taken that one could
  std::vector<FieldNote> fields;
  std::string folder;     ///< inside the run's; empty when nothing was written
  bool has_twin = false;  ///< another finding with its signature has the folder of that name
  std::string repro_outcome;
  bool has_reproduced = false;  ///< by the repro, with no dnnfuzz present
  std::string replay;           ///< a shell command
  Tier tier = Tier::descriptor;
  std::string known_id;  ///< of the known issue that covers it; empty for a new finding
  std::string known_reason;
  bool is_known_by_default = false;  ///< the issue is on the built-in list
  std::vector<WrongElements> pictures;
  Workaround workaround;
  bool is_settled = false;  ///< triage is done with it, so a resumed run leaves it as it is
  Words layers;             ///< of workloads, that show it
  std::string layer_line;   ///< the case of the first of those
  std::string sizes;        ///< that fail, inside the ranges of its layer

  /// Takes over what the result says happened.
  void describe_as(const Result& result) {
    detail = result.detail;
    site = result.site;
    if (result.fingerprint.is_direct()) fingerprint = result.fingerprint;
  }
  /// Tells it from the other findings of its run.
  [[nodiscard]] std::string key() const {
    return signature.text() + (fingerprint.text().empty() ? "" : "; " + fingerprint.text());
  }
  /// How often to try it, so as to miss a flaky fault under 1% of the time.
  [[nodiscard]] int64_t tries_needed() const {
    constexpr int64_t most = 100;
    return hits >= tries ? 1 : std::min(most, divide_up(5 * tries, std::max<int64_t>(1, hits)));
  }
  [[nodiscard]] bool is_known() const { return !known_id.empty(); }
  /// What one process must run to show it.
  [[nodiscard]] Words lines() const {
    Words all = earlier;
    all.push_back(line);
    return all;
  }
};

/// New faults come first; among them the practical ones, then those that ordinary sizes reach, and
/// then the graver ones.
inline bool ranks_before(const Finding& left, const Finding& right) {
  if (left.is_known() != right.is_known()) return right.is_known();
  return std::tie(right.is_practical, right.is_ordinary, right.signature.verdict, left.signature,
                  left.fingerprint) < std::tie(left.is_practical, left.is_ordinary,
                                               left.signature.verdict, right.signature,
                                               right.fingerprint);
}

}  // namespace dnnfuzz
