#include "reference/onednn/host_device.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "reference/core/stopwatch.h"

namespace dnnfuzz {
namespace {

int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

/// A small case would spend a fifth of its time on mapping, so mappings up to here are used again.
constexpr int64_t largest_spare_bytes = int64_t{64} << 10;

/// Always fenced, so that a kernel gone astray faults in its own call and not in our heap.
class Mapping : public Allocation {
 public:
  Mapping(void* start, int64_t usable) : start_(start) {
    address = reinterpret_cast<uint64_t>(start) + to_size(page_bytes());
    bytes = usable;
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override { munmap(start_, to_size(bytes + 2 * page_bytes())); }

 private:
  void* start_;
};

std::unique_ptr<Allocation> map_between_fences(int64_t usable) {
  void* start = mmap(nullptr, to_size(usable + 2 * page_bytes()), PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  auto mapping = std::make_unique<Mapping>(start, usable);
  if (mprotect(to_pointer(mapping->address), to_size(usable), PROT_READ | PROT_WRITE) != 0)
    return nullptr;
  // Faults of small pages would take a third of a large case's time.
  madvise(to_pointer(mapping->address), to_size(usable), MADV_HUGEPAGE);
  return mapping;
}

class Loan : public Allocation {
 public:
  Loan(std::unique_ptr<Allocation> mapping, HostDevice::Spares& spares)
      : mapping_(std::move(mapping)), spares_(spares) {
    address = mapping_->address;
    bytes = mapping_->bytes;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() override {
    if (bytes <= largest_spare_bytes) spares_.emplace(bytes, std::move(mapping_));
  }

 private:
  std::unique_ptr<Allocation> mapping_;
  HostDevice::Spares& spares_;
};

}  // namespace

std::unique_ptr<Allocation> HostDevice::allocate(int64_t bytes, bool /*is_fenced*/) {
  const int64_t usable = round_up(bytes, page_bytes());
  const auto spare = spares_.extract(usable);
  std::unique_ptr<Allocation> mapping =
      spare ? std::move(spare.mapped()) : map_between_fences(usable);
  if (!mapping) return nullptr;
  auto loan = std::make_unique<Loan>(std::move(mapping), spares_);
  loan->variable =
      calls_.define("char*", "memory", fmt::format(" = map_between_fences({})", usable));
  return loan;
}

void HostDevice::write(uint64_t address, std::span<const std::byte> bytes) {
  std::memcpy(to_pointer(address), bytes.data(), bytes.size());
}

void HostDevice::read(uint64_t address, std::span<std::byte> bytes) {
  std::memcpy(bytes.data(), to_pointer(address), bytes.size());
}

void HostDevice::fill(uint64_t address, int64_t bytes, std::byte value) {
  std::memset(to_pointer(address), std::to_integer<int>(value), to_size(bytes));
}

double HostDevice::timed(const std::function<void()>& work) {
  const Stopwatch stopwatch;
  work();
  return stopwatch.seconds();
}

/// The page cache gives way on demand, so the free page count would say too little.
int64_t HostDevice::free_bytes() {
  static const int64_t bytes = sysconf(_SC_PHYS_PAGES) * page_bytes();
  return bytes;
}

}  // namespace dnnfuzz
