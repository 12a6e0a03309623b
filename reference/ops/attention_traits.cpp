#include "reference/ops/attention.h"

namespace dnnfuzz {

Traits attention_traits(Traits traits) {
  traits.kind = LayerKind::attention;
  traits.sizes = {"n", "heads", "queries", "keys", "depth"};
  traits.opening_types = {"f16", "bf16"};
  traits.withheld_type = "f32";
  traits.everyday_layers = {"type=bf16 n=2 heads=32 queries=2048 keys=2048 depth=128 causal=1",
                            "type=f16 n=8 heads=12 queries=512 keys=512 depth=64"};
  traits.meanings = {
      {"heads", "query heads"},
      {"kv_heads", "key and value heads; by default as many"},
      {"queries", "the longest sequence of queries"},
      {"keys", "the longest sequence of keys"},
      {"depth", "the head dimension"},
      {"value_depth", "that of the values; by default the same"},
      {"scale", "the factor on the scores; by default 1/sqrt(depth)"},
      {"causal", "a query sees no key after its diagonal"},
      {"window", "a query sees no key this far or further before its diagonal"},
      {"diagonal", "whether the diagonal joins each sample's first query and key, or its last"},
      {"bias", "a bias is added to the scaled scores"},
      {"bias_shape", "the bias's batch, heads, queries and keys; it is shared along each 1"},
      {"bias_grad", "the gradient of the bias is an output"},
      {"sink", "each head has one more score, which has no value"},
      {"query_lengths", "each sample's count of queries; the list repeats"},
      {"key_lengths", "each sample's count of keys; the list repeats"},
      {"logits", "negative puts every score near -120"},
      {"ragged", "sequences lie end to end, as in the THD layout"},
      {"padded", "what stays padded in a ragged case"},
      {"gap", "unused tokens after each ragged sequence"},
      {"offsets", "the type of the ragged offsets"},
      {"cumulative", "lengths are given as running totals, from 9.24"},
      {"totals", "the gradient is told the total of tokens"},
      {"dropout", "the probability that a weight is dropped"},
      {"dropout_mask",
       "whether cuDNN draws the mask and reports it, is given it, or draws and hides it"},
      {"page", "tokens in each page of the key and value cache"},
      {"shared_pages", "first pages that all samples share"},
      {"scores", "each row's maximum and sum are outputs, in place of stats"},
      {"saved", "the softmax statistics are an output; by default unless scores=1"},
      {"deterministic", "the gradient uses no atomic additions"},
      {"form", "a graph of products and pointwise steps, or cuDNN's single operation"},
      {"forward", "the form of the forward pass that draws the dropout mask"}};
  return traits;
}

}  // namespace dnnfuzz
