// Sets what happened against what had to happen. Every verdict on a case comes from here.
#pragma once

#include "reference/core/case.h"
#include "reference/core/contract.h"
#include "reference/core/environment.h"
#include "reference/core/outcome.h"
#include "reference/core/result.h"

namespace dnnfuzz {

Result judge(const Case& subject, const Expectation& expectation, const Outcome& outcome,
             const Environment& environment);

/// What the supervisor saw of a worker that gave its case no result.
struct LostCase {
  enum Kind : uint8_t { own_error, overdue, deferred, overgrown, died, killed } kind = died;
  Tier tier = Tier::descriptor;
  std::string call{};  ///< the last that it began
  bool is_in_call = false;
  std::string cause{};   ///< its own error, or its exit status
  std::string site{};    ///< as in a Result
  std::string output{};  ///< the last of what it printed
  double seconds = 0;    ///< that the call was given
  std::string pin{};     ///< as in a Result
};

Result judge(const Case& subject, const LostCase& lost, const Environment& environment);

/// For a case that has not come back from the call that its result names.
Signature hang_signature(const Case& subject, const Result& result, const Environment& environment);

}  // namespace dnnfuzz
