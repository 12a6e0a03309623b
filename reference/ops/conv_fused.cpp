#include "reference/ops/conv_fused.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/conv.h"
#include "reference/ops/conv_oracle.h"
#include "reference/ops/conv_tabled.h"
#include "reference/ops/formula_oracle.h"
#include "reference/ops/lanes.h"
#include "reference/ops/scales.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

constexpr size_t longest_epilogue = 8;
/// Over all points of one map.
constexpr int64_t most_tabled_taps = int64_t{1} << 26;

const Words& operand_names() {
  static const Words names{"bias", "scale", "residual"};
  return names;
}

Extents operand_dims(const Case& subject, const std::string& name) {
  const Conv conv(subject);
  return name == "residual" ? conv.dims(conv_y) : with_leading(1, conv.k, Extents(conv.rank(), 1));
}

ElementType operand_type(const Case& subject) {
  return has_fp8_type(subject) ? ElementType::bf16 : element_type(subject.word("type"));
}

Fields fused_fields() {
  Fields fields = conv_shape_fields() + Fields{{"epilogue", FieldKind::text, "bias,relu"},
                                               real_field("alpha2", 1),
                                               scales_field(),
                                               flag_field("amax")};
  for (const std::string& name : operand_names()) {
    fields.push_back(type_field(name, operand_type));
    add_tensor_fields(fields, name,
                      [name](const Case& subject) { return operand_dims(subject, name); });
  }
  add_fields(fields, Purpose::placement, {flag_field("inplace")});
  add_execution_fields(fields, {"dense"});
  return fields;
}

Bounded convolved(const FormulaIo& io, const Conv& conv, int64_t terms, int64_t index) {
  bool is_integral = true;
  bool is_flushed = false;
  const Rounding& rounding = io.rounding();
  double narrowing = 0;
  const Sum sum = conv_sum(
      conv,
      [&](size_t tensor, int64_t at) {
        const Bounded number = io.operand(tensor, at);
        is_integral = is_integral && number.error == 0 && number.value == std::floor(number.value);
        is_flushed = is_flushed || number.error > std::abs(number.value) / 2;
        if (number.error > 0)
          narrowing = std::max(narrowing, number.error / std::abs(number.value));
        return number.value;
      },
      index);
  const Bounded result =
      sum_of(sum.value, sum.magnitude, terms + 1, is_integral, rounding.product_sums(), rounding);
  return is_flushed
             ? result.unknown()
             : result.widened(narrowing * (2 + narrowing) * sum.magnitude + rounding.sum_error);
}

Formula fused(const Case& subject, const Tensors& tensors) {
  const Conv conv(subject);
  const int64_t terms = conv_oracle().terms(subject);
  const double alpha2 = subject.real("alpha2");
  const Scaled x(tensors, "x");
  const Scaled w(tensors, "w");
  const Scaled y(tensors, "y");
  const int64_t taps = product(conv.filter);
  const bool can_be_tabled = saturating_multiply(product(conv.out), taps) <= most_tabled_taps;
  const bool is_tabled = can_be_tabled && has_classes(subject, tensors);
  // The table is made when it is first needed, since most formulas are only asked for their work.
  const auto tabled = [conv, made = std::make_shared<std::optional<TabledConv>>(),
                       has_residual =
                           find_tensor(tensors, "residual").has_value()]() -> TabledConv& {
    return made->has_value() ? **made : made->emplace(conv, has_residual);
  };
  const auto each = [=, steps = epilogue_of(subject)](const FormulaIo& io, int64_t index) {
    const Bounded sum =
        is_tabled ? tabled().convolved(io, index) : convolved(io, conv, terms, index);
    Bounded value = io.scaled(x.descaled(io, w.descaled(io, sum)));
    for (const auto& [function, name] : steps) {
      Bounded other = io.exactly(1);
      if (const auto place = find_tensor(tensors, name))
        other = io.at(*place, broadcast_index(index, tensors[conv_y].dims, tensors[*place].dims));
      if (name == "residual" && alpha2 != 1) other = io.parameter(alpha2) * other;
      // An engine that is a chain of kernels stores each step.
      value = function->apply_fused(io.stored(value), other);
    }
    y.put(io, index, value);
  };
  const double work =
      is_tabled ? 10 + static_cast<double>(taps) : 30 + 4 * static_cast<double>(terms);
  Formula formula = with_maxima(by_element(tensors[conv_y], work, each), tensors);
  if (!can_be_tabled) return formula;
  formula.class_of = [=](size_t tensor, int64_t index) {
    return tensor == conv_y ? tabled().class_of(index) : 0;
  };
  return formula;
}

