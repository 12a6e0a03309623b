// Layer and RMS normalization over all axes but the batch, and their gradients.
#include "reference/ops/families.h"
#include "reference/ops/moments.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

Extents weight_dims(const Case& subject) {
  return with_leading(1, subject.integer("c"), subject.extents("in"));
}

Extents row_dims(const Case& subject) {
  return with_leading(subject.integer("n"), 1, Extents(subject.spatial_rank(), 1));
}

/// What a forward pass saves of a row.
struct Saved {
  explicit Saved(const Tensors& tensors)
      : mean(find_tensor(tensors, "mean")), inverse(find_tensor(tensors, "inverse")) {}

  void put(const FormulaIo& io, int64_t row, const Moments& moments) const {
    if (mean) io.put(*mean, row, moments.mean);
    if (inverse) io.put(*inverse, row, moments.inverse);
  }

  std::optional<size_t> mean;
  std::optional<size_t> inverse;
};

Formula forward(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, scale, y };
  const Lanes rows = Lanes::across_sample(tensors[x].dims);
  const auto bias = find_tensor(tensors, "bias");
  Formula formula = rows.formula(12, [=, saved = Saved(tensors), epsilon = subject.real("epsilon")](
                                         const FormulaIo& io, int64_t row) {
    const Numbers samples = rows.read(io, x, row);
    const Moments moments(samples, io.parameter(epsilon), bias.has_value());
    saved.put(io, row, moments);
    for (int64_t column = 0; column < rows.length; ++column) {
      // Some kernels round the normalized value to the weights' type before they scale it.
      const Bounded scaled =
          io.stored(moments.normalized(samples[to_size(column)])) * io.at(scale, column);
      io.put(y, row * rows.length + column,
             bias ? io.stored(scaled) + io.at(*bias, column).rough() : scaled);
    }
  });
  formula.group_of = [rows](size_t tensor, int64_t index) {
    return tensor == y ? index / rows.length : index;
  };
  return formula;
}

/// The weights' gradients need every row, so all is one group.
Formula backward(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, dy, scale, dx, dscale };
  const Lanes rows = Lanes::across_sample(tensors[x].dims);
  const auto dbias = find_tensor(tensors, "dbias");
  const auto evaluate = [=, saved = Saved(tensors), epsilon = subject.real("epsilon")](
                            const FormulaIo& io, int64_t) {
    std::vector<Total> scale_totals(to_size(rows.length), io.total());
    std::vector<Total> bias_totals = scale_totals;
    for (int64_t row = 0; row < rows.outer; ++row) {
      Numbers samples = rows.read(io, x, row);
      Numbers incoming = rows.read(io, dy, row);
      const Moments moments(samples, io.parameter(epsilon), dbias.has_value());
      saved.put(io, row, moments);
      for (size_t column = 0; column < samples.size(); ++column) {
        samples[column] = moments.normalized(samples[column]);
        scale_totals[column].add(incoming[column] * samples[column]);
        bias_totals[column].add(incoming[column]);
        incoming[column] = io.stored(incoming[column] * io.at(scale, static_cast<int64_t>(column)));
      }
      const Numbers gradient = moments.gradient(samples, incoming);
      for (size_t column = 0; column < samples.size(); ++column)
        io.put(dx, rows.index(row, column), gradient[column]);
    }
    for (int64_t column = 0; column < rows.length; ++column) {
      io.put(dscale, column, scale_totals[to_size(column)].result());
      if (dbias) io.put(*dbias, column, bias_totals[to_size(column)].result());
    }
  };
  return {1, 20 * static_cast<double>(tensors[x].elements()), [](size_t, int64_t) { return 0; },
          evaluate};
}

}  // namespace

Family layer_norm_ops() {
  const Fields fields =
      leading_fields(false, {"graph"}) + image_fields() + Fields{real_field("epsilon", 1e-5)};
  const std::vector<const Checks*> checks{&one_layout_rules(), &norm_rules()};
  Family family;
  for (const bool is_centred : {true, false}) {
    const Operand x = image_input("x");
    const Operand scale = input("scale", weight_dims, Domain::nonzero);
    std::vector<Operand> there{x, scale, image_output("y"),
                               output("inverse", row_dims).batched().statistic().when("saved")};
    std::vector<Operand> back{x,
                              image_input("dy"),
                              scale,
                              image_output("dx"),
                              output("dscale", weight_dims),
                              input("inverse", row_dims, Domain::derived).batched().statistic()};
    if (is_centred) {
      there.insert(there.end(), {input("bias", weight_dims),
                                 output("mean", row_dims).batched().statistic().when("saved")});
      back.insert(back.end(), {output("dbias", weight_dims),
                               input("mean", row_dims, Domain::derived).batched().statistic()});
    }
    const std::string name = is_centred ? "layernorm" : "rmsnorm";
    family.push_back(define(
        {name + ".fwd", fields + Fields{flag_field("saved", true)}, there, checks, forward}));
    family.push_back(define({name + ".bwd", fields, back, checks, backward}));
  }
  return family;
}

}  // namespace dnnfuzz
