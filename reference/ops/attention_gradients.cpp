// The gradients of attention: of whole heads from their own forward pass, or, where that would take
// the host minutes, of single rows from a given one.
#include "reference/ops/attention_query.h"

namespace dnnfuzz {
namespace attention {
namespace {

/// The rest of the tensors that every backward pass has.
enum : uint8_t { given_stats = attention_o + 1, d_o, d_q, d_k, d_v };

/// What the gradients need of one query.
struct Row {
  int64_t index;
  KeyRange seen;
  Numbers q;
  Numbers incoming;
  Bounded average;  ///< of the gradients of its weights
  Bounded log_sum;
};

Row row_from(const Layer& layer, const FormulaIo& io, int64_t index, Query query) {
  Numbers incoming = read_row(io, d_o, index, layer.value_depth);
  for (Bounded& each : query.output) each = io.stored(each);
  const Bounded average = dot(incoming, query.output);
  return {index, query.seen, std::move(query.q), std::move(incoming), average, query.log_sum};
}

Row computed_row(const Layer& layer, const FormulaIo& io, int64_t index) {
  return row_from(layer, io, index,
                  Query(layer, io, KeyValues(layer, io, layer.kv_head_of(index)), index));
}

/// The graph defines the gradients for any `o` and `stats`, so a row then needs no other row.
Row given_row(const Layer& layer, const FormulaIo& io, int64_t index) {
  Numbers incoming = read_row(io, d_o, index, layer.value_depth);
  const Bounded average = dot(incoming, read_row(io, attention_o, index, layer.value_depth));
  return {index,
          layer.seen_by(index),
          read_row(io, attention_q, index, layer.depth),
          std::move(incoming),
          average,
          io.at(given_stats, index).rough()};
}

using RowReader = Row (*)(const Layer&, const FormulaIo&, int64_t);

/// One query's weight for one key, and the gradient of their product.
struct Pair {
  Pair(const Layer& layer, const FormulaIo& io, const Row& row, const Bounded& score,
       const Numbers& v)
      : weight(exponential(score - row.log_sum)),
        of_score(as_operand(io, weight * (dot(row.incoming, v) - row.average))),
        of_product(as_operand(io, of_score * io.parameter(layer.scale))) {}

  Pair(const Layer& layer, const FormulaIo& io, const Row& row, int64_t key, const Numbers& k,
       const Numbers& v)
      : Pair(layer, io, row, layer.score(io, row.index, key, dot(row.q, k)), v) {}

