// No one kind of data shows every fault of a large layer. Integers show a wrong index and hide lost
// precision, and real values have bounds that grow with a sum. This says what else a case runs
// with.
#pragma once

#include "suites/harness/execute/value_judge.h"

namespace dnnfuzz {

/// Each shows its faults when it is run by itself.
struct FurtherCases {
  std::vector<Case> on_same_plans;  ///< they differ in `data` or in `seed`
  std::optional<Case> on_own_plan;  ///< it reports what the case hides from the reference
};

/// `judge` is that of the case's own data.
FurtherCases further_cases(const Case& subject, const ValueJudge& judge, bool is_own);

/// Whether a few elements tell all that a further case is there for. Lost precision is in them all.
inline bool takes_few_samples(const Case& subject, const Case& further) {
  const std::string data = further.word("data");
  return data != subject.word("data") && (data == "real" || data == "positive");
}

}  // namespace dnnfuzz
