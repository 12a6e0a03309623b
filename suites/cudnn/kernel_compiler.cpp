#include "suites/cudnn/kernel_compiler.h"

#include <fmt/core.h>

#include <map>

#include "reference/core/errors.h"
#include "suites/cudnn/library.h"

// NVRTC's header does not come with the CUDA runtime's, so these follow its API reference.
struct NvrtcProgram;
extern "C" {
int nvrtcCreateProgram(NvrtcProgram** program, const char* source, const char* name,
                       int header_count, const char* const* headers,
                       const char* const* header_names);
int nvrtcCompileProgram(NvrtcProgram* program, int option_count, const char* const* options);
int nvrtcGetProgramLogSize(NvrtcProgram* program, size_t* size);
int nvrtcGetProgramLog(NvrtcProgram* program, char* log);
int nvrtcGetCUBINSize(NvrtcProgram* program, size_t* size);
int nvrtcGetCUBIN(NvrtcProgram* program, char* code);
int nvrtcDestroyProgram(NvrtcProgram** program);
}

namespace dnnfuzz::cudnn {

std::string compile_kernels(const std::string& nvrtc_name, int capability) {
  static const std::map<std::string, std::string> sources{
#include "kernel_task.inc"
#include "kernels.inc"
  };
  Library nvrtc(nvrtc_name);
  NvrtcProgram* program = nullptr;
  const char* header = sources.at("kernel_task").c_str();
  const char* header_name = "reference/core/kernel_task.h";
  if (nvrtc.get(NVIDIA_FUNCTION(nvrtcCreateProgram))(&program, sources.at("kernels").c_str(),
                                                     "kernels.cu", 1, &header, &header_name) != 0)
    throw EnvironmentError(nvrtc_name + " cannot make a program");
  const auto read = [&](auto measure, auto get) {
    size_t size = 0;
    measure(program, &size);
    std::string text(size, '\0');
    get(program, text.data());
    return text;
  };
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  const std::array options{architecture.c_str(), "--std=c++17",
                           "--device-as-default-execution-space"};
  const bool is_compiled =
      nvrtc.get(NVIDIA_FUNCTION(nvrtcCompileProgram))(program, options.size(), options.data()) == 0;
  std::string answer = is_compiled ? read(nvrtc.get(NVIDIA_FUNCTION(nvrtcGetCUBINSize)),
                                          nvrtc.get(NVIDIA_FUNCTION(nvrtcGetCUBIN)))
                                   : read(nvrtc.get(NVIDIA_FUNCTION(nvrtcGetProgramLogSize)),
                                          nvrtc.get(NVIDIA_FUNCTION(nvrtcGetProgramLog)));
  nvrtc.get(NVIDIA_FUNCTION(nvrtcDestroyProgram))(&program);
  if (is_compiled) return answer;
  throw EnvironmentError(
      fmt::format("{} cannot compile them: {}", nvrtc_name,
                  answer.substr(0, answer.find_first_of(std::string("\n\0", 2)))));
}

}  // namespace dnnfuzz::cudnn
