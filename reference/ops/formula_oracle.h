// The oracle of an op that is written as a formula.
#pragma once

#include "reference/core/op.h"

namespace dnnfuzz {

class FormulaOracle : public Oracle {
 public:
  FormulaOracle(Formula (*make)(const Case&, const Tensors&),
                std::function<int64_t(const Case&)> terms)
      : make_(make), terms_(std::move(terms)) {}

  [[nodiscard]] int64_t terms(const Case& subject) const override { return terms_(subject); }
  [[nodiscard]] double work(const Case& subject) const override { return formula(subject)->work(); }
  /// Also fills in the derived inputs. An output's values on entry are what it held before.
  void evaluate(const Case& subject, std::vector<Dense>& values) const override;
  [[nodiscard]] Sum evaluate_at(const Case& subject, const ElementReader& read, size_t output,
                                int64_t index) const override;
  [[nodiscard]] size_t special_input(const Case& /*subject*/) const override { return 0; }
  [[nodiscard]] std::optional<Formula> formula(const Case& subject) const override {
    return make_(subject, subject.op().tensors(subject));
  }

  [[nodiscard]] std::optional<Checksum> checksum(const Case& subject, const Tensors& tensors,
                                                 const Data& data) const override {
    const Formula made = make_(subject, tensors);
    return made.checksum ? made.checksum(tensors, data) : std::nullopt;
  }

 private:
  Formula (*make_)(const Case&, const Tensors&);
  std::function<int64_t(const Case&)> terms_;
};

}  // namespace dnnfuzz
