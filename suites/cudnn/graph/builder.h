// The adapter of an op in the graph API, and the tensors and operations that it builds with.
#pragma once

#include <deque>

#include "suites/cudnn/adapters.h"
#include "suites/cudnn/graph/planner.h"

namespace dnnfuzz::cudnn {

/// A tensor of the graph.
struct Edge {
  Node node;
  Extents dims;
};

struct PointwiseMode {
  Node node;
  cudnnPointwiseMode_t value;
};

class GraphBuilder : public Adapter {
 public:
  using Adapter::Adapter;
  std::vector<Plan> plan() final { return plan_graph(api, subject, graph); }

 protected:
  using Links = std::vector<std::pair<Attribute, std::optional<Edge>>>;

  /// One of the op's tensors. Each call makes a descriptor of its own for the same memory.
  Edge given(std::string_view name) { return given(tensors[place_of(tensors, name)]); }
  /// The same, in another shape.
  Edge given(const Tensor& view);
  std::optional<Edge> optional(std::string_view name) {
    return has(name) ? std::optional(given(name)) : std::nullopt;
  }
  /// A virtual tensor; by default packed in the case's layout.
  Edge temporary(const Extents& dims, cudnnDataType_t type = CUDNN_DATA_FLOAT,
                 const Extents& strides = {});
  /// Packed f32 memory, after the engine's workspace.
  Edge scratch(const Extents& dims);
  /// A number that is passed by value.
  Edge constant(double value);
  Edge integer_constant(int64_t value);

  /// Starts an operation, to be finalized by the caller. Empty links are left out.
  Node& operation(cudnnBackendDescriptorType_t type, const Links& links);

  PointwiseMode pointwise_mode(cudnnPointwiseMode_t mode,
                               cudnnDataType_t arithmetic = CUDNN_DATA_FLOAT,
                               std::optional<int64_t> axis = {});
  Edge pointwise(const PointwiseMode& mode, const std::vector<Edge>& inputs, const Edge& output);
  /// By the name of a PointFunction, in f32; by default into a virtual tensor.
  Edge apply(std::string_view function, const std::vector<Edge>& inputs,
             const std::optional<Edge>& output = {});
  Edge reduce(std::string_view mode, const Edge& input, const Edge& output);
  /// `lengths` may cut the rows, columns or inner size short for each sample.
  Edge multiply(const Edge& a, const Edge& b, const Edge& output, const Links& lengths = {});

  Graph graph;

 private:
  Edge describe_extra(const std::string& stem, const Extents& dims, const Extents& strides,
                      cudnnDataType_t type, std::optional<Attribute> flag);

  Edge by_value(cudnnDataType_t type, const char* type_name, void* stored,
                const std::string& source);

  int64_t last_extra_id_ = 100;
  std::deque<float> constants_;
  std::deque<int32_t> integer_constants_;
};

}  // namespace dnnfuzz::cudnn
