// Ops over a batch of sequences: recurrent layers and the CTC loss.
#include "generators/draw/model_sizes.h"
#include "generators/ops/common.h"
#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

int64_t draw_steps(Draw& draw, const Case& subject, Scale scale) {
  if (scale == Scale::extreme && draw.chance(25)) return draw.boundary(largest_parameter(subject));
  if (scale == Scale::model) return draw_model_size(draw, 3, 10);
  if (scale == Scale::network) return draw.pick<int64_t>({1, 16, 35, 50, 128});
  return draw.between(1, scale == Scale::tiny ? 4 : 20);
}

/// Sets `n`, `steps` and `c`.
void draw_batch_of_sequences(Draw& draw, Case& subject, Scale scale) {
  const Scale base = draw_base_scale(draw, scale);
  int64_t batch =
      base == Scale::model ? draw_batch(draw) : draw.pick<int64_t>({1, 2, 2, 3, 4, 5, 8, 17});
  if (scale == Scale::extreme && draw.chance(20)) batch = draw.boundary(largest_parameter(subject));
  subject.set("n", batch)
      .set("steps", draw_steps(draw, subject, base))
      .set("c", draw_width(draw, subject, base));
  stretch_fields(draw, subject, scale, {"n", "steps", "c"});
}

Extents draw_step_counts(Draw& draw, int64_t least, int64_t most) {
  Extents lengths(to_size(draw.between(1, 5)));
  for (int64_t& length : lengths)
    length = std::max(least, draw.pick<int64_t>({least, most, most - 1, draw.between(least, most),
                                                 draw.between(least, most)}));
  return lengths;
}

void draw_arithmetic(Draw& draw, Case& subject) {
  if (subject.word("type") == "bf16" && draw.chance(70)) subject.set("type", "f32");
  if (subject.word("type") == "f16" && draw.chance(20)) subject.set("compute", "f16");
  if (subject.word("type") == "f16" && draw.chance(70)) subject.set("math", "tensor_op");
  if (subject.word("type") == "f32")
    subject.set("math", draw.pick({"default", "fma", "fma", "allow_conversion"}));
}

void empty_a_size(Draw& draw, Case& subject) {
  const char* field = subject.has("hidden") ? draw.pick({"n", "steps", "c", "hidden", "layers"})
                                            : draw.pick({"n", "steps", "c"});
  subject.set(field, not_positive(draw, subject));
}

const Violations& rnn_violations() {
  static const Violations table{
      {"an empty size", empty_a_size},
      {"a length outside the steps",
       [](Draw& draw, Case& subject) {
         subject.set("lengths",
                     Extents{draw.chance(50) ? negative(draw, subject)
                                             : saturating_add(subject.integer("steps"), 1)});
       }},
      {"a projection that widens",
       [](Draw& draw, Case& subject) {
         subject.set("projection", saturating_add(subject.integer("hidden"), draw.between(1, 8)));
       }},
      {"a projection of a GRU",
       [](Draw&, Case& subject) {
         subject.set("cell", "gru").set("hidden", int64_t{8}).set("projection", int64_t{4});
       }},
  };
  return table;
}

}  // namespace

Drawn draw_rnn(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  draw_arithmetic(draw, subject);
  draw_batch_of_sequences(draw, subject, scale);
  const int64_t hidden = draw_width(draw, subject, draw_base_scale(draw, scale));
  subject.set("cell", draw.pick({"lstm", "lstm", "lstm", "gru", "gru", "tanh", "relu"}))
      .set("hidden", hidden);
  if (subject.word("cell") == "lstm" && hidden > 1 && draw.chance(25))
    subject.set("projection",
                draw.pick<int64_t>({hidden / 2, hidden - 1, draw.between(1, hidden)}));
  subject.set("layers", scale == Scale::extreme && draw.chance(10)
                            ? draw.boundary(largest_int32)
                            : draw.pick<int64_t>({1, 1, 1, 2, 2, 3, 5}));
  draw_flag(draw, subject, "bidirectional", 35);
  draw_flag(draw, subject, "states", 60);
  if (subject.has("training")) draw_flag(draw, subject, "training", 50);
  if (draw.chance(30)) draw_word(draw, subject, "biases");
  if (draw.chance(25)) subject.set("packed", int64_t{1}).reset("layout");
  if (draw.chance(40)) {
    Extents lengths = draw_step_counts(draw, draw.chance(10) ? 0 : 1, subject.integer("steps"));
    if (subject.flag("packed") || draw.chance(50)) lengths.front() = subject.integer("steps");
    subject.set("lengths", lengths);
  }
  Drawn drawn = finish_case(draw, subject.normalize(), scale, rnn_violations());
  if (drawn.subject.integer("align") < 16 && draw.chance(90)) drawn.subject.reset("align");
  return drawn;
}

Drawn draw_ctc(Draw& draw, const Op& op, Scale scale) {
  Case subject = begin_case(draw, op);
  if (draw.chance(98)) subject.reset("type");
  draw_batch_of_sequences(draw, subject, scale);
  if (draw.chance(97)) subject.set("c", std::max<int64_t>(2, subject.integer("c")));
  int64_t shortest = subject.integer("steps");
  if (draw.chance(40)) {
    subject.set("lengths", draw_step_counts(draw, (shortest + 1) / 2, shortest));
    shortest = std::ranges::min(subject.extents("lengths"));
  }
  // Transcripts are a fraction of their sound; a few fill it, or do not fit.
  const int64_t longest = draw.pick<int64_t>(
      {shortest / 4, shortest / 2, shortest / 2, shortest, saturating_add(shortest, 1)});
  subject.set("label_lengths", draw_step_counts(draw, draw.chance(20) ? 0 : 1,
                                                std::clamp<int64_t>(longest, 1, 300)));
  draw_flag(draw, subject, "on_device", 50);
  return finish_case(draw, subject.normalize(), scale, {{"an empty size", empty_a_size}});
}

}  // namespace dnnfuzz
