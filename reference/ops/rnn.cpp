#include "reference/ops/rnn.h"

#include <bit>

#include "reference/core/data.h"
#include "reference/ops/families.h"
#include "reference/ops/sequences.h"

namespace dnnfuzz {
namespace {

constexpr int64_t weight_period = 1021;

/// An error must shrink from step to step, or its bound soon says nothing. So the magnitudes in a
/// row of weights add up to less than 1. Real data gets there by small weights. Exact data has few
/// and larger ones, of which each shows in the result.
void tame_weights(const Case& subject, const Rnn& rnn, Tensor& weights) {
  const int64_t fan = std::clamp<int64_t>(
      saturating_add(std::max(rnn.c, rnn.inputs_of(rnn.layers > 1 ? 1 : 0)), rnn.hidden), 1,
      largest_int32);
  if (!has_integer_data(subject) && subject.word("data") != "special") {
    weights.factor = 1 / static_cast<double>(std::bit_ceil(to_size(fan)));
    return;
  }
  const int64_t period = std::min(weights.elements(), weight_period);
  const int64_t count = std::clamp<int64_t>(period * sparse_row_terms / fan, 2, 2 * period);
  const auto excess = static_cast<double>(
      std::bit_ceil(to_size(std::max<int64_t>(1, count * fan / weight_period / sparse_row_terms))));
  weights.given.resize(to_size(period));
  uint64_t noise = to_size(subject.integer("seed"));
  for (int64_t placed = 0; placed < count; ++placed) {
    noise = scramble(noise);
    const auto size = static_cast<double>(4 + (noise >> 32U) % 8) / 64 / excess;
    weights.given[noise % to_size(period)] =
        round_to(weights.type, (noise >> 48U) % 2 == 0 ? size : -size);
  }
}

class TensorList {
 public:
  TensorList(const Case& subject, Tensors& tensors)
      : rnn(subject), subject_(subject), tensors_(tensors) {}

  Tensor& sequence(const std::string& name, int64_t width, Role role) {
    if (!rnn.is_packed) return add(name, {rnn.steps, rnn.n, width}, role, subject_.word("layout"));
    const int64_t tokens = repeating_sum(subject_.extents("lengths"), rnn.n);
    return add(name, {std::max<int64_t>(1, tokens), 1, width}, role);
  }

  /// The hidden state, and an LSTM's cell state.
  void states(const std::string& hidden, const std::string& cell, Role role) {
    if (!subject_.flag("states")) return;
    add(hidden, {rnn.units(), rnn.n, rnn.outputs}, role).factor = 0.125;
    if (rnn.cell == Cell::lstm) add(cell, {rnn.units(), rnn.n, rnn.hidden}, role).factor = 0.125;
  }

  /// One weight space holds all matrices, and then all biases.
  void parameters(const std::string& matrices, const std::string& biases, Role role) {
    const int64_t count = std::max<int64_t>(1, rnn.weights());
    Tensor& weights = add(matrices, {count, 1, 1}, role);
    if (role == Role::input) tame_weights(subject_, rnn, weights);
    if (rnn.biases() < 1) return;
    Tensor& bias = add(biases, {rnn.biases(), 1, 1}, role);
    bias.factor = has_integer_data(subject_) ? 0.0625 : 0.5;
    bias.shares = matrices;
    bias.offset = std::min(count, largest_int32);
  }

  const Rnn rnn;

 private:
  Tensor& add(const std::string& name, Extents dims, Role role, std::string_view layout = "tnc") {
    return tensors_.emplace_back(plain_tensor(subject_, name, std::move(dims), role, layout));
  }

