#include "suites/harness/execute/agreement.h"

#include <set>

namespace dnnfuzz {
namespace {

/// Two rounds find a place among 2^30 elements, and a round moves half a megabyte.
constexpr int64_t most_parts = int64_t{1} << 15;
constexpr size_t most_places = 16;
/// Each takes six runs or more.
constexpr size_t most_disputes = 4;

class Dispute {
 public:
  Dispute(EngineChecker& checker, const Charge& charge, size_t output,
          std::array<const Plan*, 2> sides)
      : checker_(checker), charge_(charge), output_(output), sides_(sides) {}

  void settle(Outcome& outcome) {
    const Extents places = find_places();
    for (const Plan* side : sides_) {
      if (places.empty() || !charge_(*side, [&] { checker_.check_at(*side, output_, places); }))
        break;
    }
    // An engine that does not repeat itself gives nothing to put to the oracle, and is no pass.
    if (places.empty())
      outcome.why_no_reference = "two engines differed on exact data, and not again";
  }

 private:
  /// Narrows down on the first part whose digests differ, so that neither output need be kept.
  Extents find_places() {
    const int64_t elements = checker_.device_tensors().view(output_).tensor().elements();
    for (IndexParts parts{0, divide_up(elements, most_parts), most_parts};;) {
      const Extents starts = differing_parts(parts);
      if (starts.empty() || parts.width == 1) return starts;
      parts = {starts.front(), divide_up(parts.width, most_parts), most_parts};
    }
  }

  Extents differing_parts(const IndexParts& parts) {
    std::vector<std::vector<Bits>> digests;
    for (const Plan* side : sides_) {
      if (!charge_(*side, [&] { digests.push_back(checker_.digests_of(*side, output_, parts)); }))
        return {};
    }
    Extents starts;
    for (int64_t part = 0; part < parts.count && starts.size() < most_places; ++part) {
      if (digests[0][to_size(part)] != digests[1][to_size(part)])
        starts.push_back(parts.first + part * parts.width);
    }
    return starts;
  }

  EngineChecker& checker_;
  const Charge& charge_;
  size_t output_;
  std::array<const Plan*, 2> sides_;
};

}  // namespace

void check_agreement(EngineChecker& checker, const std::vector<Plan>& plans, const Charge& charge,
                     Outcome& outcome) {
  for (const size_t output : checker.device_tensors().outputs()) {
    const Plan* first = nullptr;
    std::set<uint64_t> seen;
    for (const Plan& plan : plans) {
      const std::map<size_t, uint64_t>& digests = checker.exact_digests(plan);
      if (!digests.contains(output) || !seen.insert(digests.at(output)).second) continue;
      if (outcome.has_faulty_engine() || seen.size() > 1 + most_disputes) break;
      if (first != nullptr) Dispute(checker, charge, output, {first, &plan}).settle(outcome);
      if (first == nullptr) first = &plan;
    }
  }
}

}  // namespace dnnfuzz
