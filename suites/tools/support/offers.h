// Asks a build which engine a framework would get for a case, and what became of an earlier one.
#pragma once

#include "reports/compare/engine_change.h"
#include "suites/tools/qualify/builds.h"

namespace dnnfuzz {

/// The case with this heuristic, where it has such a choice and names no engine.
std::string with_heuristic(const std::string& line, const std::string& heuristic);

/// Plans the case in a fresh worker, and runs nothing.
Result plan_alone(const WorkerOptions& options, const std::string& line);

/// Nothing where a framework gets the same engine from both, whatever its knobs, or none from one.
std::optional<EngineChange> engine_change(const Build& before, const Build& after,
                                          const std::string& line);

}  // namespace dnnfuzz
