// Holds one engine at a time to the properties that every engine of every op must have.
#pragma once

#include "suites/harness/execute/device_tensors.h"
#include "suites/harness/execute/reference.h"

namespace dnnfuzz {

class EngineChecker {
 public:
  /// Throws Skipped.
  EngineChecker(const ExecutionContext& context, const Case& subject, Outcome& outcome);

  /// Values, memory and repeatability. The findings go into the plan's EngineOutcome.
  void check(const Plan& plan);

  /// One run of the engine that the tensors are bound to, checked for memory and values.
  std::optional<Defect> run_and_check(const Plan& plan);

  /// Whether the engine must give this case's result without any rounding.
  bool must_be_exact(const Plan& plan);

  [[nodiscard]] const Data& data() const { return data_; }
  DeviceTensors& device_tensors() { return device_tensors_; }

 private:
  std::optional<Defect> check_twice(const Plan& plan);
  std::optional<Defect> check_values(size_t output, const Plan& plan);
  Defect wrong_values(size_t output, size_t checked, const Comparison& comparison);
  [[nodiscard]] bool has_nan() const;
  std::string diagnose(const Plan& plan);
  bool is_right_with(const Plan& plan, Prefill prefill);

  ExecutionContext context_;
  Outcome& outcome_;
  Tensors tensors_;
  Data data_;

  double beta_;
  std::unique_ptr<Reference> reference_;  ///< null where the reference would take too long
  DeviceTensors device_tensors_;
  bool has_diagnosed_ = false;
};

}  // namespace dnnfuzz
