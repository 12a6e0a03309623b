#include "reference/ops/spellings.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/table.h"

namespace dnnfuzz {
namespace {

/// Our name, and the others, separated by spaces. Where one fits several rows, the first that the
/// op has wins.
using Spellings = std::vector<std::pair<std::string, std::string>>;

std::string ours_for(const Spellings& spellings, std::string_view name,
                     const std::function<bool(const std::string&)>& exists) {
  if (exists(std::string(name))) return std::string(name);
  const std::string needle = fmt::format(" {} ", name);
  for (const auto& [ours, theirs] : spellings) {
    if (fmt::format(" {} ", theirs).find(needle) != std::string::npos && exists(ours)) return ours;
  }
  return std::string(name);
}

std::string ours_for(const Spellings& spellings, std::string_view name) {
  return ours_for(spellings, name, [&](const std::string& each) {
    return std::ranges::count(spellings, each, &Spellings::value_type::first) > 0;
  });
}

}  // namespace

Words op_spelled(const std::string& name) {
  static const Spellings ops = [] {
    Spellings all;
    for (const Op* op : all_ops()) {
      for (const auto& [settings, names] : op->traits().spellings)
        all.emplace_back(settings.empty() ? op->name() : op->name() + " " + settings, names);
    }
    return all;
  }();
  return split(ours_for(ops, name), ' ');
}

int64_t same_padding(int64_t size, int64_t taps, int64_t stride, int64_t dilation) {
  const Wide reach = Wide{saturating_multiply(taps - 1, dilation)} + 1;
  return std::max<int64_t>(0,
                           saturate((Wide{divide_up(size, stride)} - 1) * stride + reach - size));
}

void pad_as_same(Case& subject) {
  const Extents sizes = subject.extents("in");
  const Extents taps = window_of(subject);
  const Extents strides = subject.extents("stride");
  const Extents gaps =
      subject.has("dilation") ? subject.extents("dilation") : Extents(sizes.size(), 1);
  for (const Extents& each : {sizes, taps, strides, gaps}) {
    if (any_below(each, 1)) throw InputError("pad=same needs sizes and steps of 1 or more");
  }
  Extents before;
  Extents after;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t total = same_padding(sizes[axis], taps[axis], strides[axis], gaps[axis]);
    before.push_back(total / 2);
    after.push_back(total - total / 2);
  }
  subject.set("pad", before).set("pad_end", after);
}

void apply_conventions(const std::string& name, bool has_stride, Case& subject) {
  // PyTorch and Keras both step by the window.
  if ((name.starts_with("max") || name.starts_with("avg")) && !has_stride &&
      subject.is_set("window"))
    subject.set("stride", subject.value("window"));
  const auto axes =
      name.ends_with('d') ? parse_integer(name.substr(name.size() - 2, 1)) : std::nullopt;
  if (!axes) return;
  const Extents sizes = subject.is_set("in") ? subject.extents("in") : Extents{1};
  if (sizes.size() != 1 && std::ssize(sizes) != *axes)
    throw InputError(fmt::format("in has {} axes, and {} has {}", sizes.size(), name, *axes));
  if (sizes.size() == 1) subject.set("in", Extents(to_size(*axes), sizes.front()));
}

std::string field_spelled(const Op& op, std::string_view name) {
  static const Spellings fields{
      {"type", "dtype data_type datatype precision"},
      {"layout", "format memory_format data_format"},
      {"n", "batch batch_size b"},
      {"c", "channels in_channels cin input_size features num_features classes"},
      {"k", "out_channels cout filters"},
      {"in", "input size hw spatial"},
      {"out", "output"},
      {"filter", "kernel kernel_size ksize"},
      {"window", "kernel kernel_size ksize pool_size sliding_window"},
      {"pad", "padding"},
      {"stride", "strides"},
      {"dilation", "dilations dilation_rate"},
      {"groups", "group"},
      {"dims", "shape"},
      {"epsilon", "eps"},
      {"heads", "num_heads nheads n_heads h"},
      {"kv_heads", "num_kv_heads num_key_value_heads n_kv_heads"},
      {"queries", "q_len seqlen_q s_q"},
      {"keys", "kv_len k_len seqlen_k s_kv"},
      {"depth", "head_dim headdim head_size d d_qk"},
      {"value_depth", "v_head_dim d_v"},
      {"causal", "is_causal"},
      {"dropout", "dropout_p"},
      {"rate", "p"},
      {"steps", "seq_len t"},
      {"hidden", "hidden_size units"},
      {"layers", "num_layers"},
      {"projection", "proj_size"},
      {"algorithm", "algo"},
      {"engine", "algo"}};
  const size_t dot = name.find('.') + 1;
  const std::string tensor(name.substr(0, dot));
  return tensor + ours_for(fields, name.substr(dot), [&](const std::string& each) {
           return op.place_of(tensor + each).has_value();
         });
}

std::string type_spelled(std::string_view name) {
  static const Spellings types{{"f32", "float float32 fp32"},
                               {"f16", "half float16 fp16"},
                               {"bf16", "bfloat16"},
                               {"f64", "double float64 fp64"},
                               {"i8", "int8 s8"},
                               {"i32", "int32"},
                               {"e4m3", "fp8 fp8_e4m3 float8_e4m3fn f8e4m3fn"},
                               {"e5m2", "fp8_e5m2 float8_e5m2 f8e5m2"}};
  for (const std::string_view prefix : {"cudnn_data_", "dt_", "torch."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return ours_for(types, name);
}

std::string word_spelled(const std::string& word, const Words& valid) {
  static const Spellings words{
      {"nhwc", "channels_last channels_last_3d torch.channels_last ndhwc nwc nlc"},
      {"nchw", "channels_first contiguous contiguous_format ncdhw ncw ncl"},
      {"ntc", "batch_first"},
      {"avg", "average mean"},
      {"add", "sum"},
      {"swish", "silu"},
      {"correlation", "cross_correlation"},
      {"legacy", "v7"},
      {"graph", "v8 backend frontend"}};
  const auto exists = [&](const std::string& each) { return std::ranges::count(valid, each) > 0; };
  return exists(type_spelled(word)) ? type_spelled(word) : ours_for(words, word, exists);
}

}  // namespace dnnfuzz
