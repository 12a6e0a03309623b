// Whether one model can move to the new build on one GPU, and what each of its layers met.
#pragma once

#include "reference/core/text.h"

namespace dnnfuzz {

/// In rising order of severity.
enum class Decision : uint8_t { go, not_tested, hold };

inline const Words& decision_names() {
  static const Words names{"go", "not-tested", "hold"};
  return names;
}

/// What `LayerOutcome::change` may be, beside the names of the kinds of change.
inline constexpr const char* same_layer = "same";
inline constexpr const char* changed_knobs = "changed-knobs";

struct LayerOutcome {
  std::string name;
  std::string line;  ///< empty for a layer that was not captured
  int64_t count = 0;
  std::string change = same_layer;
  Decision decision = Decision::go;
  std::string before{};
  std::string after{};
  std::string note{};
};

/// Of the old build and of the new. 0 where it was not measured.
template <class Amount>
struct BeforeAndAfter {
  Amount before = 0;
  Amount after = 0;
};

struct ModelVerdict {
  std::string name;
  std::string gpu;
  Decision decision = Decision::go;
  std::string reason{};  ///< for one that is no go
  std::vector<LayerOutcome> layers{};
  Words checked{};
  Words not_checked{};
  BeforeAndAfter<int64_t> peak_workspace{};
  int64_t workspace_limit = 0;            ///< a larger peak holds the model
  BeforeAndAfter<double> plan_seconds{};  ///< of its distinct cases, each timed once
  BeforeAndAfter<double> step_seconds{};
};

}  // namespace dnnfuzz
