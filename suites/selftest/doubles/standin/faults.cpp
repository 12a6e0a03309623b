#include "suites/selftest/doubles/standin/faults.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "reference/core/text.h"
#include "suites/selftest/doubles/standin/machine.h"

namespace dnnfuzz::standin {
namespace {

constexpr size_t leaked = size_t{64} << 10U;

bool is_further_thread() { return syscall(SYS_gettid) != getpid(); }

}  // namespace

int64_t spoiled_output() {
  const char* setting = std::getenv("DNNFUZZ_STANDIN_OUTPUT");
  return parse_integer(setting == nullptr ? "" : setting).value_or(0);
}

Fault fault_for(const std::string& engine) {
  const char* setting = std::getenv("DNNFUZZ_STANDIN_FAULT");
  if (setting == nullptr || *setting == '\0') return Fault::none;
  static const Words names{"none",
                           "wrong_border",
                           "swapped_stride",
                           "wrong_sum",
                           "unwritten",
                           "reads_output",
                           "dirty_workspace",
                           "write_past",
                           "write_gap",
                           "modified_input",
                           "tf32",
                           "index_overflow",
                           "short_offset",
                           "intermittent",
                           "needs_earlier",
                           "sticky_error",
                           "hang",
                           "stray_read",
                           "unrepeatable",
                           "offered_refused",
                           "single_row",
                           "channels_last",
                           "lost_gpu",
                           "no_recovery",
                           "wrong_element",
                           "biased_variance",
                           "mirrored_window",
                           "counts_padding",
                           "drops_nan",
                           "hides_diagonal",
                           "lingering",
                           "in_worker",
                           "exclusive",
                           "lone_element",
                           "lost_thread",
                           "wide_window",
                           "top_left",
                           "first_bias",
                           "drops_sink",
                           "reads_padding",
                           "unordered_sum",
                           "keyless_nan",
                           "keyless_unwritten",
                           "drops_key",
                           "early_offset",
                           "pages_in_order",
                           "half_dropout",
                           "other_mask",
                           "unscaled_dropout",
                           "drops_factor",
                           "signed_amax",
                           "untiled_scales",
                           "first_expert",
                           "swapped_gates",
                           "reverses_padding",
                           "stale_reserve",
                           "skips_repeats",
                           "unmasked_dz",
                           "half_pixel",
                           "first_sample",
                           "unsorted_find",
                           "reversed_vectors",
                           "clobbers_input",
                           "wrong_tan",
                           "strict_cmp",
                           "ignores_stream",
                           "escapes_capture",
                           "rare_race",
                           "thread_unsafe",
                           "thread_workspace",
                           "leaks_host",
                           "leaks_device",
                           "forgets_workspace",
                           "forgets_kernel",
                           "leaks_in_launch",
                           "crowded"};
  const std::string api = engine.starts_with("legacy") ? "legacy" : "graph";
  for (const std::string& plant : split(setting, ';')) {
    const Words parts = split(plant, ',');
    if (parts.size() == 1 || parts[1] == engine || parts[1] == api ||
        parts[1] == "gpu:" + std::to_string(machine().card))
      return static_cast<Fault>(find_word("fault", parts.front(), names));
  }
  return Fault::none;
}

Fault fault_of_launch(const std::string& engine, bool is_loaded_plan) {
  const Lock lock;
  const Fault fault = fault_for(engine);
  if (fault == Fault::leaks_in_launch) machine().used += leaked;
  const bool shows = (fault == Fault::rare_race && ++machine().launches_on_memory % 97 == 0) ||
                     (fault == Fault::thread_unsafe && is_further_thread()) ||
                     (fault == Fault::forgets_kernel && is_loaded_plan);
  return shows ? Fault::wrong_element : fault;
}

size_t planned_workspace(size_t bytes, bool is_loaded_plan) {
  const Lock lock;
  const Fault fault = fault_for("");
  if (fault == Fault::leaks_host) machine().leaks.emplace_back(leaked);
  if (fault == Fault::leaks_device) machine().used += leaked;
  const bool differs = (fault == Fault::thread_workspace && is_further_thread()) ||
                       (fault == Fault::forgets_workspace && is_loaded_plan);
  return differs ? bytes + 256 : bytes;
}

}  // namespace dnnfuzz::standin
