// Softmax and its gradient, over the channels or over a whole sample.
#include "reference/ops/families.h"
#include "reference/ops/lanes.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

Lanes lanes_of(const Case& subject) {
  const Extents dims = image_dims(subject);
  return subject.is_set("mode") ? Lanes::across_sample(dims) : Lanes::across_channels(dims);
}

Formula softmax_formula(const Case& subject, const Tensors& /*tensors*/) {
  const Lanes lanes = lanes_of(subject);
  const bool is_log = subject.word("algorithm") == "log";
  const bool is_shifted = subject.word("algorithm") != "fast";
  return lanes.formula(8, [=](const FormulaIo& io, int64_t lane) {
    Numbers x = lanes.read(io, 0, lane);
    const Bounded shift =
        io.exactly(is_shifted ? std::ranges::max(x, {}, &Bounded::value).value : 0).rough();
    Numbers powers;
    for (Bounded& each : x) {
      each = each.rough() - shift;
      // A kernel may keep the powers in its output until it knows their sum.
      powers.push_back(io.stored(exponential(each)));
    }
    const Bounded total = sum(powers);
    for (size_t place = 0; place < x.size(); ++place)
      io.blend(1, lanes.index(lane, place),
               is_log ? x[place] - logarithm(total) : powers[place] / total);
  });
}

/// It holds for any `y`, so that input need not come from a forward pass.
Formula softmax_gradient(const Case& subject, const Tensors& /*tensors*/) {
  const Lanes lanes = lanes_of(subject);
  const bool is_log = subject.word("algorithm") == "log";
  return lanes.formula(6, [=](const FormulaIo& io, int64_t lane) {
    const Numbers dy = lanes.read(io, 0, lane);
    const Numbers y = lanes.read(io, 1, lane);
    const Bounded total = is_log ? sum(dy) : dot(y, dy);
    for (size_t place = 0; place < y.size(); ++place) {
      io.blend(2, lanes.index(lane, place),
               is_log ? dy[place] - exponential(y[place]) * total : y[place] * (dy[place] - total));
    }
  });
}

/// As a forward pass would: probabilities are positive, and their logarithms negative.
void give_y_its_sign(const Case& subject, Tensors& tensors) {
  if (subject.word("algorithm") == "log") tensors[1].factor = -1;
}

}  // namespace

Family softmax_ops() {
  const Meanings meanings{
      {"algorithm", "cuDNN's softmax algorithm"},
      {"mode", "whether it normalizes over the channels or over a whole sample"}};
  const Fields fields = leading_fields(false, {"legacy"}) + image_fields() +
                        Fields{word_field("algorithm", {"accurate", "fast", "log"}),
                               word_field("mode", {"channel", "instance"})};
  return {
      define({.name = "softmax.fwd",
              .fields = fields,
              .operands = {image_input("x", Domain::wide), image_output("y")},
              .rules = {},
              .formula = softmax_formula,
              .in_place = {"y", "x"}},
             {.title = "forward softmax", .spellings = {{"", "softmax"}}, .meanings = meanings}),
      define(
          {.name = "softmax.bwd",
           .fields = fields,
           .operands = {image_input("dy"), image_input("y", Domain::positive), image_output("dx")},
           .rules = {&one_layout_rules()},
           .formula = softmax_gradient,
           .adjust = give_y_its_sign,
           .in_place = {"dx", "dy"}},
          {.title = "backward softmax", .meanings = meanings, .is_gradient = true}),
  };
}

}  // namespace dnnfuzz
