// Layer and RMS normalization over all axes but the batch, and their gradients.
#include "reference/core/data.h"
#include "reference/ops/families.h"
#include "reference/ops/moments.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

Extents row_weight_dims(const Case& subject) {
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

Formula normalize_rows(const Case& subject, const Tensors& tensors) {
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
  formula.classes_of = [rows](size_t tensor) {
    return classes_by_index(shared_period * (tensor == y ? rows.length : 1));
  };
  return formula;
}

class Gradients {
 public:
  Gradients(const Case& subject, const Tensors& tensors)
      : rows_(Lanes::across_sample(tensors[x].dims)),
        saved_(tensors),
        dbias_(find_tensor(tensors, "dbias")),
        epsilon_(subject.real("epsilon")),
        distinct_rows_(has_classes(subject, tensors) ? std::min(rows_.outer, shared_period)
                                                     : rows_.outer) {}

  /// The weights' gradients need every row, so all is one group.
  [[nodiscard]] Formula whole() const {
    return {1, work(), [](size_t, int64_t) { return 0; },
            [*this](const FormulaIo& io, int64_t) { put_all(io); }};
  }

  /// For sampling: each row is a group, and then each column, which takes the statistics as given.
  [[nodiscard]] Formula by_rows_and_columns() const {
    const double row_work = 20 * static_cast<double>(rows_.length);
    return {saturating_add(rows_.outer, rows_.length),
            std::max(row_work, 8 * static_cast<double>(distinct_rows_)),
            [rows = rows_](size_t tensor, int64_t index) {
              return tensor == dx ? index / rows.length : rows.outer + index;
            },
            [*this](const FormulaIo& io, int64_t group) {
              if (group < rows_.outer) put_dx(io, group);
              if (group >= rows_.outer) put_column(io, group - rows_.outer);
            },
            ForwardPass{rows_.outer, row_work / 4,
                        [*this](const FormulaIo& io, int64_t row) {
                          (void)moments_of(io, rows_.read(io, x, row), row);
                        }},
            work()};
  }

  [[nodiscard]] double work() const {
    return 20 * static_cast<double>(rows_.outer) * static_cast<double>(rows_.length);
  }

 private:
  enum : uint8_t { x, dy, scale, dx, dscale };

  [[nodiscard]] Moments moments_of(const FormulaIo& io, const Numbers& samples, int64_t row) const {
    const Moments moments(samples, io.parameter(epsilon_), dbias_.has_value());
    saved_.put(io, row, moments);
    return moments;
  }

  /// Gives the normalized row.
  Numbers put_dx(const FormulaIo& io, int64_t row) const {  // NOLINT(modernize-use-nodiscard)
    Numbers samples = rows_.read(io, x, row);
    Numbers incoming = rows_.read(io, dy, row);
    const Moments moments = moments_of(io, samples, row);
    for (size_t column = 0; column < samples.size(); ++column) {
      samples[column] = moments.normalized(samples[column]);
      incoming[column] = io.stored(incoming[column] * io.at(scale, static_cast<int64_t>(column)));
    }
    const Numbers gradient = moments.gradient(samples, incoming);
    for (size_t column = 0; column < samples.size(); ++column)
      io.put(dx, rows_.index(row, column), gradient[column]);
    return samples;
  }

  void put_all(const FormulaIo& io) const {
    std::vector<Total> scale_totals(to_size(rows_.length), io.total());
    std::vector<Total> bias_totals = scale_totals;
    for (int64_t row = 0; row < rows_.outer; ++row) {
      const Numbers normalized = put_dx(io, row);
      for (size_t column = 0; column < normalized.size(); ++column) {
        const Bounded incoming = io.at(dy, rows_.index(row, column));
        scale_totals[column].add(incoming * normalized[column]);
        bias_totals[column].add(incoming);
      }
    }
    for (int64_t column = 0; column < rows_.length; ++column) {
      io.put(dscale, column, scale_totals[to_size(column)].result());
      if (dbias_) io.put(*dbias_, column, bias_totals[to_size(column)].result());
    }
  }

  void put_column(const FormulaIo& io, int64_t column) const {
    Total scale_total = io.total();
    Total bias_total = io.total();
    for (int64_t row = 0; row < distinct_rows_; ++row) {
      const int64_t times = divide_up(rows_.outer - row, distinct_rows_);
      const int64_t index = rows_.index(row, to_size(column));
      const Bounded mean = saved_.mean ? io.at(*saved_.mean, row).rough() : io.exactly(0);
      const Bounded normalized =
          (io.at(x, index).rough() - mean) * io.at(saved_.inverse.value(), row).rough();
      scale_total.add(io.at(dy, index) * normalized, times);
      bias_total.add(io.at(dy, index), times);
    }
    io.put(dscale, column, scale_total.result());
    if (dbias_) io.put(*dbias_, column, bias_total.result());
  }

  Lanes rows_;
  Saved saved_;
  std::optional<size_t> dbias_;
  double epsilon_;
  int64_t distinct_rows_;
};

Formula row_norm_gradient(const Case& subject, const Tensors& tensors) {
  const Gradients gradients(subject, tensors);
  const bool is_large = gradients.work() > formula_work_limit || has_classes(subject, tensors);
  Formula formula = is_large ? gradients.by_rows_and_columns() : gradients.whole();
  // The weights' gradients repeat along the columns, as do the columns themselves.
  formula.classes_of = [length = product(row_weight_dims(subject)),
                        dx = place_of(tensors, "dx")](size_t tensor) {
    return classes_by_index(shared_period * (tensor == dx ? length : 1));
  };
  return formula;
}

}  // namespace

Family layer_norm_ops() {
  const Fields fields =
      leading_fields(false, {"graph"}) + image_fields() + Fields{real_field("epsilon", 1e-5)};
  const std::vector<const Checks*> checks{&one_layout_rules(), &norm_rules()};
  Family family;
  for (const bool is_centred : {true, false}) {
    const Operand x = image_input("x");
    const Operand scale = input("scale", row_weight_dims, Domain::nonzero);
    std::vector<Operand> there{x, scale, image_output("y"),
                               output("inverse", row_dims).batched().statistic().when("saved")};
    std::vector<Operand> back{x,
                              image_input("dy"),
                              scale,
                              image_output("dx"),
                              output("dscale", row_weight_dims),
                              input("inverse", row_dims, Domain::derived).batched().statistic()};
    if (is_centred) {
      there.insert(there.end(), {input("bias", row_weight_dims),
                                 output("mean", row_dims).batched().statistic().when("saved")});
      back.insert(back.end(), {output("dbias", row_weight_dims),
                               input("mean", row_dims, Domain::derived).batched().statistic()});
    }
    const std::string name = is_centred ? "layernorm" : "rmsnorm";
    const std::string title = is_centred ? "layer norm" : "RMS norm";
    const Meanings meanings{
        {"n", "samples, each normalized over c and in"},
        {"saved", "statistics are saved for the gradient; 0 is the inference phase"}};
    family.push_back(define(
        {name + ".fwd", fields + Fields{flag_field("saved", true)}, there, checks, normalize_rows},
        {.title = "forward " + title,
         .spellings = {{"", is_centred ? "layernorm layer_norm" : "rmsnorm rms_norm"}},
         .meanings = meanings}));
    family.push_back(
        define({name + ".bwd", fields, back, checks, row_norm_gradient},
               {.title = "backward " + title, .meanings = meanings, .is_gradient = true}));
  }
  return family;
}

}  // namespace dnnfuzz
