#include "reference/ops/attention.h"

#include "reference/core/data.h"
#include "reference/ops/families.h"

namespace dnnfuzz {
namespace {

/// Past where f32's exponential underflows, at -88.7.
constexpr double negative_logit = -120;

DimsOf sequences(const char* heads, const char* length, const char* depth) {
  return [=](const Case& subject) -> Extents {
    const auto size = [&](const char* field) {
      return field == nullptr ? 1 : subject.integer(field);
    };
    return {subject.integer("n"), size(heads), size(length), size(depth)};
  };
}

bool is_padded(const Case& subject) {
  return subject.is_set("query_lengths") || subject.is_set("key_lengths");
}

Field copy_of(const char* name, const char* original) {
  return derived_field(name, FieldKind::integer,
                       [original](const Case& subject) { return subject.value(original); });
}

Field lengths_field(const char* name, const char* full) {
  return derived_field(name, FieldKind::list,
                       [full](const Case& subject) { return Extents{subject.integer(full)}; });
}

Value usual_scale(const Case& subject) {
  return 1 / std::sqrt(static_cast<double>(std::max<int64_t>(1, subject.integer("depth"))));
}

/// The statistics and the scores exclude each other.
Field saved_field() {
  Field field = flag_field("saved");
  field.derive = [](const Case& subject) { return Value(1 - subject.integer("scores")); };
  return field;
}

/// `bias_shape` has a letter for each axis that the bias has, and a 1 for each that it is shared
/// on.
Extents bias_dims_of(const Case& subject) {
  Extents dims = sequences("heads", "queries", "keys")(subject);
  const std::string shape = subject.word("bias_shape");
  for (size_t axis = 0; axis < dims.size(); ++axis)
    dims[axis] = shape[axis] == '1' ? 1 : dims[axis];
  return dims;
}

Extents sink_dims(const Case& subject) { return {1, subject.integer("heads"), 1, 1}; }

bool has_bias_gradient(const Case& subject) {
  return subject.flag("bias") && subject.flag("bias_grad");
}

void give_lengths(Tensors& tensors, const char* name, const Extents& lengths) {
  tensors[place_of(tensors, name)].given.assign(lengths.begin(), lengths.end());
}

/// In place of a forward pass that is too large for the host: any `o`, and statistics that keep the
/// weights of a row near their usual sum. Neighbours differ, so that reading the wrong one shows.
void invent_forward_pass(const Case& subject, const Attention& attention, Tensors& tensors) {
  constexpr int64_t period = 61;
  Tensor& stats = tensors[place_of(tensors, "stats")];
  stats.domain = tensors[attention_o].domain = Domain::any;
  const double usual = std::round(std::log(static_cast<double>(attention.keys))) +
                       (subject.is_set("logits") ? negative_logit : 0);
  for (int64_t row = 0; row < period; ++row)
    stats.given.push_back(usual + static_cast<double>(row * 25 % period) / 16);
}

/// Beside scores that are far below it, a sink would take all the weight, and leave nothing to
/// check.
void lower_sink(Tensor& sink) {
  sink.given = {negative_logit, negative_logit + 1.5, negative_logit - 2};
}

void adjust(const Case& subject, Tensors& tensors) {
  const Attention attention(subject);
  if (attention.is_padded) {
    give_lengths(tensors, "query_count", attention.query_lengths);
    give_lengths(tensors, "key_count", attention.key_lengths);
  }
  for (Tensor& tensor : tensors) {
    if (tensor.name.ends_with("bias") && subject.word("bias_shape").front() == '1')
      tensor.batch_axis.reset();
  }
  if (find_tensor(tensors, "do") && attention.keys > 0 &&
      attention_backward_work(attention) > formula_work_limit)
    invent_forward_pass(subject, attention, tensors);
  if (!subject.is_set("logits") || attention.scale == 0 || attention.depth < 1) return;
  if (attention.has_sink) lower_sink(tensors[place_of(tensors, "sink")]);
  // Every product of a positive query and a negative key is then large and negative. Drawn values
  // are about 0.75 for real data, and 1 or 2 for exact data.
  const double typical_product =
      subject.word("data") == "exact" || subject.word("data") == "special" ? 2 : 0.56;
  tensors[attention_q].domain = tensors[attention_k].domain = Domain::positive;
  tensors[attention_k].factor =
      negative_logit / (typical_product * attention.scale * static_cast<double>(attention.depth));
}

std::vector<Case> joint_shrinks(const Case& subject) {
  const Attention attention(subject);
  std::vector<Case> shrinks;
  if (attention.kv_heads > 1)
    shrinks.push_back(Case(subject)
                          .set("heads", attention.heads / attention.kv_heads)
                          .set("kv_heads", int64_t{1}));
  for (const auto& [full, list] :
       {std::pair{"queries", "query_lengths"}, std::pair{"keys", "key_lengths"}}) {
    Extents lengths = subject.extents(list);
    for (const int64_t length : lengths)
      shrinks.push_back(Case(subject).set(list, Extents{length}));
    const int64_t half = subject.integer(full) / 2;
    for (int64_t& length : lengths) length = std::min(length, half);
    shrinks.push_back(Case(subject).set(full, half).set(list, lengths));
  }
  // A window goes on hiding a key only if it shrinks with the sequences.
  if (attention.window > 1)
    shrinks.push_back(Case(subject)
                          .set("window", attention.window / 2)
                          .set("queries", divide_up(attention.queries, 2))
                          .set("keys", divide_up(attention.keys, 2)));
  for (const char* depth : {"depth", "value_depth"})
    shrinks.push_back(Case(subject).set(depth, int64_t{8}));
  return shrinks;
}

}  // namespace

Attention::Attention(const Case& subject)
    : n(subject.integer("n")),
      heads(subject.integer("heads")),
      kv_heads(subject.integer("kv_heads")),
      queries(subject.integer("queries")),
      keys(subject.integer("keys")),
      depth(subject.integer("depth")),
      value_depth(subject.integer("value_depth")),
      scale(subject.real("scale")),
      is_causal(subject.flag("causal")),
      window(subject.integer("window")),
      is_bottom_right(subject.word("diagonal") == "bottom_right"),
      is_padded(dnnfuzz::is_padded(subject)),
      has_bias(subject.flag("bias")),
      has_bias_gradient(dnnfuzz::has_bias_gradient(subject)),
      has_sink(subject.flag("sink")),
      bias_dims(bias_dims_of(subject)),
      query_lengths(subject.extents("query_lengths")),
      key_lengths(subject.extents("key_lengths")) {}

KeyRange Attention::seen_by(int64_t row) const {
  if (is_padding(row)) return {};
  const int64_t sample = sample_of(row);
  const int64_t diagonal =
      row % queries + (is_bottom_right ? keys_in(sample) - queries_in(sample) : 0);
  return {window > 0 ? std::max<int64_t>(0, diagonal - window + 1) : 0,
          is_causal ? std::min(keys_in(sample), diagonal + 1) : keys_in(sample)};
}

Family attention_ops() {
  const auto batched = [](std::vector<Operand> operands) {
    for (Operand& operand : operands) {
      if (!operand.name.ends_with("sink")) operand = operand.batched();
    }
    return operands;
  };
  const Fields fields =
      leading_fields(false, {"graph"}, {"bhsd", "bshd"}) +
      Fields{integer_field("n", 1),
             integer_field("heads", 1),
             copy_of("kv_heads", "heads"),
             integer_field("queries", 1),
             integer_field("keys", 1),
             integer_field("depth", 8),
             copy_of("value_depth", "depth"),
             derived_field("scale", FieldKind::real, usual_scale),
             flag_field("causal"),
             ranged_field("window", 0, 0, largest_int32),
             word_field("diagonal", {"top_left", "bottom_right"}),
             flag_field("bias"),
             word_field("bias_shape", {"bhss", "1hss", "b1ss", "11ss", "b11s", "111s"}),
             flag_field("sink"),
             lengths_field("query_lengths", "queries"),
             lengths_field("key_lengths", "keys"),
             word_field("logits", {"usual", "negative"})};
  const DimsOf q = sequences("heads", "queries", "depth");
  const DimsOf k = sequences("kv_heads", "keys", "depth");
  const DimsOf v = sequences("kv_heads", "keys", "value_depth");
  const DimsOf o = sequences("heads", "queries", "value_depth");
  const DimsOf rows = sequences("heads", "queries", nullptr);
  const Operand query_count = input("query_count", sequences(nullptr, nullptr, nullptr))
                                  .typed(ElementType::i32)
                                  .when(is_padded);
  const Operand key_count =
      input("key_count", query_count.dims).typed(ElementType::i32).when(is_padded);
  const Operand bias = input("bias", bias_dims_of).row_major().when("bias");
  const Operand sink = input("sink", sink_dims).statistic().row_major().when("sink");
  const auto by_row = [&](const char* name, const char* flag) {
    return output(name, rows).statistic().row_major().when(flag);
  };
  // Thin enough that exact data does not put all of a row's weight on one key.
  const auto terms = [](const Case& subject) {
    return static_cast<int64_t>(precision_of(element_type(subject.word("type"))).exact_limit() /
                                16);
  };
  return {
      define({"attention.fwd",
              fields + Fields{flag_field("scores"), saved_field(),
                              word_field("form", {"composite", "unified"})},
              batched({input("q", q), input("k", k), input("v", v), output("o", o),
                       by_row("stats", "saved"), query_count, key_count, bias, sink,
                       by_row("max", "scores"), by_row("sum_exp", "scores")}),
              {&attention_rules()},
              attention_forward,
              terms,
              adjust,
              joint_shrinks}),
      define(
          {"attention.bwd",
           fields + Fields{flag_field("bias_grad"), flag_field("deterministic")},
           batched({input("q", q), input("k", k), input("v", v), input("o", o, Domain::derived),
                    input("stats", rows, Domain::derived).statistic().row_major(), input("do", o),
                    output("dq", q), output("dk", k), output("dv", v), query_count, key_count, bias,
                    sink, output("dbias", bias_dims_of).row_major().when(has_bias_gradient),
                    output("dsink", sink_dims).statistic().row_major().when("sink")}),
           {&attention_rules()},
           attention_backward,
           terms,
           adjust,
           joint_shrinks}),
  };
}

}  // namespace dnnfuzz
