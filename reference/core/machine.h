// What a machine can do, as far as that decides which cases are drawn for it.
#pragma once

#include <bit>

#include "reference/core/environment.h"

namespace dnnfuzz {

struct Machine {
  enum Kind : uint8_t {
    planner,    ///< cuDNN with no GPU, which is asked about the cases that the card would get
    processor,  ///< oneDNN, or the stand-in
    gpu,
  };

  /// The tensors of one case may take half of the free memory, which leaves room for a workspace
  /// and for other workers. A power of two stays the same from run to run. Cards with more memory
  /// are faster, roughly in proportion.
  static Machine with_card(Kind kind, int64_t free_bytes = usual_gpu_bytes) {
    const auto memory = static_cast<int64_t>(std::bit_floor(to_size(free_bytes / 2)));
    return {kind, memory, 128 * static_cast<double>(memory)};
  }

  static Machine without_card() { return {processor, int64_t{32} << 20, 1e9}; }

  bool operator==(const Machine&) const = default;

  Kind kind = planner;
  int64_t memory = 0;  ///< the most that the tensors of one case may take
  double work = 0;     ///< the most multiply-adds of one case
};

inline const Words& machine_kind_names() {
  static const Words names{"planner", "processor", "gpu"};
  return names;
}

inline Machine machine_of(const Environment& environment, int64_t free_bytes) {
  if (environment.target != TargetKind::cudnn) return Machine::without_card();
  return Machine::with_card(environment.depth == Tier::execute ? Machine::gpu : Machine::planner,
                            free_bytes);
}

}  // namespace dnnfuzz
