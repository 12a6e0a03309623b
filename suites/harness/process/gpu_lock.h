// Keeps every other dnnfuzz on the machine off a GPU while something is timed on it, or fills it.
#pragma once

#include <functional>
#include <string>

namespace dnnfuzz {

/// Held while work is on the device. Checks share it, and a timing or a large case has it alone.
class GpuLock {
 public:
  /// Waits for the turn, or until stopped. With an empty id there is nothing to wait for.
  GpuLock(const std::string& device_id, bool is_alone, const std::function<bool()>& stop);
  GpuLock(const GpuLock&) = delete;
  GpuLock& operator=(const GpuLock&) = delete;
  ~GpuLock();

 private:
  int descriptor_ = -1;
};

}  // namespace dnnfuzz
