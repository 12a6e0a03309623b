// The defaults and implied values are those of tests/benchdnn/{conv,pool,bnorm}/*_aux.cpp in
// oneDNN.
#include <fmt/core.h>

#include "generators/import/benchdnn.h"
#include "generators/import/regex.h"
#include "generators/import/windows.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

class BenchdnnProblem {
 public:
  BenchdnnProblem(std::string_view descriptor, const BenchdnnOptions& options) : options_(options) {
    static const Regex entry(R"(^_*(?:(g|mb|[io]c|[iokspd][dhw])(\d+)|(eps)([\d.]+(?:e-?\d+)?)))");
    std::string_view rest = descriptor;
    for (auto found = entry.take(rest); !found.empty(); found = entry.take(rest)) {
      const size_t first = found[1].empty() ? 3 : 1;
      entries_[std::string(found[first])] = found[first + 1];
    }
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of("_\"")));
    if (!rest.empty() && !rest.starts_with('n'))
      throw InputError(fmt::format("the problem cannot be read from {} on", excerpt(rest)));
  }

  CaseBuilder read() {
    std::string driver = option("driver", "");
    if (driver.empty()) {
      driver = has_any("k") ? "pool" : "bnorm";
      if (entries_.contains("oc")) driver = "conv";
      assumed_.push_back("the driver --" + driver);
    }
    if (driver != "conv" && driver != "pool" && driver != "bnorm")
      throw InputError("no op stands for the driver " + excerpt(driver));
    CaseBuilder builder =
        driver == "conv" ? convolution() : (driver == "pool" ? pooling() : batch_norm());
    for (const auto& [name, value] : options_) {
      if (name.starts_with("attr-") && !value.empty())
        assumed_.push_back(excerpt("--" + name) + " can be left out");
    }
    builder.assumed = assumed_;
    return builder;
  }

 private:
  [[nodiscard]] std::string option(const std::string& name, const std::string& fallback) const {
    const auto found = options_.find(name);
    return found == options_.end() || found->second.empty() ? fallback : found->second;
  }

  [[nodiscard]] int64_t number(const std::string& name,
                               std::optional<int64_t> fallback = std::nullopt) const {
    if (entries_.contains(name)) return read_integer(name, entries_.at(name));
    if (!fallback) throw InputError("the problem lacks " + name);
    return *fallback;
  }

  [[nodiscard]] bool has_any(const std::string& kind) const {
    return entries_.contains(kind + "d") || entries_.contains(kind + "h") ||
           entries_.contains(kind + "w");
  }

  /// The letter whose entries give each spatial axis: the outermost stands in for absent ones.
  [[nodiscard]] std::string axes() const {
    const auto is_given = [&](const std::string& axis) {
      return entries_.contains("i" + axis) || entries_.contains("k" + axis);
    };
    if (is_given("d")) return is_given("h") || is_given("w") ? "dhw" : "ddd";
    if (is_given("h")) return is_given("w") ? "hw" : "hh";
    return is_given("w") ? "w" : "";
  }

  [[nodiscard]] std::string type() const {
    static const Regex each(R"(bf16|f8_e\dm\d|[fsu]\d+)");
    const std::string types = option("dt", option("cfg", "f32"));
    std::string_view rest = types;
    const auto first = each.take(rest);
    for (auto next = each.take(rest); !next.empty(); next = each.take(rest)) {
      if (next[0] != first[0]) throw InputError("no case mixes types, as in " + excerpt(types));
    }
    return type_named(first.empty() ? types : first[0]);
  }

  /// Empty where oneDNN is left to choose, or has a blocked layout that cuDNN lacks.
  std::string layout(const std::string& name, const std::string& fallback) {
    static const Regex first(R"(^(?:abx|abc?d?e?|ncx|ncd?h?w?|g?oi(?:x|d?h?w))$)");
    static const Regex last(R"(^(?:axb|acd?e?b|nxc|nd?h?wc|g?o(?:x|d?h?w)i)$)");
    const std::string tag = option(name, fallback);
    if (first.is_in(tag)) return "nchw";
    if (last.is_in(tag)) return "nhwc";
    if (tag != "any") assumed_.push_back("a plain layout in place of " + excerpt(tag));
    return "";
  }

  Shape input(const std::string& tag, const std::string& fallback) {
    const int64_t batch = read_integer("--mb", option("mb", "0"));
    Shape x{
        type(), {batch != 0 ? batch : number("mb", 2), number("ic")}, {}, layout(tag, fallback)};
    for (const char axis : axes()) x.dims.push_back(number({'i', axis}));
    if (x.layout.empty() && option(tag, fallback) == "any")
      assumed_.emplace_back("a plain layout, where oneDNN would choose");
    return x;
  }

  /// Gives the output's size. The padding at the end is whatever that size implies; where the
  /// start's padding gives the same windows it is taken, so that the legacy API can say the case
  /// too.
  int64_t add_axis(char axis, Window& window) const {
    const int64_t stride = number({'s', axis}, 1);
    if (stride == 0) throw InputError(fmt::format("s{} is 0", axis));
    const int64_t dilation = saturating_add(number({'d', axis}, 0), 1);
    const Wide excess =
        Wide{saturating_multiply(number({'k', axis}) - 1, dilation)} + 1 - number({'i', axis});
    int64_t out = number({'o', axis}, 0);
    const auto total_pad = [&] { return saturate((Wide{out} - 1) * stride + excess); };
    const int64_t pad = number({'p', axis}, out == 0 ? 0 : total_pad() / 2);
    if (out == 0) out = saturate((2 * Wide{pad} - excess) / stride + 1);
    if (out < 1) throw InputError(fmt::format("k{0} is larger than the padded i{0}", axis));
    const int64_t implied = saturate(Wide{total_pad()} - pad);
    const auto gives_out = [&](int64_t end) {
      return end >= implied && Wide{end} - implied < stride;
    };
    window.pad.push_back(pad);
    window.pad_end.push_back(gives_out(pad) ? pad : (gives_out(0) ? 0 : implied));
    window.stride.push_back(stride);
    window.dilation.push_back(dilation);
    return out;
  }

  CaseBuilder convolution() {
    static const std::map<std::string, std::string> ops{
        {"FWD_B", "conv.fwd"},   {"FWD_D", "conv.fwd"},   {"FWD_I", "conv.fwd"},
        {"BWD_D", "conv.dgrad"}, {"BWD_W", "conv.wgrad"}, {"BWD_WB", "conv.wgrad"}};
    const std::string direction = upper_case(option("dir", "FWD_B"));
    if (!ops.contains(direction))
      throw InputError("no convolution has --dir " + excerpt(direction));
    if (direction.ends_with('B')) assumed_.emplace_back("the bias can be left out");
    if (axes().empty()) throw InputError("the problem lacks ih and kh");
    const Shape x = input("stag", "any");
    const int64_t groups = std::max<int64_t>(1, number("g", 1));
    Shape w{x.type, {number("oc"), x.dims[1] / groups}, {}, layout("wtag", "any")};
    Shape y{x.type, {x.dims[0], number("oc")}, {}, layout("dtag", "any")};
    Window window;
    for (const char axis : axes()) {
      w.dims.push_back(number({'k', axis}));
      y.dims.push_back(add_axis(axis, window));
    }
    return conv_draft(ops.at(direction), "graph", x, w, y, window, groups);
  }

  CaseBuilder pooling() {
    static const std::map<std::string, std::string> modes{
        {"max", "max"},
        {"pooling_max", "max"},
        {"avg_np", "avg"},
        {"pooling_avg_exclude_padding", "avg"},
        {"avg_p", "avg_with_pad"},
        {"pooling_avg_include_padding", "avg_with_pad"}};
    const std::string algorithm = lower_case(option("alg", "max"));
    if (!modes.contains(algorithm)) throw InputError("no pooling has --alg " + excerpt(algorithm));
    const Shape x = input("tag", "abx");
    Shape y{x.type, {x.dims[0], x.dims[1]}};
    Window window;
    Extents size;
    for (const char axis : axes()) {
      size.push_back(number({'k', axis}));
      y.dims.push_back(add_axis(axis, window));
    }
    if (window.dilation != Extents(size.size(), 1))
      throw InputError("cuDNN has no dilated pooling");
    return pool_draft(!is_backward(), "graph", x, y, window, size).set("mode", modes.at(algorithm));
  }

  CaseBuilder batch_norm() {
    constexpr double default_epsilon = 1.0 / 16;
    Shape x = input("tag", "abx");
    x.dims.resize(x.dims.size() == 2 ? 4 : x.dims.size(), 1);
    const std::string flags = option("flags", "");
    const bool is_given = contains(flags, "G");
    const bool infers = is_given || upper_case(option("dir", "")) == "FWD_I";
    if (is_backward() ? is_given : infers != is_given)
      assumed_.emplace_back(
          "cuDNN's statistics: given for inference, and the batch's own otherwise");
    if (contains(flags, "R") || contains(flags, "A"))
      assumed_.emplace_back("the fused activation and sum can be left out");
    const char* forward = infers ? "batchnorm.infer" : "batchnorm.train";
    return image_draft(is_backward() ? "batchnorm.bwd" : forward, "graph", x)
        .add_tensor("x", x)
        .set("epsilon",
             entries_.contains("eps") ? read_real("eps", entries_.at("eps")) : default_epsilon);
  }

  [[nodiscard]] bool is_backward() const {
    const std::string direction = upper_case(option("dir", "FWD_D"));
    if (!direction.starts_with("FWD_") && !direction.starts_with("BWD_"))
      throw InputError("benchdnn has no --dir " + excerpt(direction));
    return direction.starts_with("BWD_");
  }

  const BenchdnnOptions& options_;
  std::map<std::string, std::string> entries_;
  Words assumed_;
};

}  // namespace

CaseBuilder read_benchdnn_problem(std::string_view descriptor, const BenchdnnOptions& options) {
  return BenchdnnProblem(descriptor, options).read();
}

}  // namespace dnnfuzz::paste
