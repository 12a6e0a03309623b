// What every op tells the rest of the program: its fields, tensors, rules and arithmetic.
#pragma once

#include <unordered_map>

#include "reference/core/contract.h"
#include "reference/core/formula.h"
#include "reference/core/tensor.h"
#include "reference/core/traits.h"

namespace dnnfuzz {

/// A tensor's values in row-major order.
using Dense = std::vector<double>;

/// A sum of terms, beside the sum of their magnitudes, which bounds its rounding error.
struct Sum {
  double value = 0;
  double magnitude = 0;
};

/// The op in f64. Vectors are indexed like the op's tensors. Unless it has a formula, an output
/// element is a sum of products of one element from each input, given before alpha and beta.
class Oracle {
 public:
  virtual ~Oracle() = default;

  /// The most terms in the sum behind one output element.
  [[nodiscard]] virtual int64_t terms(const Case& subject) const = 0;
  /// Multiply-adds that the result needs.
  [[nodiscard]] virtual double work(const Case& subject) const = 0;
  /// Reads the inputs among `values` and fills in the outputs.
  virtual void evaluate(const Case& subject, std::vector<Dense>& values) const = 0;
  [[nodiscard]] virtual Sum evaluate_at(const Case& subject, const ElementReader& read,
                                        size_t output, int64_t index) const = 0;
  /// The input in which NaN and infinity have one meaning, however a library handles padding.
  [[nodiscard]] virtual size_t special_input(const Case& subject) const = 0;

  /// On integer data. It refers to the tensors and the data.
  [[nodiscard]] virtual std::optional<Checksum> checksum(const Case& /*subject*/,
                                                         const Tensors& /*tensors*/,
                                                         const Data& /*data*/) const {
    return std::nullopt;
  }
  /// For an op of any other kind: its whole result, with a bound on the rounding error.
  [[nodiscard]] virtual std::optional<Formula> formula(const Case& /*subject*/) const {
    return std::nullopt;
  }
};

class Op {
 public:
  Op(std::string name, std::vector<Field> fields, Traits traits)
      : name_(std::move(name)), fields_(std::move(fields)), traits_(std::move(traits)) {
    for (size_t place = 0; place < fields_.size(); ++place) places_[fields_[place].name] = place;
  }
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  virtual ~Op() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] std::optional<size_t> place_of(std::string_view field) const {
    const auto found = places_.find(field);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }

  /// Throws InputError when the fields describe no call at all. Illegal values are not errors.
  virtual void validate(const Case& subject) const = 0;
  [[nodiscard]] virtual Tensors tensors(const Case& subject) const = 0;
  [[nodiscard]] virtual Rules rules() const = 0;
  /// For every API and version; `expectation_of` narrows them.
  [[nodiscard]] virtual Rules broken_rules(const Case& subject) const = 0;
  /// Null for an op that computes nothing.
  [[nodiscard]] virtual const Oracle* oracle() const { return nullptr; }
  /// Cases in which fields that constrain each other were made smaller together.
  [[nodiscard]] virtual std::vector<Case> joint_shrinks(const Case& /*subject*/) const {
    return {};
  }

 private:
  std::string name_;
  std::vector<Field> fields_;
  Traits traits_;
  std::unordered_map<std::string_view, size_t> places_;
};

inline bool is_gradient(const Case& subject) { return subject.op().traits().is_gradient; }

/// Of an op that has `Traits::window`.
inline Extents window_of(const Case& subject) {
  return subject.extents(subject.op().traits().window);
}

/// `engine` may have its knobs.
inline bool is_card_only(const Case& subject, const std::string& engine) {
  return !subject.is_legacy() && std::ranges::count(subject.op().traits().card_only_engines,
                                                    split(engine, ',').front()) > 0;
}

/// The steps of the simplest kernel, which tries every term for every output element. With large
/// strides most of those terms do not exist, so this can be far more than `Oracle::work`.
inline double naive_work(const Case& subject) {
  const Oracle& oracle = *subject.op().oracle();
  double outputs = 0;
  for (const Tensor& tensor : subject.op().tensors(subject))
    outputs += tensor.role == Role::output ? static_cast<double>(tensor.elements()) : 0;
  return std::max(oracle.work(subject), outputs * static_cast<double>(oracle.terms(subject)));
}

}  // namespace dnnfuzz
