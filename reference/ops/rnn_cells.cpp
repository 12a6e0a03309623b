#include "reference/ops/rnn_cells.h"

#include "reference/ops/functions.h"

namespace dnnfuzz {
namespace {

/// An engine that works in 11 bits anyway may use the hardware's tanh, which has no more.
Bounded squash(const FormulaIo& io, const PointFunction& function, const Bounded& sum) {
  const Bounded result = function.apply(io.stored(sum), io.exactly(1));
  return io.stored(io.rounding().operand.digits <= 11 ? result.widened(0x1p-10) : result);
}

Bounded gate_sigmoid(const FormulaIo& io, const Bounded& sum) {
  static const PointFunction& function = point_function("sigmoid");
  return squash(io, function, sum);
}

Bounded gate_tanh(const FormulaIo& io, const Bounded& sum) {
  static const PointFunction& function = point_function("tanh");
  return squash(io, function, sum);
}

Bounded sigmoid_slope(const Bounded& gate) { return gate * (gate.exactly(1) - gate); }
Bounded tanh_slope(const Bounded& gate) { return gate.exactly(1) - gate * gate; }

}  // namespace

CellStep step_forward(const FormulaIo& io, Cell cell, const Gates& input, const Gates& recurrent,
                      const Bounded& carried) {
  const auto sum = [&](size_t gate) { return input.at(gate) + recurrent.at(gate); };
  if (cell == Cell::lstm) {
    const Gates gates{gate_sigmoid(io, sum(0)), gate_sigmoid(io, sum(1)), gate_tanh(io, sum(2)),
                      gate_sigmoid(io, sum(3))};
    const Bounded state = io.stored(gates[1] * carried + gates[0] * gates[2]);
    return {gates, carried, state, io.stored(gates[3] * gate_tanh(io, state))};
  }
  if (cell == Cell::gru) {
    const Bounded reset = gate_sigmoid(io, sum(0));
    const Bounded update = gate_sigmoid(io, sum(1));
    const Bounded fresh = gate_tanh(io, input[2] + reset * recurrent[2]);
    return {{reset, update, fresh},
            carried,
            recurrent[2],
            io.stored((io.exactly(1) - update) * fresh + update * carried)};
  }
  const Bounded total = io.stored(sum(0));
  return {
      {}, carried, total, cell == Cell::tanh ? gate_tanh(io, total) : larger(total, io.exactly(0))};
}

CellGradient step_back(const FormulaIo& io, Cell cell, const CellStep& step, const Bounded& hidden,
                       const Bounded& cell_state) {
  const Gates& gates = step.gates;
  const Bounded zero = io.exactly(0);
  if (cell == Cell::lstm) {
    const Bounded squashed = gate_tanh(io, step.inner);
    const Bounded state = io.stored(cell_state + hidden * gates[3] * tanh_slope(squashed));
    const Gates sums{
        state * gates[2] * sigmoid_slope(gates[0]), state * step.carried * sigmoid_slope(gates[1]),
        state * gates[0] * tanh_slope(gates[2]), hidden * squashed * sigmoid_slope(gates[3])};
    return {sums, sums, io.stored(state * gates[1])};
  }
  if (cell == Cell::gru) {
    const Bounded fresh = io.stored(hidden * (io.exactly(1) - gates[1]) * tanh_slope(gates[2]));
    const Bounded reset = fresh * step.inner * sigmoid_slope(gates[0]);
    const Bounded update = hidden * (step.carried - gates[2]) * sigmoid_slope(gates[1]);
    return {
        {reset, update, fresh}, {reset, update, fresh * gates[0]}, io.stored(hidden * gates[1])};
  }
  const Bounded sum = cell == Cell::tanh
                          ? hidden * tanh_slope(step.hidden)
                          : by_side(step.inner.widened(zero.step()), 0, zero, hidden);
  return {{sum}, {sum}, zero};
}

}  // namespace dnnfuzz
