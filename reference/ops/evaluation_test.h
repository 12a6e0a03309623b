// Evaluates a case on given or drawn values, with its tensors by name.
#pragma once

#include <gmock/gmock.h>

#include <map>

#include "reference/compare/bounds.h"
#include "reference/onednn/onednn.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {

using Named = std::map<std::string, Dense>;

class Evaluation {
 public:
  /// Inputs that are not given hold the case's own data.
  explicit Evaluation(const std::string& line, const Named& given = {})
      : subject(parse_case(line)),
        tensors(subject.op().tensors(subject)),
        data(make_data(subject, tensors)) {
    for (const auto& [name, values] : given) {
      data.contents[place_of(tensors, name)].values = values;
      data.is_finite = data.is_finite && std::ranges::all_of(values, [](double value) {
                         return std::isfinite(value);
                       });
    }
  }

  [[nodiscard]] Named by_oracle() const {
    std::vector<Dense> values = inputs();
    subject.op().oracle()->evaluate(subject, values);
    return named(values);
  }

  /// Empty when oneDNN cannot do the case.
  [[nodiscard]] Named by_onednn() const {
    std::vector<Dense> values = inputs();
    return evaluate_with_onednn(subject, values) ? named(values) : Named{};
  }

  /// Whether an engine that computes in f32 may give this value.
  [[nodiscard]] bool accepts(const std::string& output, int64_t index, double got,
                             bool propagates_nan = false) const {
    const size_t wanted = place_of(tensors, output);
    const Numerics numerics{.operand = precision_of(tensors.front().type),
                            .accumulator = precision_of(ElementType::f32),
                            .propagates_nan = propagates_nan};
    const ElementReader read = make_reader(tensors, data);
    const Rounding rounding = rounding_of(subject, tensors, data, numerics);
    const auto formula = subject.op().oracle()->formula(subject);
    Arithmetic arithmetic = arithmetic_of(subject, tensors, wanted);
    if (!formula) {
      arithmetic.alpha = subject.alpha();
      arithmetic.beta = subject.beta();
    }
    const ErrorModel model(arithmetic, data, numerics);
    ExpectedValue expected =
        model.of_sum(subject.op().oracle()->evaluate_at(subject, read, wanted, index));
    if (formula) {
      formula->evaluate_all(FormulaIo(subject, tensors, read, rounding,
                                      [&](size_t place, int64_t at, const Bounded& number) {
                                        if (place == wanted && at == index)
                                          expected = model.of_formula(number.value, number.error);
                                      }));
    }
    return expected.accepts(got);
  }

  Case subject;
  Tensors tensors;
  Data data;

 private:
  [[nodiscard]] std::vector<Dense> inputs() const {
    std::vector<Dense> values(tensors.size());
    for (size_t place = 0; place < tensors.size(); ++place) {
      for (int64_t index = 0;
           !data.contents[place].values.empty() && index < tensors[place].elements(); ++index)
        values[place].push_back(data.contents[place].at(index));
    }
    return values;
  }

  [[nodiscard]] Named named(const std::vector<Dense>& values) const {
    Named all;
    for (size_t place = 0; place < tensors.size(); ++place)
      all[tensors[place].name] = values[place];
    return all;
  }
};

inline auto is_near(const Dense& values, double tolerance = 1e-5) {
  return testing::Pointwise(testing::DoubleNear(tolerance), values);
}

}  // namespace dnnfuzz
