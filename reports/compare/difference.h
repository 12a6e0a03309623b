// How two builds differ on one case.
#pragma once

#include <set>

#include "reference/core/environment.h"
#include "reference/core/result.h"

namespace dnnfuzz {

/// What a result says of the library, whatever the contract of its version calls it.
enum class Standing : uint8_t { unanswered, declined, lenient, accepted, faulty };

Standing standing_of(const Result& result);

/// In the order in which reports list them.
enum class ChangeKind : uint8_t {
  new_finding,
  lost_support,
  slower_run,
  slower_plan,
  workspace_growth,
  changed_status,
  changed_engine,
  gained_support,
  fixed_finding,
  shared_finding,
};

const Words& change_names();
inline const std::string& name_of(ChangeKind kind) {
  return change_names().at(static_cast<size_t>(kind));
}

struct Thresholds {
  double workspace_growth = 0.5;  ///< as a share of the old size
  int64_t workspace_floor = int64_t{64} << 20;
  double slowdown = 0.1;  ///< the least effect, as a share of the old time
  double plan_floor = 100e-6;
  double run_floor = 2e-6;
  double significance = 0.01;  ///< the chance of any false slowdown in a whole comparison
  std::set<ChangeKind> regressions{ChangeKind::new_finding, ChangeKind::lost_support,
                                   ChangeKind::slower_run, ChangeKind::slower_plan,
                                   ChangeKind::workspace_growth};
  bool is_practical_only = false;
  /// For all the layers of a workload together. A process plans each once, as it starts.
  double model_plan_floor = 30;

  [[nodiscard]] bool counts(bool is_practical) const { return is_practical || !is_practical_only; }
};

struct ResultPair {
  Result before;
  Result after;
};

struct Difference {
  ChangeKind kind;
  std::string signature;  ///< as that of a fault, it holds nothing that changes as the case shrinks

  auto operator<=>(const Difference&) const = default;
};

class Differ {
 public:
  Differ(const Environment& before, const Environment& after, Thresholds thresholds);

  /// Times are left out: single samples show nothing.
  [[nodiscard]] std::vector<Difference> differences(const ResultPair& pair) const;
  [[nodiscard]] bool shows(const ResultPair& pair, const Difference& difference) const;
  /// A workspace larger than this counts as grown.
  [[nodiscard]] int64_t workspace_limit(int64_t before) const;

  Thresholds thresholds;

 private:
  [[nodiscard]] std::string comparable(const std::string& text) const;
  [[nodiscard]] Difference between_faults(const ResultPair& pair) const;
  [[nodiscard]] std::vector<Difference> between_answers(const ResultPair& pair) const;
  [[nodiscard]] std::vector<Difference> between_plans(const ResultPair& pair) const;

  bool has_coarse_statuses_;
};

/// Whether the case asked one heuristic only and got no engine, where another may still offer one.
bool lacks_one_offer(const Result& result);

/// Of all the case's tensors.
int64_t tensor_bytes(const std::string& line);

/// "conv.fwd graph"
std::string subject_of(const std::string& line);

/// One build's answer, in a line.
std::string answer_line(const Result& result);

}  // namespace dnnfuzz
