// The legacy API's activations and their gradients.
#include "reference/ops/families.h"
#include "reference/ops/functions.h"
#include "reference/ops/lanes.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

class Activation {
 public:
  explicit Activation(const Case& subject)
      : mode_(subject.word("mode")),
        coefficient_(subject.real("coef")),
        function_(&point_function(mode_ == "clipped_relu" ? "relu" : mode_)) {}

  [[nodiscard]] Bounded value(const FormulaIo& io, const Bounded& x) const {
    const Bounded y = function_->apply(x, io.parameter(coefficient_));
    return mode_ == "clipped_relu" ? smaller(y, io.parameter(coefficient_)) : y;
  }

  /// `y` is as it was stored, since an engine may work from it and not from x.
  [[nodiscard]] Bounded slope(const FormulaIo& io, const Bounded& x, const Bounded& y) const {
    const Bounded zero = io.exactly(0);
    const Bounded one = io.exactly(1);
    const Bounded coefficient = io.parameter(coefficient_);
    if (mode_ == "sigmoid") return y * (one - y);
    if (mode_ == "tanh") return one - y * y;
    // The slope jumps at 0, and a kernel may tell the sides apart by exp(x), which rounds to 1
    // there.
    if (mode_ == "elu") return by_side(x.widened(x.step()), 0, smaller(y, zero) + coefficient, one);
    if (mode_ == "swish") {
      const Bounded gate = point_function("sigmoid").apply(coefficient * x, one);
      return gate + coefficient * y * (one - gate);
    }
    const Bounded rising = by_side(x, 0, zero, one);
    if (mode_ != "clipped_relu") return rising;
    // That the gradient passes at the ceiling itself is measured, and not promised.
    return by_side((x - coefficient).widened(x.step()), 0, rising, zero);
  }

 private:
  std::string mode_;
  double coefficient_;
  const PointFunction* function_;
};

Formula activate(const Case& subject, const Tensors& tensors) {
  return by_slices(
      by_element(tensors[1], 6,
                 [activation = Activation(subject)](const FormulaIo& io, int64_t index) {
                   io.blend(1, index, activation.value(io, io.at(0, index)));
                 }),
      1);
}

Formula activation_gradient(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, y, dy, dx };
  Formula formula = by_element(
      tensors[dx], 12, [activation = Activation(subject)](const FormulaIo& io, int64_t index) {
        const Bounded before = io.at(x, index);
        const Bounded after = activation.value(io, before);
        io.put(y, index, after);
        const Bounded gradient = io.at(dy, index) * activation.slope(io, before, io.stored(after));
        // No document says what the gradient at a NaN is.
        io.blend(dx, index, std::isnan(before.value) ? gradient.unknown() : gradient);
      });
  formula.forward = {formula.groups, formula.group_work, formula.evaluate};
  return by_slices(formula, 1);
}

const Checks& activation_rules() {
  static const Checks rows{
      {{"activation.not-identity", Api::legacy, Demand::illegal, Allowed::either, Tier::plan,
        "API reference, cudnnActivationMode_t: IDENTITY is only for the fused convolution"},
       [](const Shapes& shapes) { return shapes.subject.word("mode") == "identity"; }},
      {{"activation.coefficient-positive", Api::legacy, Demand::inexpressible, Allowed::either,
        Tier::descriptor, "no document gives a ceiling, or ELU's alpha, of zero or less a meaning"},
       [](const Shapes& shapes) { return shapes.subject.real("coef") <= 0; }},
  };
  return rows;
}

}  // namespace

Family activation_ops() {
  const Meanings meanings{{"mode", "the function"},
                          {"coef", "the ceiling of clipped_relu, ELU's alpha or swish's beta"}};
  const Fields fields = leading_fields(false, {"legacy"}) + image_fields() +
                        Fields{word_field("mode", {"relu", "sigmoid", "tanh", "clipped_relu", "elu",
                                                   "swish", "identity"}),
                               real_field("coef", 1), flag_field("nan")};
  const Operand x = image_input("x", Domain::wide);
  return {
      define({.name = "activation.fwd",
              .fields = fields,
              .operands = {x, image_output("y")},
              .rules = {&activation_rules()},
              .formula = activate,
              .in_place = {"y", "x"}},
             {.title = "forward activation", .meanings = meanings}),
      define({.name = "activation.bwd",
              .fields = fields,
              .operands = {x, image_input("y", Domain::derived), image_input("dy"),
                           image_output("dx")},
              .rules = {&activation_rules(), &one_layout_rules()},
              .formula = activation_gradient,
              .in_place = {"dx", "dy"}},
             {.title = "backward activation", .meanings = meanings, .is_gradient = true}),
  };
}

}  // namespace dnnfuzz
