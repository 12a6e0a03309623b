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

void adjust(const Case& subject, Tensors& tensors) {
  const Attention attention(subject);
  if (attention.is_padded) {
    give_lengths(tensors, "query_count", attention.query_lengths);
    give_lengths(tensors, "key_count", attention.key_lengths);
  }
  if (find_tensor(tensors, "do") && attention.keys > 0 &&
      attention_backward_work(attention) > formula_work_limit)
    invent_forward_pass(subject, attention, tensors);
  if (!subject.is_set("logits") || attention.scale == 0 || attention.depth < 1) return;
  // Every product of a positive query and a negative key is then large and negative. Drawn values
  // are about 0.75 for real data, and 1 or 2 for exact data.
  const double typical_product =
      subject.word("data") == "exact" || subject.word("data") == "special" ? 2 : 0.56;
  tensors[attention_q].domain = tensors[attention_k].domain = Domain::positive;
  tensors[attention_k].factor =
      negative_logit / (typical_product * attention.scale * static_cast<double>(attention.depth));
}

bool has_length_outside(const Extents& lengths, int64_t full) {
  return std::ranges::any_of(lengths, [full](int64_t length) {
    return length < 0 || length > std::min(full, largest_int32);
  });
}

bool has_odd_stride(const Tensor& tensor) {
  if (tensor.is_statistic || tensor.type == ElementType::i32) return false;
  for (size_t axis = 0; axis + 1 < tensor.dims.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] % (16 / size_of(tensor.type)) != 0)
      return true;
  }
  return false;
}

bool is_row_major(const Tensor& tensor) {
  const Extents packed = packed_strides(tensor.dims);
  for (size_t axis = 0; axis < packed.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != packed[axis]) return false;
  }
  return true;
}

const Checks& rules() {
  using enum Demand;
  static const Checks rows{
      {{"attention.heads-divide", Api::graph, illegal, Allowed::either, Tier::plan,
        "frontend: key and value heads must divide the query heads"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.kv_heads > 0 && attention.heads % attention.kv_heads != 0;
       }},
      {{"attention.lengths-in-range", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "lengths are 32-bit data on the device, which no call can check"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_padded &&
                (has_length_outside(attention.query_lengths, attention.queries) ||
                 has_length_outside(attention.key_lengths, attention.keys));
       }},
      {{"attention.aligned", Api::graph, excluded, Allowed::either, Tier::plan,
        "the frontend declares 16 bytes for every tensor"},
       [](const Shapes& shapes) {
         return std::ranges::any_of(
             shapes.tensors, [](const Tensor& tensor) { return tensor.pointer_alignment() < 16; });
       }},
      {{"attention.aligned-rows", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: the strides of q, k, v, o and their gradients are multiples of 16 bytes"},
       [](const Shapes& shapes) { return std::ranges::any_of(shapes.tensors, has_odd_stride); }},
      {{"attention.packed-stats", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: before 9.26 the gradient reads the statistics as packed, whatever their strides",
        0, 92599},
       [](const Shapes& shapes) {
         return shapes.subject.op().name().ends_with(".bwd") && !is_row_major(shapes["stats"]);
       }},
      {{"attention.several-keys", Api::graph, excluded, Allowed::either, Tier::plan,
        "release notes of 9.18.1: the backward pass is not supported for one key"},
       [](const Shapes& shapes) {
         return shapes.subject.op().name().ends_with(".bwd") && shapes.subject.integer("keys") == 1;
       }},
      {{"attention.decode-without-mask", Api::graph, excluded, Allowed::either, Tier::plan,
        "release notes of 9.18.1: one query with grouped heads is to run without the causal mask"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_causal && attention.queries == 1 &&
                attention.heads != attention.kv_heads;
       }},
      {{"attention.lengths-positive", Api::graph, limit, Allowed::either, Tier::plan,
        "frontend: before 9.25, an engine for Hopper is wrong for a sample of length 0", 0, 92499},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_padded &&
                (any_below(attention.query_lengths, 1) || any_below(attention.key_lengths, 1));
       }},
      {{"attention.usual-depth", Api::graph, limit, Allowed::either, Tier::plan,
        "frontend: depths are multiples of 8, with a stride of 1"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.depth % 8 != 0 || attention.value_depth % 8 != 0 ||
                std::ranges::any_of(shapes.tensors, [](const Tensor& tensor) {
                  return tensor.strides.back() != 1;
                });
       }},
  };
  return rows;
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
      is_padded(dnnfuzz::is_padded(subject)),
      query_lengths(subject.extents("query_lengths")),
      key_lengths(subject.extents("key_lengths")) {}

Family attention_ops() {
  const auto batched = [](std::vector<Operand> operands) {
    for (Operand& operand : operands) operand = operand.batched();
    return operands;
  };
  const Fields fields = leading_fields(false, {"graph"}, {"bhsd", "bshd"}) +
                        Fields{integer_field("n", 1),
                               integer_field("heads", 1),
                               copy_of("kv_heads", "heads"),
                               integer_field("queries", 1),
                               integer_field("keys", 1),
                               integer_field("depth", 8),
                               copy_of("value_depth", "depth"),
                               derived_field("scale", FieldKind::real, usual_scale),
                               flag_field("causal"),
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
  // Thin enough that exact data does not put all of a row's weight on one key.
  const auto terms = [](const Case& subject) {
    return static_cast<int64_t>(precision_of(element_type(subject.word("type"))).exact_limit() /
                                16);
  };
  return {
      define({"attention.fwd",
              fields + Fields{flag_field("saved", true)},
              batched({input("q", q), input("k", k), input("v", v), output("o", o),
                       output("stats", rows).statistic().row_major().when("saved"), query_count,
                       key_count}),
              {&rules()},
              attention_forward,
              terms,
              adjust,
              joint_shrinks}),
      define(
          {"attention.bwd",
           fields,
           batched({input("q", q), input("k", k), input("v", v), input("o", o, Domain::derived),
                    input("stats", rows, Domain::derived).statistic().row_major(), input("do", o),
                    output("dq", q), output("dk", k), output("dv", v), query_count, key_count}),
           {&rules()},
           attention_backward,
           terms,
           adjust,
           joint_shrinks}),
  };
}

}  // namespace dnnfuzz
