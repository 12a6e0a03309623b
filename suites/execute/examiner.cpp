#include "suites/execute/examiner.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace dnnfuzz {

namespace {

std::unique_ptr<Referee> make_referee(const Rig& rig, const Case& subject, const Tensors& tensors,
                                      const Data& data, Outcome& outcome) {
  const auto make =
      subject.op().oracle()->formula(subject) ? make_formula_referee : make_sum_referee;
  try {
    return make(rig, subject, tensors, data);
  } catch (const Skipped& skipped) {
    outcome.why_no_reference = skipped.reason;
    return nullptr;
  }
}

}  // namespace

Examiner::Examiner(const Rig& rig, const Case& subject, Outcome& outcome)
    : rig_(rig),
      outcome_(outcome),
      tensors_(subject.op().tensors(subject)),
      data_(make_data(subject, tensors_,
                      formula_work_limit * static_cast<double>(rig.settings.reference_scale()))),
      beta_(subject.beta()),
      referee_(make_referee(rig, subject, tensors_, data_, outcome)),
      stage_(rig, tensors_, data_) {
  for (const Tensor& tensor : tensors_)
    arithmetic_.push_back(tensor.role == Role::output ? arithmetic_of(subject, tensor.type)
                                                      : Arithmetic{});
}

Bound Examiner::bound_of(size_t output, const Plan& plan) const {
  return {arithmetic_[output], data_, plan.numerics};
}

bool Examiner::does_onednn_agree(size_t output, const Plan& plan) {
  const std::optional<Expected> opinion = referee_->second_opinion(output, plan.numerics);
  return opinion &&
         compare(*opinion, stage_.buffer(output).readout().values, bound_of(output, plan))
                 .wrong_count == 0;
}

void Examiner::examine(const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  rig_.calls.in_group(rig_.calls.new_group(), [&] {
    stage_.bind(plan);
    engine.defect = check_twice(plan);
  });
  if (engine.defect && engine.defect->verdict == Verdict::wrong_value && has_nan() &&
      !std::exchange(has_diagnosed_, true))
    engine.defect->detail += diagnose(plan);
  if (!engine.defect && rig_.settings.timed_runs > 0)
    engine.run_seconds = stage_.time(rig_.settings.timed_runs);
}

std::optional<Defect> Examiner::check_twice(const Plan& plan) {
  if (auto defect = run_and_check(plan)) return defect;
  std::vector<std::pair<Digest, int64_t>> before;
  for (const size_t output : stage_.outputs()) {
    const Buffer& buffer = stage_.buffer(output);
    before.emplace_back(
        buffer.readout().digest,
        rig_.calls.define("auto", "first_result", " = " + buffer.source() + ".download()"));
  }
  if (auto defect = run_and_check(plan)) return defect;
  for (size_t place = 0; plan.numerics.is_deterministic && place < before.size(); ++place) {
    const Buffer& buffer = stage_.buffer(stage_.outputs()[place]);
    if (buffer.readout().digest == before[place].first) continue;
    rig_.calls.statement([&] {
      return fmt::format("expect({}.download() == {}, \"two runs gave different bits\");",
                         buffer.source(), mention(before[place].second));
    });
    return Defect{Verdict::nondeterministic, "",
                  fmt::format("two runs gave different bits in {}, though the engine is not marked "
                              "as nondeterministic",
                              buffer.tensor().name),
                  rig_.calls.last_step()};
  }
  return std::nullopt;
}

std::optional<Defect> Examiner::run_and_check(const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  engine.run_seconds = {stage_.launch()};
  engine.was_run = true;
  if (!referee_) return stage_.inspect(std::vector(tensors_.size(), Extents{0}));
  if (auto defect = stage_.inspect(referee_->samples())) return defect;
  for (const size_t output : stage_.outputs()) {
    if (auto defect = check_values(output, plan)) return defect;
  }
  return std::nullopt;
}

