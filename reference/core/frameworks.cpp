#include "reference/core/frameworks.h"

#include <algorithm>
#include <array>

#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

/// For convolutions.
const std::vector<EngineSearch>& searches() {
  static const std::vector<EngineSearch> rows{
      // PyTorch's Conv_v8.cpp: by default, with cudnn.deterministic, and with cudnn.benchmark.
      {.name = "framework",
       .heuristics = {"a"},
       .avoids_down_conversion = true,
       .has_pytorch_blocks = true},
      {.name = "deterministic",
       .heuristics = {"a"},
       .avoids_down_conversion = true,
       .avoids_nondeterminism = true,
       .has_pytorch_blocks = true},
      {.name = "benchmark",
       .heuristics = {"a"},
       .is_tuned = true,
       .avoids_down_conversion = true,
       .has_pytorch_blocks = true},
      // CreateOpRunners in XLA's cuda_dnn.cc, which TensorFlow's own kernels call too.
      {.name = "xla", .heuristics = {"b", "a"}, .is_tuned = true, .avoids_down_conversion = true},
      // ONNX Runtime's cuda/nn/conv.cc. Its "exhaustive" search takes the first plan of B.
      {.name = "onnxruntime", .heuristics = {"b"}, .has_fallback = false},
  };
  return rows;
}

}  // namespace

Words EngineSearch::order() const {
  Words all = heuristics;
  if (has_fallback) all.emplace_back("fallback");
  return all;
}

const Words& engine_search_names() {
  static const Words names = [] {
    Words all;
    for (const EngineSearch& search : searches()) all.push_back(search.name);
    return all;
  }();
  return names;
}

const EngineSearch* engine_search_of(const Case& subject) {
  // Every framework leaves the other ops to cudnn-frontend's graph, which filters nothing.
  static const EngineSearch first_offer{"framework", {"a"}};
  if (!subject.has("heuristic")) return nullptr;
  const auto found = std::ranges::find(searches(), subject.word("heuristic"), &EngineSearch::name);
  if (found == searches().end()) return nullptr;
  return subject.op().traits().is_convolution() ? &*found : &first_offer;
}

Words heuristics_asked_by(const Case& subject) {
  if (!subject.has("heuristic") || subject.is_legacy()) return {};
  if (const EngineSearch* search = engine_search_of(subject)) return search->order();
  return subject.is_set("heuristic") ? Words{subject.word("heuristic")}
                                     : Words{"a", "b", "fallback"};
}

const EngineSearch& likely_search_of(const Case& subject) {
  const EngineSearch* own = engine_search_of(subject);
  return own == nullptr ? searches().front() : *own;
}

std::string search_name_of(std::string_view framework) {
  static const Words frameworks{"pytorch", "xla", "tensorflow", "onnxruntime"};
  static const Words names{"framework", "xla", "xla", "onnxruntime"};
  return names[find_word("framework", framework, frameworks)];
}

/// Those that PyTorch 2.16 has built in, in its Conv_v8.cpp.
std::span<const EngineBlock> pytorch_blocks() {
  static constexpr std::array<EngineBlock, 6> rows{{
      {"conv.fwd", "ConvFwd", 23, 90800, 91500, 0, true},
      {"conv.dgrad", "ConvBwdData", 23, 8000, newest_version, 0, true},
      {"conv.fwd", "ConvFwd", 5, 92301, 92400},
      {"conv.fwd", "ConvFwd", 58, 92300, newest_version, 120},
      {"conv.dgrad", "ConvBwdData", 63, 92300, newest_version, 120},
      {"conv.wgrad", "ConvBwdFilter", 63, 92300, newest_version, 120},
  }};
  return rows;
}

std::vector<EngineBlock> blocks_for(const Case& subject, int64_t capability) {
  const EngineSearch* search = engine_search_of(subject);
  if (search == nullptr || !search->has_pytorch_blocks) return {};
  std::vector<EngineBlock> blocks;
  for (const EngineBlock& block : pytorch_blocks()) {
    const bool is_for_case =
        block.op == subject.op().name() && (!block.is_for_volumes || subject.spatial_rank() == 3);
    if (is_for_case && block.is_for_gpu(capability)) blocks.push_back(block);
  }
  return blocks;
}

}  // namespace dnnfuzz
