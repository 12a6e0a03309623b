// The limits and options of the execute tier.
#pragma once

#include "reference/core/result.h"
#include "reference/core/target.h"

namespace dnnfuzz {

struct ExecuteSettings {
  /// For a case's tensors; a workspace may take eight times that.
  int64_t memory_budget = int64_t{32} << 20;
  bool is_memory_given = false;  ///< then it holds for a user's own case too
  /// A case that a user listed runs at its real size, where a drawn one must not hold up the rest.
  bool is_own_case = false;

  double work_limit = 0;        ///< 0 leaves it to the target
  double drawn_work_limit = 0;  ///< in place of the target's, for a drawn case
  /// What the workers of a card may reserve together. 0 where a command has one worker on it.
  int64_t card_budget = 0;
  bool needs_card_alone = false;
  Fence fence = Fence::none;
  bool has_guards = true;  ///< off, a sanitizer sees each access outside a tensor
  bool tries_memory_pressure = false;
  bool uses_onednn = true;  ///< off, the oracle alone is the reference
  bool checks_results = true;
  bool takes_few_samples = false;  ///< of data that is there only for its precision
  bool has_exact_engines = false;  ///< none transforms its operands, so a checksum suits them all
  int64_t timed_runs = 0;          ///< for each engine, after warming up
  Words left_out_engines{};        ///< they ended an earlier try of the case, and so hid the others

  [[nodiscard]] bool has_memory_budget() const { return is_memory_given || !is_own_case; }
  /// How much longer than usual the reference may take.
  [[nodiscard]] int64_t reference_scale() const { return is_own_case ? 5 : 1; }
  void plan_only() {
    memory_budget = 0;
    is_memory_given = true;
  }
};

class CaseRecorder;

/// What all parts of the execute tier work with.
struct ExecutionContext {
  Target& target;
  Calls& calls;
  const ExecuteSettings& settings;
  CaseRecorder* recorder = nullptr;
};

}  // namespace dnnfuzz
