#include "suites/harness/execute/pressure.h"

#include <array>

namespace dnnfuzz {
namespace {

using Ballast = std::vector<std::unique_ptr<Allocation>>;

constexpr int64_t smallest_block = int64_t{1} << 20;

/// In ever smaller blocks, as free memory is not all in one piece.
Ballast fill_device(Device& device, int64_t left_free) {
  Ballast ballast;
  for (int64_t block = device.free_bytes() - left_free; block >= smallest_block;
       block = std::min(block, device.free_bytes() - left_free)) {
    if (auto taken = device.allocate(block, false)) {
      ballast.push_back(std::move(taken));
    } else {
      block /= 2;
    }
  }
  return ballast;
}

/// Any status is a clean answer here; a crash or a wrong result is not.
bool succeeds(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Refused&) {
    return false;
  }
}

}  // namespace

void check_under_pressure(const ExecutionContext& context, const Case& subject,
                          EngineChecker& checker, const Plan& plan, Outcome& outcome) {
  constexpr std::array<int64_t, 4> megabytes_left{0, 2, 16, 128};
  EngineOutcome& engine = outcome.engines[plan.outcome];
  context.calls.in_group(context.calls.new_group(), [&] {
    checker.device_tensors().bind(plan);
    Ballast ballast = fill_device(
        context.target.device(),
        megabytes_left.at(to_size(subject.integer("seed")) % megabytes_left.size()) << 20);
    const bool made_handle = succeeds([&] { context.target.try_new_handle(); });
    const bool ran = succeeds([&] { engine.defect = checker.run_and_check(plan); });
    if (!made_handle || !ran) outcome.note = "it failed cleanly under memory pressure";
    ballast.clear();
    try {
      context.target.try_new_handle();
      if (!engine.defect) engine.defect = checker.run_and_check(plan);
    } catch (const Refused& refused) {
      engine.refusal = refused.refusal;
      engine.refusal->kind = StatusKind::failure;  // even "out of memory" is wrong now
      engine.refusal->reason =
          "it did not recover once the memory was free again. " + refused.refusal.reason;
    }
  });
}

}  // namespace dnnfuzz
