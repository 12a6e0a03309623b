// Sets what happened against what had to happen.
#pragma once

#include "reference/core/contract.h"
#include "reference/core/environment.h"
#include "reference/core/outcome.h"
#include "reference/core/result.h"

namespace dnnfuzz {

/// The op and API as signatures name them. Descriptor calls are shared among ops, so there the API
/// stands alone. Illegal cases get their own scope: they must not absorb a fault that legal ones
/// reach, nor may a legal case shrink into an illegal one. The same goes for the results of
/// excluded cases.
std::string scope_of(const Case& subject, Tier tier, const Expectation& expectation,
                     const Environment& environment);

Result judge(const Case& subject, const Expectation& expectation, const Outcome& outcome,
             const Environment& environment);

/// For a case that has not come back from the call that its result names.
Signature hang_signature(const Case& subject, const Result& result, const Environment& environment);

}  // namespace dnnfuzz