  Bounded weight;
  Bounded of_score;
  Bounded of_product;  ///< the scale may come before its rounding or after it
};

Numbers read_key(const Layer& layer, const FormulaIo& io, size_t tensor, int64_t row, int64_t key) {
  return read_row(io, tensor, layer.kv_head_of(row) * layer.keys + key,
                  tensor == attention_k ? layer.depth : layer.value_depth);
}

/// Each query head's share of a key's or value's gradient is stored before the shares are added.
void add_shares(const FormulaIo& io, const std::vector<RowTotal>& shares,
                std::vector<RowTotal>& totals) {
  for (size_t key = 0; key < shares.size(); ++key) {
    Numbers share = shares[key].result();
    for (Bounded& each : share) each = io.stored(each);
    totals[key].add(io.exactly(1), share);
  }
}

/// The gradients that flow through one query head.
void add_head(const Layer& layer, const FormulaIo& io, const KeyValues& memory, int64_t head,
              std::vector<RowTotal>& keys, std::vector<RowTotal>& values) {
  for (int64_t index = head * layer.queries; index < (head + 1) * layer.queries; ++index) {
    const Query query(layer, io, memory, index);
    query.put(layer, io, index);
    const Row row = row_from(layer, io, index, query);
    RowTotal gradient(io, layer.depth);
    for (size_t place = 0; place < query.scores.size(); ++place) {
      const size_t key = to_size(row.seen.begin) + place;
      const Pair pair(layer, io, row, query.scores[place], memory.values[key]);
      values[key].add(as_operand(io, pair.weight), row.incoming);
      keys[key].add(pair.of_product, row.q);
      gradient.add(pair.of_product, memory.keys[key]);
    }
    put_row(io, d_q, index, gradient.result(), !row.seen.is_empty());
  }
}

void put_kv_head(const Layer& layer, const FormulaIo& io, int64_t kv_head) {
  const KeyValues memory(layer, io, kv_head);
  const std::vector<RowTotal> no_keys(to_size(layer.keys), RowTotal(io, layer.depth));
  const std::vector<RowTotal> no_values(to_size(layer.keys), RowTotal(io, layer.value_depth));
  std::vector<RowTotal> keys = no_keys;
  std::vector<RowTotal> values = no_values;
  for (int64_t head = kv_head * layer.sharers(); head < (kv_head + 1) * layer.sharers(); ++head) {
    std::vector<RowTotal> key_shares = no_keys;
    std::vector<RowTotal> value_shares = no_values;
    add_head(layer, io, memory, head, key_shares, value_shares);
    add_shares(io, key_shares, keys);
    add_shares(io, value_shares, values);
  }
  for (int64_t key = 0; key < layer.keys; ++key) {
    const bool is_defined = key < std::ssize(memory.keys);
    put_row(io, d_k, kv_head * layer.keys + key, keys[to_size(key)].result(), is_defined);
    put_row(io, d_v, kv_head * layer.keys + key, values[to_size(key)].result(), is_defined);
  }
}

void put_query(const Layer& layer, const FormulaIo& io, int64_t index) {
  const Row row = given_row(layer, io, index);
  RowTotal gradient(io, layer.depth);
  for (int64_t key = row.seen.begin; key < row.seen.end; ++key) {
    const Numbers k = read_key(layer, io, attention_k, index, key);
    const Pair pair(layer, io, row, key, k, read_key(layer, io, attention_v, index, key));
    gradient.add(pair.of_product, k);
  }
  put_row(io, d_q, index, gradient.result(), !row.seen.is_empty());
}

void put_key(const Layer& layer, const FormulaIo& io, int64_t key_row) {
  const Numbers k = read_row(io, attention_k, key_row, layer.depth);
  const Numbers v = read_row(io, attention_v, key_row, layer.value_depth);
  const int64_t kv_head = key_row / layer.keys;
  const int64_t key = key_row % layer.keys;
  const std::vector<RowTotal> nothing{{io, layer.depth}, {io, layer.value_depth}};
  std::vector<RowTotal> totals = nothing;
  for (int64_t head = kv_head * layer.sharers(); head < (kv_head + 1) * layer.sharers(); ++head) {
    std::vector<RowTotal> shares = nothing;
    for (int64_t index = head * layer.queries; index < (head + 1) * layer.queries; ++index) {
      if (!layer.seen_by(index).contains(key)) continue;
      const Row row = given_row(layer, io, index);
      const Pair pair(layer, io, row, key, k, v);
      shares[0].add(pair.of_product, row.q);
      shares[1].add(as_operand(io, pair.weight), row.incoming);
    }
    add_shares(io, shares, totals);
  }
  const bool is_defined = key < layer.keys_in(kv_head / layer.kv_heads);
  put_row(io, d_k, key_row, totals[0].result(), is_defined);
  put_row(io, d_v, key_row, totals[1].result(), is_defined);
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

/// For some keys of one row of the bias. An element that padding has a part in is not defined.
void put_bias(const Layer& layer, const FormulaIo& io, RowReader read, size_t tensor,
              int64_t bias_row, KeyRange keys) {
  std::vector<Total> totals(to_size(keys.end - keys.begin), io.total());
  int64_t defined = layer.keys;
  for (const int64_t index : rows_under(layer, layer.bias_dims, bias_row)) {
    defined =
        layer.is_padding(index) ? 0 : std::min(defined, layer.keys_in(layer.sample_of(index)));
    const Row row = read(layer, io, index);
    for (int64_t key = std::max(keys.begin, row.seen.begin); key < std::min(keys.end, row.seen.end);
         ++key) {
      const Pair pair(layer, io, row, key, read_key(layer, io, attention_k, index, key),
                      read_key(layer, io, attention_v, index, key));
      // A kernel may keep only the scaled gradient, and undo the scale.
      totals[to_size(key - keys.begin)].add(
          layer.scale == 0 ? pair.of_score : pair.of_product / io.parameter(layer.scale));
    }
  }
  for (int64_t key = keys.begin; key < keys.end; ++key)
    put_row(io, tensor, bias_row * layer.keys + key, {totals[to_size(key - keys.begin)].result()},
            key < defined);
}

void put_sink(const Layer& layer, const FormulaIo& io, RowReader read, size_t tensor,
              int64_t head) {
  Total total = io.total();
  for (const int64_t index : rows_under(layer, {1, layer.heads, 1}, head)) {
    const Row row = read(layer, io, index);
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

Formula by_heads(const Layer& layer, const Tensors& tensors) {
  const int64_t groups = saturating_multiply(layer.n, layer.kv_heads);
  return {groups, 3 * rows_of(layer) / static_cast<double>(groups) * query_work(layer),
          [tensors, groups](size_t tensor, int64_t index) {
            return index / (tensors[tensor].elements() / groups);
          },
          [layer](const FormulaIo& io, int64_t group) { put_kv_head(layer, io, group); }};
}

/// Each query is a group, and then each key.
Formula by_rows(const Layer& layer) {
  const int64_t queries = product(Extents{layer.n, layer.heads, layer.queries});
  const int64_t keys = product(Extents{layer.n, layer.kv_heads, layer.keys});
  const double longest = std::max(1.0, static_cast<double>(queries) / static_cast<double>(keys));
  return {saturating_add(queries, keys), 2 * longest * query_work(layer),
          [=](size_t tensor, int64_t index) {
            const int64_t row = index / (tensor == d_v ? layer.value_depth : layer.depth);
            return tensor == d_q ? row : queries + row;
          },
          [=](const FormulaIo& io, int64_t group) {
            group < queries ? put_query(layer, io, group) : put_key(layer, io, group - queries);
          }};
}

/// Gives one more output groups of its own, after those that the formula has.
void add_groups(Formula& formula, size_t output, const Formula& more) {
  const int64_t first = formula.groups;
  formula.groups = saturating_add(first, more.groups);
  formula.group_work = std::max(formula.group_work, more.group_work);
  formula.group_of = [=, earlier = formula.group_of](size_t tensor, int64_t index) {
    return tensor == output ? first + more.group_of(tensor, index) : earlier(tensor, index);
  };
  formula.evaluate = [=, earlier = formula.evaluate](const FormulaIo& io, int64_t group) {
    group < first ? earlier(io, group) : more.evaluate(io, group - first);
  };
}

/// A computed row costs as much as all its keys, so they share a group. A given one is cheap.
Formula bias_groups(const Layer& layer, bool is_given, size_t tensor) {
  const int64_t width = is_given ? 1 : layer.keys;
  const int64_t groups = product(layer.bias_dims) / width;
  const RowReader read = is_given ? given_row : computed_row;
  return {groups, 2 * rows_of(layer) * query_work(layer) / static_cast<double>(groups),
          [width](size_t, int64_t index) { return index / width; },
          [=](const FormulaIo& io, int64_t group) {
            const int64_t key = group * width % layer.keys;
            put_bias(layer, io, read, tensor, group * width / layer.keys, {key, key + width});
          }};
}

Formula sink_groups(const Layer& layer, bool is_given, size_t tensor) {
  const double row_work = query_work(layer) / (is_given ? static_cast<double>(layer.keys) : 0.5);
  const RowReader read = is_given ? given_row : computed_row;
  return {layer.heads, rows_of(layer) / static_cast<double>(layer.heads) * row_work,
          [](size_t, int64_t index) { return index; },
          [=](const FormulaIo& io, int64_t head) { put_sink(layer, io, read, tensor, head); }};
}

}  // namespace
}  // namespace attention

double attention_backward_work(const Attention& attention) {
  const int passes = 3 + (attention.has_bias_gradient ? 2 : 0) + (attention.has_sink ? 2 : 0);
  return passes * attention::rows_of(attention) * attention::query_work(attention);
}

Formula attention_backward(const Case& subject, const Tensors& tensors) {
  using namespace attention;
  const Layer layer(subject, tensors);
  const bool is_given = tensors[given_stats].domain != Domain::derived;
  Formula formula = is_given ? by_rows(layer) : by_heads(layer, tensors);
  if (const auto dbias = find_tensor(tensors, "dbias"))
    add_groups(formula, *dbias, bias_groups(layer, is_given, *dbias));
  if (const auto dsink = find_tensor(tensors, "dsink"))
    add_groups(formula, *dsink, sink_groups(layer, is_given, *dsink));
  formula.total_work = attention_backward_work(layer);
  return formula;
}

}  // namespace dnnfuzz
