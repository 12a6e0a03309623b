// An op as a table: its own fields, its tensors, its own rules and its formula. The rest, which all
// such ops share, is added to it here.
#pragma once

#include <memory>

#include "reference/core/op.h"
#include "reference/ops/fields.h"

namespace dnnfuzz {

using DimsOf = std::function<Extents(const Case&)>;

/// One of an op's tensors.
struct Operand {
  std::string name;
  Role role = Role::input;
  DimsOf dims;
  Domain domain = Domain::any;
  Prior prior = Prior::by_beta;
  bool is_statistic = false;
  bool may_broadcast = false;  ///< `NAME.dims` may hold 1 or the size in `dims` on each axis
  std::function<bool(const Case&)> is_present = [](const Case&) { return true; };
  bool is_row_major = false;
  bool has_type_field = false;
  std::function<Value(const Case&)> layout{};  ///< the default of `NAME.layout`
  std::optional<size_t> batch_axis{};
  std::function<ElementType(const Case&)> type{};  ///< in place of the case's

  [[nodiscard]] Operand statistic() const;
  [[nodiscard]] Operand batched(size_t axis = 0) const;
  [[nodiscard]] Operand typed(std::function<ElementType(const Case&)> choice) const;
  [[nodiscard]] Operand typed(ElementType always) const {
    return typed([always](const Case&) { return always; });
  }
  /// With the field `NAME.type`, whose default is the type that it would have had.
  [[nodiscard]] Operand retypable() const;
  /// Row-major unless the case gives it a layout of its own.
  [[nodiscard]] Operand row_major() const;
  [[nodiscard]] Operand broadcast() const;
  [[nodiscard]] Operand when(std::function<bool(const Case&)> condition) const;
  [[nodiscard]] Operand when(const std::string& flag) const;
};

Operand input(std::string name, DimsOf dims, Domain domain = Domain::any);
Operand output(std::string name, DimsOf dims, Prior prior = Prior::by_beta);

/// What a rule looks at.
struct Shapes {
  const Case& subject;
  Tensors tensors;

  [[nodiscard]] const Tensor& operator[](std::string_view name) const {
    return tensors[place_of(tensors, name)];
  }
};

using Checks = std::vector<Check<Shapes>>;

struct Definition {
  std::string name;
  Fields fields;  ///< the leading ones, then its own
  /// Those that have fields of their own. The first tensor must be an input, and takes the special
  /// values.
  std::vector<Operand> operands;
  std::vector<const Checks*> rules;
  Formula (*formula)(const Case&, const Tensors&);
  /// The length of the sums that exact data must keep exact.
  std::function<int64_t(const Case&)> terms = [](const Case&) { return 4; };
  /// For what `operands` cannot say, and to add the tensors that have no fields.
  std::function<void(const Case&, Tensors&)> adjust = [](const Case&, Tensors&) {};
  std::function<std::vector<Case>(const Case&)> joint_shrinks = [](const Case&) {
    return std::vector<Case>{};
  };
  Words own_data{};  ///< further values of `data`
  /// The output and the input that `inplace=1` puts in one place, where the documents allow it.
  std::pair<std::string, std::string> in_place{};
  bool blends = true;  ///< false where the legacy call takes no alpha and beta
  /// Throws InputError for fields that describe no call.
  std::function<void(const Case&)> validate = [](const Case&) {};
};

/// Ops are made once, and last as long as the program.
using Family = std::vector<std::shared_ptr<const Op>>;
std::shared_ptr<const Op> define(Definition definition, Traits traits);

Fields operator+(Fields fields, const Fields& more);

/// `n`, `c` and `in`, and the tensor that they give.
Fields image_fields();
Extents image_dims(const Case& subject);
inline Operand image_input(std::string name, Domain domain = Domain::any) {
  return input(std::move(name), image_dims, domain).batched();
}
inline Operand image_output(std::string name) {
  return output(std::move(name), image_dims).batched();
}

/// `dims`, for an op of any rank.
Field dims_field(Extents fallback = {1, 1, 1, 1});
Extents listed_dims(const Case& subject);

/// Of the first `count` numbers of a list that repeats.
int64_t repeating_sum(const Extents& list, int64_t count);

/// For statistics and sums: f32, or f64 for f64 data.
ElementType at_least_f32(const Case& subject);

}  // namespace dnnfuzz
