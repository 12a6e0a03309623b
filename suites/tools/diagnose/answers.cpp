// The far side of an query: the only code of `doctor` that loads NVIDIA's libraries.
#include <cuda.h>
#include <cudnn.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "reference/core/errors.h"
#include "suites/cudnn/installation.h"
#include "suites/tools/diagnose/nvml.h"
#include "suites/tools/diagnose/query.h"

namespace dnnfuzz::diagnose {
namespace {

using cudnn::Library;
using Text = std::array<char, 256>;

constexpr unsigned text_room = sizeof(Text) - 1;

/// Unbuffered, since the next call may be the last.
template <class Value>
void say(std::string_view key, const Value& value) {
  std::string line = fmt::format("{}\t{}", key, value);
  std::ranges::replace(line, '\n', ' ');
  line += '\n';
  if (write(answers_descriptor, line.data(), line.size()) < 0) _exit(1);
}

std::string file_of(void* symbol) {
  Dl_info info{};
  return dladdr(symbol, &info) == 0 ? "" : info.dli_fname;
}

void answer_version(const std::string& path) {
  Library library(path);
  if (library.find("dnnfuzzStandIn") != nullptr) say("stand_in", 1);
  say("file", file_of(library.find("cudnnGetVersion")));
  say("version", cudnn::read_version(library));
  say("cuda", library.get(NVIDIA_FUNCTION(cudnnGetCudartVersion))());
  if (library.find("cudnnGetMaxDeviceVersion") != nullptr)
    say("newest_gpu", library.get(NVIDIA_FUNCTION(cudnnGetMaxDeviceVersion))());
}

void answer_parts(const std::string& path) {
  Library library(path);
  for (const std::string part : {"Graph", "Ops", "Cnn", "Adv", "OpsInfer", "OpsTrain", "CnnInfer",
                                 "CnnTrain", "AdvInfer", "AdvTrain"}) {
    const std::string name = "cudnn" + part + "VersionCheck";
    const auto check =
        reinterpret_cast<decltype(&cudnnGraphVersionCheck)>(library.find(name.c_str()));
    if (check == nullptr) continue;
    if (const cudnnStatus_t status = check(); status != CUDNN_STATUS_SUCCESS)
      say("refusal", name + " gave " + library.get(NVIDIA_FUNCTION(cudnnGetErrorString))(status));
    for (const auto& loaded : cudnn::loaded_parts()) say("part", loaded.string());
  }
}

/// The subject is a library and a function that it must have.
void answer_need(const std::string& subject) {
  const Words words = split(subject, ' ');
  const Library library(words.at(0));
  void* function = library.find(words.at(1).c_str());
  if (function == nullptr) {
    throw EnvironmentError(fmt::format("the {} that the loader finds first is too old: it lacks {}",
                                       words[0], words[1]));
  }
  say("file", file_of(function));
}

/// The subject is a device's number, and the library that has the driver's functions.
void answer_driver(const std::string& subject) {
  Library driver(subject.substr(subject.find(' ') + 1));
  const auto call = [&](const auto& function, auto... arguments) {
    const CUresult result = driver.get(function)(arguments...);
    if (result == CUDA_SUCCESS) return;
    const char* name = nullptr;
    driver.get(NVIDIA_FUNCTION(cuGetErrorName))(result, &name);
    say("code", static_cast<int>(result));
    throw EnvironmentError(fmt::format("{} gave {}", function.name.function,
                                       name == nullptr ? std::to_string(result) : name));
  };
  int number = 0;
  say("file", file_of(driver.find("cuInit")));
  call(NVIDIA_FUNCTION(cuDriverGetVersion), &number);
  say("cuda", number);
  call(NVIDIA_FUNCTION(cuInit), 0U);
  call(NVIDIA_FUNCTION(cuDeviceGetCount), &number);
  say("count", number);
  CUdevice device = 0;
  call(NVIDIA_FUNCTION(cuDeviceGet), &device, std::stoi(subject));
  for (const auto& [key, attribute] :
       {std::pair{"major", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        std::pair{"minor", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        std::pair{"bus_width", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH}}) {
    call(NVIDIA_FUNCTION(cuDeviceGetAttribute), &number, attribute, device);
    say(key, number);
  }
  Text text{};
  call(NVIDIA_FUNCTION(cuDeviceGetName), text.data(), int{text_room}, device);
  say("name", text.data());
  // A device without a PCI address, as on a Jetson, is still a device.
  if (driver.get(NVIDIA_FUNCTION(cuDeviceGetPCIBusId))(text.data(), text_room, device) ==
      CUDA_SUCCESS)
    say("bus", text.data());
  CUcontext context = nullptr;
  call(NVIDIA_FUNCTION(cuDevicePrimaryCtxRetain), &context, device);
  call(NVIDIA_FUNCTION(cuCtxSetCurrent), context);
  size_t available = 0;
  size_t total = 0;
  call(NVIDIA_FUNCTION(cuMemGetInfo), &available, &total);
  say("free", available);
  say("total", total);
}

void answer_holders(const std::string& bus) {
  Library nvml("libnvidia-ml.so.1");
  const auto check = [&](int result) {
    if (result != nvml_success)
      throw EnvironmentError(nvml.get(NVIDIA_FUNCTION(nvmlErrorString))(result));
  };
  check(nvml.get(NVIDIA_FUNCTION(nvmlInit_v2))());
  Text release{};
  check(nvml.get(NVIDIA_FUNCTION(nvmlSystemGetDriverVersion))(release.data(), text_room));
  say("release", release.data());
  NvmlDevice* device = nullptr;
  check(nvml.get(NVIDIA_FUNCTION(nvmlDeviceGetHandleByPciBusId_v2))(bus.c_str(), &device));
  for (const auto list : {nvml.get(NVIDIA_FUNCTION(nvmlDeviceGetComputeRunningProcesses_v2)),
                          nvml.get(NVIDIA_FUNCTION(nvmlDeviceGetGraphicsRunningProcesses_v2))}) {
    std::vector<NvmlProcess> processes(4096);
    auto count = static_cast<unsigned>(processes.size());
    check(list(device, &count, processes.data()));
    processes.resize(std::min<size_t>(count, processes.size()));
    for (const NvmlProcess& process : processes) {
      Text name{};  // stays empty for a process in another container
      nvml.get(NVIDIA_FUNCTION(nvmlSystemGetProcessName))(process.id, name.data(), text_room);
      say("holder",
          fmt::format("{} {} {}", static_cast<int64_t>(process.bytes), process.id, name.data()));
    }
  }
}

}  // namespace

void answer_if_asked() {
  static const std::map<std::string, void (*)(const std::string&)> topics{
      {"version", answer_version},
      {"parts", answer_parts},
      {"need", answer_need},
      {"driver", answer_driver},
      {"holders", answer_holders}};
  const char* setting = std::getenv(query_variable);
  if (setting == nullptr) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::string question = setting;
  const size_t space = question.find(' ');
  try {
    topics.at(question.substr(0, space))(question.substr(space + 1));
  } catch (const std::exception& error) {
    say("error", error.what());
  }
  say("end", 1);
  _exit(0);  // a broken library may not survive its own teardown
}

}  // namespace dnnfuzz::diagnose
