// Where attention's sequences lie in memory. A ragged or paged tensor is, to the harness, the plain
// tensor that holds the sequences: its gaps and spare pages have numbers in them, as in a model.
#pragma once

#include "reference/ops/definition.h"

namespace dnnfuzz {

enum class Storage : uint8_t {
  padded,  ///< batch x heads x length x width
  ragged,  ///< 1 x heads x tokens x width, with one sequence after another
  paged,   ///< pages x heads x page x width
};

Storage storage_of(const Case& subject, std::string_view tensor);

/// One of attention's tensors with a row for each query or each key. A row is counted as if the
/// tensor were padded and row-major, and a stored row as in the tensor that the harness holds.
struct Sequences {
  Sequences(const Case& subject, std::string_view tensor);

  [[nodiscard]] Extents stored_dims() const;
  /// As cuDNN is told of it, which for a ragged tensor is in the padded sizes.
  [[nodiscard]] Tensor described(Tensor stored) const;

  [[nodiscard]] int64_t first_token(int64_t sample) const;
  [[nodiscard]] int64_t pages_each() const { return divide_up(length, page); }
  /// Of a tensor that is not paged. A row of padding is not stored in a ragged one.
  [[nodiscard]] std::optional<int64_t> stored_row(int64_t row) const;
  /// For a row in a gap, it gives some other.
  [[nodiscard]] int64_t row_at(int64_t stored) const;

  Storage storage;
  int64_t n;
  int64_t heads;
  int64_t length;
  int64_t width;
  Extents lengths;  ///< they repeat along the batch
  int64_t gap;      ///< tokens after each ragged sequence
  int64_t page;
};

/// The auxiliary tensor with a ragged tensor's offsets. A gradient has those of its tensor where it
/// can.
std::string offsets_name(const Tensors& tensors, const std::string& tensor);

/// Adds the offsets of the ragged tensors, and the tables of the paged ones.
void add_sequence_tables(const Case& subject, Tensors& tensors);

/// Whether the tensor has a row for each query or each key.
bool holds_sequences(const Tensor& tensor);

}  // namespace dnnfuzz
