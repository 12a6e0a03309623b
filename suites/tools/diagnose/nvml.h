// The little of NVML that `doctor` uses. Its header comes with neither cuDNN nor the CUDA runtime,
// so these few declarations, whose versioned symbols never change, follow its API reference.
#pragma once

struct NvmlDevice;

struct NvmlProcess {
  unsigned id;
  unsigned long long bytes;  ///< all ones when the driver does not know
  unsigned gpu_instance;
  unsigned compute_instance;
};

inline constexpr int nvml_success = 0;
inline constexpr int nvml_insufficient_size = 7;

extern "C" {
int nvmlInit_v2();
const char* nvmlErrorString(int result);
int nvmlSystemGetDriverVersion(char* version, unsigned room);
int nvmlSystemGetProcessName(unsigned id, char* name, unsigned room);
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, NvmlDevice** device);
int nvmlDeviceGetComputeRunningProcesses_v2(NvmlDevice* device, unsigned* count, NvmlProcess* all);
int nvmlDeviceGetGraphicsRunningProcesses_v2(NvmlDevice* device, unsigned* count, NvmlProcess* all);
}
