#include "generators/draw/draw.h"

#include <rapidcheck.h>

#include <bit>

namespace dnnfuzz {
namespace {

/// `inRange` scales with the size, and covers its whole range at this one.
constexpr int full_size = 100;

}  // namespace

const Words& scale_names() {
  static const Words names{"tiny", "small", "network", "extreme", "model", "wide", "huge"};
  return names;
}

Draw::Draw(uint64_t seed, int64_t index)
    : random_(
          std::make_unique<rc::Random>(rc::Random::Key{seed, static_cast<uint64_t>(index), 0, 0})),
      richness_(pick<int64_t>({3, 10, 25, 25, 60})),
      largest_exponent_(pick<int64_t>({6, 8, 11, 17, 17, 24, 31, 31, 33, 33, 63})) {}

Draw::~Draw() = default;

int64_t Draw::between(int64_t least, int64_t most) {
  return rc::gen::inRange(least, most + 1)(random_->split(), full_size).value();
}

int64_t Draw::boundary(int64_t most) {
  const auto top =
      std::min<int64_t>(largest_exponent_, static_cast<int64_t>(std::bit_width(to_size(most))));
  // Limits sit at the top of a range more often than inside it.
  const int64_t exponent =
      chance(40) ? between(std::max<int64_t>(0, top - 2), top) : between(0, top);
  const Wide power = Wide{1} << exponent;
  const Wide edge =
      chance(80) ? power + between(-1, 1) : power * between(2, 7) / 4 + between(-3, 3);
  return std::clamp<int64_t>(saturate(edge), 1, most);
}

int64_t Draw::not_positive(int64_t most_negative) {
  if (chance(55)) return 0;
  return chance(50) ? -1 : -boundary(-most_negative);
}

}  // namespace dnnfuzz
