#include "generators/import/graph_flow.h"

#include "generators/import/regex.h"

namespace dnnfuzz::paste {

bool computes(const Call& call, std::string_view mode) {
  const std::string* found = call.find("pointwise.mode");
  return found != nullptr && contains(*found, mode);
}

bool has_step(const Graph& graph, std::string_view mode) {
  return std::ranges::any_of(graph, [&](const Call& call) { return computes(call, mode); });
}

bool has_operation(const Graph& graph, std::string_view name) {
  return std::ranges::count(graph, name, &Call::name) > 0;
}

bool follows(const Graph& graph, const Call& call, const std::string& tensor,
             std::string_view mode) {
  return std::ranges::any_of(graph, [&](const Call& earlier) {
    return computes(earlier, mode) && call.reads(tensor, earlier);
  });
}

bool takes_amax(const Call& call) {
  const std::string* mode = call.find("reduction.reduceOp");
  return mode != nullptr && contains(*mode, "_AMAX ");
}

std::optional<Port> source_of(const Graph& graph, const Call& call, const std::string& tensor) {
  if (!call.is_virtual(tensor)) return Port{&call, tensor};
  for (const Call& earlier : graph) {
    if (!call.reads(tensor, earlier)) continue;
    if (earlier.name == "PAGED_CACHE_LOAD") return Port{&earlier, "containerDesc"};
    const bool converts =
        earlier.name == "BLOCK_SCALE_DEQUANTIZE" || computes(earlier, "_IDENTITY ");
    if (converts && !earlier.is_virtual("xDesc")) return Port{&earlier, "xDesc"};
  }
  return std::nullopt;
}

std::optional<Port> destination_of(const Graph& graph, const Call& call) {
  const Call* last = &call;
  for (size_t steps = 0; steps < graph.size(); ++steps) {
    const auto next = std::ranges::find_if(graph, [&](const Call& later) {
      return later.reads("xDesc", *last) && !takes_amax(later);
    });
    if (next == graph.end()) break;
    last = &*next;
  }
  if (last->has_virtual_result()) return std::nullopt;
  return Port{last, last->result_name()};
}

}  // namespace dnnfuzz::paste
