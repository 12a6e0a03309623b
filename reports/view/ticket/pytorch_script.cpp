#include "reports/view/ticket/pytorch_script.h"

#include <fmt/core.h>

#include <map>

#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

/// Thrown with the reason.
struct Inexpressible {
  std::string reason;
};

void demand(bool holds, const std::string& reason) {
  if (!holds) throw Inexpressible{reason};
}

struct Operand {
  std::string name;
  Extents dims;
  Extents strides;
  std::string dtype = "DTYPE";
  bool needs_gradient = false;
  bool is_positive = false;
};

struct Script {
  std::string call;  ///< what the layer returns
  std::vector<Operand> operands;
  Words fields;  ///< of the case, that it expresses
  std::string settings{};
  std::string with_cudnn = "torch.backends.cudnn.flags(enabled=True)";
};

std::string tuple_of(const Extents& numbers) {
  return fmt::format("({}{})", join(numbers, ", "), numbers.size() == 1 ? "," : "");
}

std::string flag_of(bool value) { return value ? "True" : "False"; }

Operand operand_of(const Tensors& tensors, const std::string& name, bool needs_gradient) {
  const Tensor& tensor = tensors[place_of(tensors, name)];
  return {name, tensor.dims, tensor.strides, "DTYPE", needs_gradient};
}

void demand_images(const Case& subject) {
  demand(subject.spatial_rank() == 2 || subject.spatial_rank() == 3,
         "PyTorch gives cuDNN two or three spatial axes");
}

Script convolution(const Case& subject, const Tensors& tensors) {
  const std::string& op = subject.op().name();
  const int64_t groups = subject.integer("groups");
  demand_images(subject);
  demand(!subject.is_legacy(), "PyTorch 2 uses the graph API for convolutions");
  demand(groups == 1 || groups != subject.integer("c") || subject.word("layout") == "nhwc",
         "PyTorch has its own kernels for most depthwise convolutions in NCHW");
  demand(subject.word("type") != "f64" || subject.word("layout") == "nchw",
         "PyTorch passes f64 in NCHW");
  const bool is_fma = subject.word("math") == "fma" && subject.word("type") == "f32";
  Script script{
      fmt::format("F.conv{}d(x, w, stride={}, padding={}, dilation={}, groups={})",
                  subject.spatial_rank(), tuple_of(subject.extents("stride")),
                  tuple_of(subject.extents("pad")), tuple_of(subject.extents("dilation")), groups),
      {operand_of(tensors, "x", op == "conv.dgrad"), operand_of(tensors, "w", op == "conv.wgrad")},
      {"n", "c", "k", "groups", "in", "filter", "pad", "stride", "dilation", is_fma ? "math" : ""},
      fmt::format("torch.backends.cudnn.allow_tf32 = {}\n", flag_of(!is_fma))};
  script.with_cudnn =
      fmt::format("torch.backends.cudnn.flags(enabled=True, allow_tf32={})", flag_of(!is_fma));
  return script;
}

Script batch_norm(const Case& subject, const Tensors& tensors) {
  const std::string& op = subject.op().name();
  const bool is_training = op != "batchnorm.infer";
  const bool is_persistent = is_training && subject.word("layout") == "nhwc";
  demand_images(subject);
  demand(subject.is_legacy(), "PyTorch uses the legacy API for batch norm");
  demand(subject.word("type") != "bf16", "PyTorch has its own kernels for batch norm in bf16");
  demand(subject.word("mode") == (is_persistent ? "persistent" : "spatial"),
         "PyTorch takes the persistent mode for training in NHWC, and the spatial one otherwise");
  demand(!is_training || subject.integer("n") * product(subject.extents("in")) > 1,
         "PyTorch refuses to train on one value for each channel");
  const bool has_running = !is_training || subject.flag("running");
  Script script{fmt::format("F.batch_norm(x, {}, weight, bias, training={}, momentum={}, eps={})",
                            has_running ? "mean, variance" : "None, None", flag_of(is_training),
                            subject.has("momentum") ? subject.real("momentum") : 0.1,
                            subject.real("epsilon")),
                {operand_of(tensors, "x", op == "batchnorm.bwd")},
                {"n", "c", "in", "mode", "epsilon", "running", "momentum", "ex"}};
  for (const std::string& name :
       has_running ? Words{"weight", "bias", "mean", "variance"} : Words{"weight", "bias"})
    script.operands.push_back({name,
                               {subject.integer("c")},
                               {1},
                               subject.word("type") == "f64" ? "DTYPE" : "torch.float32",
                               false,
                               name == "variance"});
  return script;
}

/// PyTorch packs a result or a gradient, with its axes in the order of its source's.
void demand_packed_like(const Tensor& tensor, const Tensor& source) {
  std::array<size_t, 4> order{0, 1, 2, 3};
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t axis) { return source.strides[axis]; });
  int64_t step = tensor.elements();
  for (const size_t axis : order) {
    step /= tensor.dims[axis];
    demand(tensor.dims[axis] == 1 || tensor.strides[axis] == step,
           fmt::format("PyTorch lays {} out as it does {}", tensor.name, source.name));
  }
}

