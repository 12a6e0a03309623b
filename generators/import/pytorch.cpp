// PyTorch's ConvolutionParams dump, and the snippet above it when the dump is cut off.
#include <fmt/core.h>

#include "generators/import/match.h"
#include "generators/import/windows.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

constexpr std::string_view pytorch_format = "PyTorch";
constexpr int64_t dump_lines = 120;  // some forty, or twice that where each line ending was doubled

/// The `name = value` pairs of each section, as "input.dimA".
class Dump {
 public:
  explicit Dump(std::string_view text) {
    static const Regex item(
        R"((input|output|weight):\s*(?:Tensor|Filter)Descriptor|((?:Additional p|P)ointer addresses))"
        R"(|(\w+) *= *(\[[^\]]*\]|(?:-?\d+, *)+(?:-?\d+\b)?|\w+)|(\w+): *((?:0x)?[0-9a-fA-F]{6,})\b)");
    std::string section;
    for (auto found = item.take(text); !found.empty(); found = item.take(text)) {
      if (!found[1].empty()) section = std::string(found[1]) + ".";
      if (!found[2].empty()) section = "end.";
      if (!found[3].empty()) values_.emplace(section + std::string(found[3]), found[4]);
      if (!found[5].empty()) values_.emplace("address." + std::string(found[5]), found[6]);
      // The end of the paste may have cut this value's last number in two.
      if (!found[3].empty() && trim(text).empty() && !trim(found[4]).ends_with(','))
        values_.erase(section + std::string(found[3]));
    }
  }

  [[nodiscard]] std::string find(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? "" : found->second;
  }

  [[nodiscard]] std::string get(const std::string& name) const {
    if (!values_.contains(name)) throw InputError("the ConvolutionParams dump lacks " + name);
    return find(name);
  }

  /// These lists have three entries at any rank.
  [[nodiscard]] Extents axes(const std::string& name, size_t rank) const {
    Extents values = read_list(name, get(name));
    values.resize(std::min(rank, values.size()));
    return values;
  }

  [[nodiscard]] bool has_whole_addresses() const {
    const size_t length = find("address.input").size();
    return length > 0 && find("address.output").size() == length &&
           find("address.weight").size() == length;
  }

  [[nodiscard]] Shape shape(const std::string& name) const {
    Shape shape{type_named(get(name + ".type")), read_list("dimA", get(name + ".dimA"))};
    if (std::ssize(shape.dims) != read_integer("nbDims", get(name + ".nbDims")))
      throw InputError(fmt::format("the ConvolutionParams dump lacks part of {}.dimA", name));
    if (name == "weight") {
      shape.layout = get("weight.tensor_format") == "CUDNN_TENSOR_NHWC" ? "nhwc" : "nchw";
    } else {
      shape.strides = read_list("strideA", get(name + ".strideA"));
    }
    if (has_whole_addresses()) shape.alignment = alignment_of(find("address." + name));
    return shape;
  }

 private:
  std::map<std::string, std::string> values_;
};

/// The closing line names the direction, and so do the gradients whose addresses come before it.
std::string op_of(std::string_view text) {
  static const Regex sign(
      "(Forward algorithm|Backward data|Backward filter|grad_input:|grad_weight:)");
  const std::string found = sign.group(text).value_or("");
  if (found == "Backward data" || found == "grad_input:") return "conv.dgrad";
  if (found == "Backward filter" || found == "grad_weight:") return "conv.wgrad";
  return found.empty() ? "" : "conv.fwd";
}

/// Which pass the traceback above a dump was in.
class Traceback : public Reader {
 public:
  void read(const Line& line) override {
    static const Regex frame(
        R"((run_backward|\.backward\()|_conv_forward|F\.conv(?:_transpose)?\dd\()");
    if (!contains(line.body, "backward") && !contains(line.body, "conv")) return;
    const auto found = frame.find(line.body);
    if (found.empty()) return;
    if (is_backward_.size() == to_size(2 * dump_lines)) is_backward_.erase(is_backward_.begin());
    is_backward_[line.number] = !found[1].empty();
  }

  /// Adds the case in each direction that the paste leaves open.
  void add_readings(const Match& match, ImportResult& imported,
                    const std::function<CaseBuilder(const std::string&)>& draft) const {
    if (const std::string op = op_of(match.text); !op.empty()) {
      imported.add_run(match.place, draft(op));
      return;
    }
    const auto next = is_backward_.upper_bound(match.place.line);
    const bool is_known =
        next != is_backward_.begin() && match.place.line - std::prev(next)->first < dump_lines;
    for (const std::string op : {"conv.fwd", "conv.dgrad", "conv.wgrad"}) {
      if (is_known && std::prev(next)->second == (op == "conv.fwd")) continue;
      imported.add_run(match.place,
                       draft(op).assume(is_known ? "a direction that fits the traceback"
                                                 : "each direction, since nothing names one"));
    }
  }

