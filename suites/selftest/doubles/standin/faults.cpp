#include "suites/selftest/doubles/standin/faults.h"

#include <cstdlib>

#include "reference/core/text.h"
#include "suites/selftest/doubles/standin/machine.h"

namespace dnnfuzz::standin {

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
                           "first_expert"};
  const std::string api = engine.starts_with("legacy") ? "legacy" : "graph";
  for (const std::string& plant : split(setting, ';')) {
    const Words parts = split(plant, ',');
    if (parts.size() == 1 || parts[1] == engine || parts[1] == api ||
        parts[1] == "gpu:" + std::to_string(machine().card))
      return static_cast<Fault>(find_word("fault", parts.front(), names));
  }
  return Fault::none;
}

}  // namespace dnnfuzz::standin
