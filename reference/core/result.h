// A judged case: what workers send, the store keeps and reports print.
#pragma once

#include <string>
#include <vector>

#include "reference/core/text.h"
#include "reference/core/verdict.h"

namespace dnnfuzz {

/// Names a fault. It holds nothing that changes as a case shrinks.
struct Signature {
  Verdict verdict = Verdict::pass;
  std::string scope;  ///< the op and the API
  std::string what;
  std::string engine{};  ///< empty when no one engine is to blame

  [[nodiscard]] std::string text() const {
    if (!is_finding(verdict)) return "";
    return name_of(verdict) + " " + scope + (what.empty() ? "" : " " + what) +
           (engine.empty() ? "" : " engine " + engine);
  }
  auto operator<=>(const Signature&) const = default;
};

struct EngineTiming {
  std::string engine;
  std::vector<double> seconds;
};

/// One engine's values, held against their bounds.
struct EngineCheck {
  std::string engine;       ///< without its knobs
  bool is_vacuous = false;  ///< no bound was tight enough to fail
  double worst_ratio = 0;   ///< of error to bound; 0 for an engine that failed
};

/// Reasons that decide how a case counts in the account of a run.
inline constexpr const char* over_memory_reason =
    "the tensors are over the memory budget (--memory)";
inline constexpr const char* over_workspace_reason =
    "the workspace is over the memory budget (--memory)";
inline constexpr const char* over_work_reason = "the arithmetic is over the work budget (--work)";
inline constexpr const char* over_device_reason =
    "the tensors are larger than the device's free memory";
inline constexpr const char* device_is_full = "the device is out of memory";
inline constexpr const char* no_compiling_reason =
    "its engines compile at run time, and the case has compile=0";
inline constexpr const char* deeper_tier_reason =
    "the calls that must refuse it belong to a deeper tier";
inline constexpr const char* killed_reason =
    "the worker was killed from outside, perhaps for want of memory";

/// What the signature of a call that takes the host's memory says.
inline constexpr const char* host_memory_fault = "host memory";
/// What a worker may take of it, beside four times its tensors.
inline constexpr int64_t host_memory_limit = int64_t{3} << 30;

struct Result {
  int64_t index = 0;
  std::string line;
  Verdict verdict = Verdict::pass;
  Tier tier = Tier::descriptor;
  std::string status;
  std::string call;
  std::string rule;
  std::string reason;  ///< one of a few fixed texts, so that equal reasons can be counted
  std::string detail;  ///< free text about this case alone
  Signature signature;
  std::string pin;    ///< the `field=value` that narrows the case to the call at fault
  int64_t step = -1;  ///< where the fault shows in the recorded trace
  /// Stopped early so as not to hold up a campaign. `signature` is that of the hang it may be.
  bool is_deferred = false;
  int64_t engines_planned = 0;
  int64_t engines_run = 0;
  int64_t engines_skipped = 0;
  std::string first_engine;
  int64_t workspace_bytes = 0;  ///< of the first engine
  double plan_seconds = 0;
  double run_seconds = 0;  ///< of the first engine that ran
  std::vector<EngineTiming> timings;
  std::vector<EngineCheck> checks;
  std::string site;  ///< of a crash: the library and the offset in it
  Extents earlier;   ///< of a finding: the cases that its worker ran before it
  int64_t device = 0;
  Words behaviours;  ///< what the library did here that this worker had not seen it do before
};

}  // namespace dnnfuzz
