#include "reference/ops/attention_storage.h"

#include <numeric>

namespace dnnfuzz {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool is_by_key(std::string_view tensor) { return is_among(tensor, {"k", "v", "dk", "dv", "k_t"}); }
bool is_statistic(std::string_view tensor) { return is_among(tensor, {"stats", "max", "sum_exp"}); }

int64_t width_of(const Case& subject, std::string_view tensor) {
  if (is_statistic(tensor)) return 1;
  return subject.integer(is_among(tensor, {"q", "k", "dq", "dk", "q_t", "k_t"}) ? "depth"
                                                                                : "value_depth");
}

Tensor offsets_of(const Case& subject, const Tensor& tensor) {
  const Sequences sequences(subject, tensor.name);
  const int64_t entries = sequences.n < 1 ? sequences.n : saturating_add(sequences.n, 1);
  Tensor offsets = auxiliary(tensor.name + "_offsets", element_type(subject.word("offsets")),
                             {entries, 1, 1, 1});
  offsets.table = [sequences, stride = tensor.strides[2]](int64_t sample) {
    return static_cast<double>(sequences.first_token(sample) * stride);
  };
  return offsets;
}

/// Steps of a size that shares no factor with the count of pages reach each of them once.
Tensor page_table_of(const Case& subject, const Tensor& tensor) {
  const Sequences sequences(subject, tensor.name);
  const int64_t each = sequences.pages_each();
  const int64_t pages = std::max<int64_t>(1, sequences.stored_dims().front());
  int64_t step = pages / 2 + (tensor.name == "k" ? 1 : 3);
  while (std::gcd(step, pages) != 1) ++step;
  Tensor table = auxiliary(tensor.name + "_pages", ElementType::i32, {sequences.n, 1, each, 1});
  table.table = [=, shared = subject.integer("shared_pages")](int64_t index) {
    const int64_t own = index % each < shared ? index % each : index;
    return static_cast<double>((Wide{own} * step + 1) % pages);
  };
  return table;
}

}  // namespace

Storage storage_of(const Case& subject, std::string_view tensor) {
  if (is_by_key(tensor) && subject.uses("page")) return Storage::paged;
  if (!subject.flag("ragged")) return Storage::padded;
  const std::string padded = subject.word("padded");
  const bool is_padded = padded == (is_by_key(tensor) ? "keys" : "queries") ||
                         (padded == "stats" && is_statistic(tensor));
  return is_padded ? Storage::padded : Storage::ragged;
}

Sequences::Sequences(const Case& subject, std::string_view tensor)
    : storage(storage_of(subject, tensor)),
      n(subject.integer("n")),
      heads(subject.integer(is_by_key(tensor) ? "kv_heads" : "heads")),
      length(subject.integer(is_by_key(tensor) ? "keys" : "queries")),
      width(width_of(subject, tensor)),
      lengths(subject.extents(is_by_key(tensor) ? "key_lengths" : "query_lengths")),
      gap(subject.integer("gap")),
      page(storage == Storage::paged ? subject.integer("page") : 0) {}

int64_t Sequences::first_token(int64_t sample) const {
  return saturating_add(repeating_sum(lengths, sample), saturating_multiply(gap, sample));
}

Extents Sequences::stored_dims() const {
  // An illegal size must show.
  if (storage == Storage::padded || n < 1 || length < 1) return {n, heads, length, width};
  if (storage == Storage::paged) return {saturating_multiply(n, pages_each()), heads, page, width};
  return {1, heads, std::max<int64_t>(1, first_token(n)), width};
}

Tensor Sequences::described(Tensor stored) const {
  if (storage != Storage::ragged) return stored;
  stored.dims = {n, heads, length, width};
  if (stored.strides[0] >= 0)
    stored.strides[0] = std::max(saturating_multiply(length, stored.strides[2]),
                                 saturating_multiply(heads, stored.strides[1]));
  return stored;
}

std::optional<int64_t> Sequences::stored_row(int64_t row) const {
  if (storage == Storage::padded) return row;
  const int64_t sample = row / length / heads;
  if (row % length >= lengths[to_size(sample) % lengths.size()]) return std::nullopt;
  return row / length % heads * first_token(n) + first_token(sample) + row % length;
}

int64_t Sequences::row_at(int64_t stored) const {
  if (storage == Storage::padded) return stored;
  const int64_t tokens = first_token(n);
  if (tokens == 0) return 0;
  const int64_t token = stored % tokens;
  int64_t sample = token / first_token(std::ssize(lengths)) * std::ssize(lengths);
  while (first_token(sample + 1) <= token) ++sample;
  return (sample * heads + stored / tokens) * length +
         std::min(token - first_token(sample), length - 1);
}

bool holds_sequences(const Tensor& tensor) {
  return is_by_key(tensor.name) || is_statistic(tensor.name) ||
         is_among(tensor.name, {"q", "o", "do", "dq", "q_t", "do_t", "do_16"});
}

std::string offsets_name(const Tensors& tensors, const std::string& tensor) {
  const std::string primal = tensor.substr(tensor.starts_with('d') ? 1 : 0);
  const auto stride_of = [&](const std::string& name) {
    return tensors[place_of(tensors, name)].strides[2];
  };
  return (stride_of(primal) == stride_of(tensor) ? primal : tensor) + "_offsets";
}

void add_sequence_tables(const Case& subject, Tensors& tensors) {
  if (!subject.flag("ragged") && !subject.uses("page")) return;
  Tensors tables;
  for (Tensor& tensor : tensors) {
    const Storage storage =
        holds_sequences(tensor) ? storage_of(subject, tensor.name) : Storage::padded;
    if (storage == Storage::padded) continue;
    tensor.batch_axis.reset();
    tensor.has_gaps = true;
    if (storage == Storage::paged) {
      tables.push_back(page_table_of(subject, tensor));
    } else if (offsets_name(tensors, tensor.name) == tensor.name + "_offsets") {
      tables.push_back(offsets_of(subject, tensor));
    }
  }
  tensors.insert(tensors.end(), tables.begin(), tables.end());
}

}  // namespace dnnfuzz
