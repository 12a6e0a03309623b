// Batches of matrix products, in which either side may be shared by the whole batch.
#include "reference/ops/families.h"

namespace dnnfuzz {
namespace {

DimsOf matrices(const char* name, const char* rows, const char* columns) {
  return [=](const Case& subject) -> Extents {
    return {subject.word("broadcast") == name ? 1 : subject.integer("n"), subject.integer(rows),
            subject.integer(columns)};
  };
}

Formula multiply(const Case& subject, const Tensors& tensors) {
  const int64_t rows = subject.integer("rows");
  const int64_t inner = subject.integer("inner");
  const int64_t columns = subject.integer("columns");
  const int64_t a_count = tensors[0].dims[0];
  const int64_t b_count = tensors[1].dims[0];
  return by_element(
      tensors[2], 2 * static_cast<double>(inner), [=](const FormulaIo& io, int64_t index) {
        const int64_t batch = index / columns / rows;
        const int64_t a_start = (batch % a_count * rows + index / columns % rows) * inner;
        const int64_t b_start = batch % b_count * inner * columns + index % columns;
        Total total = io.total();
        for (int64_t at = 0; at < inner; ++at)
          total.add(io.operand(0, a_start + at) * io.operand(1, b_start + at * columns));
        io.put(2, index, total.result());
      });
}

void keep_shared_side_whole(const Case& subject, Tensors& tensors) {
  if (const auto shared = find_tensor(tensors, subject.word("broadcast")))
    tensors[*shared].batch_axis.reset();
}

}  // namespace

Family matmul_ops() {
  return {define({
      .name = "matmul",
      .fields = leading_fields(true, {"graph"}) +
                Fields{integer_field("n", 1), integer_field("rows", 1), integer_field("inner", 1),
                       integer_field("columns", 1), word_field("broadcast", {"none", "a", "b"})},
      .operands = {input("a", matrices("a", "rows", "inner")).batched(),
                   input("b", matrices("b", "inner", "columns")).batched(),
                   output("y", matrices("y", "rows", "columns")).batched()},
      .rules = {},
      .formula = multiply,
      .terms = [](const Case& subject) { return subject.integer("inner"); },
      .adjust = keep_shared_side_whole,
  })};
}

}  // namespace dnnfuzz
