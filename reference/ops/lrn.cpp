// Local response normalization across channels: y = x * (offset + gain / window * sum(x^2))^-power.
#include <utility>

#include "reference/ops/families.h"
#include "reference/ops/lanes.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

struct Lrn {
  explicit Lrn(const Case& subject)
      : window(subject.integer("window")),
        gain(subject.real("gain")),
        power(subject.real("power")),
        offset(subject.real("offset")) {}

  /// An even window has one channel more above than below.
  [[nodiscard]] int64_t below() const { return (window - 1) / 2; }

  /// For each channel, the sum over `window` channels that start `lead` before it. A kernel may
  /// slide one sum along the lane, so each carries the rounding of all that came before.
  [[nodiscard]] Numbers window_sums(const Numbers& terms, int64_t lead) const {
    Numbers sums;
    double passed = 0;
    for (int64_t first = -lead; first + lead < std::ssize(terms); ++first) {
      Total total(*terms.front().rounding);
      for (int64_t at = std::max<int64_t>(0, first);
           at < std::min(first + window, std::ssize(terms)); ++at) {
        total.add(terms[to_size(at)]);
        passed += std::abs(terms[to_size(at)].value);
      }
      sums.push_back(total.result().widened(2 * terms.front().step() * passed));
    }
    return sums;
  }

  [[nodiscard]] Numbers bases(const FormulaIo& io, Numbers x) const {
    for (Bounded& each : x) each = each * each;
    Numbers result = window_sums(x, below());
    for (Bounded& each : result) each = io.parameter(offset) + io.parameter(gain) / window * each;
    return result;
  }

  [[nodiscard]] Bounded factor(const FormulaIo& io, const Bounded& base) const {
    return exponential(-io.parameter(power) * logarithm(base));
  }

  int64_t window;
  double gain;
  double power;
  double offset;
};

Formula normalize_locally(const Case& subject, const Tensors& tensors) {
  const Lanes lanes = Lanes::across_channels(tensors[0].dims);
  return lanes.formula(20, [lanes, lrn = Lrn(subject)](const FormulaIo& io, int64_t lane) {
    const Numbers x = lanes.read(io, 0, lane);
    const Numbers bases = lrn.bases(io, x);
    for (size_t place = 0; place < x.size(); ++place)
      io.blend(1, lanes.index(lane, place), x[place] * lrn.factor(io, bases[place]));
  });
}

Formula lrn_gradient(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, y, dy, dx };
  const Lanes lanes = Lanes::across_channels(tensors[x].dims);
  return lanes.formula(40, [lanes, lrn = Lrn(subject)](const FormulaIo& io, int64_t lane) {
    const Numbers before = lanes.read(io, x, lane);
    const Numbers incoming = lanes.read(io, dy, lane);
    const Numbers bases = lrn.bases(io, before);
    Numbers factors;
    Numbers shares;
    for (size_t place = 0; place < before.size(); ++place) {
      factors.push_back(lrn.factor(io, bases[place]));
      const Bounded after = before[place] * factors.back();
      io.put(y, lanes.index(lane, place), after);
      shares.push_back(incoming[place] * io.stored(after) / bases[place]);
    }
    // The channels whose windows hold this one lie mirrored about it.
    const Numbers pulls = lrn.window_sums(shares, lrn.window - 1 - lrn.below());
    const Bounded weight = io.parameter(2 * lrn.gain) * io.parameter(lrn.power) / lrn.window;
    for (size_t place = 0; place < before.size(); ++place)
      io.blend(dx, lanes.index(lane, place),
               incoming[place] * factors[place] - weight * before[place] * pulls[place]);
  });
}

const Checks& lrn_rules() {
  using enum Demand;
  static const Checks rows{
      {{"lrn.window-fits-unsigned", Api::legacy, inexpressible, Allowed::either, Tier::descriptor,
        "cudnn_ops.h: lrnN is unsigned"},
       [](const Shapes& shapes) {
         return !std::in_range<unsigned>(shapes.subject.integer("window"));
       }},
      {{"lrn.window-at-least-1", Api::legacy, illegal, Allowed::bad_param, Tier::descriptor,
        "cudnn_ops.h: CUDNN_LRN_MIN_N"},
       [](const Shapes& shapes) { return shapes.subject.integer("window") < 1; }},
      {{"lrn.window-at-most-16", Api::legacy, illegal, Allowed::bad_param, Tier::descriptor,
        "cudnn_ops.h: CUDNN_LRN_MAX_N"},
       [](const Shapes& shapes) { return shapes.subject.integer("window") > 16; }},
      {{"lrn.least-offset", Api::legacy, illegal, Allowed::bad_param, Tier::descriptor,
        "cudnn_ops.h: CUDNN_LRN_MIN_K"},
       [](const Shapes& shapes) { return shapes.subject.real("offset") < 1e-5; }},
      {{"lrn.least-power", Api::legacy, illegal, Allowed::bad_param, Tier::descriptor,
        "cudnn_ops.h: CUDNN_LRN_MIN_BETA"},
       [](const Shapes& shapes) { return shapes.subject.real("power") < 0.01; }},
      {{"lrn.no-overlap", Api::legacy, excluded, Allowed::either, Tier::plan,
        "API reference, cudnnLRNCrossChannelForward: only tensors that do not overlap"},
       [](const Shapes& shapes) {
         return !std::ranges::all_of(shapes.tensors, &Tensor::is_nested);
       }},
      {{"lrn.volumes-channels-first", Api::legacy, limit, Allowed::either, Tier::plan,
        "API reference, cudnnLRNCrossChannelForward: 5-D tensors must be NCDHW"},
       [](const Shapes& shapes) {
         return shapes.subject.spatial_rank() > 2 &&
                shapes["x"].strides != packed_strides(shapes["x"].dims);
       }},
  };
  return rows;
}

}  // namespace

Family lrn_ops() {
  const Meanings meanings{{"window", "channels that are summed"},
                          {"gain", "alpha in y = x (k + alpha / window sum(x^2))^-beta"},
                          {"power", "beta there"},
                          {"offset", "k there"}};
  const Fields fields = leading_fields(false, {"legacy"}) + image_fields() +
                        Fields{integer_field("window", 1), real_field("gain", 1),
                               real_field("power", 0.75), real_field("offset", 2)};
  const std::vector<const Checks*> checks{&lrn_rules(), &one_layout_rules()};
  const Operand x = image_input("x");
  return {
      define({"lrn.fwd", fields, {x, image_output("y")}, checks, normalize_locally},
             {.title = "forward LRN", .meanings = meanings}),
      define({"lrn.bwd",
              fields,
              {x, image_input("y", Domain::derived), image_input("dy"), image_output("dx")},
              checks,
              lrn_gradient},
             {.title = "backward LRN", .meanings = meanings, .is_gradient = true}),
  };
}

}  // namespace dnnfuzz
