// Relations between runs, which need no reference and so reach every element of any tensor:
// a batch split across replicas gives the rows of the whole, and a layout changes no value.
#pragma once

#include "suites/harness/execute/engine_checker.h"

namespace dnnfuzz {

/// Checks what the case's `replicas` and `relayout` ask for, with the first engine that is exact.
void check_relations(const ExecutionContext& context, const Case& subject, EngineChecker& whole,
                     const std::vector<Plan>& plans, Outcome& outcome);

}  // namespace dnnfuzz
