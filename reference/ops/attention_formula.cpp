// Attention and its gradients, a query at a time. Rows past a sequence's length, and queries that
// see no key, have no documented result, so nothing is demanded of their values.
#include "reference/ops/attention.h"
#include "reference/ops/lanes.h"

namespace dnnfuzz {
namespace {

/// The rest of the backward pass's tensors.
enum : uint8_t { stats = attention_o + 1, d_o, d_q, d_k, d_v };

Numbers read_row(const FormulaIo& io, size_t tensor, int64_t row, int64_t width) {
  Numbers numbers;
  for (int64_t at = 0; at < width; ++at) numbers.push_back(io.operand(tensor, row * width + at));
  return numbers;
}

/// Weighted rows, added up column by column.
class RowTotal {
 public:
  RowTotal(const FormulaIo& io, int64_t width) : totals_(to_size(width), io.total()) {}

  void add(const Bounded& weight, const Numbers& row) {
    for (size_t at = 0; at < row.size(); ++at) totals_[at].add(weight * row[at]);
  }

  [[nodiscard]] Numbers result() const {
    Numbers numbers;
    for (const Total& total : totals_) numbers.push_back(total.result());
    return numbers;
  }

 private:
  std::vector<Total> totals_;
};

void put_row(const FormulaIo& io, size_t tensor, int64_t row, const Numbers& numbers,
             bool is_defined) {
  for (int64_t at = 0; at < std::ssize(numbers); ++at) {
    const Bounded& number = numbers[to_size(at)];
    io.put(tensor, row * std::ssize(numbers) + at, is_defined ? number : number.unknown());
  }
}

/// The keys and values of one sample and one key head, up to the sample's length.
struct Memory {
  Memory(const Attention& attention, const FormulaIo& io, int64_t head)
      : sample(head / attention.kv_heads) {
    for (int64_t key = 0; key < attention.keys_in(sample); ++key) {
      keys.push_back(read_row(io, attention_k, head * attention.keys + key, attention.depth));
      values.push_back(
          read_row(io, attention_v, head * attention.keys + key, attention.value_depth));
    }
  }

  int64_t sample;
  std::vector<Numbers> keys;
  std::vector<Numbers> values;
};

/// What goes into a second matrix product is rounded to the inputs' type, or to TF32.
Bounded as_operand(const FormulaIo& io, const Bounded& number) {
  return io.stored(number).through(io.rounding().operand);
}

/// The forward pass for one query.
struct Query {
  Query(const Attention& attention, const FormulaIo& io, const Memory& memory, int64_t row)
      : q(read_row(io, attention_q, row, attention.depth)),
        output(to_size(attention.value_depth), io.exactly(0)),
        log_sum(io.exactly(0)) {
    const int64_t position = row % attention.queries;
    int64_t seen = position < attention.queries_in(memory.sample) ? std::ssize(memory.keys) : 0;
    if (attention.is_causal) seen = std::min(seen, position + 1);
    for (size_t key = 0; key < to_size(seen); ++key)
      scores.push_back((dot(q, memory.keys[key]) * io.parameter(attention.scale)).rough());
    if (scores.empty()) return;
    const Bounded shift = io.exactly(std::ranges::max(scores, {}, &Bounded::value).value).rough();
    Total weights = io.total();
    RowTotal weighted(io, attention.value_depth);
    for (size_t key = 0; key < scores.size(); ++key) {
      const Bounded weight = exponential(scores[key] - shift);
      weights.add(weight);
      // Whether it is rounded before or after the division by the sum, which is at most `seen`.
      const double underflow = static_cast<double>(seen) * io.rounding().operand.smallest_normal *
                               io.rounding().operand.step();
      weighted.add(as_operand(io, weight).widened(underflow), memory.values[key]);
    }
    output = weighted.result();
    for (Bounded& each : output) each = each / weights.result();
    log_sum = shift + logarithm(weights.result());
  }

  void put(const FormulaIo& io, int64_t row, bool has_stats) const {
    put_row(io, attention_o, row, output, !scores.empty());
    if (has_stats) put_row(io, stats, row, {log_sum}, !scores.empty());
  }

