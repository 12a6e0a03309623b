// Gathers one model's layers on two builds, weighs their costs together, and gives its verdict.
#pragma once

#include "reports/compare/comparison.h"

namespace dnnfuzz {

/// One distinct case of a model.
struct LayerDiff {
  ResultPair pair;
  int64_t count = 0;  ///< calls in a step
  /// The gravest first. A cost is among them only where the whole model's has grown too much.
  std::vector<Difference> differences{};
  bool is_waived = false;  ///< by the user's list
  std::optional<TimePoint> slowdown{};

  [[nodiscard]] bool is_taken_by_both() const;
};

struct ModelDiff {
  Workload workload;
  std::map<std::string, LayerDiff> layers{};  ///< by line; those that both runs have
  BeforeAndAfter<double> step_seconds{};
  int64_t step_repeats = 0;
  std::string doubt{};  ///< why its costs could not be settled

  /// Layers run one after another, so only the largest workspace is a cost.
  [[nodiscard]] BeforeAndAfter<int64_t> peak_workspace() const;
  [[nodiscard]] BeforeAndAfter<double> plan_seconds() const;
};

/// The change that a layer's difference was counted in, or null.
Change* change_of(const LayerDiff& layer, std::vector<Change>& changes);

/// The comparison has its concluded changes. Its shortfall, if it has one yet, is every model's.
/// With `has_open_doubt`, a fault that was not confirmed has shown too often to be a stray one.
ModelVerdict verdict_of(const ModelDiff& model, BuildComparison& comparison, const Differ& differ,
                        bool has_open_doubt);

}  // namespace dnnfuzz
