#include "generators/stream/fit.h"

#include "reference/core/op.h"
#include "reference/core/practical.h"

namespace dnnfuzz {
namespace {

/// Beyond this, running a plan takes about as long as compiling it.
constexpr int64_t largest_rerun_bytes = int64_t{64} << 20;

void draw_gpu_effort(Draw& draw, Case& subject, Scale scale) {
  // Convolution has ready-made engines, so its generators seldom compile. A card can afford more.
  if (scale != Scale::extreme && subject.op().traits().is_convolution() && draw.chance(12))
    subject.reset("compile");
  if (subject.flag("compile") && footprint_of(subject) <= largest_rerun_bytes)
    subject.set("datasets", draw.pick<int64_t>({2, 4, 4, 8}));
}

}  // namespace

bool fits(const Case& subject, const Machine& machine) {
  return footprint_of(subject) <= machine.memory &&
         (subject.op().oracle() == nullptr || naive_work(subject) <= machine.work);
}

bool executes(const Case& subject, const Machine& machine) {
  const Expectation expectation = expectation_of(subject);
  return machine.kind != Machine::planner && subject.op().oracle() != nullptr &&
         expectation.is_legal() && expectation.first(Demand::inexpressible) == nullptr &&
         expectation.first(Demand::unsupported) == nullptr && fits(subject, machine);
}

Machine draw_budget(Draw& draw, Machine machine, Scale scale) {
  const int64_t halvings = scale == Scale::huge ? 0 : draw.between(4, 11);
  machine.memory =
      std::max(machine.memory >> halvings, std::min(machine.memory, int64_t{16} << 20));
  const double share =
      std::ldexp(1, -static_cast<int>(scale == Scale::huge ? draw.between(2, 5) : halvings - 4));
  machine.work = std::max(machine.work * share, std::min(machine.work, 1e9));
  return machine;
}

void draw_effort(Draw& draw, Case& subject, Scale scale, const Machine& machine) {
  if (subject.has("data") && subject.word("data") == "real" && draw.chance(35))
    subject.set("data", draw.pick({"positive", "shifted", "periodic"}));
  // The kinds after that one are the op's own.
  const Words kinds = subject.has("data") ? subject.field("data").words : Words{"periodic"};
  const int64_t own_kinds = kinds.end() - std::ranges::find(kinds, "periodic") - 1;
  if (own_kinds > 0 && !subject.uses("replicas") && !subject.flag("relayout") && draw.chance(30))
    subject.set("data", kinds[kinds.size() - to_size(draw.between(1, own_kinds))]);
  if (!subject.has("compile") || subject.is_legacy() || machine.kind == Machine::processor) return;
  if (machine.kind == Machine::gpu) draw_gpu_effort(draw, subject, scale);
  if (machine.kind == Machine::planner &&
      draw.between(1, generator_of(subject.op()).asked_for_each_compiled) > 1)
    subject.set("compile", int64_t{0});
  if (draw.chance(6))
    subject.set("knobs", subject.flag("compile") ? 2 : draw.pick<int64_t>({8, 32}));
}

void keep_to_offers(Draw& draw, Case& subject) {
  if (!goes_past_offers(subject)) return;
  subject.reset("knobs");
  if (!subject.is_set("heuristic"))
    subject.set("heuristic", draw.pick({"a", "a", "b", "fallback"}));
}

}  // namespace dnnfuzz
