#include "reference/ops/attention.h"

#include "reference/core/data.h"
#include "reference/ops/attention_patterns.h"
#include "reference/ops/attention_storage.h"
#include "reference/ops/families.h"
#include "reference/ops/scales.h"

namespace dnnfuzz {
namespace {

/// Past where f32's exponential underflows, at -88.7.
constexpr double negative_logit = -120;

bool is_padded(const Case& subject) {
  return is_cumulative(subject) || subject.is_set("query_lengths") ||
         subject.is_set("key_lengths") || subject.flag("ragged") || subject.uses("page");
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
  Extents dims{subject.integer("n"), subject.integer("heads"), subject.integer("queries"),
               subject.integer("keys")};
  const std::string shape = subject.word("bias_shape");
  for (size_t axis = 0; axis < dims.size(); ++axis)
    dims[axis] = shape[axis] == '1' ? 1 : dims[axis];
  return dims;
}

Extents sink_dims(const Case& subject) { return {1, subject.integer("heads"), 1, 1}; }

bool has_bias_gradient(const Case& subject) {
  return subject.flag("bias") && subject.flag("bias_grad");
}

void give_lengths(const Case& subject, Tensor& tensor, const Extents& lengths) {
  if (!is_cumulative(subject)) return tensor.given.assign(lengths.begin(), lengths.end());
  tensor.batch_axis.reset();
  tensor.table = [lengths](int64_t sample) {
    return static_cast<double>(repeating_sum(lengths, sample));
  };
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

/// Every product of a positive query and a negative key is then large and negative.
void lower_logits(const Case& subject, const Attention& attention, Tensors& tensors) {
  // Beside such scores a sink would take all the weight, and leave nothing to check.
  if (attention.has_sink)
    tensors[place_of(tensors, "sink")].given = {negative_logit, negative_logit + 1.5,
                                                negative_logit - 2};
  // Drawn values are about 0.75 for real data, and 1 or 2 for exact data and for block scales.
  const double typical_product =
      (has_integer_data(subject) || subject.word("data") == "special" ? 2 : 0.56) *
      (attention.has_blocks ? 2.25 : 1);
  const double factor =
      negative_logit / (typical_product * attention.scale * static_cast<double>(attention.depth));
  tensors[attention_q].domain = tensors[attention_k].domain = Domain::positive;
  // FP8 sums have few bits, and are exact only for whole numbers.
  tensors[attention_k].factor = attention.has_blocks ? std::floor(factor) : factor;
  if (const auto descale = find_tensor(tensors, "descale_k")) {
    const double of_queries = tensors[place_of(tensors, "descale_q")].given.front();
    tensors[*descale].given = {round_to(ElementType::f32, -factor / of_queries)};
    tensors[attention_k].factor = -1;
  }
}

void adjust(const Case& subject, Tensors& tensors) {
  const Attention attention(subject);
  if (attention.is_padded) {
    give_lengths(subject, tensors[place_of(tensors, "query_count")], attention.query_lengths);
    give_lengths(subject, tensors[place_of(tensors, "key_count")], attention.key_lengths);
  }
  for (Tensor& tensor : tensors) {
    // By cudnn-frontend's test/python/sdpa/fp16.py, even where determinism is asked for.
    tensor.is_nondeterministic = tensor.name == "dsink";
    if (tensor.name.ends_with("bias") && subject.word("bias_shape").front() == '1')
      tensor.batch_axis.reset();
  }
  add_sequence_tables(subject, tensors);
  if (attention.dropout != 0) add_dropout(subject, tensors);
  if (attention.is_fp8) add_attention_scales(subject, tensors);
  if (is_gradient(subject) && attention.keys > 0 &&
      attention_backward_work(attention) > formula_work_limit)
    invent_forward_pass(subject, attention, tensors);
  if (subject.is_set("logits") && attention.scale != 0 && attention.depth > 0)
    lower_logits(subject, attention, tensors);
  attention::lay_pattern(subject, tensors);
}

/// With the mask reported, and cut down in batch, heads and at last queries until the host can hold
/// that mask.
Case with_reported_mask(Case subject) {
  constexpr int64_t most_elements = int64_t{8} << 20;
  const Attention whole(subject);
  subject.set("dropout_mask", "reported");
  const int64_t matrices =
      most_elements / std::max<int64_t>(1, saturating_multiply(whole.queries, whole.keys));
  if (matrices >= saturating_multiply(whole.n, whole.heads)) return subject.normalize();
  const int64_t sharers = std::clamp<int64_t>(matrices, 1, whole.sharers());
  const int64_t queries = std::clamp<int64_t>(most_elements / whole.keys, 1, whole.queries);
  subject.set("n", int64_t{1})
      .set("heads", sharers)
      .set("kv_heads", int64_t{1})
      .set("queries", queries);
  if (subject.is_set("query_lengths"))
    subject.set("query_lengths", Extents{std::min(queries, whole.queries_in(0))});
  if (subject.is_set("key_lengths")) subject.set("key_lengths", Extents{whole.keys_in(0)});
  return subject.normalize();
}

Formula attention_formula(const Case& subject, const Tensors& tensors) {
  const bool is_exact = attention::pattern_of(subject, tensors) != attention::Pattern::none;
  const auto forward = is_exact ? exact_attention_forward : attention_forward;
  const auto backward = is_exact ? exact_attention_backward : attention_backward;
  Formula formula = (is_gradient(subject) ? backward : forward)(subject, tensors);
  formula.exact_data = attention::possible_patterns(subject, tensors);
  if (subject.real("dropout") != 0 && subject.word("dropout_mask") == "hidden")
    formula.telling_case = with_reported_mask(subject);
  return formula;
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
    shrinks.push_back(Case(subject).set(depth, int64_t{attention.is_fp8 ? 16 : 8}));
  return shrinks;
}

Field needing(Words names, Field field) {
  field.needs = std::move(names);
  return field;
}

Fields shared_fields() {
  return leading_fields(false, {"graph"}, {"bhsd", "bshd"}) +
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
                needing({"causal", "window"}, word_field("diagonal", {"top_left", "bottom_right"})),
                flag_field("bias"),
                needing({"bias"},
                        word_field("bias_shape", {"bhss", "1hss", "b1ss", "11ss", "b11s", "111s"})),
                flag_field("sink"),
                lengths_field("query_lengths", "queries"),
                lengths_field("key_lengths", "keys"),
                word_field("logits", {"usual", "negative"}),
                flag_field("ragged"),
                word_field("padded", {"none", "queries", "keys", "stats"}),
                needing({"ragged"}, ranged_field("gap", 0, 0, largest_int32)),
                word_field("offsets", {"i64", "i32"}),
                real_field("dropout", 0),
                needing({"dropout"}, word_field("dropout_mask", {"reported", "given", "hidden"})),
                block_field()};
}

Field form_field(const char* name) { return word_field(name, {"composite", "unified"}); }

/// The forward pass whose dropout mask a gradient must repeat.
Field forward_field() {
  Field field = form_field("forward");
  field.derive = [](const Case& subject) { return subject.value("form"); };
  return field;
}

/// Ragged tensors keep the heads of a token together.
Operand sequences(const char* name, Role role, Domain domain = Domain::any) {
  Operand operand{name, role,
                  [name](const Case& subject) { return Sequences(subject, name).stored_dims(); },
                  domain};
  operand.layout = [name](const Case& subject) {
    return storage_of(subject, name) == Storage::ragged ? Value("bshd") : subject.value("layout");
  };
  return operand.batched().retypable();
}

Operand by_row(const char* name, Role role, Domain domain = Domain::any) {
  Operand operand = sequences(name, role, domain).statistic().row_major();
  operand.layout = [name](const Case& subject) {
    return Value(storage_of(subject, name) == Storage::ragged ? "bshd" : "bhsd");
  };
  return operand;
}

/// The results of MXFP8 have 16 bits, and the others the type that this field gives.
std::function<ElementType(const Case&)> result_like(const char* field) {
  return [field](const Case& subject) {
    return subject.is_set("block") ? ElementType::bf16 : element_type(subject.word(field));
  };
}

Operand counts(const char* name) {
  const DimsOf dims = [](const Case& subject) {
    return Extents{saturating_add(subject.integer("n"), is_cumulative(subject) ? 1 : 0), 1, 1, 1};
  };
  return input(name, dims).typed(ElementType::i32).batched().when(is_padded);
}

/// Thin enough that exact data does not put all of a row's weight on one key.
int64_t terms_of(const Case& subject) {
  const ElementType type =
      has_fp8_type(subject) ? ElementType::bf16 : element_type(subject.word("type"));
  return static_cast<int64_t>(precision_of(type).exact_limit() / 16);
}

}  // namespace

bool is_cumulative(const Case& subject) {
  return subject.uses("cumulative") && subject.is_set("form");
}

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
      dropout(subject.real("dropout")),
      is_ragged(subject.flag("ragged")),
      is_paged(subject.uses("page")),
      is_fp8(has_fp8_type(subject)),
      has_blocks(is_fp8 && subject.is_set("block")),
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
  using enum Role;
  const Operand q = sequences("q", input);
  const Operand k = sequences("k", input);
  const Operand v = sequences("v", input);
  const Operand bias =
      Operand{"bias", input, bias_dims_of}.row_major().batched().retypable().when("bias");
  const Operand sink = Operand{"sink", input, sink_dims}.statistic().row_major().when("sink");
  const auto gradient = [](const char* name) {
    return sequences(name, output).typed(result_like("do.type"));
  };
  const std::vector rules{&attention_rules(), &attention_storage_rules(),
                          &unified_attention_rules(), &attention_type_rules(), &block_rules()};
  return {
      define(
          {"attention.fwd",
           shared_fields() +
               Fields{ranged_field("page", 0, 0, largest_int32),
                      needing({"page"}, ranged_field("shared_pages", 0, 0, largest_int32)),
                      flag_field("scores"), saved_field(), form_field("form"),
                      needing({"form"}, flag_field("cumulative"))},
           {q, k, v, sequences("o", output).typed(result_like("type")),
            by_row("stats", output).when("saved"), counts("query_count"), counts("key_count"), bias,
            sink, by_row("max", output).when("scores"), by_row("sum_exp", output).when("scores")},
           rules,
           attention_formula,
           terms_of,
           adjust,
           joint_shrinks,
           {"flat", "peaked", "graded"}},
          attention_traits({.title = "forward attention",
                            .spellings = {{"", "attention attention.forward sdpa sdpa.fwd mha"}}})),
      define(
          {"attention.bwd",
           shared_fields() + Fields{flag_field("totals"), flag_field("bias_grad"),
                                    flag_field("deterministic"), form_field("form"),
                                    forward_field()},
           {q, k, v, sequences("o", input, Domain::derived).typed(result_like("type")),
            by_row("stats", input, Domain::derived), sequences("do", input), gradient("dq"),
            gradient("dk"), gradient("dv"), counts("query_count"), counts("key_count"), bias, sink,
            Operand{"dbias", output, bias_dims_of}.row_major().batched().retypable().when(
                has_bias_gradient),
            Operand{"dsink", output, sink_dims}.statistic().row_major().when("sink")},
           rules,
           attention_formula,
           terms_of,
           adjust,
           joint_shrinks,
           {"flat"}},
          attention_traits({.title = "backward attention",
                            .spellings = {{"", "attention.backward sdpa.bwd"}},
                            .is_gradient = true})),
  };
}

}  // namespace dnnfuzz
