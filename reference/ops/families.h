// The ops that are made from Definitions, a family to a file.
#pragma once

#include "reference/ops/definition.h"

namespace dnnfuzz {

Family pool_ops();
Family batch_norm_ops();
Family softmax_ops();
Family activation_ops();
Family lrn_ops();
Family elementwise_ops();
Family reduce_ops();
Family matmul_ops();
Family layer_norm_ops();
Family attention_ops();
Family rnn_ops();
Family ctc_ops();
Family dropout_ops();
Family sampler_ops();
Family bias_gradient_ops();
Family fusion_ops();

/// A new one goes last, since a seed's cases depend on this order.
inline std::vector<Family> all_families() {
  return {pool_ops(),       batch_norm_ops(),  softmax_ops(),       activation_ops(),
          lrn_ops(),        elementwise_ops(), reduce_ops(),        matmul_ops(),
          layer_norm_ops(), attention_ops(),   rnn_ops(),           ctc_ops(),
          dropout_ops(),    sampler_ops(),     bias_gradient_ops(), fusion_ops()};
}

}  // namespace dnnfuzz