std::optional<Defect> Examiner::check_values(size_t output, const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  const Bound bound = bound_of(output, plan);
  const Readout& readout = stage_.buffer(output).readout();
  Comparison comparison = compare(referee_->expected(output, plan.numerics), readout.values, bound);
  if (comparison.wrong_count > 0 && referee_->arbitrate()) {
    comparison = compare(referee_->expected(output, plan.numerics), readout.values, bound);
    if (comparison.wrong_count == 0)
      outcome_.note = "oneDNN's result differed, and the oracle sided with the engine";
  }
  if (comparison.wrong_count > 0 && does_onednn_agree(output, plan)) {
    outcome_.note = "the oracle's result differed, and oneDNN sided with the engine";
    outcome_.is_disputed = true;
    return std::nullopt;
  }
  engine.is_conclusive = engine.is_conclusive || comparison.is_conclusive;
  engine.worst_ratio = std::max(engine.worst_ratio, comparison.worst_ratio);
  if (comparison.wrong_count > 0)
    return wrong_values(output, bound, referee_->expected(output, plan.numerics), readout.values,
                        comparison);
  if (!readout.unwritten) return std::nullopt;
  // The samples may have missed it.
  const Expected one{{*readout.unwritten},
                     {referee_->due_at(output, *readout.unwritten, plan.numerics)}};
  const Dense got{std::nan("")};
  comparison = compare(one, got, bound);
  return comparison.wrong_count > 0
             ? std::optional(wrong_values(output, bound, one, got, comparison))
             : std::nullopt;
}

Defect Examiner::wrong_values(size_t output, const Bound& bound, const Expected& expected,
                              const Dense& got, const Comparison& comparison) {
  const Tensor& tensor = tensors_[output];
  rig_.calls.statement([&] {
    Words rows;
    for (const size_t place : comparison.wrong) {
      const Due& due = expected.elements[place];
      rows.push_back(fmt::format("{{{}, {}, {}}}", expected.index(place),
                                 real_source(bound.expected(due)),
                                 real_source(bound.tolerance(due))));
    }
    return fmt::format("{}.expect_values({{/* index, value, tolerance */\n{}}});",
                       stage_.buffer(output).source(), join(rows, ",\n"));
  });
  const size_t first = comparison.wrong.front();
  const Due& due = expected.elements[first];
  return {Verdict::wrong_value, "",
          fmt::format(
              "{} of {} checked elements are wrong; {}[{}] is {} where {} is due, within {:.3g}",
              comparison.wrong_count, got.size(), tensor.name,
              join(tensor.coordinates_of(expected.index(first)), ", "), got[first],
              bound.expected(due), bound.tolerance(due)),
          rig_.calls.last_step()};
}

bool Examiner::is_right_with(const Plan& plan, Prefill prefill) {
  stage_.launch(prefill);
  stage_.inspect(referee_->samples());
  return std::ranges::all_of(stage_.outputs(), [&](size_t output) {
    return compare(referee_->expected(output, plan.numerics),
                   stage_.buffer(output).readout().values, bound_of(output, plan))
               .wrong_count == 0;
  });
}

bool Examiner::has_nan() const {
  return std::ranges::any_of(stage_.outputs(), [&](size_t output) {
    const Readout& readout = stage_.buffer(output).readout();
    return readout.unwritten ||
           std::ranges::any_of(readout.values, [](double value) { return std::isnan(value); });
  });
}

/// Three faults all show as NaN. Runs with one kind of poison taken away tell them apart.
std::string Examiner::diagnose(const Plan& plan) {
  const bool has_poison = std::ranges::any_of(stage_.outputs(), [&](size_t output) {
    return stage_.buffer(output).readout().unwritten.has_value();
  });
  if (is_right_with(plan, Prefill::poison)) return "; a further run was right";
  if (is_right_with(plan, Prefill::zeros_in_workspace))
    return "; it is right when the workspace starts as zeros";
  if (beta_ == 0 && is_right_with(plan, Prefill::numbers_in_outputs))
    return "; it reads its output although beta is 0";
  return has_poison ? "; it leaves elements unwritten" : "";
}

bool Examiner::must_be_exact(const Plan& plan) {
  return referee_ && data_.is_integral && std::ranges::all_of(stage_.outputs(), [&](size_t output) {
           const Bound bound = bound_of(output, plan);
           const auto is_exact = [&](const Due& due) { return bound.tolerance(due) == 0; };
           const Expected& expected = referee_->expected(output, plan.numerics);
           if (expected.samples.empty()) return std::ranges::all_of(expected.elements, is_exact);
           // Samples do not speak for the other elements, so the worst that the data allows is
           // taken.
           const double worst = static_cast<double>(arithmetic_[output].terms) * data_.largest_term;
           return !arithmetic_[output].is_formula &&
                  is_exact({{worst, worst}, largest_exact_value});
         });
}

}  // namespace dnnfuzz
