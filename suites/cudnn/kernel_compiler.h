// Compiles kernels.cu with NVRTC, which comes with cuDNN.
#pragma once

#include <string>

namespace dnnfuzz::cudnn {

/// Machine code for a compute capability such as 90, so that the driver may be older than NVRTC.
/// Throws EnvironmentError.
std::string compile_kernels(const std::string& nvrtc_name, int capability);

}  // namespace dnnfuzz::cudnn
