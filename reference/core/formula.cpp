#include "reference/core/formula.h"

namespace dnnfuzz {

FormulaIo::FormulaIo(const Case& subject, const Tensors& tensors, const ElementReader& read,
                     const Rounding& rounding, Sink sink)
    : tensors_(tensors),
      read_(read),
      rounding_(rounding),
      sink_(std::move(sink)),
      storage_(storage_precision(tensors)),

      alpha_(subject.alpha()),
      beta_(subject.beta()) {}

Bounded FormulaIo::at(size_t tensor, int64_t index) const {
  const Bounded number = exactly(read_(tensor, index));
  if (std::isnan(number.value) && rounding_.keeps_nan) return number;
  if (!std::isfinite(number.value)) return number.unknown();
  // No document forbids flushing a subnormal input to zero.
  const double size = std::abs(number.value);
  return size < precision_of(tensors_[tensor].type).smallest_normal ? number.widened(size) : number;
}

/// At alpha 0 an engine need not look at its input, so a NaN there may be lost.
Bounded FormulaIo::scaled(const Bounded& number) const {
  if (alpha_ == 0 && std::isnan(number.value)) return number.unknown();
  return alpha_ == 1 ? number : parameter(alpha_) * stored(number);
}

/// An engine that blends in a second kernel stores the result twice.
void FormulaIo::accumulate(size_t tensor, int64_t index, const Bounded& number) const {
  put(tensor, index,
      beta_ == 0 ? number : stored(number) + stored(parameter(beta_) * at(tensor, index)));
}

void add_groups(Formula& formula, size_t output, const Formula& more) {
  const int64_t first = formula.groups;
  formula.groups = saturating_add(first, more.groups);
  formula.group_work = std::max(formula.group_work, more.group_work);
  formula.group_of = [=, earlier = formula.group_of](size_t tensor, int64_t index) {
    return tensor == output ? first + more.group_of(tensor, index) : earlier(tensor, index);
  };
  formula.evaluate = [=, earlier = formula.evaluate](const FormulaIo& io, int64_t group) {
    group < first ? earlier(io, group) : more.evaluate(io, group - first);
  };
}

}  // namespace dnnfuzz
