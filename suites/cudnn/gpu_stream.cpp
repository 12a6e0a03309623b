#include "suites/cudnn/gpu_stream.h"

#include <thread>

namespace dnnfuzz::cudnn {
namespace {

/// Longer than the host takes to make a launch. The repro's prelude has the same function.
void hold_up(void* /*unused*/) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

Literal<CUdeviceptr> address_of(const Pointer& pointer) {
  return {reinterpret_cast<CUdeviceptr>(pointer.value), "(CUdeviceptr)" + pointer.text};
}

class GpuStream : public Stream {
 public:
  GpuStream(Gpu& gpu, Api& api, CUstream_flags flags)
      : gpu_(gpu), api_(api), stream_(gpu.calls().declare<CUstream>("CUstream", "stream")) {
    gpu.call(NVIDIA_FUNCTION(cuStreamCreate), stream_.out(),
             Literal<unsigned>{flags, flags == CU_STREAM_DEFAULT ? "CU_STREAM_DEFAULT"
                                                                 : "CU_STREAM_NON_BLOCKING"});
    api.call(NVIDIA_FUNCTION(cudnnSetStream), api.context().handle.read(), stream_.read());
  }
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;

  /// It waits, since the memory that the stream works in is about to be freed.
  // NOLINTNEXTLINE(bugprone-exception-escape): a driver that made the stream has the function
  ~GpuStream() override {
    gpu_.attempt(NVIDIA_FUNCTION(cuStreamSynchronize), stream_.read());
    const auto set_stream = NVIDIA_FUNCTION(cudnnSetStream);
    gpu_.calls().invoke(set_stream.name, api_.context().library.get(set_stream),
                        api_.context().handle.read(), nullptr);
    if (replay_.value != nullptr) gpu_.attempt(NVIDIA_FUNCTION(cuGraphExecDestroy), replay_.read());
    gpu_.attempt(NVIDIA_FUNCTION(cuStreamDestroy), stream_.read());
  }

  void copy(const Pointer& to, const Pointer& from, int64_t bytes) override {
    gpu_.call(NVIDIA_FUNCTION(cuMemcpyDtoDAsync), address_of(to), address_of(from), to_size(bytes),
              stream_.read());
  }

  void fill(const Pointer& start, int64_t bytes, std::byte value) override {
    gpu_.call(NVIDIA_FUNCTION(cuMemsetD8Async), address_of(start),
              std::to_integer<unsigned char>(value), to_size(bytes), stream_.read());
  }

  void pause() override {
    gpu_.call(NVIDIA_FUNCTION(cuLaunchHostFunc), stream_.read(),
              Literal<CUhostFn>{hold_up, "hold_up"}, nullptr);
  }

  /// In the strictest mode, which is PyTorch's.
  std::optional<Launch> capture(const Launch& work) override {
    auto graph = gpu_.calls().declare<CUgraph>("CUgraph", "cuda_graph");
    gpu_.call(NVIDIA_FUNCTION(cuStreamBeginCapture), stream_.read(),
              DNNFUZZ_LITERAL(CU_STREAM_CAPTURE_MODE_GLOBAL));
    bool is_refused = false;
    try {
      work();
    } catch (const Refused&) {
      is_refused = true;
    }
    if (gpu_.attempt(NVIDIA_FUNCTION(cuStreamEndCapture), stream_.read(), graph.out()) !=
        CUDA_SUCCESS)
      return std::nullopt;
    replay_ = gpu_.calls().declare<CUgraphExec>("CUgraphExec", "replay");
    is_refused = is_refused || gpu_.attempt(NVIDIA_FUNCTION(cuGraphInstantiateWithFlags),
                                            replay_.out(), graph.read(), 0U) != CUDA_SUCCESS;
    gpu_.call(NVIDIA_FUNCTION(cuGraphDestroy), graph.read());
    if (is_refused) return std::nullopt;
    return [this] { gpu_.call(NVIDIA_FUNCTION(cuGraphLaunch), replay_.read(), stream_.read()); };
  }

  void wait() override { gpu_.call(NVIDIA_FUNCTION(cuCtxSynchronize)); }

 private:
  Gpu& gpu_;
  Api& api_;
  Variable<CUstream> stream_;
  Variable<CUgraphExec> replay_;
};

}  // namespace

std::unique_ptr<Stream> open_gpu_stream(Gpu& gpu, Api& api, CUstream_flags flags) {
  return std::make_unique<GpuStream>(gpu, api, flags);
}

}  // namespace dnnfuzz::cudnn
