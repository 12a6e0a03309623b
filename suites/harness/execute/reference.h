// Gives each element of a case's outputs its expected value, and one engine's tolerance for it.
#pragma once

#include <list>
#include <memory>

#include "reference/compare/bounds.h"
#include "suites/harness/execute/answers.h"
#include "suites/harness/execute/settings.h"

namespace dnnfuzz {

class Reference {
 public:
  Reference(const ExecutionContext& context, const Case& subject, const Tensors& tensors,
            const Data& data);
  virtual ~Reference() = default;

  /// Indexed like the tensors; empty where an output is checked whole.
  [[nodiscard]] const std::vector<Extents>& samples() const { return samples_; }
  /// Valid until `arbitrate` or `forget`.
  const ExpectedOutput& expected(size_t output, const Numerics& numerics);
  [[nodiscard]] virtual ExpectedValue expected_at(size_t output, int64_t index,
                                                  const Numerics& numerics) const = 0;
  /// The same for a few elements, by their rising indexes.
  virtual ExpectedOutput expected_among(size_t output, const Extents& indexes,
                                        const Numerics& numerics);
  /// Whether no element has any tolerance. Samples do not speak for the other elements.
  virtual bool is_exact(size_t output, const Numerics& numerics);

  /// Null unless an output that is sampled has one.
  [[nodiscard]] const Checksum* checksum() const { return checksum_ ? &*checksum_ : nullptr; }
  [[nodiscard]] Bits whole_checksum() const { return whole_checksum_; }
  /// For a pass over every element of a sampled output. Null where that would take too long.
  virtual Answers* answers_for_all(size_t /*output*/, const Numerics& /*numerics*/) {
    return nullptr;
  }

  /// Call it when the data has changed.
  void forget() { answers_.clear(); }

  /// A mismatch counts only when oneDNN and the oracle agree on it. Where `expected` came from
  /// oneDNN, this replaces it by the oracle's answer, and otherwise gives false.
  virtual bool arbitrate() { return false; }
  /// Where `expected` came from the oracle, this gives oneDNN's answer, if it has one.
  virtual std::optional<ExpectedOutput> second_opinion(size_t /*output*/,
                                                       const Numerics& /*numerics*/) {
    return std::nullopt;
  }

 protected:
  /// Indexed like the tensors.
  using Answer = std::vector<ExpectedOutput>;
  /// Up to here an output is checked whole, which takes the host some 400 MB.
  static constexpr int64_t whole_element_limit = int64_t{8} << 20;

  virtual Answer compute(const Numerics& numerics) = 0;
  /// False if the case or its data has none.
  bool work_out_checksum();
  /// Of every tensor that has contents.
  [[nodiscard]] std::vector<Dense> dense_values() const;
  /// Fills in the outputs. False where oneDNN has no answer.
  bool ask_onednn(std::vector<Dense>& values) const;
  [[nodiscard]] bool may_ask_onednn() const;

  ExecutionContext context_;
  const Case& subject_;
  const Tensors& tensors_;
  const Data& data_;
  ElementReader read_;
  std::vector<Extents> samples_;
  std::optional<Checksum> checksum_;
  Bits whole_checksum_ = 0;
  std::list<std::pair<Numerics, Answer>> answers_;
};

/// Both throw Skipped when even single elements would take too long. The first is the fast path of
/// plain convolution.
std::unique_ptr<Reference> make_sum_reference(const ExecutionContext& context, const Case& subject,
                                              const Tensors& tensors, const Data& data);
std::unique_ptr<Reference> make_formula_reference(const ExecutionContext& context,
                                                  const Case& subject, const Tensors& tensors,
                                                  const Data& data);

}  // namespace dnnfuzz
