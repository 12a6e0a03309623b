// What both directions of attention compute for one query. Rows past a sequence's length have no
// documented result, so nothing is demanded of their values. A query that sees no key has an output
// of 0, as in cudnn-frontend's tests, and nothing is demanded of its statistics.
#pragma once

#include "reference/ops/attention.h"
#include "reference/ops/lanes.h"

namespace dnnfuzz::attention {

Numbers read_row(const FormulaIo& io, size_t tensor, int64_t row, int64_t width);
void put_row(const FormulaIo& io, size_t tensor, int64_t row, const Numbers& numbers,
             bool is_defined);

/// What goes into a second matrix product is rounded to the inputs' type, or to TF32.
inline Bounded as_operand(const FormulaIo& io, const Bounded& number) {
  return io.stored(number).through(io.rounding().operand);
}

/// Weighted rows, added up column by column.
class RowTotal {
 public:
  RowTotal(const FormulaIo& io, int64_t width) : totals_(to_size(width), io.total()) {}

  void add(const Bounded& weight, const Numbers& row) {
    for (size_t at = 0; at < row.size(); ++at) totals_[at].add(weight * row[at]);
  }

  [[nodiscard]] Numbers result() const;

 private:
  std::vector<Total> totals_;
};

/// The sizes, with the places of the tensors that a case may lack.
struct Layer : Attention {
  Layer(const Case& subject, const Tensors& tensors);

  [[nodiscard]] Bounded score(const FormulaIo& io, int64_t row, int64_t key,
                              const Bounded& product) const;
  [[nodiscard]] Bounded sink_of(const FormulaIo& io, int64_t row) const;
  /// Counted over all samples.
  [[nodiscard]] int64_t kv_head_of(int64_t row) const { return row / queries / sharers(); }

  size_t bias = 0;
  size_t sink = 0;
  std::optional<size_t> stats;
  std::optional<size_t> max;
  std::optional<size_t> sum_exp;
};

double query_work(const Attention& attention);

/// The keys and values of one sample and one key head, up to the sample's length.
struct KeyValues {
  KeyValues(const Attention& attention, const FormulaIo& io, int64_t kv_head);

  std::vector<Numbers> keys;
  std::vector<Numbers> values;
};

/// The forward pass for one query.
struct Query {
  Query(const Layer& layer, const FormulaIo& io, const KeyValues& memory, int64_t row);
  void put(const Layer& layer, const FormulaIo& io, int64_t row) const;

  KeyRange seen;
  Numbers q;
  Numbers scores;  ///< of the keys that it sees
  Numbers output;
  Bounded largest;
  Bounded total;  ///< of the weights, where the largest is 1
  Bounded log_sum;
};

}  // namespace dnnfuzz::attention