 private:
  std::map<int64_t, bool> is_backward_;  ///< by line
};

void forbid_tf32(CaseBuilder& builder, const Shape& x) {
  if (x.type == "f32") builder.set("math", "fma");
}

void read_dump(const Match& match, const Traceback& traceback, ImportResult& imported) {
  static const Regex algorithm(R"((?:Forward|data|filter) algorithm: *(\d+))");
  const Dump dump(match.text);
  const Shape x = dump.shape("input");
  const Shape y = dump.shape("output");
  const size_t rank = x.dims.size() - std::min<size_t>(2, x.dims.size());
  const Window window{dump.axes("padding", rank), dump.axes("padding", rank),
                      dump.axes("stride", rank), dump.axes("dilation", rank)};
  traceback.add_readings(match, imported, [&](const std::string& op) {
    CaseBuilder builder = conv_draft(op, "legacy", x, dump.shape("weight"), y, window,
                                     read_integer("groups", dump.get("groups")));
    if (!dump.has_whole_addresses())
      builder.assume("aligned pointers, since addresses are missing");
    if (dump.find("allow_tf32") == "false") forbid_tf32(builder, x);
    builder.engine = algorithm.group(match.text).value_or("");
    return builder;
  });
}

void read_snippet(const Match& match, const Traceback& traceback, ImportResult& imported) {
  static const Regex snippet(
      R"(^data = torch.randn\(\[([-\d, ]*)\], dtype=torch\.(\w+), device='cuda', requires_grad=True\))"
      R"((\S*)(?s:.{0,200}?)net = torch.nn.Conv\dd\((-?\d+), (-?\d+), kernel_size=(\[[^\]]*\]), )"
      R"(padding=(\[[^\]]*\]), stride=(\[[^\]]*\]), dilation=(\[[^\]]*\]), groups=(\d+)\))");
  static const Regex whole_dump(R"((?s)FilterDescriptor.*dimA = (?:-?\d+, *){4})");
  const auto found = snippet.find(match.text);
  if (found.empty() || whole_dump.is_in(match.text)) return;
  const std::string stated = Dump(match.text).find("data_type");
  if (found[2] == "unsupported" && stated.empty())
    throw InputError("the snippet says torch.unsupported; the type is in the dump below it");
  const Shape x{type_named(stated.empty() ? found[2] : stated),
                read_list("data", found[1]),
                {},
                contains(found[3], "channels_last") ? "nhwc" : "nchw"};
  const int64_t groups = read_integer("groups", found[10]);
  Shape w{x.type, read_list("kernel_size", found[6])};
  w.dims.insert(w.dims.begin(),
                {read_integer("the output channels", found[5]),
                 read_integer("the channels", found[4]) / std::max<int64_t>(1, groups)});
  const Window window{read_list("padding", found[7]), read_list("padding", found[7]),
                      read_list("stride", found[8]), read_list("dilation", found[9])};
  traceback.add_readings(match, imported, [&](const std::string& op) {
    CaseBuilder builder = conv_draft(op, "legacy", x, w, std::nullopt, window, groups);
    if (contains(match.lead, "cudnn.allow_tf32 = False")) forbid_tf32(builder, x);
    return builder.assume("the snippet's layout, since the dump below is missing");
  });
}

}  // namespace

void add_pytorch_readers(Readers& readers, ImportResult& imported) {
  static const Regex dump(R"(ConvolutionParams\s+(?:\S+\s+){0,12}?(?:memory_format|data_type) )");
  static const Regex snippet(R"(data = torch.randn\()");
  auto traceback = std::make_unique<Traceback>();
  const auto with_traceback = [seen = traceback.get()](auto read) {
    return [=](const Match& match, ImportResult& into) { read(match, *seen, into); };
  };
  readers.push_back(std::move(traceback));
  readers.push_back(std::make_unique<MatchReader>(
      MatchFormat{pytorch_format, dump, "ConvolutionParams", "weight: FilterDescriptor",
                  "the dump lacks its start: ConvolutionParams, with the padding and the stride",
                  dump_lines, "\n", with_traceback(read_dump)},
      imported));
  readers.push_back(
      std::make_unique<MatchReader>(MatchFormat{pytorch_format, snippet, "torch.randn", "", "",
                                                dump_lines, "\n", with_traceback(read_snippet)},
                                    imported));
}

}  // namespace dnnfuzz::paste
