#include "reference/ops/attention_query.h"

namespace dnnfuzz {
namespace attention {
namespace {

/// A row's weights, before the division by their sum.
struct Softmax {
  Softmax(const Layer& layer, const FormulaIo& io, int64_t row, const Numbers& scores)
      : largest(layer.has_sink ? layer.sink_of(io, row) : scores.front()) {
    for (const Bounded& score : scores) largest = larger(largest, score);
    const Bounded shift = io.exactly(largest.value).rough();
    Total sum = io.total();
    if (layer.has_sink) sum.add(exponential(layer.sink_of(io, row) - shift));
    for (const Bounded& score : scores) sum.add(weights.emplace_back(exponential(score - shift)));
    total = sum.result();
    log_sum = shift + logarithm(total);
  }

  Bounded largest;
  Numbers weights;
  Bounded total;
  Bounded log_sum;
};

/// A flash kernel never has the divided weights, so it may report the undivided maximum, which
/// is 1.
void put_largest_weight(const Layer& layer, const FormulaIo& io, const Softmax& softmax) {
  for (const Bounded& weight : layer.amax_s ? softmax.weights : Numbers{})
    io.put(layer.amax_s.value_or(0), 0, between(weight / softmax.total, io.exactly(1).rough()));
}

}  // namespace

void put_statistic(const std::optional<Rows>& rows, const FormulaIo& io, int64_t row,
                   const Bounded& number) {
  if (rows) rows->put(io, row, {number}, true);
}

void put_keyless(const Layer& layer, const FormulaIo& io, int64_t row) {
  const Bounded zero = io.exactly(0);
  const bool is_live = !layer.is_padding(row);
  layer.o.put(io, row, Numbers(to_size(layer.value_depth), zero), is_live);
  for (const auto* rows : {&layer.stats, &layer.max, &layer.sum_exp})
    put_statistic(*rows, io, row, is_live ? zero.any_number() : zero.unknown());
  if (layer.amax_s) io.put(*layer.amax_s, 0, between(zero, io.exactly(1)));
}

Rows::Rows(const Case& subject, const Tensors& tensors, const std::string& name)
    : scaled(tensors, name),
      sequences_(subject, name),
      page_table_(find_tensor(tensors, name + "_pages")) {}

std::optional<Rows> optional_rows(const Case& subject, const Tensors& tensors,
                                  const std::string& name) {
  return find_tensor(tensors, name) ? std::optional(Rows(subject, tensors, name)) : std::nullopt;
}

std::optional<int64_t> Rows::stored_row(const FormulaIo& io, int64_t row) const {
  if (!page_table_) return sequences_.stored_row(row);
  const int64_t head = row / sequences_.length;
  const int64_t position = row % sequences_.length;
  const int64_t entry =
      head / sequences_.heads * sequences_.pages_each() + position / sequences_.page;
  const auto page = static_cast<int64_t>(io.value_at(*page_table_, entry));
  return (page * sequences_.heads + head % sequences_.heads) * sequences_.page +
         position % sequences_.page;
}

Numbers Rows::read(const FormulaIo& io, int64_t row) const {
  Numbers numbers(to_size(sequences_.width), io.exactly(0));
  const std::optional<int64_t> stored = stored_row(io, row);
  for (int64_t at = 0; stored && at < sequences_.width; ++at)
    numbers[to_size(at)] = scaled.operand(io, *stored * sequences_.width + at);
  return numbers;
}

Bounded Rows::at(const FormulaIo& io, int64_t row) const {
  const std::optional<int64_t> stored = stored_row(io, row);
  return stored ? io.at(scaled.place(), *stored) : io.exactly(0);
}

void Rows::put(const FormulaIo& io, int64_t row, const Numbers& numbers, bool is_defined) const {
  const std::optional<int64_t> stored = stored_row(io, row);
  for (int64_t at = 0; stored && at < sequences_.width; ++at) {
    const Bounded& number = numbers[to_size(at)];
    scaled.put(io, *stored * sequences_.width + at, is_defined ? number : number.unknown());
  }
}

Bounded Narrowing::apply(const FormulaIo& io, const Bounded& number) const {
  if (!fp8) return io.stored(number).through(io.rounding().operand);
  const Bounded rounded =
      Bounded{number.value * scale, number.error * scale, number.rounding}.rough().through(*fp8);
  return {number.value, rounded.error / scale, number.rounding};
}

double Narrowing::floor(const FormulaIo& io) const {
  const Precision format = fp8.value_or(io.rounding().operand);
  return format.smallest_normal * format.step() / scale;
}

Numbers RowTotal::result(const FormulaIo& io, const Rows& source) const {
  Numbers numbers;
  for (const Total& total : totals_)
    numbers.push_back(source.scaled.descaled(io, total.product_sum()));
  return numbers;
}

Layer::Layer(const Case& subject, const Tensors& tensors)
    : Attention(subject),
      q(subject, tensors, "q"),
      k(subject, tensors, "k"),
      v(subject, tensors, "v"),
      o(subject, tensors, "o"),
      stats(optional_rows(subject, tensors, "stats")),
      max(optional_rows(subject, tensors, "max")),
      sum_exp(optional_rows(subject, tensors, "sum_exp")),
      bias(find_tensor(tensors, "bias").value_or(0)),
      sink(find_tensor(tensors, "sink").value_or(0)),
      mask(find_tensor(tensors, "mask")),
      amax_s(find_tensor(tensors, "amax_s")) {
  if (is_fp8) weights = {precision_of(tensors[attention_q].type), weight_scale};
}

/// Kernels work in powers of 2, so they scale both the product and the bias once more.
Bounded Layer::score(const FormulaIo& io, int64_t row, int64_t key, const Bounded& product) const {
  const Bounded scaled =
      (q.scaled.descaled(io, k.scaled.descaled(io, product)) * io.parameter(scale)).rough();
  if (!has_bias) return scaled;
  return (scaled + io.at(bias, bias_row_of(row) * keys + key).rough()).rough();
}

Bounded Layer::kept(const FormulaIo& io, int64_t row, int64_t key, const Bounded& number) const {
  if (dropout == 0) return number;
  if (!mask) return number.unknown();
  return number * io.at(*mask, row * keys + key) * io.parameter(1 / (1 - dropout)).rough();
}

Bounded Layer::sink_of(const FormulaIo& io, int64_t row) const {
  return io.at(sink, row / queries % heads).rough();
}

double query_work(const Attention& attention) {
  return 3 * static_cast<double>(attention.keys) *
         (static_cast<double>(attention.depth) + static_cast<double>(attention.value_depth));
}

KeyValues::KeyValues(const Layer& layer, const FormulaIo& io, int64_t kv_head) {
  for (int64_t key = 0; key < layer.keys_in(kv_head / layer.kv_heads); ++key) {
    keys.push_back(layer.k.read(io, kv_head * layer.keys + key));
    values.push_back(layer.v.read(io, kv_head * layer.keys + key));
  }
}

void put_forward(const Layer& layer, const FormulaIo& io, const KeyValues& memory, int64_t row) {
  const KeyRange seen = layer.seen_by(row);
  if (seen.is_empty()) {
    put_keyless(layer, io, row);
    return;
  }
  const Numbers q = layer.q.read(io, row);
  Numbers scores;
  for (int64_t key = seen.begin; key < seen.end; ++key)
    scores.push_back(layer.score(io, row, key, dot(q, memory.keys[to_size(key)])));
  const Softmax softmax(layer, io, row, scores);
  // A weight may be rounded after the division by the sum, or before it.
  const double underflow = std::max(lagging_maximum, softmax.total.value + softmax.total.error) *
                           layer.weights.floor(io);
  RowTotal weighted(io, layer.value_depth);
  for (int64_t key = seen.begin; key < seen.end; ++key) {
    const Bounded weight = layer.kept(io, row, key, softmax.weights[to_size(key - seen.begin)]);
    weighted.add(layer.weights.apply(io, weight).widened(underflow), memory.values[to_size(key)]);
  }
  Numbers output = weighted.result(io, layer.v);
  for (Bounded& each : output) each = each / softmax.total;
  layer.o.put(io, row, output, true);
  put_statistic(layer.stats, io, row, softmax.log_sum);
  put_statistic(layer.max, io, row, softmax.largest);
  // The error of an engine's own maximum cancels in the other results, but not in this one.
  put_statistic(layer.sum_exp, io, row,
                softmax.total * exponential(io.exactly(softmax.largest.value) - softmax.largest));
  put_largest_weight(layer, io, softmax);
}

}  // namespace attention

Formula attention_forward(const Case& subject, const Tensors& tensors) {
  const auto layer = std::make_shared<const attention::Layer>(subject, tensors);
  const double work = attention::query_work(*layer);
  // Few enough that a long sequence can be sampled, and enough to pay for reading the keys.
  const auto block = static_cast<int64_t>(std::clamp(1e7 / std::max(1.0, work), 1.0, 16.0));
  const int64_t blocks = divide_up(layer->queries, block);
  // All the statistics are stored alike.
  const auto group_of = [=, statistics = Sequences(subject, "stats")](size_t tensor,
                                                                      int64_t index) {
    const int64_t row = tensor == attention_o ? layer->o.row_of(index) : statistics.row_at(index);
    return row / layer->queries * blocks + row % layer->queries / block;
  };
  const auto evaluate = [=](const FormulaIo& io, int64_t group) {
    const int64_t head = group / blocks;
    const attention::KeyValues memory(*layer, io, head / layer->sharers());
    for (int64_t at = group % blocks * block;
         at < std::min(layer->queries, (group % blocks + 1) * block); ++at)
      attention::put_forward(*layer, io, memory, head * layer->queries + at);
  };
  return with_maxima(
      {product(Extents{layer->n, layer->heads, blocks}),
       static_cast<double>(std::min(block, layer->queries)) * work, group_of, evaluate},
      tensors);
}

}  // namespace dnnfuzz
