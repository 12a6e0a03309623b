#include "reference/core/contract.h"

#include "reference/core/op.h"

namespace dnnfuzz {

const Rule* Expectation::first(Demand demand) const {
  const auto found = std::ranges::find_if(broken, [demand](const Rule* rule) {
    return rule->demand == demand || (demand == Demand::limit && rule->demand == Demand::excluded);
  });
  return found == broken.end() ? nullptr : *found;
}

Expectation expectation_of(const Case& subject, int64_t version) {
  Rules broken = subject.op().broken_rules(subject);
  const bool is_legacy = subject.is_legacy();
  std::erase_if(broken, [&](const Rule* rule) { return !rule->applies(is_legacy, version); });
  return {broken};
}

}  // namespace dnnfuzz