  const Case& subject_;
  Tensors& tensors_;
};

void add_rnn_tensors(const Case& subject, Tensors& tensors) {
  TensorList list(subject, tensors);
  const int64_t width = list.rnn.inputs_of(1);
  list.sequence("x", list.rnn.c, Role::input);
  list.parameters("w", "bias", Role::input);
  list.states("hx", "cx", Role::input);
  list.sequence("y", width, Role::output);
  if (subject.has("training")) {
    list.states("hy", "cy", Role::output);
    return;
  }
  list.sequence("dy", width, Role::input);
  list.states("dhy", "dcy", Role::input);
  list.sequence("dx", list.rnn.c, Role::output).has_gaps = true;
  list.states("dhx", "dcx", Role::output);
  const size_t first = tensors.size();
  list.parameters("dw", "dbias", Role::output);
  // The call only adds to these. The formula passes over them where they cost too much.
  for (Tensor& tensor : std::span(tensors).subspan(first)) {
    tensor.prior = Prior::always;
    tensor.has_gaps = true;
  }
}

const Checks& rnn_rules() {
  using enum Demand;
  using enum Allowed;
  static const Checks rows{
      {{"rnn.parameters-fit-int", Api::legacy, inexpressible, either, Tier::descriptor,
        "cudnn_adv.h: sizes and lengths are int; and a weight space is 16-byte aligned"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return !all_fit_int32(subject.extents("lengths")) || subject.integer("align") < 16 ||
                std::ranges::any_of(
                    Words{"n", "steps", "hidden", "projection", "layers"},
                    [&](const std::string& name) { return !fits_int32(subject.integer(name)); });
       }},
      {{"rnn.sizes-positive", Api::legacy, illegal, either, Tier::descriptor,
        "API reference, cudnnSetRNNDescriptor_v8 and cudnnSetRNNDataDescriptor"},
       [](const Shapes& shapes) {
         const Rnn rnn(shapes.subject);
         return std::min({rnn.n, rnn.steps, rnn.c, rnn.hidden, rnn.layers}) < 1;
       }},
      {{"rnn.lengths-within-steps", Api::legacy, illegal, bad_param, Tier::descriptor,
        "API reference, cudnnSetRNNDataDescriptor"},
       [](const Shapes& shapes) {
         const Extents lengths = listed_for_batch(shapes.subject, "lengths");
         return any_below(lengths, 0) ||
                std::ranges::max(lengths) > shapes.subject.integer("steps");
       }},
      {{"rnn.projection-narrows-lstm", Api::legacy, illegal, either, Tier::plan,
        "API reference, cudnnSetRNNDescriptor_v8: only an LSTM projects, to at most its hidden "
        "size"},
       [](const Shapes& shapes) {
         const Rnn rnn(shapes.subject);
         return rnn.projects() &&
                (rnn.cell != Cell::lstm || rnn.outputs < 0 || rnn.outputs > rnn.hidden);
       }},
      {{"rnn.usual-sequences", Api::legacy, limit, either, Tier::plan,
        "API reference: at most 65535 steps; PyTorch gives no empty sequence, and packs up to the "
        "longest"},
       [](const Shapes& shapes) {
         const Rnn rnn(shapes.subject);
         const Extents lengths = listed_for_batch(shapes.subject, "lengths");
         return rnn.steps > 65535 || any_below(lengths, 1) ||
                (rnn.is_packed && std::ranges::max(lengths) < rnn.steps);
       }},
      {{"rnn.gradient-of-no-steps", Api::legacy, excluded, either, Tier::plan,
        "API reference, cudnnRNNBackwardData_v8: each length is above 0"},
       [](const Shapes& shapes) {
         return find_tensor(shapes.tensors, "dy") &&
                any_below(listed_for_batch(shapes.subject, "lengths"), 1);
       }},
      {{"rnn.documented-types", Api::legacy, limit, either, Tier::plan,
        "API reference, cudnnSetRNNDescriptor_v8: half, float and double"},
       [](const Shapes& shapes) { return shapes.subject.word("type") == "bf16"; }},
  };
  return rows;
}

/// Sizes that constrain each other: a projection stays below the hidden size.
std::vector<Case> shrinks_of(const Case& subject) {
  std::vector<Case> shrinks = sequence_shrinks(subject);
  if (subject.is_set("projection"))
    shrinks.push_back(Case(subject).set("hidden", int64_t{2}).set("projection", int64_t{1}));
  return shrinks;
}

}  // namespace

Rnn::Rnn(const Case& subject)
    : cell(static_cast<Cell>(find_word("cell", subject.word("cell"), subject.field("cell").words))),
      n(subject.integer("n")),
      steps(subject.integer("steps")),
      c(subject.integer("c")),
      hidden(subject.integer("hidden")),
      outputs(subject.integer("projection") == 0 ? hidden : subject.integer("projection")),
      layers(subject.integer("layers")),
      directions(subject.flag("bidirectional") ? 2 : 1),
      gates(std::array{4, 3, 1, 1}.at(static_cast<size_t>(cell))),
      has_input_bias(subject.word("biases") == "both" || subject.word("biases") == "input"),
      has_recurrent_bias(subject.word("biases") == "both" || subject.word("biases") == "recurrent"),
      is_packed(subject.flag("packed")) {}

RnnPlaces Rnn::places_of(int64_t unit) const {
  const auto size_of_unit = [&](int64_t layer) {
    return saturating_add(saturating_multiply(rows(), saturating_add(inputs_of(layer), outputs)),
                          projects() ? saturating_multiply(outputs, hidden) : 0);
  };
  const int64_t in_first_layer = std::clamp<int64_t>(unit, 0, directions);
  RnnPlaces places{};
  places.input = saturating_add(saturating_multiply(in_first_layer, size_of_unit(0)),
                                saturating_multiply(unit - in_first_layer, size_of_unit(1)));
  places.recurrent =
      saturating_add(places.input, saturating_multiply(rows(), inputs_of(unit / directions)));
  places.projection = saturating_add(places.recurrent, saturating_multiply(rows(), outputs));
  const int64_t first = saturating_multiply(unit, biases() / std::max<int64_t>(1, units()));
  if (has_input_bias) places.input_bias = first;
  if (has_recurrent_bias)
    places.recurrent_bias = saturating_add(first, has_input_bias ? rows() : 0);
  return places;
}

int64_t Rnn::biases() const {
  return product(Extents{units(), rows(), (has_input_bias ? 1 : 0) + (has_recurrent_bias ? 1 : 0)});
}

Extents sequence_lengths(const Case& subject) {
  Extents lengths = spread_over_batch(subject, "lengths");
  if (subject.flag("packed")) std::ranges::sort(lengths, std::greater{});
  return lengths;
}

Family rnn_ops() {
  const Fields fields = leading_fields(true, {"legacy"}, {"tnc", "ntc"}) +
                        Fields{word_field("cell", {"lstm", "gru", "tanh", "relu"})} +
                        sequence_fields() +
                        Fields{integer_field("hidden", 1),
                               integer_field("projection", 0),
                               integer_field("layers", 1),
                               flag_field("bidirectional"),
                               word_field("biases", {"both", "input", "recurrent", "none"}),
                               flag_field("packed"),
                               flag_field("states")};
  const auto op = [](const char* name, Fields all, Traits traits) {
    traits.sizes = {"n", "c", "steps", "hidden"};
    traits.meanings = {{"cell", "the kind of cell"},
                       {"c", "inputs at each step"},
                       {"hidden", "the hidden state's size"},
                       {"projection", "the size that an LSTM's output is narrowed to"},
                       {"layers", "stacked layers"},
                       {"bidirectional", "it runs both ways"},
                       {"biases", "which biases there are"},
                       {"packed", "sequences are sorted by length and have no padding"},
                       {"states", "initial states are given, and final ones returned"},
                       {"training", "the call is made in training mode"}};
    return define({.name = name,
                   .fields = std::move(all),
                   .operands = {},
                   .rules = {&rnn_rules()},
                   .formula = rnn_formula,
                   .adjust = add_rnn_tensors,
                   .joint_shrinks = shrinks_of,
                   .blends = false},
                  std::move(traits));
  };
  return {op("rnn.fwd", fields + Fields{flag_field("training")},
             {.title = "forward recurrent layer",
              .spellings = {{"", "lstm lstm.fwd"}, {"cell=gru", "gru gru.fwd"}}}),
          op("rnn.bwd", fields,
             {.title = "backward recurrent layer",
              .spellings = {{"", "lstm.bwd"}, {"cell=gru", "gru.bwd"}},
              .is_gradient = true})};
}

}  // namespace dnnfuzz
