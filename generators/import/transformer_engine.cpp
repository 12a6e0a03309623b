// The line that Transformer Engine logs for each attention layer under NVTE_DEBUG.
#include "generators/import/attention_call.h"
#include "generators/import/match.h"
#include "reference/core/errors.h"
#include "reference/core/tensor.h"

namespace dnnfuzz::paste {
namespace {

/// A Python dictionary, whose values are no literals.
class EngineConfig {
 public:
  explicit EngineConfig(std::string_view text) {
    static const Regex item(R"re(['"](\w+)['"]\s*:\s*['"]?(\([^)]*\)|[\w.+-]*))re");
    for (auto found = item.take(text); !found.empty(); found = item.take(text))
      values_.emplace(found[1], found[2]);
  }

  [[nodiscard]] const std::string& text(const std::string& key) const {
    if (!values_.contains(key)) throw InputError("the configuration lacks " + key);
    return values_.at(key);
  }
  [[nodiscard]] std::string text_or(const std::string& key, const std::string& otherwise) const {
    return values_.contains(key) ? text(key) : otherwise;
  }
  [[nodiscard]] int64_t count(const std::string& key) const { return read_integer(key, text(key)); }
  /// Early releases have one head dimension.
  [[nodiscard]] int64_t depth(const std::string& key) const {
    return count(values_.contains("head_dim") ? "head_dim" : key);
  }
  [[nodiscard]] bool flag(const std::string& key) const { return text_or(key, "") == "True"; }

 private:
  std::map<std::string, std::string> values_;
};

/// In a layout such as "sb3hd", each letter is an axis, and a digit counts the tensors that lie
/// interleaved there.
Extents strides_in(const std::string& layout, const Extents& dims) {
  constexpr std::string_view axes = "bhsd";
  Extents strides(axes.size(), 0);
  int64_t step = 1;
  for (const char letter : std::string(layout.rbegin(), layout.rend())) {
    const size_t axis = axes.find(letter);
    if (letter == '2' || letter == '3') {
      step = saturating_multiply(step, letter - '0');
      continue;
    }
    if (axis == std::string_view::npos) break;
    strides[axis] = step;
    step = saturating_multiply(step, dims[axis]);
  }
  if (any_below(strides, 1)) throw InputError("no case has the layout " + excerpt(layout));
  return strides;
}

CaseBuilder layer_of(const EngineConfig& config, bool is_forward) {
  const std::string& mask = config.text("attn_mask_type");
  const std::string bias = config.text_or("core_attention_bias_type", "no_bias");
  const Words layouts = split(config.text("qkv_layout"), '_');
  if (config.flag("fp8") || (bias != "no_bias" && bias != "post_scale_bias") ||
      mask == "arbitrary" || layouts.front() == "paged")
    throw InputError(
        "no case is read with FP8, pages, ALiBi, a bias before the scale or a given mask");
  const std::string window = config.text_or("window_size", "None");
  const Extents reach = window == "None" ? Extents{-1, -1} : read_list("window_size", window);
  if (reach.size() != 2) throw InputError("window_size is no pair of numbers");
  if (reach.back() > 0) throw InputError("no case has a window that ends past the diagonal");
  const bool is_ragged = layouts.front().starts_with('t');
  AttentionCall call{.is_forward = is_forward,
                     .is_causal = contains(mask, "causal") || reach.back() == 0,
                     .is_bottom_right = contains(mask, "bottom_right"),
                     .has_lengths = contains(mask, "padding") || is_ragged,
                     .saves_stats = config.flag("is_training"),
                     .window = saturating_add(reach.front(), 1),
                     .scale = std::nullopt,
                     .dropout = read_real("dropout", config.text_or("attention_dropout", "0"))};
  const std::string type = type_named(config.text("qkv_dtype"));
  const int64_t batch = config.count("batch_size");
  const auto add = [&](const char* name, const std::string& layout, bool is_by_key, int64_t depth) {
    const Extents dims{batch, config.count(is_by_key ? "num_gqa_groups" : "num_heads"),
                       config.count(is_by_key ? "max_seqlen_kv" : "max_seqlen_q"), depth};
    call.tensors.emplace_back(name,
                              Shape{type, dims, strides_in(is_ragged ? "bshd" : layout, dims)});
  };
  add("q", layouts.front(), false, config.depth("head_dim_qk"));
  add("k", layouts.at(std::min<size_t>(1, layouts.size() - 1)), true, config.depth("head_dim_qk"));
  add("v", layouts.back(), true, config.depth("head_dim_v"));
  add("o", layouts.front().starts_with('s') ? "sbhd" : "bshd", false, config.depth("head_dim_v"));
  CaseBuilder builder = draft_of(call);
  if (is_ragged) builder.assume("padded tensors in place of ragged ones");
  if (bias != "no_bias")
    builder.set("bias", 1).set("bias_shape", config.text_or("core_attention_bias_shape", "1hss"));
  if (is_forward) return builder;
  return builder.set("deterministic", config.flag("deterministic") ? 1 : 0)
      .set("bias_grad",
           bias != "no_bias" && config.flag("core_attention_bias_requires_grad") ? 1 : 0);
}

void read_engine_config(const Match& match, ImportResult& imported) {
  const size_t end = match.text.find('}');
  if (end == std::string_view::npos) throw InputError("the configuration is cut short");
  const EngineConfig config(match.text.substr(0, end));
  imported.add_run(match.place, layer_of(config, true));
  if (config.flag("is_training")) imported.add_run(match.place, layer_of(config, false));
}

}  // namespace

void add_transformer_engine_reader(Readers& readers, ImportResult& imported) {
  static const Regex opening(R"(Running with config\s*=\s*\{)");
  readers.push_back(std::make_unique<MatchReader>(
      MatchFormat{"Transformer Engine", opening, "with config", "'num_gqa_groups'",
                  "the line lacks its start, with \"Running with config\"", 100, "",
                  read_engine_config},
      imported));
}

}  // namespace dnnfuzz::paste