  Numbers q;
  Numbers scores;
  Numbers output;
  Bounded log_sum;
};

/// The gradient of one score. The scale may come before its rounding or after it.
Bounded pull_of(const Attention& attention, const FormulaIo& io, const Bounded& weight,
                const Bounded& excess) {
  return as_operand(io, as_operand(io, weight * excess) * io.parameter(attention.scale));
}

/// The gradients that flow through one query head.
void add_head(const Attention& attention, const FormulaIo& io, const Memory& memory, int64_t head,
              std::vector<RowTotal>& keys, std::vector<RowTotal>& values) {
  for (int64_t row = head * attention.queries; row < (head + 1) * attention.queries; ++row) {
    Query query(attention, io, memory, row);
    query.put(io, row, true);
    const Numbers incoming = read_row(io, d_o, row, attention.value_depth);
    for (Bounded& each : query.output) each = io.stored(each);
    const Bounded average = dot(incoming, query.output);
    RowTotal gradient(io, attention.depth);
    for (size_t key = 0; key < query.scores.size(); ++key) {
      const Bounded weight = exponential(query.scores[key] - query.log_sum);
      const Bounded pull =
          pull_of(attention, io, weight, dot(incoming, memory.values[key]) - average);
      values[key].add(as_operand(io, weight), incoming);
      keys[key].add(pull, query.q);
      gradient.add(pull, memory.keys[key]);
    }
    put_row(io, d_q, row, gradient.result(), !query.scores.empty());
  }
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

double query_work(const Attention& attention) {
  return 3 * static_cast<double>(attention.keys) *
         (static_cast<double>(attention.depth) + static_cast<double>(attention.value_depth));
}

/// The gradients at sizes where the forward pass would take the host minutes. The graph defines
/// them for any `o` and `stats`, so those are taken as given, and a row then needs no other row.
class GivenGradients {
 public:
  explicit GivenGradients(const Attention& attention) : attention_(attention) {}

  void put_query(const FormulaIo& io, int64_t row) const {
    const Asker asker(attention_, io, row);
    const int64_t first_key = row / attention_.queries / sharers() * attention_.keys;
    RowTotal gradient(io, attention_.depth);
    int64_t key = 0;
    for (; sees(row, key); ++key) {
      const Numbers k = read_row(io, attention_k, first_key + key, attention_.depth);
      const Numbers v = read_row(io, attention_v, first_key + key, attention_.value_depth);
      gradient.add(pull(io, asker, weight(io, asker, k), v), k);
    }
    put_row(io, d_q, row, gradient.result(), key > 0);
  }

  void put_key(const FormulaIo& io, int64_t key_row) const {
    const Numbers k = read_row(io, attention_k, key_row, attention_.depth);
    const Numbers v = read_row(io, attention_v, key_row, attention_.value_depth);
    const int64_t kv_head = key_row / attention_.keys;
    const int64_t key = key_row % attention_.keys;
    const std::vector<RowTotal> nothing{{io, attention_.depth}, {io, attention_.value_depth}};
    std::vector<RowTotal> totals = nothing;
    for (int64_t head = kv_head * sharers(); head < (kv_head + 1) * sharers(); ++head) {
      std::vector<RowTotal> shares = nothing;
      for (int64_t row = head * attention_.queries; row < (head + 1) * attention_.queries; ++row) {
        if (!sees(row, key)) continue;
        const Asker asker(attention_, io, row);
        const Bounded each = weight(io, asker, k);
        shares[0].add(pull(io, asker, each, v), asker.q);
        shares[1].add(as_operand(io, each), asker.incoming);
      }
      add_shares(io, shares, totals);
    }
    const bool is_defined = key < attention_.keys_in(kv_head / attention_.kv_heads);
    put_row(io, d_k, key_row, totals[0].result(), is_defined);
    put_row(io, d_v, key_row, totals[1].result(), is_defined);
  }

 private:
  struct Asker {
    Asker(const Attention& attention, const FormulaIo& io, int64_t row)
        : q(read_row(io, attention_q, row, attention.depth)),
          incoming(read_row(io, d_o, row, attention.value_depth)),
          average(dot(incoming, read_row(io, attention_o, row, attention.value_depth))),
          log_sum(io.at(stats, row).rough()) {}

    Numbers q;
    Numbers incoming;
    Bounded average;
    Bounded log_sum;
  };

  [[nodiscard]] int64_t sharers() const { return attention_.heads / attention_.kv_heads; }

  [[nodiscard]] bool sees(int64_t row, int64_t key) const {
    const int64_t sample = row / attention_.queries / attention_.heads;
    const int64_t position = row % attention_.queries;
    return position < attention_.queries_in(sample) && key < attention_.keys_in(sample) &&
           (!attention_.is_causal || key <= position);
  }

  [[nodiscard]] Bounded weight(const FormulaIo& io, const Asker& asker, const Numbers& k) const {
    return exponential((dot(asker.q, k) * io.parameter(attention_.scale)).rough() - asker.log_sum);
  }

  [[nodiscard]] Bounded pull(const FormulaIo& io, const Asker& asker, const Bounded& weight,
                             const Numbers& v) const {
    return pull_of(attention_, io, weight, dot(asker.incoming, v) - asker.average);
  }

  Attention attention_;
};

/// Each query is a group, and then each key.
Formula backward_by_rows(const Attention& attention) {
  const int64_t queries = product(Extents{attention.n, attention.heads, attention.queries});
  const int64_t keys = product(Extents{attention.n, attention.kv_heads, attention.keys});
  const double longest = std::max(1.0, static_cast<double>(queries) / static_cast<double>(keys));
  return {.groups = saturating_add(queries, keys),
          .group_work = 2 * longest * query_work(attention),
          .group_of =
              [=](size_t tensor, int64_t index) {
                const int64_t row =
                    index / (tensor == d_v ? attention.value_depth : attention.depth);
                return tensor == d_q ? row : queries + row;
              },
          .evaluate =
              [queries, gradients = GivenGradients(attention)](const FormulaIo& io, int64_t group) {
                group < queries ? gradients.put_query(io, group)
                                : gradients.put_key(io, group - queries);
              },
          .total_work = attention_backward_work(attention)};
}

}  // namespace

double attention_backward_work(const Attention& attention) {
  return 3 * static_cast<double>(attention.n) * static_cast<double>(attention.heads) *
         static_cast<double>(attention.queries) * query_work(attention);
}

Formula attention_forward(const Case& subject, const Tensors& tensors) {
  const Attention attention(subject);
  const bool has_stats = find_tensor(tensors, "stats").has_value();
  // Few enough that a long sequence can be sampled, and enough to pay for reading the keys.
  const auto block =
      static_cast<int64_t>(std::clamp(1e7 / std::max(1.0, query_work(attention)), 1.0, 16.0));
  const int64_t blocks = divide_up(attention.queries, block);
  const auto group_of = [=](size_t tensor, int64_t index) {
    const int64_t row = tensor == attention_o ? index / attention.value_depth : index;
    return row / attention.queries * blocks + row % attention.queries / block;
  };
  const auto evaluate = [=](const FormulaIo& io, int64_t group) {
    const int64_t head = group / blocks;
    const Memory memory(attention, io, head / (attention.heads / attention.kv_heads));
    for (int64_t at = group % blocks * block;
         at < std::min(attention.queries, (group % blocks + 1) * block); ++at) {
      const int64_t row = head * attention.queries + at;
      Query(attention, io, memory, row).put(io, row, has_stats);
    }
  };
  return {product(Extents{attention.n, attention.heads, blocks}),
          static_cast<double>(std::min(block, attention.queries)) * query_work(attention), group_of,
          evaluate};
}

Formula attention_backward(const Case& subject, const Tensors& tensors) {
  const Attention attention(subject);
  if (tensors[stats].domain != Domain::derived) return backward_by_rows(attention);
  const int64_t groups = saturating_multiply(attention.n, attention.kv_heads);
  const int64_t sharers = attention.heads / attention.kv_heads;
  const auto evaluate = [=](const FormulaIo& io, int64_t group) {
    const Memory memory(attention, io, group);
    const std::vector<RowTotal> no_keys(to_size(attention.keys), RowTotal(io, attention.depth));
    const std::vector<RowTotal> no_values(to_size(attention.keys),
                                          RowTotal(io, attention.value_depth));
    std::vector<RowTotal> keys = no_keys;
    std::vector<RowTotal> values = no_values;
    for (int64_t head = group * sharers; head < (group + 1) * sharers; ++head) {
      std::vector<RowTotal> key_shares = no_keys;
      std::vector<RowTotal> value_shares = no_values;
      add_head(attention, io, memory, head, key_shares, value_shares);
      add_shares(io, key_shares, keys);
      add_shares(io, value_shares, values);
    }
    for (int64_t key = 0; key < attention.keys; ++key) {
      const bool is_defined = key < std::ssize(memory.keys);
      put_row(io, d_k, group * attention.keys + key, keys[to_size(key)].result(), is_defined);
      put_row(io, d_v, group * attention.keys + key, values[to_size(key)].result(), is_defined);
    }
  };
  return {groups,
          3 * static_cast<double>(sharers) * static_cast<double>(attention.queries) *
              query_work(attention),
          [tensors, groups](size_t tensor, int64_t index) {
            return index / (tensors[tensor].elements() / groups);
          },
          evaluate};
}

}  // namespace dnnfuzz
