#include "generators/import/legacy_layers.h"

#include <map>

#include "generators/import/regex.h"
#include "generators/import/windows.h"

namespace dnnfuzz::paste {
namespace {

/// The call's first tensors are those named, in this order.
CaseBuilder layer_draft(const Call& call, const std::string& op, const Words& names) {
  const auto main =
      std::ranges::count(names, "x") > 0 ? std::ranges::find(names, "x") : names.begin();
  CaseBuilder builder = image_draft(op, "legacy", call.shape(to_size(main - names.begin())));
  for (size_t place = 0; place < names.size(); ++place)
    builder.add_as_given(names[place], call.shape(place));
  const auto dy = std::ranges::find(names, "dy");
  note_in_place(builder, call, call.tensors[dy == names.end() ? 0 : to_size(dy - names.begin())],
                call.tensors[names.size() - 1]);
  return builder;
}

bool is_forward(const Call& call) { return contains(call.name, "Forward"); }

CaseBuilder read_legacy_pool(const Call& call) {
  static const std::map<std::string, std::string> modes{
      {"average_count_include_padding", "avg_with_pad"}, {"average_count_exclude_padding", "avg"}};
  const Window window{call.list("pooling.paddingA"), call.list("pooling.paddingA"),
                      call.list("pooling.strideA")};
  // Backward the tensors are y, dy, x and dx, of which an average may leave out y and x.
  const bool is_short = call.tensors.size() == 2;
  const Shape x = call.shape(is_forward(call) ? 0U : (is_short ? 1U : 3U));
  std::optional<Shape> y;
  if (!call.name.ends_with("OutputDim")) y = call.shape(!is_forward(call) && is_short ? 0U : 1U);
  CaseBuilder builder =
      pool_draft(is_forward(call), "legacy", x, y, window, call.list("pooling.windowDimA"));
  if (!is_forward(call) && !is_short)
    builder.add_as_given("y", call.shape(0)).add_as_given("x", call.shape(2));
  const std::string mode = call.word("pooling.mode", "CUDNN_POOLING_");
  return builder.set("mode", modes.contains(mode) ? modes.at(mode) : mode)
      .set("nan", call.propagates_nan("pooling.maxpoolingNanOpt"));
}

CaseBuilder read_softmax(const Call& call) {
  CaseBuilder builder = is_forward(call) ? layer_draft(call, "softmax.fwd", {"x", "y"})
                                         : layer_draft(call, "softmax.bwd", {"y", "dy", "dx"});
  return builder.set("algorithm", call.word("algorithm", "CUDNN_SOFTMAX_"))
      .set("mode", call.word("mode", "CUDNN_SOFTMAX_MODE_"));
}

CaseBuilder read_activation(const Call& call) {
  CaseBuilder builder = is_forward(call)
                            ? layer_draft(call, "activation.fwd", {"x", "y"})
                            : layer_draft(call, "activation.bwd", {"y", "dy", "x", "dx"});
  const std::string mode = call.word("activation.mode", "CUDNN_ACTIVATION_");
  if (mode == "clipped_relu" || mode == "elu") builder.set("coef", call.real("activation.coef"));
  if (mode == "swish" && call.find("swish_beta") != nullptr) {
    builder.set("coef", call.real("swish_beta")).assume("the swish beta that its thread set last");
  } else if (mode == "swish") {
    builder.assume("coef=1, since its thread set no swish beta");
  }
  return builder.set("mode", mode).set("nan", call.propagates_nan("activation.reluNanOpt"));
}

CaseBuilder read_lrn(const Call& call) {
  // The backward call does not log its y.
  CaseBuilder builder = is_forward(call) ? layer_draft(call, "lrn.fwd", {"x", "y"})
                                         : layer_draft(call, "lrn.bwd", {"dy", "x", "dx"});
  return builder.set("window", call.integer("lrn.lrnN"))
      .set("gain", call.real("lrn.lrnAlpha"))
      .set("power", call.real("lrn.lrnBeta"))
      .set("offset", call.real("lrn.lrnK"));
}

/// With nothing to fuse and no workspace, an Ex call does what the plain one does.
void read_ex(const Call& call, CaseBuilder& builder) {
  const std::string operations = call.word("bnOps", "CUDNN_BATCHNORM_OPS_");
  const std::string* bytes = call.find("workSpaceSizeInBytes");
  if (operations != "bn") builder.set("fuse", operations == "bn_activation" ? "relu" : "add_relu");
  if (bytes != nullptr && *bytes != "0") builder.set("ex", 1);
  if (operations == "bn" && (bytes == nullptr || *bytes == "0"))
    builder.assume("the plain call can stand for the Ex one");
}

void read_norm_gradient(const Call& call, CaseBuilder& builder) {
  if (const std::string* mean = call.find("savedMean")) {
    builder.set("saved", *mean == "NULL_PTR" ? 0 : 1);
  } else {
    builder.assume("the statistics were saved");
  }
  if (call.real("alphaParamDiff") != call.real("alphaDataDiff") ||
      call.real("betaParamDiff") != call.real("betaDataDiff"))
    builder.assume("the parameters' gradients can take the data's alpha and beta");
}

CaseBuilder read_batch_norm(const Call& call) {
  const bool is_training = contains(call.name, "Training");
  const char* forward = is_training ? "batchnorm.train" : "batchnorm.infer";
  const Shape x = call.shape("xDesc");
  CaseBuilder builder = image_draft(is_forward(call) ? forward : "batchnorm.bwd", "legacy", x);
  for (const std::string& name : is_forward(call) ? Words{"x", "y"} : Words{"x", "dy", "dx"})
    builder.add_as_given(name, call.shape(name + "Desc"));
  const std::string mode = call.word("mode", "CUDNN_BATCHNORM_");
  builder.set("mode", mode == "spatial_persistent" ? "persistent" : mode)
      .set("epsilon", call.real("epsilon"));
  // One descriptor, the last, serves the scale, the bias and every statistic.
  const Shape statistic = call.shape(call.tensors.size() - 1);
  builder.add_as_given("scale", {statistic.type, statistic.dims});
  if (is_training) {
    builder.set("saved", call.text("saveMean") == "NULL_PTR" ? 0 : 1);
    const bool is_running = call.text("resultRunningMeanData") != "NULL_PTR";
    if (is_running)
      builder.set("running", 1).set("momentum", call.real("exponentialAverageFactor"));
  }
  if (!is_forward(call)) read_norm_gradient(call, builder);
  if (call.name.ends_with("Ex")) read_ex(call, builder);
  return builder;
}

CaseBuilder read_bias_gradient(const Call& call) {
  return layer_draft(call, "conv.bias_grad", {"dy", "dbias"});
}

CaseBuilder read_legacy_dropout(const Call& call) {
  CaseBuilder builder = is_forward(call) ? layer_draft(call, "dropout.fwd", {"x", "y"})
                                         : layer_draft(call, "dropout.bwd", {"dy", "dx"});
  // The case makes the forward call too, in the gradient's layout.
  if (!is_forward(call)) builder.add_as_given("x", call.shape(0)).add_as_given("y", call.shape(0));
  return builder.set("rate", call.real("dropout.dropout"));
}

CaseBuilder read_sampler(const Call& call) {
  CaseBuilder builder = is_forward(call) ? layer_draft(call, "sampler.fwd", {"x", "y"})
                                         : layer_draft(call, "sampler.bwd", {"x", "dx", "dy"});
  return builder.set("out", call.shape(call.tensors.size() - 1).spatial());
}

/// `full` is the place of the tensor that the others are broadcast to.
CaseBuilder listed_draft(const Call& call, const char* op, const Words& names, size_t full) {
  CaseBuilder builder(op, "legacy");
  builder.set("dims", call.shape(full).dims);
  for (size_t place = 0; place < names.size(); ++place)
    builder.add_as_given(names[place], call.shape(place));
  return builder;
}

CaseBuilder read_add(const Call& call) { return listed_draft(call, "add", {"x", "y"}, 1); }

CaseBuilder read_transform(const Call& call) {
  return listed_draft(call, "transform", {"x", "y"}, 1);
}

CaseBuilder read_binary(const Call& call) {
  CaseBuilder builder = listed_draft(call, "binary", {"x", "b", "y"}, 2);
  note_in_place(builder, call, call.tensors[0], call.tensors[2]);
  return builder.set("mode", call.word("optensor.op", "CUDNN_OP_TENSOR_"))
      .set("alpha2", call.real("alpha2"))
      .set("nan", call.propagates_nan("optensor.nanOpt"));
}

CaseBuilder read_reduce(const Call& call) {
  return listed_draft(call, "reduce", {"x", "y"}, 0)
      .set("mode", call.word("reducetensor.op", "CUDNN_REDUCE_TENSOR_"))
      .set("indices", call.number("reducetensor.indices"))
      .set("nan", call.propagates_nan("reducetensor.nanOpt"));
}

struct Layer {
  CaseBuilder (*read)(const Call&);
  const char* alpha = "alpha";
  const char* beta = "beta";
};

}  // namespace

void note_in_place(CaseBuilder& builder, const Call& call, const std::string& input,
                   const std::string& output) {
  const std::string* from = call.find(input + ".address");
  const std::string* to = call.find(output + ".address");
  if (builder.has("inplace") && from != nullptr && to != nullptr && *from == *to &&
      alignment_of(*from) > 0 && call.shape(input).strides == call.shape(output).strides)
    builder.set("inplace", 1);
}

std::optional<LegacyReading> read_legacy_layer(const Call& call) {
  static const Layer norm_gradient{read_batch_norm, "alphaDataDiff", "betaDataDiff"};
  static const std::map<std::string, Layer> layers{
      {"cudnnPoolingForward", {read_legacy_pool}},
      {"cudnnPoolingBackward", {read_legacy_pool}},
      {"cudnnSoftmaxForward", {read_softmax}},
      {"cudnnSoftmaxBackward", {read_softmax}},
      {"cudnnActivationForward", {read_activation}},
      {"cudnnActivationBackward", {read_activation}},
      {"cudnnLRNCrossChannelForward", {read_lrn}},
      {"cudnnLRNCrossChannelBackward", {read_lrn}},
      {"cudnnBatchNormalizationForwardInference", {read_batch_norm}},
      {"cudnnBatchNormalizationForwardTraining", {read_batch_norm}},
      {"cudnnBatchNormalizationForwardTrainingEx", {read_batch_norm}},
      {"cudnnBatchNormalizationBackward", norm_gradient},
      {"cudnnBatchNormalizationBackwardEx", norm_gradient},
      {"cudnnConvolutionBackwardBias", {read_bias_gradient}},
      {"cudnnDropoutForward", {read_legacy_dropout}},
      {"cudnnDropoutBackward", {read_legacy_dropout}},
      {"cudnnSpatialTfSamplerForward", {read_sampler}},
      {"cudnnSpatialTfSamplerBackward", {read_sampler}},
      {"cudnnAddTensor", {read_add}},
      {"cudnnTransformTensor", {read_transform}},
      {"cudnnOpTensor", {read_binary, "alpha1"}},
      {"cudnnReduceTensor", {read_reduce}}};
  if (call.name.starts_with("cudnnGetPooling"))
    return LegacyReading{read_legacy_pool(call), Evidence::shape};
  const auto found = layers.find(call.name);
  if (found == layers.end()) return std::nullopt;
  const Layer& layer = found->second;
  CaseBuilder builder = layer.read(call);
  if (builder.has("alpha"))
    builder.set("alpha", call.real(layer.alpha)).set("beta", call.real(layer.beta));
  return LegacyReading{builder, Evidence::run};
}

}  // namespace dnnfuzz::paste
