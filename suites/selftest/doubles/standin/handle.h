// The stand-in's cuDNN handle.
#pragma once

#include <cudnn.h>

namespace dnnfuzz::standin {

/// Whether the stand-in made this handle and has not destroyed it.
bool is_handle(cudnnHandle_t handle);

}  // namespace dnnfuzz::standin
