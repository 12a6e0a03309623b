// The gradients of attention. The graph defines them for any `o` and `stats`, so they are judged
// from those inputs as they are stored. Whole heads are computed together, after the forward pass
// that gives them. Where that would take the host minutes, single rows are, from made-up inputs.
#include "reference/ops/attention_query.h"

namespace dnnfuzz {
namespace attention {
namespace {

/// MXFP8 has a second copy of some inputs, for the products that sum over a sequence.
Rows twin_or_own(const Case& subject, const Tensors& tensors, const std::string& name,
                 const char* suffix) {
  return {subject, tensors, find_tensor(tensors, name + suffix) ? name + suffix : name};
}

/// What the gradients need of one query.
struct Row {
  Row(const Backward& layer, const FormulaIo& io, int64_t row)
      : index(row),
        seen(layer.seen_by(row)),
        q(layer.q.read(io, row)),
        incoming(layer.d_o.read(io, row)),
        q_t(layer.has_blocks ? layer.q_t.read(io, row) : q),
        incoming_t(layer.has_blocks ? layer.do_t.read(io, row) : incoming),
        log_sum(layer.given_stats.at(io, row).rough()) {
    const Bounded product = dot(layer.do_16.read(io, row), layer.o.read(io, row));
    average = layer.do_16.scaled.descaled(io, layer.o.scaled.descaled(io, product)).rough();
  }

  int64_t index;
  KeyRange seen;
  Numbers q;
  Numbers incoming;
  Numbers q_t;
  Numbers incoming_t;
  Bounded log_sum;
  Bounded average;  ///< of the gradients of its weights
};

/// One query's weight for one key, and the gradient of their product.
struct Pair {
  Pair(const Backward& layer, const FormulaIo& io, const Row& row, int64_t key, const Numbers& k,
       const Numbers& v) {
    const Bounded weight =
        exponential(layer.score(io, row.index, key, dot(row.q, k)) - row.log_sum);
    const Bounded of_weight =
        layer.d_o.scaled.descaled(io, layer.v.scaled.descaled(io, dot(row.incoming, v)));
    kept = layer.weights.apply(io, layer.kept(io, row.index, key, weight));
    of_score = weight * (layer.kept(io, row.index, key, of_weight) - row.average);
    // In 16 bits, the scale may come before the rounding or after it.
    if (!layer.is_fp8) of_score = layer.pulls.apply(io, of_score);
    const Bounded scaled = of_score * io.parameter(layer.scale);
    of_product = layer.pulls.apply(io, scaled);
    // The graph takes the maximum after the scale, and NVIDIA's tests take it before.
    if (layer.amax_dp) io.put(*layer.amax_dp, 0, between(magnitude(scaled), magnitude(of_score)));
  }

  Pair(const Backward& layer, const FormulaIo& io, const Row& row, int64_t key)
      : Pair(layer, io, row, key, layer.k.read(io, layer.key_row(row.index, key)),
             layer.v.read(io, layer.key_row(row.index, key))) {}

  Bounded kept;  ///< the weight, after dropout
  Bounded of_score;
  Bounded of_product;
};

/// The gradients of one key and its value.
class KeyGradients {
 public:
  KeyGradients(const Backward& layer, const FormulaIo& io)
      : key_(io, layer.depth),
        value_(io, layer.value_depth),
        totals_{std::vector(to_size(layer.depth), io.total()),
                std::vector(to_size(layer.value_depth), io.total())} {}

  void add(const Pair& pair, const Row& row) {
    key_.add(pair.of_product, row.q_t);
    value_.add(pair.kept, row.incoming_t);
  }

  /// Each query head's share is stored before the shares are added.
  void end_head(const Backward& layer, const FormulaIo& io) {
    const std::array shares{key_.result(io, layer.q_t), value_.result(io, layer.do_t)};
    for (size_t side = 0; side < shares.size(); ++side) {
      for (size_t at = 0; at < shares[side].size(); ++at)
        totals_[side][at].add(io.stored(shares[side][at]));
    }
    key_ = {io, layer.depth};
    value_ = {io, layer.value_depth};
  }

  void put(const Backward& layer, const FormulaIo& io, int64_t key_row) const {
    const bool is_defined =
        key_row % layer.keys < layer.keys_in(key_row / layer.keys / layer.kv_heads);
    for (size_t side = 0; side < totals_.size(); ++side) {
      Numbers sums;
      for (const Total& total : totals_[side]) sums.push_back(total.result());
      (side == 0 ? layer.d_k : layer.d_v).put(io, key_row, sums, is_defined);
    }
  }

