#include "suites/cudnn/graph/builder.h"

#include <fmt/core.h>

namespace dnnfuzz::cudnn {
namespace {

cudnnPointwiseMode_t mode_named(std::string_view function) {
  const Words activations{"relu", "tanh", "sigmoid", "elu", "gelu", "softplus", "swish"};
  if (function == "gelu_tanh") return CUDNN_POINTWISE_GELU_APPROX_TANH_FWD;
  const char* suffix = std::ranges::count(activations, function) > 0 ? "_FWD" : "";
  return enumerator_named<cudnnPointwiseMode_t>(
      fmt::format("CUDNN_POINTWISE_{}{}", upper_case(function), suffix));
}

}  // namespace

Edge GraphBuilder::given(const Tensor& view) {
  const size_t place = place_of(tensors, view.name);
  const auto usual_id = static_cast<int64_t>(place + 1);
  const int64_t id = graph.pointers.contains(usual_id) ? ++last_extra_id_ : usual_id;
  graph.pointers[id] = [place](const Bindings& bindings, int64_t) {
    return bindings.tensors[place];
  };
  return {describe_graph_tensor(api, view, id), view.dims};
}

Edge GraphBuilder::describe_extra(const std::string& stem, const Extents& dims,
                                  const Extents& strides, cudnnDataType_t type,
                                  std::optional<Attribute> flag) {
  Node node = start_graph_tensor(api, {.name = stem, .dims = dims, .strides = strides}, type,
                                 ++last_extra_id_);
  if (flag) node.set(*flag, true);
  node.finalize();
  return {node, dims};
}

Edge GraphBuilder::temporary(const Extents& dims, cudnnDataType_t type, const Extents& strides) {
  const char* layout = subject.word("layout") == "nhwc" ? "nhwc" : "nchw";
  return describe_extra("virtual", dims, strides.empty() ? packed_strides(dims, layout) : strides,
                        type, CUDNN_ATTR_TENSOR_IS_VIRTUAL);
}

Edge GraphBuilder::scratch(const Extents& dims) {
  Edge edge = describe_extra("scratch", dims, packed_strides(dims), CUDNN_DATA_FLOAT, {});
  graph.pointers[last_extra_id_] = [offset = graph.scratch_bytes](const Bindings& bindings,
                                                                  int64_t start) {
    return advanced(bindings.workspace, start + offset);
  };
  const int64_t bytes = saturating_multiply(std::max<int64_t>(0, product(dims)), sizeof(float));
  graph.scratch_bytes = round_up(saturating_add(graph.scratch_bytes, bytes), 256);
  return edge;
}

Edge GraphBuilder::by_value(cudnnDataType_t type, const char* type_name, void* stored,
                            const std::string& source) {
  const Extents ones(tensors.front().dims.size(), 1);
  Edge edge = describe_extra("constant", ones, ones, type, CUDNN_ATTR_TENSOR_IS_BY_VALUE);
  const int64_t variable = api.calls().define(type_name, "constant", " = " + source);
  graph.pointers[last_extra_id_] = [stored, variable](const Bindings&, int64_t) {
    return Pointer{stored, "&" + mention(variable)};
  };
  return edge;
}

Edge GraphBuilder::constant(double value) {
  float& stored = constants_.emplace_back(static_cast<float>(value));
  return by_value(CUDNN_DATA_FLOAT, "float", &stored, real_source(stored));
}

Edge GraphBuilder::integer_constant(int64_t value) {
  int32_t& stored = integer_constants_.emplace_back(static_cast<int32_t>(value));
  return by_value(CUDNN_DATA_INT32, "int32_t", &stored, std::to_string(stored));
}

Node& GraphBuilder::operation(cudnnBackendDescriptorType_t type, const Links& links) {
  api.outcome().operations.emplace_back(
      short_name(type, "CUDNN_BACKEND_OPERATION_", "_DESCRIPTOR"));
  Node& node = graph.operations.emplace_back(api, type, "operation");
  for (const auto& [attribute, edge] : links) {
    if (edge) node.set(attribute, edge->node);
  }
  return node;
}

PointwiseMode GraphBuilder::pointwise_mode(cudnnPointwiseMode_t mode, cudnnDataType_t arithmetic,
                                           std::optional<int64_t> axis) {
  Node node(api, CUDNN_BACKEND_POINTWISE_DESCRIPTOR, "mode");
  node.set(CUDNN_ATTR_POINTWISE_MODE, mode);
  node.set(CUDNN_ATTR_POINTWISE_MATH_PREC, arithmetic);
  if (axis) node.set(CUDNN_ATTR_POINTWISE_AXIS, *axis);
  // ELU's alpha and the betas of softplus and swish are 1, as the frontend sets them.
  if (mode == CUDNN_POINTWISE_ELU_FWD) node.set(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1.0);
  if (mode == CUDNN_POINTWISE_SOFTPLUS_FWD) node.set(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, 1.0);
  if (mode == CUDNN_POINTWISE_SWISH_FWD) node.set(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1.0);
  node.finalize();
  return {node, mode};
}

Edge GraphBuilder::pointwise(const PointwiseMode& mode, const std::vector<Edge>& inputs,
                             const Edge& output) {
  constexpr std::array places{CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                              CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                              CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  Node& node = operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                         {{CUDNN_ATTR_OPERATION_POINTWISE_YDESC, output}});
  api.outcome().operations.back() = short_name(mode.value, "CUDNN_");
  node.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, mode.node);
  for (size_t place = 0; place < inputs.size(); ++place)
    node.set(places.at(place), inputs[place].node);
  node.finalize();
  return output;
}

Edge GraphBuilder::apply(std::string_view function, const std::vector<Edge>& inputs,
                         const std::optional<Edge>& output) {
  const cudnnDataType_t arithmetic =
      subject.compute() == "f64" ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  const PointwiseMode mode = pointwise_mode(mode_named(function), arithmetic);
  return pointwise(mode, inputs, output ? *output : temporary(inputs.front().dims, arithmetic));
}

Edge GraphBuilder::reduce(std::string_view mode, const Edge& input, const Edge& output) {
  Node reduction(api, CUDNN_BACKEND_REDUCTION_DESCRIPTOR, "reduction");
  reduction.set(CUDNN_ATTR_REDUCTION_OPERATOR, reduction_named(mode));
  reduction.set(CUDNN_ATTR_REDUCTION_COMP_TYPE, compute_type());
  reduction.finalize();
  Node& node = operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                         {{CUDNN_ATTR_OPERATION_REDUCTION_XDESC, input},
                          {CUDNN_ATTR_OPERATION_REDUCTION_YDESC, output}});
  node.set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction);
  node.finalize();
  return output;
}

Edge GraphBuilder::multiply(const Edge& a, const Edge& b, const Edge& output,
                            const Links& lengths) {
  Node product(api, CUDNN_BACKEND_MATMUL_DESCRIPTOR, "matmul");
  product.set(CUDNN_ATTR_MATMUL_COMP_TYPE, compute_type());
  product.finalize();
  Links links{{CUDNN_ATTR_OPERATION_MATMUL_ADESC, a},
              {CUDNN_ATTR_OPERATION_MATMUL_BDESC, b},
              {CUDNN_ATTR_OPERATION_MATMUL_CDESC, output}};
  links.insert(links.end(), lengths.begin(), lengths.end());
  Node& node = operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, links);
  node.set(CUDNN_ATTR_OPERATION_MATMUL_DESC, product);
  node.finalize();
  return output;
}

}  // namespace dnnfuzz::cudnn