Script attention(const Case& subject, const Tensors& tensors) {
  const bool is_gradient = subject.op().traits().is_gradient;
  const bool trains = is_gradient || subject.flag("saved");
  demand(subject.word("type") == "f16" || subject.word("type") == "bf16",
         "PyTorch gives cuDNN attention in f16 and bf16");
  for (const char* depth : {"depth", "value_depth"})
    demand(subject.integer(depth) % 8 == 0 && subject.integer(depth) <= 256,
           "PyTorch gives cuDNN depths that are multiples of 8, up to 256");
  demand(subject.integer("keys") > 1, "PyTorch gives cuDNN no attention with one key");
  demand(!subject.flag("bias") || !subject.flag("causal"),
         "PyTorch takes a mask or is_causal, and not both");
  Script script{
      fmt::format("F.scaled_dot_product_attention(q, k, v{}, is_causal={}{}, enable_gqa={})",
                  subject.flag("bias") ? ", bias" : "", flag_of(subject.flag("causal")),
                  subject.is_set("scale") ? fmt::format(", scale={}", subject.real("scale")) : "",
                  flag_of(subject.is_set("kv_heads"))),
      {},
      {"n", "heads", "kv_heads", "queries", "keys", "depth", "value_depth", "scale", "causal",
       "bias", "bias_shape", "saved", "form", "forward"},
      "",
      "torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION)"};
  for (const std::string name : {"q", "k", "v"}) {
    script.operands.push_back(operand_of(tensors, name, trains));
    demand(script.operands.back().strides.back() == 1, "PyTorch gives cuDNN no strided last axis");
    script.fields.insert(script.fields.end(), {name + ".strides", name + ".layout"});
  }
  if (subject.flag("bias")) script.operands.push_back(operand_of(tensors, "bias", false));
  for (const auto& [name, source] :
       {std::pair("o", "q"), {"do", "q"}, {"dq", "q"}, {"dk", "k"}, {"dv", "v"}}) {
    if (const auto place = find_tensor(tensors, name))
      demand_packed_like(tensors[*place], tensors[place_of(tensors, source)]);
    script.fields.insert(script.fields.end(),
                         {fmt::format("{}.strides", name), fmt::format("{}.layout", name)});
  }
  return script;
}

Script script_of(const Case& subject) {
  const std::string& op = subject.op().name();
  const LayerKind kind = subject.op().traits().kind;
  demand(kind != LayerKind::other, "only convolution, batch norm and attention have one");
  demand(!subject.has("epilogue"), "PyTorch does not give " + op + " to cuDNN");
  demand(expectation_of(subject).is_legal(),
         "the case is illegal, and PyTorch refuses it or answers it itself");
  const Tensors tensors = subject.op().tensors(subject);
  if (kind == LayerKind::convolution) return convolution(subject, tensors);
  return kind == LayerKind::attention ? attention(subject, tensors) : batch_norm(subject, tensors);
}

std::string dtype_of(const Case& subject) {
  static const std::map<std::string, std::string> names{
      {"f16", "float16"}, {"bf16", "bfloat16"}, {"f32", "float32"}, {"f64", "float64"}};
  demand(names.contains(subject.word("type")),
         "PyTorch does not give cuDNN this op in " + subject.word("type"));
  return names.at(subject.word("type"));
}

/// A field that was not thought of here must not be dropped unseen.
void demand_all_expressed(const Case& subject, const Script& script) {
  for (const Field& field : subject.op().fields()) {
    const bool is_shared = field.name == "api" || field.name == "type" || field.name == "layout";
    const bool is_property =
        std::ranges::count(Words{"stream", "launches", "threads", "cycles", "reload", "find"},
                           field.name) > 0;
    demand(!subject.is_set(field.name) || (field.purpose > Purpose::placement && !is_property) ||
               is_shared || std::ranges::count(script.fields, field.name) > 0,
           fmt::format("the script cannot express {}={}", field.name,
                       value_text(subject.value(field.name))));
  }
}

std::string text_of(const Case& subject, const Script& script) {
  static const std::map<std::string, std::string> parts{
#include "pytorch_script.inc"
  };
  Words names;
  std::string inputs;
  for (const Operand& operand : script.operands) {
    names.push_back(operand.name);
    inputs += fmt::format("        drawn({}, {}, {}, device){}{},\n", tuple_of(operand.dims),
                          tuple_of(operand.strides), operand.dtype,
                          operand.is_positive ? ".abs_().add_(0.5)" : "",
                          operand.needs_gradient ? ".requires_grad_()" : "");
  }
  return fmt::format(fmt::runtime(parts.at("pytorch_script")), fmt::arg("line", subject.line()),
                     fmt::arg("dtype", dtype_of(subject)),
                     fmt::arg("backward", flag_of(is_gradient(subject))),
                     fmt::arg("settings", script.settings), fmt::arg("names", join(names, ", ")),
                     fmt::arg("call", script.call), fmt::arg("inputs", inputs),
                     fmt::arg("with_cudnn", script.with_cudnn));
}

}  // namespace

PyTorchScript pytorch_script(const Case& subject) {
  try {
    const Script script = script_of(subject);
    demand_all_expressed(subject, script);
    return {text_of(subject, script), ""};
  } catch (const Inexpressible& error) {
    return {"", error.reason};
  }
}

}  // namespace dnnfuzz
