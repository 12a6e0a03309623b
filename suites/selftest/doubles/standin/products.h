// Matrix products of a graph, and the operations that prepare their operands.
#pragma once

#include "suites/selftest/doubles/standin/graph_tensors.h"

namespace dnnfuzz::standin {

/// The batch axes of either side are broadcast. `lengths` cuts the inner size short by sample.
Array multiply(const Job& job, const Array& a, const Array& b, const Array* lengths = nullptr);
/// The last two axes change places.
/// With the fault `drops_key`, each row loses the first key that it sees.
Array with_planted_loss(const Job& job, Array weights);
Array transposed(const Array& x);

/// Times E8M0 scales that lie in tiles. A block is a stretch of a row, or else of a column.
Array dequantized(GraphTensors& tensors, Array x, const Record& scales, bool is_in_rows);
/// Rounds to FP8 as MXFP8's kernels do, with a power of two for each 32 elements of a row.
Array quantized_in_blocks(Array x, ElementType type);
Array out_of_pages(const Job& job, const Array& container, const Array& table, int64_t length);

void run_matmul(GraphTensors& tensors, const Record& operation, bool uses_tf32);
void run_grouped_matmul(GraphTensors& tensors, const Record& operation, bool uses_tf32);
void run_dequantize(GraphTensors& tensors, const Record& operation);
void run_paged_load(GraphTensors& tensors, const Record& operation);

}  // namespace dnnfuzz::standin