 private:
  RowTotal key_;
  RowTotal value_;
  std::array<std::vector<Total>, 2> totals_;
};

void put_query_gradient(const Backward& layer, const FormulaIo& io, int64_t index,
                        const RowTotal& gradient) {
  layer.d_q.put(io, index, gradient.result(io, layer.k_t), !layer.is_padding(index));
}

void put_kv_head(const Backward& layer, const FormulaIo& io, int64_t kv_head) {
  const KeyValues memory(layer, io, kv_head);
  std::vector<Numbers> keys_t;
  for (int64_t key = 0; key < std::ssize(memory.keys); ++key)
    keys_t.push_back(layer.k_t.read(io, kv_head * layer.keys + key));
  std::vector gradients(to_size(layer.keys), KeyGradients(layer, io));
  const int64_t rows = layer.sharers() * layer.queries;
  for (int64_t index = kv_head * rows; index < (kv_head + 1) * rows; ++index) {
    put_forward(layer, io, memory, index);
    const Row row(layer, io, index);
    RowTotal gradient(io, layer.depth);
    for (int64_t key = row.seen.begin; key < row.seen.end; ++key) {
      const Pair pair(layer, io, row, key, memory.keys[to_size(key)], memory.values[to_size(key)]);
      gradients[to_size(key)].add(pair, row);
      gradient.add(pair.of_product, keys_t[to_size(key)]);
    }
    put_query_gradient(layer, io, index, gradient);
    if ((index + 1) % layer.queries != 0) continue;
    for (KeyGradients& each : gradients) each.end_head(layer, io);
  }
  for (int64_t key = 0; key < layer.keys; ++key)
    gradients[to_size(key)].put(layer, io, kv_head * layer.keys + key);
}

void put_query(const Backward& layer, const FormulaIo& io, int64_t index) {
  const Row row(layer, io, index);
  RowTotal gradient(io, layer.depth);
  for (int64_t key = row.seen.begin; key < row.seen.end; ++key)
    gradient.add(Pair(layer, io, row, key).of_product,
                 layer.k_t.read(io, layer.key_row(index, key)));
  put_query_gradient(layer, io, index, gradient);
}

void put_key(const Backward& layer, const FormulaIo& io, int64_t key_row) {
  const Numbers k = layer.k.read(io, key_row);
  const Numbers v = layer.v.read(io, key_row);
  const int64_t kv_head = key_row / layer.keys;
  const int64_t key = key_row % layer.keys;
  KeyGradients gradients(layer, io);
  for (int64_t head = kv_head * layer.sharers(); head < (kv_head + 1) * layer.sharers(); ++head) {
    for (int64_t index = head * layer.queries; index < (head + 1) * layer.queries; ++index) {
      if (!layer.seen_by(index).contains(key)) continue;
      const Row row(layer, io, index);
      gradients.add(Pair(layer, io, row, key, k, v), row);
    }
    gradients.end_head(layer, io);
  }
  gradients.put(layer, io, key_row);
}

/// The rows that a tensor of these sizes, and one of its rows, is broadcast to.
Extents rows_under(const Layer& layer, const Extents& dims, int64_t row) {
  const Extents full{layer.n, layer.heads, layer.queries};
  const Extents start = coordinates_of(row, {dims[0], dims[1], dims[2]});
  const Extents spread{full[0] / dims[0], full[1] / dims[1], full[2] / dims[2]};
  Extents rows;
  Extents at(spread.size());
  do {
    rows.push_back(((start[0] + at[0]) * full[1] + start[1] + at[1]) * full[2] + start[2] + at[2]);
  } while (advance(at, spread));
  return rows;
}

/// An element that padding has a part in is not defined.
void put_bias(const Backward& layer, const FormulaIo& io, size_t tensor, int64_t element) {
  const int64_t key = element % layer.keys;
  Total total = io.total();
  bool is_defined = true;
  for (const int64_t index : rows_under(layer, layer.bias_dims, element / layer.keys)) {
    is_defined =
        is_defined && !layer.is_padding(index) && key < layer.keys_in(layer.sample_of(index));
    if (!layer.seen_by(index).contains(key)) continue;
    const Pair pair(layer, io, Row(layer, io, index), key);
    // A kernel may keep only the scaled gradient, and undo the scale.
    total.add(layer.scale == 0 ? pair.of_score : pair.of_product / io.parameter(layer.scale));
  }
  io.put(tensor, element, is_defined ? total.result() : total.result().unknown());
}

void put_sink(const Backward& layer, const FormulaIo& io, size_t tensor, int64_t head) {
  Total total = io.total();
  for (const int64_t index : rows_under(layer, {1, layer.heads, 1}, head)) {
    const Row row(layer, io, index);
    const Bounded term = -(exponential(layer.sink_of(io, index) - row.log_sum) * row.average);
    // A real forward pass leaves 0 in such a row of `o`, so a kernel need not pass over it.
    total.add(row.seen.is_empty() ? or_else(io.exactly(0), term) : term);
  }
  io.put(tensor, head, total.result());
}

double rows_of(const Attention& attention) {
  return static_cast<double>(attention.n) * static_cast<double>(attention.heads) *
         static_cast<double>(attention.queries);
}

using Shared = std::shared_ptr<const Backward>;

bool is_of_queries(const Backward& layer, size_t tensor) {
  return tensor == layer.d_q.scaled.place();
}

int64_t key_row_of(const Backward& layer, size_t tensor, int64_t index) {
  return (tensor == layer.d_k.scaled.place() ? layer.d_k : layer.d_v).row_of(index);
}

Formula by_heads(const Shared& layer) {
  const int64_t groups = saturating_multiply(layer->n, layer->kv_heads);
  return {groups, 3 * rows_of(*layer) / static_cast<double>(groups) * query_work(*layer),
          [layer](size_t tensor, int64_t index) {
            return is_of_queries(*layer, tensor) ? layer->kv_head_of(layer->d_q.row_of(index))
                                                 : key_row_of(*layer, tensor, index) / layer->keys;
          },
          [layer](const FormulaIo& io, int64_t group) { put_kv_head(*layer, io, group); }};
}

/// Each query is a group, and then each key.
Formula by_rows(const Shared& layer) {
  const int64_t queries = product(Extents{layer->n, layer->heads, layer->queries});
  const int64_t keys = product(Extents{layer->n, layer->kv_heads, layer->keys});
  const double longest = std::max(1.0, static_cast<double>(queries) / static_cast<double>(keys));
  return {saturating_add(queries, keys), 3 * longest * query_work(*layer),
          [=](size_t tensor, int64_t index) {
            return is_of_queries(*layer, tensor) ? layer->d_q.row_of(index)
                                                 : queries + key_row_of(*layer, tensor, index);
          },
          [=](const FormulaIo& io, int64_t group) {
            group < queries ? put_query(*layer, io, group) : put_key(*layer, io, group - queries);
          }};
}

using Put = void (*)(const Backward&, const FormulaIo&, size_t tensor, int64_t index);

Formula by_elements(const Shared& layer, const Tensors& tensors, size_t tensor, double work,
                    Put put) {
  return by_element(tensors[tensor], work / static_cast<double>(tensors[tensor].elements()),
                    [=](const FormulaIo& io, int64_t index) { put(*layer, io, tensor, index); });
}

}  // namespace

Backward::Backward(const Case& subject, const Tensors& tensors)
    : Layer(subject, tensors),
      given_stats(subject, tensors, "stats"),
      d_o(subject, tensors, "do"),
      d_q(subject, tensors, "dq"),
      d_k(subject, tensors, "dk"),
      d_v(subject, tensors, "dv"),
      q_t(twin_or_own(subject, tensors, "q", "_t")),
      k_t(twin_or_own(subject, tensors, "k", "_t")),
      do_t(twin_or_own(subject, tensors, "do", "_t")),
      do_16(twin_or_own(subject, tensors, "do", "_16")),
      amax_dp(find_tensor(tensors, "amax_dp")) {
  if (!weights.fp8) return;
  pulls = {narrowest(*weights.fp8, precision_of(tensors[d_o.scaled.place()].type)),
           score_gradient_scale};
  if (has_blocks) weights.fp8 = pulls.fp8;
}

}  // namespace attention

double attention_backward_work(const Attention& attention) {
  const int passes = (attention.is_fp8 ? 2 : 1) * (attention.has_bias_gradient ? 6 : 3);
  return passes * attention::rows_of(attention) * attention::query_work(attention);
}

Formula attention_backward(const Case& subject, const Tensors& tensors) {
  using namespace attention;
  const Shared layer = std::make_shared<Backward>(subject, tensors);
  const double pass = rows_of(*layer) * query_work(*layer);
  const bool is_derived = tensors[attention_o].domain == Domain::derived;
  Formula formula = is_derived ? by_heads(layer) : by_rows(layer);
  if (const auto dbias = find_tensor(tensors, "dbias"))
    add_groups(formula, *dbias, by_elements(layer, tensors, *dbias, 3 * pass, put_bias));
  if (const auto dsink = find_tensor(tensors, "dsink"))
    add_groups(
        formula, *dsink,
        by_elements(layer, tensors, *dsink, pass / static_cast<double>(layer->keys), put_sink));
  formula.total_work = (layer->has_bias_gradient ? 6 : 3) * pass;
  return with_maxima(formula, tensors);
}

}  // namespace dnnfuzz
