// The gradient of a convolution's bias: the sum over all but the channels.
#include "reference/ops/families.h"

namespace dnnfuzz {
namespace {

Extents bias_dims(const Case& subject) {
  return with_leading(1, subject.integer("c"), Extents(subject.spatial_rank(), 1));
}

int64_t bias_terms(const Case& subject) {
  return std::max<int64_t>(
      1, saturating_multiply(subject.integer("n"), product(subject.extents("in"))));
}

Formula sum_by_channel(const Case& subject, const Tensors& tensors) {
  const int64_t area = product(subject.extents("in"));
  const int64_t terms = bias_terms(subject);
  return by_element(
      tensors[1], 2 * static_cast<double>(terms),
      [=, channels = subject.integer("c")](const FormulaIo& io, int64_t channel) {
        Total total = io.total();
        for (int64_t term = 0; term < terms; ++term)
          total.add(io.at(0, (term / area * channels + channel) * area + term % area));
        io.blend(1, channel, total.result());
      });
}

}  // namespace

Family bias_gradient_ops() {
  return {define({.name = "conv.bias_grad",
                  .fields = leading_fields(false, {"legacy"}) + image_fields(),
                  .operands = {image_input("dy"), output("dbias", bias_dims)},
                  .rules = {},
                  .formula = sum_by_channel,
                  .terms = bias_terms},
                 {.title = "bias gradient", .is_gradient = true})};
}

}  // namespace dnnfuzz
