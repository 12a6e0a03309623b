#include "suites/harness/execute/execute.h"

#include <map>
#include <set>
#include <utility>

#include "suites/harness/execute/pressure.h"
#include "suites/harness/execute/relations.h"

namespace dnnfuzz {
namespace {

/// With less than this free, a failing engine may only have found no room to load its kernel.
constexpr int64_t nearly_full_bytes = int64_t{256} << 20;

/// Charges whatever `work` throws to the engine. False when no other engine can be run after it.
bool charge_to(const ExecutionContext& context, EngineOutcome& engine, Outcome& outcome,
               const std::function<void()>& work) {
  try {
    work();
  } catch (const Refused& refused) {
    engine.refusal = refused.refusal;
    if (context.target.device().free_bytes() < nearly_full_bytes)
      engine.refusal->kind = StatusKind::out_of_memory;
  } catch (const Skipped& skipped) {
    engine.skipped = skipped.reason;
  } catch (const DeviceFault& fault) {
    engine.defect = fault.defect;
    outcome.has_device_fault = true;
  }
  return !outcome.has_device_fault;
}

void only_time(const ExecutionContext& context, const Case& subject, const Plan& plan,
               Outcome& outcome) {
  const Tensors tensors = subject.op().tensors(subject);
  DeviceTensors device_tensors(context, tensors, make_data(subject, tensors));
  EngineOutcome& engine = outcome.engines[plan.outcome];
  charge_to(context, engine, outcome, [&] {
    device_tensors.bind(plan);
    engine.run_seconds = device_tensors.time(context.settings.timed_runs);
    engine.was_run = true;
  });
}

/// Of all its buffers, guards aside.
int64_t footprint_of(const Case& subject) {
  std::map<std::string, int64_t> buffers;
  for (const Tensor& tensor : subject.op().tensors(subject)) {
    int64_t& bytes = buffers[tensor.shares.empty() ? tensor.name : tensor.shares];
    bytes = std::max(bytes, dnnfuzz::footprint_of(tensor));
  }
  int64_t total = 0;
  for (const auto& [owner, bytes] : buffers) total = saturating_add(total, bytes);
  return total;
}

/// Every engine runs. Its further knob settings run until the tensors read back add up to this.
constexpr int64_t readback_budget = int64_t{1} << 30;

std::vector<Plan> choose_plans(const ExecutionContext& context, const Case& subject,
                               std::vector<Plan> plans, Outcome& outcome) {
  if (subject.word("engine") == "first") plans.resize(1);
  int64_t further_settings = readback_budget / footprint_of(subject);
  std::set<std::string> families;
  std::vector<Plan> chosen;
  for (Plan& plan : plans) {
    if (std::ranges::count(context.settings.left_out_engines, engine_family(plan.name)) > 0) {
      outcome.engines[plan.outcome].skipped = "it failed in an earlier try";
    } else if (families.insert(engine_family(plan.name)).second || further_settings-- > 0) {
      chosen.push_back(std::move(plan));
    } else {
      outcome.engines[plan.outcome].skipped = "the tensors are too large to try every knob setting";
    }
  }
  return chosen;
}

}  // namespace

void check_budget(const ExecutionContext& context, const Case& subject) {
  const ExecuteSettings& settings = context.settings;
  if (settings.has_memory_budget() && footprint_of(subject) > settings.memory_budget)
    throw Skipped{Reason::over_memory};
  if (!settings.has_memory_budget() && footprint_of(subject) > context.target.device().free_bytes())
    throw Skipped{Reason::over_device};
  const double usual =
      settings.is_own_case ? context.target.own_work_limit() : context.target.work_limit();
  if (naive_work(subject) > (settings.work_limit > 0 ? settings.work_limit : usual))
    throw Skipped{Reason::over_work};
  if (subject.word("type") == "i8" && subject.op().oracle()->formula(subject))
    throw Skipped{"the reference has i8 for plain convolution only"};
}

/// A target without cuDNN's contract is there for its numbers alone, and its planning builds
/// kernels.
void check_worth_trying(const ExecutionContext& context, const Case& subject,
                        const Expectation& expectation) {
  if (context.target.is_under_contract()) {
    if (const Rule* rule = expectation.first(Demand::inexpressible))
      throw Skipped{{Reason::inexpressible, std::string(rule->id)}};
    return;
  }
  if (!expectation.is_legal()) throw Skipped{"the case is illegal, and the contract is cuDNN's"};
  if (subject.op().oracle() != nullptr) check_budget(context, subject);
}

void launch_illegal(const ExecutionContext& context, const Case& subject, const Plan& plan,
                    Outcome& outcome) {
  const Tensors tensors = subject.op().tensors(subject);
  const auto can_be_held = [](const Tensor& tensor) {
    return !any_below(tensor.dims, 1) && !any_below(tensor.strides, 0) && tensor.is_nested();
  };
  if (!std::ranges::all_of(tensors, can_be_held) ||
      footprint_of(subject) > context.settings.memory_budget)
    return;
  outcome.tier = Tier::execute;
  context.calls.observer().reach(Tier::execute);
  DeviceTensors device_tensors(context, tensors,
                               {.contents = std::vector(tensors.size(), Contents{{1}})});
  context.calls.in_group(context.calls.new_group(), [&] {
    device_tensors.bind(plan);
    device_tensors.launch();
  });
  outcome.awaits_launch = false;
}

void execute(const ExecutionContext& context, const Case& subject, const std::vector<Plan>& offered,
             Outcome& outcome) {
  const std::vector<Plan> plans = choose_plans(context, subject, offered, outcome);
  if (plans.empty()) return;
  // The slowest engine may need this long for a large case, and is not hung for that.
  context.calls.observer().allow(naive_work(subject) / context.target.work_limit());
  if (!context.settings.checks_results) {
    only_time(context, subject, plans.front(), outcome);
    return;
  }
  EngineChecker checker(context, subject, outcome);
  for (const Plan& plan : plans) {
    if (!charge_to(context, outcome.engines[plan.outcome], outcome, [&] { checker.check(plan); }))
      return;
  }
  if (plans.front().is_the_only_call)
    outcome.refusal.swap(outcome.engines[plans.front().outcome].refusal);
  const auto sound = std::ranges::find_if(plans, [&](const Plan& plan) {
    return outcome.engines[plan.outcome].was_run && !outcome.engines[plan.outcome].refusal;
  });
  if (sound == plans.end() || outcome.refusal ||
      std::ranges::any_of(outcome.engines,
                          [](const EngineOutcome& engine) { return engine.defect.has_value(); }))
    return;
  charge_to(context, outcome.engines[sound->outcome], outcome, [&] {
    check_relations(context, subject, checker, plans, outcome);
    if (context.settings.tries_memory_pressure)
      check_under_pressure(context, subject, checker, *sound, outcome);
  });
}

}  // namespace dnnfuzz
