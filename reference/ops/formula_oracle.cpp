#include "reference/ops/formula_oracle.h"

namespace dnnfuzz {

void FormulaOracle::evaluate(const Case& subject, std::vector<Dense>& values) const {
  const Tensors tensors = subject.op().tensors(subject);
  for (size_t place = 0; place < tensors.size(); ++place)
    values[place].resize(to_size(tensors[place].elements()));
  const ElementReader read = [&](size_t place, int64_t index) {
    return values[place][to_size(index)];
  };
  const Rounding rounding = Rounding::in_f64();
  make_(subject, tensors)
      .evaluate_all(FormulaIo(subject, tensors, read, rounding,
                              [&](size_t place, int64_t index, const Bounded& number) {
                                values[place][to_size(index)] = number.value;
                              }));
}

Sum FormulaOracle::evaluate_at(const Case& subject, const ElementReader& read, size_t output,
                               int64_t index) const {
  const Tensors tensors = subject.op().tensors(subject);
  const Rounding rounding = Rounding::in_f64();
  const Formula whole = make_(subject, tensors);
  Sum sum;
  const FormulaIo io(subject, tensors, read, rounding,
                     [&](size_t place, int64_t at, const Bounded& number) {
                       if (place == output && at == index)
                         sum = {number.value, std::abs(number.value)};
                     });
  whole.evaluate(io, whole.group_of(output, index));
  return sum;
}

}  // namespace dnnfuzz
