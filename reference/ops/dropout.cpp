// Dropout. The library draws the mask, which the zeros of y show, since no element of x is zero.
#include "reference/ops/families.h"

namespace dnnfuzz {
namespace {

/// The gradient is judged by the mask of the forward call before it.
Formula drop(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, y, dy, dx };
  const bool goes_back = tensors.size() > dx;
  return by_element(
      tensors[y], 8, [=, rate = subject.real("rate")](const FormulaIo& io, int64_t index) {
        // The call takes the rate as a float, whatever the type of the data.
        const Precision single = precision_of(ElementType::f32);
        const Bounded scale = io.stored(
            (io.exactly(1) / (io.exactly(1) - io.exactly(rate).through(single)).through(single))
                .through(single));
        const bool is_kept = io.value_at(y, index) != 0;
        const Bounded input = io.at(x, index);
        const Bounded zero = io.exactly(0);
        io.put(y, index, is_kept ? input * scale : input * zero);
        if (!goes_back) return;
        const Bounded gradient = io.at(dy, index) * (is_kept ? scale : zero);
        const bool shows_mask = input.value != 0 && input.error == 0;
        io.put(dx, index, shows_mask ? gradient : gradient.unknown());
      });
}

void report_mask(const Case& subject, Tensors& tensors) {
  // Among special values are zeros, which would pass for dropped ones.
  tensors[*find_tensor(tensors, "y")].reported = {.drop_rate = subject.real("rate"),
                                                  .is_whole = subject.word("data") != "special",
                                                  .is_scaled = true};
}

const Checks& dropout_rules() {
  static const Checks rows{
      {{"dropout.rate-below-1", Api::legacy, Demand::inexpressible, Allowed::either,
        Tier::descriptor,
        "no document gives a rate below 0, or the scale at a rate of 1, a meaning"},
       [](const Shapes& shapes) {
         return shapes.subject.real("rate") < 0 ||
                static_cast<float>(shapes.subject.real("rate")) >= 1;
       }},
      {{"dropout.laid-out-alike", Api::legacy, Demand::inexpressible, Allowed::either,
        Tier::descriptor,
        "no document says how the mask of one layout maps to a gradient in another"},
       [](const Shapes& shapes) {
         return find_tensor(shapes.tensors, "dx") &&
                std::ranges::any_of(shapes.tensors, [&](const Tensor& tensor) {
                  return tensor.strides != shapes.tensors.front().strides;
                });
       }},
  };
  return rows;
}

}  // namespace

Family dropout_ops() {
  const Meanings meanings{{"rate", "the share of elements that is dropped"}};
  const Fields fields =
      leading_fields(false, {"legacy"}) + image_fields() + Fields{real_field("rate", 0.5)};
  const Operand source = input("x", image_dims, Domain::nonzero);
  const Operand masked = output("y", image_dims, Prior::never);
  return {
      define({.name = "dropout.fwd",
              .fields = fields,
              .operands = {source, masked},
              .rules = {&dropout_rules()},
              .formula = drop,
              .adjust = report_mask,
              .in_place = {"y", "x"},
              .blends = false},
             {.title = "forward dropout", .spellings = {{"", "dropout"}}, .meanings = meanings}),
      define({.name = "dropout.bwd",
              .fields = fields,
              .operands = {source, masked, input("dy", image_dims),
                           output("dx", image_dims, Prior::never)},
              .rules = {&dropout_rules()},
              .formula = drop,
              .adjust = report_mask,
              .in_place = {"dx", "dy"},
              .blends = false},
             {.title = "backward dropout", .meanings = meanings, .is_gradient = true}),
  };
}

}  // namespace dnnfuzz
