#include "reference/ops/attention_query.h"

namespace dnnfuzz {
namespace attention {

Numbers read_row(const FormulaIo& io, size_t tensor, int64_t row, int64_t width) {
  Numbers numbers;
  for (int64_t at = 0; at < width; ++at) numbers.push_back(io.operand(tensor, row * width + at));
  return numbers;
}

void put_row(const FormulaIo& io, size_t tensor, int64_t row, const Numbers& numbers,
             bool is_defined) {
  for (int64_t at = 0; at < std::ssize(numbers); ++at) {
    const Bounded& number = numbers[to_size(at)];
    io.put(tensor, row * std::ssize(numbers) + at, is_defined ? number : number.unknown());
  }
}

Numbers RowTotal::result() const {
  Numbers numbers;
  for (const Total& total : totals_) numbers.push_back(total.result());
  return numbers;
}

Layer::Layer(const Case& subject, const Tensors& tensors)
    : Attention(subject),
      bias(find_tensor(tensors, "bias").value_or(0)),
      sink(find_tensor(tensors, "sink").value_or(0)),
      stats(find_tensor(tensors, "stats")),
      max(find_tensor(tensors, "max")),
      sum_exp(find_tensor(tensors, "sum_exp")) {}

/// Kernels work in powers of 2, so they scale both the product and the bias once more.
Bounded Layer::score(const FormulaIo& io, int64_t row, int64_t key, const Bounded& product) const {
  const Bounded scaled = (product * io.parameter(scale)).rough();
  if (!has_bias) return scaled;
  const int64_t matrix =
      sample_of(row) % bias_dims[0] * bias_dims[1] + row / queries % bias_dims[1];
  const int64_t bias_row = matrix * bias_dims[2] + row % bias_dims[2];
  return (scaled + io.at(bias, bias_row * keys + key).rough()).rough();
}

Bounded Layer::sink_of(const FormulaIo& io, int64_t row) const {
  return io.at(sink, row / queries % heads).rough();
}

double query_work(const Attention& attention) {
  return 3 * static_cast<double>(attention.keys) *
         (static_cast<double>(attention.depth) + static_cast<double>(attention.value_depth));
}

KeyValues::KeyValues(const Attention& attention, const FormulaIo& io, int64_t kv_head) {
  for (int64_t key = 0; key < attention.keys_in(kv_head / attention.kv_heads); ++key) {
    const int64_t row = kv_head * attention.keys + key;
    keys.push_back(read_row(io, attention_k, row, attention.depth));
    values.push_back(read_row(io, attention_v, row, attention.value_depth));
  }
}

Query::Query(const Layer& layer, const FormulaIo& io, const KeyValues& memory, int64_t row)
    : seen(layer.seen_by(row)),
      q(read_row(io, attention_q, row, layer.depth)),
      output(to_size(layer.value_depth), io.exactly(0)),
      largest(io.exactly(0)),
      total(io.exactly(0)),
      log_sum(io.exactly(0)) {
  for (int64_t key = seen.begin; key < seen.end; ++key)
    scores.push_back(layer.score(io, row, key, dot(q, memory.keys[to_size(key)])));
  if (scores.empty()) return;
  largest = layer.has_sink ? layer.sink_of(io, row) : scores.front();
  for (const Bounded& score : scores) largest = larger(largest, score);
  const Bounded shift = io.exactly(largest.value).rough();
  Total weights = io.total();
  if (layer.has_sink) weights.add(exponential(layer.sink_of(io, row) - shift));
  RowTotal weighted(io, layer.value_depth);
  // Whether a weight is rounded before or after the division by the sum, which is at most the
  // count.
  const double underflow = static_cast<double>(scores.size() + (layer.has_sink ? 1 : 0)) *
                           io.rounding().operand.smallest_normal * io.rounding().operand.step();
  for (size_t place = 0; place < scores.size(); ++place) {
    const Bounded weight = exponential(scores[place] - shift);
    weights.add(weight);
    weighted.add(as_operand(io, weight).widened(underflow),
                 memory.values[to_size(seen.begin) + place]);
  }
  total = weights.result();
  output = weighted.result();
  for (Bounded& each : output) each = each / total;
  log_sum = shift + logarithm(total);
}

void Query::put(const Layer& layer, const FormulaIo& io, int64_t row) const {
  const bool is_defined = !scores.empty();
  put_row(io, attention_o, row, output, !layer.is_padding(row));
  if (layer.stats) put_row(io, *layer.stats, row, {log_sum}, is_defined);
  if (layer.max) put_row(io, *layer.max, row, {largest}, is_defined);
  // The error of an engine's own maximum cancels in the other results, but not in this one.
  if (layer.sum_exp)
    put_row(io, *layer.sum_exp, row, {total * exponential(io.exactly(largest.value) - largest)},
            is_defined);
}

}  // namespace attention

Formula attention_forward(const Case& subject, const Tensors& tensors) {
  const attention::Layer layer(subject, tensors);
  const double work = attention::query_work(layer);
  // Few enough that a long sequence can be sampled, and enough to pay for reading the keys.
  const auto block = static_cast<int64_t>(std::clamp(1e7 / std::max(1.0, work), 1.0, 16.0));
  const int64_t blocks = divide_up(layer.queries, block);
  const auto group_of = [=](size_t tensor, int64_t index) {
    const int64_t row = tensor == attention_o ? index / layer.value_depth : index;
    return row / layer.queries * blocks + row % layer.queries / block;
  };
  const auto evaluate = [=](const FormulaIo& io, int64_t group) {
    const int64_t head = group / blocks;
    const attention::KeyValues memory(layer, io, head / layer.sharers());
    for (int64_t at = group % blocks * block;
         at < std::min(layer.queries, (group % blocks + 1) * block); ++at) {
      const int64_t row = head * layer.queries + at;
      attention::Query(layer, io, memory, row).put(layer, io, row);
    }
  };
  return {product(Extents{layer.n, layer.heads, blocks}),
          static_cast<double>(std::min(block, layer.queries)) * work, group_of, evaluate};
}

}  // namespace dnnfuzz
