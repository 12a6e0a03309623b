#include "reference/core/contract.h"

#include "reference/core/op.h"

namespace dnnfuzz {

const Rule* Expectation::first(Demand demand) const {
  const auto found = std::ranges::find_if(broken, [demand](const Rule* rule) {
    return rule->demand == demand || (demand == Demand::limit && rule->is_limit());
  });
  return found == broken.end() ? nullptr : *found;
}

int64_t compute_capability(const Environment& environment) {
  const std::string& profile = environment.profile;
  const size_t digits = profile.find_first_of("0123456789", profile.find("\"deviceVer\""));
  return digits == std::string::npos ? 0 : std::strtoll(&profile[digits], nullptr, 10) / 10;
}

Expectation expectation_of(const Case& subject, int64_t version, int64_t capability) {
  constexpr int64_t last_major = 31;
  Rules broken = subject.op().broken_rules(subject);
  const bool is_legacy = subject.is_legacy();
  const uint32_t gpu =
      capability == 0 ? 0 : on_gpus({static_cast<uint32_t>(std::min(capability / 10, last_major))});
  std::erase_if(broken, [&](const Rule* rule) {
    return !rule->applies(is_legacy, version) || (rule->gpus != 0 && (rule->gpus & gpu) == 0);
  });
  return {broken};
}

Expectation expectation_of(const Case& subject, const Environment& environment) {
  return expectation_of(subject, environment.version, compute_capability(environment));
}

}  // namespace dnnfuzz
