// Scaled dot-product attention's sizes and masks. Tensors are batch x heads x sequence x depth.
#pragma once

#include "reference/ops/definition.h"

namespace dnnfuzz {

/// The keys from `begin` up to `end`, which is not among them.
struct KeyRange {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] bool is_empty() const { return begin >= end; }
  [[nodiscard]] bool contains(int64_t key) const { return key >= begin && key < end; }
};

struct Attention {
  explicit Attention(const Case& subject);

  int64_t n;
  int64_t heads;
  int64_t kv_heads;
  int64_t queries;
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  double scale;
  bool is_causal;        ///< a query sees no key after its diagonal
  int64_t window;        ///< unless 0, it sees none that far before its diagonal, or farther
  bool is_bottom_right;  ///< the diagonal joins the last query and key, and not the first
  bool is_padded;
  bool has_bias;
  bool has_bias_gradient;
  bool has_sink;
  double dropout;
  bool is_ragged;  ///< some tensor is
  bool is_paged;
  bool is_fp8;
  bool has_blocks;  ///< MXFP8

  Extents bias_dims;
  Extents query_lengths;  ///< they repeat along the batch
  Extents key_lengths;

  [[nodiscard]] int64_t queries_in(int64_t sample) const {
    return query_lengths[to_size(sample) % query_lengths.size()];
  }
  [[nodiscard]] int64_t keys_in(int64_t sample) const {
    return key_lengths[to_size(sample) % key_lengths.size()];
  }

  /// A row is a query of one head of one sample, counted as in a row-major `q`.
  [[nodiscard]] int64_t sample_of(int64_t row) const { return row / queries / heads; }
  [[nodiscard]] bool is_padding(int64_t row) const {
    return row % queries >= queries_in(sample_of(row));
  }
  [[nodiscard]] KeyRange seen_by(int64_t row) const;
  /// The row of the bias that is added to a row's scores.
  [[nodiscard]] int64_t bias_row_of(int64_t row) const {
    const int64_t matrix =
        sample_of(row) % bias_dims[0] * bias_dims[1] + row / queries % bias_dims[1];
    return matrix * bias_dims[2] + row % bias_dims[2];
  }
  /// The query heads that share one head of keys and values.
  [[nodiscard]] int64_t sharers() const { return heads / kv_heads; }
  /// A lone query sees every key under a causal mask that ends at the last one.
  [[nodiscard]] bool has_idle_mask() const {
    return queries == 1 && is_bottom_right && window == 0;
  }
};

/// Places in the tensors of both directions.
enum AttentionTensor : uint8_t { attention_q, attention_k, attention_v, attention_o };

/// Those of the plain op and its masks; of ragged and paged tensors; of the unified operations; of
/// FP8.
const Checks& attention_rules();
const Checks& attention_storage_rules();
const Checks& unified_attention_rules();
const Checks& attention_type_rules();

/// Whether cuDNN gets the running totals of the lengths.
bool is_cumulative(const Case& subject);

/// What FP8 attention multiplies its weights by before it rounds them, and their gradients.
inline constexpr double weight_scale = 64;
inline constexpr double score_gradient_scale = 16;

/// Adds the factors and maxima of FP8, or the block scales and further inputs of MXFP8.
void add_attention_scales(const Case& subject, Tensors& tensors);
/// Adds the mask, and the seed and offset that the library draws it from.
void add_dropout(const Case& subject, Tensors& tensors);

Formula attention_forward(const Case& subject, const Tensors& tensors);
/// On the data of attention_patterns.h.
Formula exact_attention_forward(const Case& subject, const Tensors& tensors);
Formula exact_attention_backward(const Case& subject, const Tensors& tensors);
double attention_backward_work(const Attention& attention);
Formula attention_backward(const Case& subject, const Tensors& tensors);

/// Adds what both directions share.
Traits attention_traits(Traits traits);

}  // namespace dnnfuzz