const Checks& fused_rules() {
  using enum Demand;
  static const Checks rows{
      {{"fused.legacy-epilogue", Api::legacy, inexpressible, Allowed::either, Tier::descriptor,
        "API reference, cudnnConvolutionBiasActivationForward: a residual, a bias, then ReLU or "
        "nothing"},
       [](const Shapes& shapes) {
         const Words forms{"bias", "bias,relu", "residual,bias", "residual,bias,relu"};
         return std::ranges::count(forms, shapes.subject.word("epilogue")) == 0 ||
                shapes.subject.flag("scales") || shapes.subject.flag("amax");
       }},
      {{"fused.does-not-blend", Api::both, inexpressible, Allowed::either, Tier::descriptor,
        "no fused call takes beta, and only the legacy one takes alpha and alpha2"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.is_set("beta") ||
                (!subject.is_legacy() && (subject.is_set("alpha") || subject.is_set("alpha2")));
       }},
      {{"fused.usual-operands", Api::both, limit, Allowed::either, Tier::plan,
        "developer guide: a packed bias, a residual laid out like y, and for 8-bit data other "
        "types"},
       [](const Shapes& shapes) {
         const Tensor& y = shapes.tensors[conv_y];
         return y.type == ElementType::i8 ||
                std::any_of(shapes.tensors.begin() + 3, shapes.tensors.end(),
                            [&](const Tensor& tensor) {
                              return tensor.name == "residual"
                                         ? tensor.strides != y.strides
                                         : shapes.subject.uses(tensor.name + ".strides") ||
                                               shapes.subject.uses(tensor.name + ".type");
                            });
       }},
  };
  return rows;
}

class FusedConvOp : public ConvOp {
 public:
  FusedConvOp()
      : ConvOp(
            "conv.fused", fused_fields(),
            conv_traits({.title = "fused convolution",
                         .meanings = {{"epilogue",
                                       "up to 8 of bias, scale, residual and unary pointwise "
                                       "modes; the legacy API has only [residual,]bias[,relu]"},
                                      {"alpha2", "the factor on the residual, in the legacy API"}},
                         .card_only_engines = {"12"}})) {}

  void validate(const Case& subject) const override {
    ConvOp::validate(subject);
    epilogue_of(subject);
    for (const std::string& name : operand_names())
      check_stride_count(subject, name + ".strides", subject.spatial_rank() + 2);
  }

  [[nodiscard]] Tensors tensors(const Case& subject) const override {
    Tensors all = ConvOp::tensors(subject);
    for (const EpilogueStep& step : epilogue_of(subject)) {
      if (step.operand.empty() || find_tensor(all, step.operand)) continue;
      Tensor& tensor =
          all.emplace_back(make_tensor(subject, step.operand, operand_dims(subject, step.operand)));
      if (step.operand == "residual") tensor.batch_axis = 0;
      tensor.domain = Domain::nonzero;
      if (tensor.type != all.front().type)
        tensor.align = std::max(tensor.align, size_of(tensor.type));
    }
    add_product_scales(subject, all, {"x", "w"}, "y");
    work_in_place(subject, all, "y", "residual");
    return all;
  }

  [[nodiscard]] Rules rules() const override {
    Rules all = ConvOp::rules();
    collect_all(fused_rules(), all);
    collect_all(in_place_rules(), all);
    return all;
  }

  [[nodiscard]] Rules broken_rules(const Case& subject) const override {
    Rules broken = ConvOp::broken_rules(subject);
    const Shapes shapes{subject, tensors(subject)};
    collect_broken(fused_rules(), shapes, broken);
    collect_broken(in_place_rules(), shapes, broken);
    return broken;
  }

  [[nodiscard]] const Oracle* oracle() const override { return &oracle_; }

  [[nodiscard]] std::vector<Case> joint_shrinks(const Case& subject) const override {
    std::vector<Case> shrinks = ConvOp::joint_shrinks(subject);
    const Words steps = split(subject.word("epilogue"), ',');
    for (auto dropped = steps.begin(); steps.size() > 1 && dropped != steps.end(); ++dropped) {
      Words fewer(steps.begin(), dropped);
      fewer.insert(fewer.end(), dropped + 1, steps.end());
      shrinks.push_back(Case(subject).set("epilogue", join(fewer, ",")));
    }
    return shrinks;
  }

 private:
  FormulaOracle oracle_{fused, [](const Case& subject) { return conv_oracle().terms(subject); }};
};

}  // namespace

std::vector<EpilogueStep> epilogue_of(const Case& subject) {
  static const Words valid = [] {
    Words all = operand_names();
    for (const PointFunction& function : point_functions()) {
      if (!function.takes_two) all.emplace_back(function.name);
    }
    return all;
  }();
  std::vector<EpilogueStep> steps;
  for (const std::string& name : split(subject.word("epilogue"), ',')) {
    if (find_word("epilogue step", name, valid) >= operand_names().size()) {
      steps.push_back({&point_function(name), ""});
    } else {
      steps.push_back({&point_function(name == "scale" ? "mul" : "add"), name});
    }
  }
  if (steps.size() > longest_epilogue)
    throw InputError(
        fmt::format("epilogue has {} steps; the limit is {}", steps.size(), longest_epilogue));
  return steps;
}

const Op& fused_conv_op() {
  static const FusedConvOp op;
  return op;
}

}  // namespace dnnfuzz
