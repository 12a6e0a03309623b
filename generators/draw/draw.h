// The source of every random choice in a case, on RapidCheck's generators.
#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "reference/core/text.h"

namespace rc {
class Random;
}

namespace dnnfuzz {

enum class Scale : uint8_t {
  tiny,
  small,
  network,
  extreme,
  model,  ///< the training and inference sizes of real models
  wide,   ///< one size round 2^16, among modest ones
  huge,   ///< a tensor round 2^31 elements or 2^32 bytes
};

/// Cases of these scales are drawn to fit the machine.
constexpr bool is_fitted(Scale scale) { return scale >= Scale::model; }

const Words& scale_names();

class Draw {
 public:
  /// What is drawn depends on these two numbers alone.
  Draw(uint64_t seed, int64_t index);
  Draw(const Draw&) = delete;
  Draw& operator=(const Draw&) = delete;
  ~Draw();

  /// Both ends included.
  int64_t between(int64_t least, int64_t most);
  bool chance(int64_t percent) { return between(0, 99) < percent; }
  size_t place_in(size_t count) { return to_size(between(0, static_cast<int64_t>(count) - 1)); }

  /// Repeat a choice to give it more weight.
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[place_in(choices.size())];
  }
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[place_in(choices.size())];
  }

  /// Whether to use an optional feature. The odds differ from case to case (swarm testing), so
  /// some cases are plain and in others many rare features meet.
  bool feature(int64_t relative_percent = 100) {
    return chance(richness_ * relative_percent / 100);
  }

  /// A positive number at an edge: a power of two, a neighbour of one, or a tile and a remainder.
  /// The largest power also differs from case to case.
  int64_t boundary(int64_t most);

  /// Zero or a negative number, often at an edge too.
  int64_t not_positive(int64_t most_negative);

 private:
  std::unique_ptr<rc::Random> random_;
  int64_t richness_;
  int64_t largest_exponent_;
};

}  // namespace dnnfuzz
