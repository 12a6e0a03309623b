#include "suites/harness/process/gpu_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <thread>

#include "reference/core/errors.h"
#include "reference/core/stopwatch.h"
#include "reference/core/text.h"

namespace dnnfuzz {
namespace {

/// Not under TMPDIR, which schedulers set for each job. Any user must be able to open it.
int open_lock(const std::string& name) {
  const char* folder = std::getenv("DNNFUZZ_LOCKS");
  const std::string path =
      fmt::format("{}/dnnfuzz-{}", folder == nullptr || *folder == '\0' ? "/tmp" : folder, name);
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const int made = open(path.c_str(), flags | O_CREAT | O_EXCL, 0444);
  if (made >= 0) fchmod(made, 0444);
  const int descriptor = made < 0 && errno == EEXIST ? open(path.c_str(), flags) : made;
  if (descriptor < 0)
    throw EnvironmentError(
        fmt::format("{}: cannot open the GPU's lock: {}; name a writable folder in DNNFUZZ_LOCKS",
                    path, std::strerror(errno)));
  return descriptor;
}

struct Holder {
  std::string name = "another process";
  bool is_stopped = false;
};

/// Nameless where it is in another container.
Holder holder_of(int descriptor) {
  struct stat file{};
  fstat(descriptor, &file);
  Holder holder;
  std::ifstream locks("/proc/locks");
  for (std::string line; std::getline(locks, line) && !holder.is_stopped;) {
    std::string number, kind, advice, access, id, place;
    std::istringstream(line) >> number >> kind >> advice >> access >> id >> place;
    if (kind != "FLOCK" || !place.ends_with(fmt::format(":{}", file.st_ino))) continue;
    std::string status;
    std::getline(std::ifstream("/proc/" + id + "/stat"), status);
    const size_t end = status.rfind(')');
    if (end != std::string::npos)
      holder = {"process " + status.substr(0, end + 1),
                lower_case(status.substr(end + 2, 1)) == "t"};
  }
  return holder;
}

/// One case holds the lock, and the largest take minutes. A stopped holder will never let go.
void wait_for(int descriptor, int kind, const std::function<bool()>& stop) {
  constexpr double seconds_between_looks = 10;
  constexpr int most_looks = 360;
  int looks = 0;
  int stopped_looks = 0;
  for (Stopwatch since_look;
       flock(descriptor, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK && !stop();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (since_look.seconds() < seconds_between_looks) continue;
    since_look = {};
    const Holder holder = holder_of(descriptor);
    stopped_looks = holder.is_stopped ? stopped_looks + 1 : 0;
    if (++looks == 1)
      fmt::print(stderr, "Waiting for the GPU's lock, which {} holds\n", holder.name);
    if (stopped_looks == 2 || looks == most_looks)
      throw EnvironmentError(
          fmt::format("the GPU's lock is held by {}, which {}; let it go on, or end it",
                      holder.name, holder.is_stopped ? "is stopped" : "has kept it for an hour"));
  }
}

}  // namespace

GpuLock::GpuLock(const std::string& device_id, bool is_alone, const std::function<bool()>& stop) {
  if (device_id.empty()) return;
  // Whoever waits holds the gate shut, or checks that overlap could keep a timing out for ever.
  const int gate = open_lock(device_id + ".gate");
  try {
    descriptor_ = open_lock(device_id + ".lock");
    wait_for(gate, LOCK_EX, stop);
    wait_for(descriptor_, is_alone ? LOCK_EX : LOCK_SH, stop);
  } catch (const EnvironmentError&) {
    close(gate);
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
  close(gate);
}

GpuLock::~GpuLock() {
  if (descriptor_ >= 0) close(descriptor_);
}

}  // namespace dnnfuzz
