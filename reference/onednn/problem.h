// One case in oneDNN: each implementation that takes it is an engine.
#pragma once

#include "reference/core/target.h"

namespace dnnfuzz::onednn {

enum class Wanted : uint8_t { every_implementation, best_implementation };

bool serves(const Op& op);
/// Empty when oneDNN can compute in the case's types.
std::string why_not_these_types(const Case& subject);

/// False for an implementation that the case leaves out, or that would be too slow.
bool is_worth_building(const Case& subject, const std::string& name, Outcome& outcome);

/// Throws Skipped when oneDNN has no such op.
std::unique_ptr<Problem> open_problem(const Case& subject, Calls& calls, Outcome& outcome,
                                      Wanted wanted);

}  // namespace dnnfuzz::onednn
