// A test double for NVML, beside the stand-in. DNNFUZZ_STANDIN_HOLDERS lists the processes on the
// device as "pid:megabytes ...", or is "crash".
#include "suites/tools/diagnose/nvml.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string_view>

namespace {

constexpr int not_found = 6;

std::string holders() {
  const char* setting = std::getenv("DNNFUZZ_STANDIN_HOLDERS");
  return setting == nullptr ? "" : setting;
}

int written(int length) { return length < 0 ? nvml_insufficient_size : nvml_success; }

}  // namespace

int nvmlInit_v2() {
  if (holders() == "crash") std::abort();
  return nvml_success;
}

const char* nvmlErrorString(int /*result*/) { return "Not Found"; }

int nvmlSystemGetDriverVersion(char* version, unsigned room) {
  return written(std::snprintf(version, room, "stand-in"));
}

int nvmlSystemGetProcessName(unsigned id, char* name, unsigned room) {
  return written(std::snprintf(name, room, "holder-%u", id));
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, NvmlDevice** device) {
  *device = nullptr;
  return std::string_view(bus) == "0000:00:00.0" ? nvml_success : not_found;
}

int nvmlDeviceGetComputeRunningProcesses_v2(NvmlDevice* /*device*/, unsigned* count,
                                            NvmlProcess* all) {
  const unsigned room = *count;
  *count = 0;
  std::istringstream list(holders());
  NvmlProcess process{};
  for (char colon = 0; list >> process.id >> colon >> process.bytes; ++*count) {
    process.bytes <<= 20U;
    if (*count < room) all[*count] = process;
  }
  return *count > room ? nvml_insufficient_size : nvml_success;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(NvmlDevice* /*device*/, unsigned* count,
                                             NvmlProcess* /*all*/) {
  *count = 0;
  return nvml_success;
}
