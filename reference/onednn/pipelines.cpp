// Each op in oneDNN's terms.
#include "reference/onednn/adapter.h"
#include "reference/onednn/pipeline.h"
#include "reference/ops/conv.h"
#include "reference/ops/conv_fused.h"
#include "reference/ops/pool.h"

namespace dnnfuzz::onednn {
namespace {

float real_of(const Pipeline& pipeline, const char* field) {
  return static_cast<float>(pipeline.subject.real(field));
}

bool is_backward(const Pipeline& pipeline) { return is_gradient(pipeline.subject); }

/// A backward primitive needs the forward one as a hint, and often what it leaves behind.
void there_and_back(Pipeline& pipeline, Operation operation) {
  const size_t x = pipeline.load("x");
  const size_t y = is_backward(pipeline) ? pipeline.like("y") : pipeline.result("y");
  if (!is_backward(pipeline)) operation.direction = DNNFUZZ_LITERAL(dnnl_forward_inference);
  const size_t kept = pipeline.slots.size();
  pipeline.slots.push_back({"kept", {}});
  pipeline.passes.push_back({operation, {{ARG(SRC), x}, {ARG(DST), y}, {ARG(WORKSPACE), kept}}});
  if (!is_backward(pipeline)) return;
  operation.direction = DNNFUZZ_LITERAL(dnnl_backward_data);
  pipeline.passes.push_back({operation,
                             {{ARG(SRC), x},
                              {ARG(DIFF_DST), pipeline.load("dy")},
                              {ARG(DIFF_SRC), pipeline.result("dx")},
                              {ARG(WORKSPACE), kept}}});
}

void pool(Pipeline& pipeline) {
  const Pool pool(pipeline.subject);
  for (const Rule* rule : expectation_of(pipeline.subject).broken) {
    if (rule->id == "pool.usual-padding" || rule->id == "pool.output-by-formula")
      throw Skipped{"oneDNN pools only by the formula, with pads below the window"};
  }
  const auto average = pool.counts_padding ? ALGORITHM(pooling_avg_include_padding)
                                           : ALGORITHM(pooling_avg_exclude_padding);
  there_and_back(pipeline, {.kind = Kind::pooling,
                            .algorithm = pool.is_max ? ALGORITHM(pooling_max) : average,
                            .window = {pool.stride, Extents(pool.in.size(), 0), pool.pad,
                                       pool.pad_end, pool.window}});
}

void activation(Pipeline& pipeline) {
  there_and_back(pipeline,
                 function_named(pipeline.subject.word("mode"), real_of(pipeline, "coef")));
}

void lrn(Pipeline& pipeline) {
  const int64_t window = pipeline.subject.integer("window");
  if (window % 2 == 0)
    throw Skipped{"oneDNN's even LRN window covers one channel less than cuDNN's"};
  there_and_back(pipeline, {.kind = Kind::lrn,
                            .algorithm = ALGORITHM(lrn_across_channels),
                            .alpha = real_of(pipeline, "gain"),
                            .beta = real_of(pipeline, "power"),
                            .offset = real_of(pipeline, "offset"),
                            .size = window});
}

Extents as_rows(const Pipeline& pipeline) {
  const Tensor& first = pipeline.tensors.front();
  return {first.dims.front(), first.elements() / first.dims.front()};
}

void softmax(Pipeline& pipeline) {
  const Extents dims = pipeline.subject.is_set("mode") ? as_rows(pipeline) : Extents{};
  Operation operation = softmax_operation(pipeline.subject.word("algorithm") == "log");
  if (!is_backward(pipeline)) {
    apply(pipeline, operation, pipeline.load("x", {}, dims), 0, pipeline.result("y", dims));
    return;
  }
  const size_t y = pipeline.load("y", {}, dims);
  apply(pipeline, operation, y, 0, pipeline.like("y", dims));
  operation.direction = DNNFUZZ_LITERAL(dnnl_backward_data);
  pipeline.passes.push_back({operation,
                             {{ARG(DST), y},
                              {ARG(DIFF_DST), pipeline.load("dy", {}, dims)},
                              {ARG(DIFF_SRC), pipeline.result("dx", dims)}}});
}

/// oneDNN gives the biased variance, and keeps no running statistics.
void store_statistics(Pipeline& pipeline, size_t mean, size_t variance, double samples) {
  const Case& subject = pipeline.subject;
  pipeline.store(mean, "mean", {});
  pipeline.store(variance, "inverse", {.shift = subject.real("epsilon"), .power = -0.5});
  if (!subject.flag("running")) return;
  const double share = subject.real("momentum");
  pipeline.store(mean, "running_mean", {share, 1 - share});
  pipeline.store(variance, "running_variance",
                 {samples > 1 ? share * samples / (samples - 1) : 0, 1 - share});
}

/// The add and ReLU of the Ex calls. Gives the slot of the gradient before them, if there is one.
size_t fuse(Pipeline& pipeline, size_t normalized, const Extents& dims) {
  const Case& subject = pipeline.subject;
  if (subject.has("fuse") && subject.word("fuse") == "add_relu")
    apply(pipeline, function_named("add"), normalized, pipeline.load("z", {}, dims), normalized);
  const size_t y = subject.uses("fuse") ? pipeline.like("x", dims) : normalized;
  Operation relu = function_named("relu");
  if (y != normalized) apply(pipeline, relu, normalized, 0, y);
  pipeline.store(
      y, "y", is_backward(pipeline) ? Conversion{} : Conversion{subject.alpha(), subject.beta()});
  if (!is_backward(pipeline)) return 0;
  const size_t dy = pipeline.load("dy", {}, dims);
  if (y == normalized) return dy;
  const size_t dz = pipeline.like("x", dims);
  pipeline.store(dz, "dz", {});
  relu.direction = DNNFUZZ_LITERAL(dnnl_backward_data);
  pipeline.passes.push_back(
      {relu, {{ARG(SRC), normalized}, {ARG(DIFF_DST), dy}, {ARG(DIFF_SRC), dz}}});
  return dz;
}

void normalize(Pipeline& pipeline, Kind kind, const Extents& dims, int64_t statistics) {
  const Extents weights{pipeline.tensors[place_of(pipeline.tensors, "scale")].elements()};
  Operation operation = normalization(kind, pipeline.subject.real("epsilon"));
  const size_t x = pipeline.load("x", {}, dims);
  const size_t scale = pipeline.load("scale", {}, weights);
  const size_t mean = pipeline.like("x", {statistics});
  const size_t variance = pipeline.like("x", {statistics});
  const size_t normalized = pipeline.like("x", dims);
  pipeline.passes.push_back(
      {operation,
       {{ARG(SRC), x},
        {ARG(DST), normalized},
        {ARG(SCALE), scale},
        {ARG(SHIFT),
         find_tensor(pipeline.tensors, "bias") ? pipeline.load("bias", {}, weights) : scale},
        {ARG(MEAN), mean},
        {ARG(VARIANCE), variance}}});
  const size_t incoming = fuse(pipeline, normalized, dims);
  if (!is_backward(pipeline)) {
    pipeline.tested = 0;
    store_statistics(
        pipeline, mean, variance,
        static_cast<double>(pipeline.tensors.front().elements()) / static_cast<double>(statistics));
    return;
  }
  operation.direction = DNNFUZZ_LITERAL(dnnl_backward);
  pipeline.passes.push_back({operation,
                             {{ARG(SRC), x},
                              {ARG(DIFF_DST), incoming},
                              {ARG(DIFF_SRC), pipeline.result("dx", dims)},
                              {ARG(SCALE), scale},
                              {ARG(SHIFT), scale},
                              {ARG(DIFF_SCALE), pipeline.result("dscale", weights)},
                              {ARG(DIFF_SHIFT), pipeline.result("dbias", weights)},
                              {ARG(MEAN), mean},
                              {ARG(VARIANCE), variance}},
                             0});
  // No gradient reads the shift. oneDNN 2 demands it, and the batch norm of 3.2 refuses it.
  if (DNNL_VERSION_MAJOR >= 3 && kind == Kind::batch_norm)
    std::erase_if(pipeline.passes.back().slots,
                  [](const auto& slot) { return slot.first.value == DNNL_ARG_SHIFT; });
}

/// Per activation, every point of a sample counts as a channel.
Extents batch_norm_dims(const Pipeline& pipeline) {
  return pipeline.subject.word("mode") == "per_activation" ? as_rows(pipeline) : Extents{};
}

int64_t channels_of(const Pipeline& pipeline) {
  return pipeline.tensors[place_of(pipeline.tensors, "scale")].elements();
}

void batch_norm(Pipeline& pipeline) {
  normalize(pipeline, Kind::batch_norm, batch_norm_dims(pipeline), channels_of(pipeline));
}

void layer_norm(Pipeline& pipeline) {
  normalize(pipeline, Kind::layer_norm, as_rows(pipeline), as_rows(pipeline).front());
}

void batch_norm_inference(Pipeline& pipeline) {
  const Extents dims = batch_norm_dims(pipeline);
  const Extents channels{channels_of(pipeline)};
  Operation operation = normalization(Kind::batch_norm, pipeline.subject.real("epsilon"));
  operation.direction = DNNFUZZ_LITERAL(dnnl_forward_inference);
  operation.flags = {operation.flags.value | dnnl_use_global_stats,
                     operation.flags.text + " | dnnl_use_global_stats"};
  const bool has_variance = pipeline.subject.is_legacy();
  if (!has_variance) operation.alpha = 0;
  pipeline.passes.push_back(
      {operation,
       {{ARG(SRC), pipeline.load("x", {}, dims)},
        {ARG(DST), pipeline.result("y", dims)},
        {ARG(SCALE), pipeline.load("scale", {}, channels)},
        {ARG(SHIFT), pipeline.load("bias", {}, channels)},
        {ARG(MEAN), pipeline.load("mean", {}, channels)},
        {ARG(VARIANCE), has_variance ? pipeline.load("variance", {}, channels)
                                     : pipeline.load("inverse", {.power = -2}, channels)}}});
}

void add(Pipeline& pipeline) {
  const size_t y = pipeline.load("y", {pipeline.subject.beta()});
  pipeline.store(y, "y", {});
  apply(pipeline, function_named("add"), y, pipeline.load("x", {pipeline.subject.alpha()}), y);
}

void binary(Pipeline& pipeline) {
  const Case& subject = pipeline.subject;
  const size_t x = pipeline.load("x", {subject.alpha()});
  const size_t b = find_tensor(pipeline.tensors, "b")
                       ? pipeline.load("b", {subject.has("alpha2") ? subject.real("alpha2") : 1})
                       : x;
  const size_t y = pipeline.like("y");
  pipeline.store(y, "y", {1, subject.beta()});
  apply(pipeline, function_named(subject.word("mode")), x, b, y);
}

void transform(Pipeline& pipeline) {
  apply(pipeline, {Kind::reorder}, pipeline.load("x"), 0, pipeline.result("y"));
  for (Slot& slot : pipeline.slots) slot.layout = pipeline.subject.word(slot.name + ".layout");
}

void reduce(Pipeline& pipeline) {
  if (pipeline.subject.flag("indices")) throw Skipped{"oneDNN's reduction gives no indices"};
  apply(pipeline, reduction_named(pipeline.subject.word("mode")), pipeline.load("x"), 0,
        pipeline.result("y"));
}

/// oneDNN refuses a reduction that has nothing to reduce.
void bias_gradient(Pipeline& pipeline) {
  const bool is_copy = pipeline.tensors.front().dims == pipeline.tensors.back().dims;
  apply(pipeline, is_copy ? function_named("identity") : reduction_named("add"),
        pipeline.load("dy"), 0, pipeline.result("dbias"));
}

void matmul(Pipeline& pipeline) {
  pipeline.passes.push_back({{Kind::matmul},
                             {{ARG(SRC), pipeline.load("a")},
                              {ARG(WEIGHTS), pipeline.load("b")},
                              {ARG(DST), pipeline.result("y", pipeline.tensors.back().dims)}}});
}

void fused_convolution(Pipeline& pipeline) {
  const Case& subject = pipeline.subject;
  const Adapter adapter = conv_adapter(subject, pipeline.tensors);
  const size_t w = pipeline.load("w", {}, adapter.operands[conv_w].dims);
  pipeline.slots[w].loads.front().flipped_axes = adapter.operands[conv_w].flipped_axes;
  const size_t y = pipeline.like("y");
  pipeline.store(y, "y", {});
  pipeline.passes.push_back(
      {adapter.operation, {{ARG(SRC), pipeline.load("x")}, {ARG(WEIGHTS), w}, {ARG(DST), y}}});
  pipeline.tested = 0;
  if (subject.is_set("alpha"))
    apply(pipeline, function_named("identity", real_of(pipeline, "alpha")), y, y, y);
  for (const auto& [function, operand] : epilogue_of(subject)) {
    const size_t other =
        operand.empty()
            ? y
            : pipeline.load(operand, {operand == "residual" ? subject.real("alpha2") : 1});
    apply(pipeline, function_named(function->name), y, other, y);
  }
}

const std::map<std::string, void (*)(Pipeline&)>& table() {
  static const std::map<std::string, void (*)(Pipeline&)> rows{
      {"conv.fused", fused_convolution},
      {"pool.fwd", pool},
      {"pool.bwd", pool},
      {"batchnorm.infer", batch_norm_inference},
      {"batchnorm.train", batch_norm},
      {"batchnorm.bwd", batch_norm},
      {"softmax.fwd", softmax},
      {"softmax.bwd", softmax},
      {"activation.fwd", activation},
      {"activation.bwd", activation},
      {"lrn.fwd", lrn},
      {"lrn.bwd", lrn},
      {"add", add},
      {"binary", binary},
      {"transform", transform},
      {"pointwise", binary},
      {"reduce", reduce},
      {"matmul", matmul},
      {"layernorm.fwd", layer_norm},
      {"layernorm.bwd", layer_norm},
      {"conv.bias_grad", bias_gradient},
      {"rnn.fwd", lay_out_recurrent},
      {"rnn.bwd", lay_out_recurrent},
      {"fusion", lay_out_fusion},
  };
  return rows;
}

}  // namespace

bool has_pipeline(const Op& op) { return table().contains(op.name()); }

void lay_out(Pipeline& pipeline) { table().at(pipeline.subject.op().name())(pipeline); }

}  // namespace dnnfuzz::onednn
