// The driver, the GPU and its memory, against what the chosen cuDNN needs. The limits are those of
// NVIDIA's support matrices for cuDNN 7.6, 8.2, 8.9, 9.10 and 9.17.
#include <cuda.h>
#include <fmt/core.h>

#include "suites/tools/diagnose/checkup.h"

namespace dnnfuzz::diagnose {
namespace {

/// Below this a run refuses the GPU; the line warns from twice as much.
constexpr int64_t least_free_bytes = int64_t{512} << 20;
constexpr size_t most_holders = 8;

/// Compute capabilities count as cuDNN does: major * 100 + minor * 10.
std::string capability_text(int64_t capability) {
  return fmt::format("{}.{}", capability / 100, capability % 100 / 10);
}

/// From CUDA 11 on, any driver of the same major release will do.
int64_t least_driver(int64_t cuda) { return cuda < 11000 ? cuda : cuda / 1000 * 1000; }

std::string driver_release(int64_t cuda) {
  static const std::map<int64_t, std::string> releases{
      {9000, "384.111"}, {9020, "396.26"},     {10000, "410.48"},    {10010, "418.39"},
      {10020, "440"},    {11000, "450.80.02"}, {12000, "525.60.13"}, {13000, "580.65.06"}};
  const auto found = releases.find(least_driver(cuda));
  return found == releases.end() ? "one for CUDA " + cuda_text(cuda) : found->second;
}

int64_t oldest_gpu(const Copy& copy) {
  if (copy.version() >= 91100) return 750;
  if (copy.version() >= 80800) return 500;
  return copy.cuda() >= 11000 ? 350 : 300;
}

/// Releases before 8.6 do not say, and then their CUDA release sets the limit.
int64_t newest_gpu(const Copy& copy) {
  const int64_t stated = copy.answers.number("newest_gpu");
  if (copy.cuda() < 10000) return 700;
  if (copy.cuda() < 11000) return 750;
  const int64_t by_cuda = copy.cuda() < 12080 ? 900 : largest_int32;
  return std::min(stated > 0 ? stated : 860, by_cuda);
}

std::string cure_for_driver(int64_t code) {
  if (code == CUDA_ERROR_STUB_LIBRARY)
    return "this is the toolkit's stub for linking; take its stubs folder out of LD_LIBRARY_PATH";
  if (code == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
    return "the driver's library and kernel module differ, as after an update; reboot";
  if (code == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)
    return "this GPU cannot use the cuda-compat package; take it off the loader's path";
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"); visible != nullptr && code != 0)
    return fmt::format("CUDA_VISIBLE_DEVICES is {}; see that it names a GPU that nvidia-smi lists",
                       excerpt(visible));
  return "see that nvidia-smi lists a GPU: install or load NVIDIA's driver, and start a container "
         "with --gpus all. To check only what planning needs, give --gpu PROFILE";
}

void check_driver(Checkup& checkup, const Answers& nvml, Health without_gpu) {
  const Answers& driver = checkup.driver;
  const int64_t cuda = driver.number("cuda");
  if (cuda == 0) {
    return checkup.add("driver", without_gpu, "no usable NVIDIA driver: " + driver.error,
                       cure_for_driver(driver.number("code")));
  }
  const std::string release = nvml.text("release");
  const std::string detail =
      fmt::format("{}{} serves CUDA {}", driver.text("file"),
                  release.empty() ? "" : " (" + release + ")", cuda_text(cuda));
  const int64_t wanted = checkup.chosen ? checkup.chosen->cuda() : 0;
  if (cuda >= least_driver(wanted)) return checkup.add("driver", Health::ok, detail);
  checkup.add("driver", without_gpu,
              fmt::format("{}, which is too old: this cuDNN is built for CUDA {}", detail,
                          cuda_text(wanted)),
              fmt::format("update the driver to {} or later, or take a cuDNN built for CUDA {}",
                          driver_release(wanted), cuda / 1000));
}

void check_capability(Checkup& checkup, const std::string& name, int64_t capability) {
  const std::string detail =
      fmt::format("{}, compute capability {}", name, capability_text(capability));
  if (!checkup.chosen || checkup.chosen->cuda() == 0) return checkup.add("gpu", Health::ok, detail);
  const Copy& copy = *checkup.chosen;
  if (capability < oldest_gpu(copy)) {
    return checkup.add("gpu", Health::failed,
                       fmt::format("{}, is too old: this cuDNN starts at {}", detail,
                                   capability_text(oldest_gpu(copy))),
                       capability >= 500 ? "use cuDNN 9.10 or earlier, built for CUDA 12 or 11"
                                         : "use cuDNN 8.2 or earlier");
  }
  const int64_t newest = newest_gpu(copy);
  if (capability <= newest) return checkup.add("gpu", Health::ok, detail);
  // A kernel runs on later GPUs of its own generation, and cuDNN 9 compiles some for any later one.
  const bool may_work = capability / 100 == newest / 100 || copy.version() >= 90000;
  checkup.add(
      "gpu", may_work ? Health::warning : Health::failed,
      fmt::format("{}, is too new: this cuDNN ends at {}{}", detail, capability_text(newest),
                  may_work ? ", so some engines may be missing or slow" : ""),
      "take a newer cuDNN, built for a CUDA release that knows this GPU");
}

std::string holders_text(const Answers& nvml) {
  if (!nvml.error.empty()) return "NVML cannot say who holds the rest: " + nvml.error;
  std::map<std::string, int64_t> bytes_of;
  for (const std::string& holder : nvml.all("holder")) {
    const Words words = split(holder, ' ');
    const std::string name = holder.substr(words[0].size() + words[1].size() + 2);
    bytes_of[fmt::format("process {}{}", words[1], name.empty() ? "" : " (" + name + ")")] =
        parse_integer(words[0]).value_or(-1);
  }
  std::vector<std::pair<std::string, int64_t>> holders(bytes_of.begin(), bytes_of.end());
  std::ranges::sort(holders, std::greater(), [](const auto& holder) { return holder.second; });
  Words parts;
  for (const auto& [name, bytes] : holders) {
    if (parts.size() < most_holders)
      parts.push_back(name + " holds " + (bytes < 0 ? "an unknown amount" : describe_bytes(bytes)));
  }
  if (holders.size() > most_holders)
    parts.push_back(fmt::format("{} more hold less", holders.size() - most_holders));
  return parts.empty() ? "NVML shows no process on it (those of other containers are hidden)"
                       : join(parts, ", ");
}

void check_memory(Checkup& checkup, const Answers& nvml) {
  const std::string cure =
      "wait for those processes or end them yourself, or take another GPU with --device. "
      "TensorFlow takes all memory unless TF_FORCE_GPU_ALLOW_GROWTH=true, and JAX most of it "
      "unless XLA_PYTHON_CLIENT_PREALLOCATE=false";
  const int64_t available = checkup.driver.number("free");
  const int64_t total = checkup.driver.number("total");
  if (total == 0) {
    return checkup.add("memory", Health::failed,
                       fmt::format("the GPU takes no new process: {}; {}", checkup.driver.error,
                                   holders_text(nvml)),
                       cure);
  }
  const std::string detail = fmt::format("{} of {} free; {}", describe_bytes(available),
                                         describe_bytes(total), holders_text(nvml));
  if (available < least_free_bytes) return checkup.add("memory", Health::failed, detail, cure);
  if (available < std::max(2 * least_free_bytes, total / 10))
    return checkup.add("memory", Health::warning, detail, cure);
  checkup.add("memory", Health::ok, detail);
}

}  // namespace

void check_gpu(Checkup& checkup) {
  const int device = checkup.worker.setup.request.device;
  const bool is_stand_in = checkup.chosen && checkup.chosen->is_stand_in();
  // With this shell's own search path: a worker's may hold a spare driver library, for planning.
  checkup.driver = run_query(
      {"driver", fmt::format("{} {}", device,
                             is_stand_in ? checkup.chosen->library.string() : "libcuda.so.1")},
      checkup.worker.timeout);
  const Answers& driver = checkup.driver;
  // The query above has ended, so our own context is not among the holders.
  const Answers nvml = run_query({"holders", driver.text("bus")}, checkup.worker.timeout);
  const Health without_gpu = checkup.needs_gpu() ? Health::failed : Health::warning;
  check_driver(checkup, nvml, without_gpu);
  if (driver.number("cuda") == 0) return;
  if (driver.text("name").empty()) {
    const int64_t count = driver.number("count");
    return checkup.add("gpu", without_gpu, fmt::format("no GPU {}: {}", device, driver.error),
                       count > 0 ? fmt::format("--device counts from 0 to {}", count - 1)
                                 : cure_for_driver(driver.number("code")));
  }
  if (!checkup.needs_gpu()) return;
  check_capability(
      checkup,
      fmt::format("{} (device {} of {})", driver.text("name"), device, driver.number("count")),
      driver.number("major") * 100 + driver.number("minor") * 10);
  check_memory(checkup, nvml);
}

}  // namespace dnnfuzz::diagnose
