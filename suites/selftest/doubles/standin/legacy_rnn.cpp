// The recurrent calls that need a handle. The reserve space carries x from the forward call to the
// gradient of the data, and the gradient of the weights from there to the last call.
#include <fstream>

#include "reference/core/tensor.h"
#include "suites/selftest/doubles/standin/handle.h"
#include "suites/selftest/doubles/standin/legacy_call.h"
#include "suites/selftest/doubles/standin/recurrent.h"

using namespace dnnfuzz;
using namespace dnnfuzz::standin;

namespace {

constexpr size_t rnn_workspace_bytes = 2048;

View flat(ElementType type, const void* data, int64_t count) {
  return {type, {count}, {1}, static_cast<std::byte*>(const_cast<void*>(data))};
}

/// In f64: x, and then the weights' gradient.
struct Reserve {
  Reserve(const Network& network, const Sequences& x, void* data)
      : input(flat(ElementType::f64, data, product(x.view(nullptr).dims))), weights(input) {
    weights.dims = {network.elements()};
    if (data != nullptr) weights.data += input.dims.front() * size_of(ElementType::f64);
  }

  View input;
  View weights;
};

/// The persistent algorithms take a part of what the documents say.
cudnnStatus_t check(cudnnHandle_t handle, const Network& network, const Sequences& x) {
  if (!is_handle(handle) || x.width != network.inputs) return CUDNN_STATUS_BAD_PARAM;
  const bool is_plain = network.outputs == network.hidden &&
                        network.bias_mode == CUDNN_RNN_DOUBLE_BIAS &&
                        std::ranges::min(x.lengths) == x.steps && network.hidden <= 32;
  const bool is_taken = network.algorithm == CUDNN_RNN_ALGO_STANDARD ||
                        (is_plain && network.algorithm != CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H);
  return is_taken && network.type != ElementType::i8 ? CUDNN_STATUS_SUCCESS
                                                     : CUDNN_STATUS_NOT_SUPPORTED;
}

Array read_state(cudnnTensorDescriptor_t shape, const void* data) {
  return data == nullptr ? Array(view_of(shape).dims) : Job::read(view_of(shape, data));
}

void write_state(Job& job, cudnnTensorDescriptor_t shape, void* data, const Array& state) {
  if (data != nullptr) job.write(view_of(shape, data), state);
}

/// The first row is one that every batch with any step has.
void write_sequence(Job& job, const View& view, Array values) {
  job.plant(view.type, values);
  Job(Fault::none, view.type).write(view, values);
}

cudnnStatus_t run(cudnnHandle_t handle, const Network& network, const Sequences& x,
                  const std::function<void(Job&)>& work) {
  if (const cudnnStatus_t status = check(handle, network, x)) return status;
  Job job(fault_of_launch("legacy:" + std::to_string(network.algorithm)), network.type);
  return Job::run([&] { work(job); });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t /*rnn*/,
                                   int /*batch*/) {
  if (const char* path = std::getenv("DNNFUZZ_STANDIN_BUILDS"))
    std::ofstream(path, std::ios::app) << "built\n";
  return is_handle(handle) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                         size_t* bytes) {
  const Network network(rnn);
  *bytes = to_size(network.elements() * size_of(network.type));
  return is_handle(handle) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnn,
                                      int32_t unit, size_t /*bytes*/, const void* space, int32_t id,
                                      cudnnTensorDescriptor_t /*matrix_shape*/, void** matrix,
                                      cudnnTensorDescriptor_t /*bias_shape*/, void** bias) {
  const Network network(rnn);
  const Network::Piece piece = network.piece(unit, id);
  std::byte* start = flat(network.type, space, 1).data;
  *matrix = start + piece.matrix * size_of(network.type);
  *bias = piece.bias < 0 ? nullptr : start + piece.bias * size_of(network.type);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                        cudnnForwardMode_t mode, cudnnRNNDataDescriptor_t x_shape,
                                        size_t* workspace, size_t* reserve_bytes) {
  const Network network(rnn);
  const Sequences x(x_shape);
  const Reserve reserve(network, x, nullptr);
  *workspace = planned_workspace(rnn_workspace_bytes);
  *reserve_bytes = mode == CUDNN_FWD_MODE_TRAINING
                       ? to_size(reserve.input.dims[0] + reserve.weights.dims[0]) * sizeof(double)
                       : 0;
  return check(handle, network, x);
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                              cudnnForwardMode_t mode, const int32_t* /*lengths*/,
                              cudnnRNNDataDescriptor_t x_shape, const void* x_data,
                              cudnnRNNDataDescriptor_t y_shape, void* y_data,
                              cudnnTensorDescriptor_t h, const void* hx, void* hy,
                              cudnnTensorDescriptor_t c, const void* cx, void* cy,
                              size_t /*weight_bytes*/, const void* weights,
                              size_t /*rnn_workspace_bytes*/, void* /*workspace*/,
                              size_t /*reserve_bytes*/, void* reserve) {
  const Network network(rnn);
  const Sequences x(x_shape);
  const View y = Sequences(y_shape).view(y_data);
  return run(handle, network, x, [&](Job& job) {
    Ends ends{Job::read(x.view(x_data)),
              Job::read(flat(network.type, weights, network.elements())),
              read_state(h, hx),
              read_state(c, cx),
              Array(y.dims),
              read_state(h, nullptr),
              read_state(c, nullptr)};
    run_network(job, network, x, ends, nullptr);
    if (mode == CUDNN_FWD_MODE_TRAINING)
      Job(Fault::none, ElementType::f64).write(Reserve(network, x, reserve).input, ends.x);
    write_sequence(job, y, ends.y);
    write_state(job, h, hy, ends.hy);
    write_state(job, c, cy, ends.cy);
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, const int32_t* /*lengths*/,
    cudnnRNNDataDescriptor_t y_shape, const void* /*y_data*/, const void* dy,
    cudnnRNNDataDescriptor_t x_shape, void* dx, cudnnTensorDescriptor_t h, const void* hx,
    const void* dhy, void* dhx, cudnnTensorDescriptor_t c, const void* cx, const void* dcy,
    void* dcx, size_t /*weight_bytes*/, const void* weights, size_t /*rnn_workspace_bytes*/,
    void* /*workspace*/, size_t /*reserve_bytes*/, void* reserve_data) {
  const Network network(rnn);
  const Sequences x(x_shape);
  const Reserve reserve(network, x, reserve_data);
  return run(handle, network, x, [&](Job& job) {
    Ends gradients{Array(x.view(dx).dims),
                   Array({network.elements()}),
                   read_state(h, nullptr),
                   read_state(c, nullptr),
                   Job::read(Sequences(y_shape).view(dy)),
                   read_state(h, dhy),
                   read_state(c, dcy)};
    Ends ends = gradients;
    ends.x.values = Job::read(reserve.input).values;
    ends.w = Job::read(flat(network.type, weights, network.elements()));
    ends.hx = read_state(h, hx);
    ends.cx = read_state(c, cx);
    run_network(job, network, x, ends, &gradients);
    write_sequence(job, x.view(dx), gradients.x);
    write_state(job, h, dhx, gradients.hx);
    write_state(job, c, dcx, gradients.cx);
    job.plant(network.type, gradients.w);
    Job(Fault::none, ElementType::f64).write(reserve.weights, gradients.w);
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                                         cudnnWgradMode_t mode, const int32_t* /*lengths*/,
                                         cudnnRNNDataDescriptor_t x_shape, const void* /*x_data*/,
                                         cudnnTensorDescriptor_t /*h*/, const void* /*hx*/,
                                         cudnnRNNDataDescriptor_t /*y_shape*/,
                                         const void* /*y_data*/, size_t /*weight_bytes*/, void* dw,
                                         size_t /*rnn_workspace_bytes*/, void* /*workspace*/,
                                         size_t /*reserve_bytes*/, void* reserve) {
  if (mode != CUDNN_WGRAD_MODE_ADD) return CUDNN_STATUS_NOT_SUPPORTED;
  const Network network(rnn);
  const Sequences x(x_shape);
  return run(handle, network, x, [&](Job& /*job*/) {
    Job(Fault::none, network.type)
        .write(flat(network.type, dw, network.elements()),
               Job::read(Reserve(network, x, reserve).weights), 1, 1);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
