// What both directions of attention compute for one query. Rows past a sequence's length have no
// documented result, so nothing is demanded of their values. A query that sees no key has an output
// and a gradient of 0, as in cudnn-frontend's tests. Its statistics need only be written.
#pragma once

#include "reference/ops/attention.h"
#include "reference/ops/attention_storage.h"
#include "reference/ops/lanes.h"
#include "reference/ops/scales.h"

namespace dnnfuzz::attention {

/// Blackwell's kernels let their running maximum lag, and scale the weights down by this for room.
inline constexpr double lagging_maximum = 16;

/// Reads and writes a tensor by rows, however it is stored and scaled.
class Rows {
 public:
  Rows(const Case& subject, const Tensors& tensors, const std::string& name);

  /// As a matrix product takes it. `scaled.descaled` is still to be applied to the product.
  [[nodiscard]] Numbers read(const FormulaIo& io, int64_t row) const;
  /// Of a statistic.
  [[nodiscard]] Bounded at(const FormulaIo& io, int64_t row) const;
  void put(const FormulaIo& io, int64_t row, const Numbers& numbers, bool is_defined) const;
  /// The row of an element of the stored tensor.
  [[nodiscard]] int64_t row_of(int64_t index) const {
    return sequences_.row_at(index / sequences_.width);
  }

  /// Nothing for a row of padding in a ragged tensor.
  [[nodiscard]] std::optional<int64_t> stored_row(const FormulaIo& io, int64_t row) const;

  Scaled scaled;

 private:
  Sequences sequences_;
  std::optional<size_t> page_table_;
};

std::optional<Rows> optional_rows(const Case& subject, const Tensors& tensors,
                                  const std::string& name);

/// How weights, or their gradients, are rounded on their way into a second matrix product: to the
/// inputs' type or to TF32, or after scaling to FP8.
struct Narrowing {
  std::optional<Precision> fp8{};
  double scale = 1;

  [[nodiscard]] Bounded apply(const FormulaIo& io, const Bounded& number) const;
  /// The error that underflow may add.
  [[nodiscard]] double floor(const FormulaIo& io) const;
};

/// Weighted rows, added up column by column.
class RowTotal {
 public:
  RowTotal(const FormulaIo& io, int64_t width) : totals_(to_size(width), io.total()) {}

  void add(const Bounded& weight, const Numbers& row) {
    for (size_t at = 0; at < row.size(); ++at) totals_[at].add(weight * row[at]);
  }

  /// With the factor of the tensor that the rows came from.
  [[nodiscard]] Numbers result(const FormulaIo& io, const Rows& source) const;

 private:
  std::vector<Total> totals_;
};

/// The sizes, with the tensors of the forward pass.
struct Layer : Attention {
  Layer(const Case& subject, const Tensors& tensors);

  [[nodiscard]] Bounded score(const FormulaIo& io, int64_t row, int64_t key,
                              const Bounded& product) const;
  /// After dropout. It is unknown where nobody tells the mask.
  [[nodiscard]] Bounded kept(const FormulaIo& io, int64_t row, int64_t key,
                             const Bounded& number) const;
  [[nodiscard]] Bounded sink_of(const FormulaIo& io, int64_t row) const;
  /// Counted over all samples.
  [[nodiscard]] int64_t kv_head_of(int64_t row) const { return row / queries / sharers(); }

  Rows q;
  Rows k;
  Rows v;
  Rows o;
  std::optional<Rows> stats;
  std::optional<Rows> max;
  std::optional<Rows> sum_exp;
  size_t bias = 0;
  size_t sink = 0;
  std::optional<size_t> mask;
  std::optional<size_t> amax_s;
  Narrowing weights;
};

/// With those of the gradient too.
struct Backward : Layer {
  Backward(const Case& subject, const Tensors& tensors);

  [[nodiscard]] int64_t key_row(int64_t row, int64_t key) const {
    return kv_head_of(row) * keys + key;
  }

  Rows given_stats;
  Rows d_o;
  Rows d_q;
  Rows d_k;
  Rows d_v;
  Rows q_t;
  Rows k_t;
  Rows do_t;
  Rows do_16;
  std::optional<size_t> amax_dp;
  Narrowing pulls{};
};

void put_statistic(const std::optional<Rows>& rows, const FormulaIo& io, int64_t row,
                   const Bounded& number);
/// For a query that sees no key.
void put_keyless(const Layer& layer, const FormulaIo& io, int64_t row);

double query_work(const Attention& attention);

/// The keys and values of one sample and one key head, up to the sample's length.
struct KeyValues {
  KeyValues(const Layer& layer, const FormulaIo& io, int64_t kv_head);

  std::vector<Numbers> keys;
  std::vector<Numbers> values;
};

/// Computes the forward pass for one query, and puts its results.
void put_forward(const Layer& layer, const FormulaIo& io, const KeyValues& memory, int64_t row);

}  // namespace dnnfuzz::attention
