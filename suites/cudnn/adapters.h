// The adapter of each op and API: what turns a case into cuDNN calls.
#pragma once

#include "reference/core/op.h"
#include "suites/cudnn/api.h"

namespace dnnfuzz::cudnn {

/// A problem with the calls and the tensors of its case.
class Adapter : public Problem {
 public:
  Adapter(const Case& given, Context& context, Outcome& outcome);

 protected:
  [[nodiscard]] bool is_backward() const { return is_gradient(subject); }
  [[nodiscard]] bool has(std::string_view tensor) const {
    return find_tensor(tensors, tensor).has_value();
  }
  [[nodiscard]] cudnnDataType_t compute_type() const {
    return data_type(element_type(subject.compute()));
  }
  [[nodiscard]] cudnnNanPropagation_t nan_option() const {
    return subject.flag("nan") ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN;
  }

  [[nodiscard]] cudnnMathType_t math_type() const {
    return choose("math", {CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH,
                           CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, CUDNN_FMA_MATH});
  }

  /// The enumerator that stands for the value of a word field, from a list in the order of its
  /// words.
  template <class Enum>
  [[nodiscard]] Enum choose(std::string_view field, std::initializer_list<Enum> choices) const {
    return choices.begin()[find_word(field, subject.word(field), subject.field(field).words)];
  }

  Case subject;
  Tensors tensors;
  Api api;
};

using Open = std::unique_ptr<Problem>(const Case& subject, Context& context, Outcome& outcome);

/// Throws Skipped when this cuDNN lacks the case's op or API.
Open open_adapter;

/// The first release whose graph API has all that the op's adapter uses, as the contract counts.
int64_t first_graph_version(const Op& op);

cudnnReduceTensorOp_t reduction_named(std::string_view mode);

Open open_legacy_tensor, open_legacy_conv, open_legacy_pool, open_legacy_batch_norm,
    open_legacy_softmax, open_legacy_activation, open_legacy_lrn, open_legacy_copy,
    open_legacy_binary, open_legacy_reduce, open_legacy_rnn, open_legacy_ctc, open_legacy_dropout,
    open_legacy_sampler, open_legacy_bias_gradient;
Open open_graph_tensor, open_graph_conv, open_graph_pool, open_graph_batch_norm_inference,
    open_graph_norm, open_graph_pointwise, open_graph_reduce, open_graph_matmul,
    open_graph_attention, open_graph_attention_gradient, open_graph_fusion;

}  // namespace dnnfuzz::cudnn
