// An engine and its knobs, as the `engine` field spells them: 22,tile_size:2,stages:3
#pragma once

#include "suites/cudnn/api.h"

namespace dnnfuzz::cudnn {

struct EngineChoice {
  int64_t index = 0;
  std::vector<std::pair<cudnnBackendKnobType_t, int64_t>> knobs{};

  /// Throws InputError.
  static EngineChoice parse(const std::string& text);
  [[nodiscard]] std::string text() const;
};

/// As an engine lists it, both ends included.
struct KnobRange {
  int64_t least;
  int64_t most;
  int64_t stride;
};

/// Ranges such as split-K's reach into the billions, so each power of two of them is as likely.
int64_t drawn_knob_value(const KnobRange& range, uint64_t noise);

}  // namespace dnnfuzz::cudnn
