#include "suites/harness/execute/engine_checker.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

namespace dnnfuzz {

namespace {

std::unique_ptr<Reference> make_reference(const ExecutionContext& context, const Case& subject,
                                          const Tensors& tensors, const Data& data,
                                          Outcome& outcome) {
  const auto make =
      subject.op().oracle()->formula(subject) ? make_formula_reference : make_sum_reference;
  try {
    return make(context, subject, tensors, data);
  } catch (const Skipped& skipped) {
    outcome.why_no_reference = skipped.reason;
    return nullptr;
  }
}

}  // namespace

EngineChecker::EngineChecker(const ExecutionContext& context, const Case& subject, Outcome& outcome)
    : context_(context),
      outcome_(outcome),
      tensors_(subject.op().tensors(subject)),
      data_(
          make_data(subject, tensors_,
                    formula_work_limit * static_cast<double>(context.settings.reference_scale()))),
      beta_(subject.beta()),
      reference_(make_reference(context, subject, tensors_, data_, outcome)),
      device_tensors_(context, tensors_, data_) {
  for (const Tensor& tensor : tensors_)
    arithmetic_.push_back(tensor.role == Role::output ? arithmetic_of(subject, tensor.type)
                                                      : Arithmetic{});
}

Bound EngineChecker::bound_of(size_t output, const Plan& plan) const {
  return {arithmetic_[output], data_, plan.numerics};
}

bool EngineChecker::does_onednn_agree(size_t output, const Plan& plan) {
  const std::optional<Expected> opinion = reference_->second_opinion(output, plan.numerics);
  return opinion &&
         compare(*opinion, device_tensors_.buffer(output).readout().values, bound_of(output, plan))
                 .wrong_count == 0;
}

void EngineChecker::examine(const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  context_.calls.in_group(context_.calls.new_group(), [&] {
    device_tensors_.bind(plan);
    engine.defect = check_twice(plan);
  });
  if (engine.defect && engine.defect->verdict == Verdict::wrong_value && has_nan() &&
      !std::exchange(has_diagnosed_, true))
    engine.defect->detail += diagnose(plan);
  if (!engine.defect && context_.settings.timed_runs > 0)
    engine.run_seconds = device_tensors_.time(context_.settings.timed_runs);
}

std::optional<Defect> EngineChecker::check_twice(const Plan& plan) {
  if (auto defect = run_and_check(plan)) return defect;
  std::vector<std::pair<Digest, int64_t>> before;
  for (const size_t output : device_tensors_.outputs()) {
    const Buffer& buffer = device_tensors_.buffer(output);
    before.emplace_back(
        buffer.readout().digest,
        context_.calls.define("auto", "first_result", " = " + buffer.source() + ".download()"));
  }
  if (auto defect = run_and_check(plan)) return defect;
  for (size_t place = 0; plan.numerics.is_deterministic && place < before.size(); ++place) {
    const Buffer& buffer = device_tensors_.buffer(device_tensors_.outputs()[place]);
    if (buffer.readout().digest == before[place].first) continue;
    context_.calls.statement([&] {
      return fmt::format("expect({}.download() == {}, \"two runs gave different bits\");",
                         buffer.source(), mention(before[place].second));
    });
    return Defect{Verdict::nondeterministic, "",
                  fmt::format("two runs gave different bits in {}, though the engine is not marked "
                              "as nondeterministic",
                              buffer.tensor().name),
                  context_.calls.last_step()};
  }
  return std::nullopt;
}

std::optional<Defect> EngineChecker::run_and_check(const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  engine.run_seconds = {device_tensors_.launch()};
  engine.was_run = true;
  if (!reference_) return device_tensors_.inspect(std::vector(tensors_.size(), Extents{0}));
  if (auto defect = device_tensors_.inspect(reference_->samples())) return defect;
  for (const size_t output : device_tensors_.outputs()) {
    if (auto defect = check_values(output, plan)) return defect;
  }
  return std::nullopt;
}

std::optional<Defect> EngineChecker::check_values(size_t output, const Plan& plan) {
  EngineOutcome& engine = outcome_.engines[plan.outcome];
  const Bound bound = bound_of(output, plan);
  const Readout& readout = device_tensors_.buffer(output).readout();
  Comparison comparison =
      compare(reference_->expected(output, plan.numerics), readout.values, bound);
  if (comparison.wrong_count > 0 && reference_->arbitrate()) {
    comparison = compare(reference_->expected(output, plan.numerics), readout.values, bound);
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
    return wrong_values(output, bound, reference_->expected(output, plan.numerics), readout.values,
                        comparison);
  if (!readout.unwritten) return std::nullopt;
  // The samples may have missed it.
  const Expected one{{*readout.unwritten},
                     {reference_->due_at(output, *readout.unwritten, plan.numerics)}};
  const Dense got{std::nan("")};
  comparison = compare(one, got, bound);
  return comparison.wrong_count > 0
             ? std::optional(wrong_values(output, bound, one, got, comparison))
             : std::nullopt;
}

Defect EngineChecker::wrong_values(size_t output, const Bound& bound, const Expected& expected,
                                   const Dense& got, const Comparison& comparison) {
  const Tensor& tensor = tensors_[output];
  context_.calls.statement([&] {
    Words rows;
    for (const size_t place : comparison.wrong) {
      const Due& due = expected.elements[place];
      rows.push_back(fmt::format("{{{}, {}, {}}}", expected.index(place),
                                 real_source(bound.expected(due)),
                                 real_source(bound.tolerance(due))));
    }
    return fmt::format("{}.expect_values({{/* index, value, tolerance */\n{}}});",
                       device_tensors_.buffer(output).source(), join(rows, ",\n"));
  });
  const size_t first = comparison.wrong.front();
  const Due& due = expected.elements[first];
  return {Verdict::wrong_value, "",
          fmt::format(
              "{} of {} checked elements are wrong; {}[{}] is {} where {} is due, within {:.3g}",
              comparison.wrong_count, got.size(), tensor.name,
              join(tensor.coordinates_of(expected.index(first)), ", "), got[first],
              bound.expected(due), bound.tolerance(due)),
          context_.calls.last_step()};
}

bool EngineChecker::is_right_with(const Plan& plan, Prefill prefill) {
  device_tensors_.launch(prefill);
  device_tensors_.inspect(reference_->samples());
  return std::ranges::all_of(device_tensors_.outputs(), [&](size_t output) {
    return compare(reference_->expected(output, plan.numerics),
                   device_tensors_.buffer(output).readout().values, bound_of(output, plan))
               .wrong_count == 0;
  });
}

bool EngineChecker::has_nan() const {
  return std::ranges::any_of(device_tensors_.outputs(), [&](size_t output) {
    const Readout& readout = device_tensors_.buffer(output).readout();
    return readout.unwritten ||
           std::ranges::any_of(readout.values, [](double value) { return std::isnan(value); });
  });
}

/// Three faults all show as NaN. Runs with one kind of poison taken away tell them apart.
std::string EngineChecker::diagnose(const Plan& plan) {
  const bool has_poison = std::ranges::any_of(device_tensors_.outputs(), [&](size_t output) {
    return device_tensors_.buffer(output).readout().unwritten.has_value();
  });
  if (is_right_with(plan, Prefill::poison)) return "; a further run was right";
  if (is_right_with(plan, Prefill::zeros_in_workspace))
    return "; it is right when the workspace starts as zeros";
  if (beta_ == 0 && is_right_with(plan, Prefill::numbers_in_outputs))
    return "; it reads its output although beta is 0";
  return has_poison ? "; it leaves elements unwritten" : "";
}

bool EngineChecker::must_be_exact(const Plan& plan) {
  return reference_ && data_.is_integral &&
         std::ranges::all_of(device_tensors_.outputs(), [&](size_t output) {
           const Bound bound = bound_of(output, plan);
           const auto is_exact = [&](const Due& due) { return bound.tolerance(due) == 0; };
           const Expected& expected = reference_->expected(output, plan.numerics);
           if (expected.samples.empty()) return std::ranges::all_of(expected.elements, is_exact);
           // Samples do not speak for the other elements, so the worst that the data allows is
           // taken.
           const double worst = static_cast<double>(arithmetic_[output].terms) * data_.largest_term;
           return !arithmetic_[output].is_formula &&
                  is_exact({{worst, worst}, largest_exact_value});
         });
}

}  // namespace dnnfuzz
