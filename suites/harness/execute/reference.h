// Works out what a case's outputs must be.
#pragma once

#include "reference/compare/compare.h"
#include "suites/harness/execute/settings.h"

namespace dnnfuzz {

class Reference {
 public:
  virtual ~Reference() = default;

  /// Indexed like the tensors; empty where an output is checked whole.
  [[nodiscard]] virtual const std::vector<Extents>& samples() const = 0;
  virtual const Expected& expected(size_t output, const Numerics& numerics) = 0;
  [[nodiscard]] virtual Due due_at(size_t output, int64_t index,
                                   const Numerics& numerics) const = 0;

  /// A mismatch counts only when oneDNN and the oracle agree on it. Where `expected` came from
  /// oneDNN, this replaces it by the oracle's answer, and otherwise gives false.
  virtual bool arbitrate() { return false; }
  /// Where `expected` came from the oracle, this gives oneDNN's answer, if it has one.
  virtual std::optional<Expected> second_opinion(size_t /*output*/, const Numerics& /*numerics*/) {
    return std::nullopt;
  }
};

/// Both throw Skipped when even single elements would take too long.
std::unique_ptr<Reference> make_sum_reference(const ExecutionContext& context, const Case& subject,
                                              const Tensors& tensors, const Data& data);
std::unique_ptr<Reference> make_formula_reference(const ExecutionContext& context,
                                                  const Case& subject, const Tensors& tensors,
                                                  const Data& data);

/// oneDNN has no f64, i8 sums that may saturate and no contract for special values, and cannot be
/// its own reference.
inline bool may_consult_onednn(const ExecutionContext& context, const Tensors& tensors,
                               const Data& data) {
  const ElementType type = tensors.front().type;
  return context.settings.uses_onednn && context.target.environment().target != "onednn" &&
         !data.is_special && type != ElementType::f64 && type != ElementType::i8;
}

}  // namespace dnnfuzz
