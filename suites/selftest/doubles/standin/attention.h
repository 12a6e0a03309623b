// The operations that only attention's graphs have.
#pragma once

#include "suites/selftest/doubles/standin/graph_tensors.h"

namespace dnnfuzz::standin {

void run_rng(GraphTensors& tensors, const Record& operation);

/// Runs a mask, a softmax or a unified operation, and gives false for any other. `step` runs the
/// operations of a subgraph.
bool run_attention_step(GraphTensors& tensors, const Record& operation,
                        const std::function<void(const Record&)>& step);

}  // namespace dnnfuzz::standin
