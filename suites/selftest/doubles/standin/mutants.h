// Faults of the kinds that cuDNN has had, for any op, each at a place that a seed chooses:
// DNNFUZZ_STANDIN_MUTANT=kind,seed. ci/benchmark-mutants counts how many are caught.
#pragma once

#include "suites/selftest/doubles/standin/array.h"

namespace dnnfuzz::standin {

enum class Mutant : uint8_t {
  none,
  element,    ///< one is an eighth off
  tile,       ///< up to 16 by 16 elements are 0
  tail,       ///< so are those past the last multiple of 16 along one axis, in one sample
  term,       ///< 16 neighbours in an input are left out of their sums
  head,       ///< one head or channel of one sample has the results of another
  wrap,       ///< an index keeps one bit too few, so the last elements are the first again
  stale,      ///< a tile's sums start from those of the tile before
  stride,     ///< an input's last two places along one axis are one
  scale,      ///< one sample's results lack a factor of 9/8
  precision,  ///< sums are kept in the tensors' 16 bits, or in f16
};

Mutant planted_mutant();
/// Which of so many inputs or outputs has it.
int64_t mutant_choice(int64_t count);
/// `axis` is one along which terms of different sums lie.
void mutate_input(Array& input, size_t axis);
void mutate_output(const Extents& dims, std::span<double> values);
/// To the nearest number with that many digits.
float with_digits(float value, int digits);

}  // namespace dnnfuzz::standin
