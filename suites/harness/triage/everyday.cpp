#include "suites/harness/triage/everyday.h"

#include "reports/faults/lines.h"

namespace dnnfuzz {

std::string why_only_a_card_can_tell(const Result& fault, const Environment& environment,
                                     LineRunner& runner) {
  const std::string op(op_in(fault.line));
  const Words& settings = traits_in(fault.line).everyday_layers;
  if (environment.is_gpu_live || environment.target != TargetKind::cudnn || settings.empty() ||
      fault.verdict != Verdict::crash || fault.tier != Tier::plan)
    return "";
  const bool is_everyday = std::ranges::all_of(settings, [&](const std::string& each) {
    const auto result = runner.run({op + " heuristic=framework " + each}, soft_timeout_seconds);
    return result && result->verdict == Verdict::crash && result->site == fault.site;
  });
  return is_everyday
             ? "everyday cases of " + op +
                   " die at the same place, so it may come of planning without a card; only a "
                   "card can settle it"
             : "";
}

}  // namespace dnnfuzz
