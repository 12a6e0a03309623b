// Scaled dot-product attention's sizes and masks. Tensors are batch x heads x sequence x depth.
#pragma once

#include "reference/core/op.h"

namespace dnnfuzz {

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
  bool is_causal;  ///< a query sees the keys up to its own position
  bool is_padded;
  Extents query_lengths;  ///< they repeat along the batch
  Extents key_lengths;

  [[nodiscard]] int64_t queries_in(int64_t sample) const {
    return query_lengths[to_size(sample) % query_lengths.size()];
  }
  [[nodiscard]] int64_t keys_in(int64_t sample) const {
    return key_lengths[to_size(sample) % key_lengths.size()];
  }
};

/// Places in the tensors of both directions.
enum AttentionTensor : uint8_t { attention_q, attention_k, attention_v, attention_o };

Formula attention_forward(const Case& subject, const Tensors& tensors);
double attention_backward_work(const Attention& attention);
Formula attention_backward(const Case& subject, const Tensors& tensors);

}  // namespace dnnfuzz
