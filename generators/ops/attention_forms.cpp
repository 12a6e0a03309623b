#include "generators/ops/attention_forms.h"

#include <bit>

#include "generators/ops/common.h"
#include "reference/ops/attention.h"

namespace dnnfuzz {
namespace {

/// Models have powers of 2. Faults sit where the window's edge meets a tile's, or the last key.
int64_t draw_window(Draw& draw, int64_t keys) {
  keys = std::clamp<int64_t>(keys, 1, largest_int32 - 1);
  const auto bits = static_cast<int64_t>(std::bit_width(to_size(keys)));
  const int64_t power = int64_t{1} << draw.between(0, bits - 1);
  return draw.pick<int64_t>({power, power, power + 1, draw.between(1, keys), keys, keys + 1});
}

/// The frontend refuses these masks where a query might see no key, unless there are lengths.
void draw_band(Draw& draw, Case& subject) {
  const Attention attention(subject);
  if (!attention.is_padded && attention.queries > attention.keys) return;
  if (draw.chance(attention.is_causal ? 35 : 12))
    subject.set("window", draw_window(draw, attention.keys));
  if ((attention.is_causal || subject.integer("window") > 0) && draw.chance(40))
    subject.set("diagonal", "bottom_right");
}

void draw_bias(Draw& draw, Case& subject) {
  const Attention attention(subject);
  if ((attention.is_causal && attention.is_bottom_right) || !draw.chance(25)) return;
  subject.set("bias", int64_t{1});
  draw_word(draw, subject, "bias_shape");
  if (subject.has("bias_grad")) draw_flag(draw, subject, "bias_grad", 50);
}

}  // namespace

void draw_attention_forms(Draw& draw, Case& subject) {
  const bool is_forward = subject.has("form");
  if (is_forward && !subject.flag("causal") && draw.chance(35)) {
    subject.set("form", "unified");
    return;
  }
  draw_band(draw, subject);
  draw_bias(draw, subject);
  if (!is_forward || subject.integer("queries") > 1) draw_flag(draw, subject, "sink", 15);
  if (!is_forward) draw_flag(draw, subject, "deterministic", 25);
  if (is_forward && draw.chance(10)) subject.set("scores", int64_t{1}).reset("saved");
}

void draw_unruly_forms(Draw& draw, Case& subject) {
  for (const char* flag : {"bias", "sink", "scores", "saved"}) {
    if (subject.has(flag)) draw_flag(draw, subject, flag, 50);
  }
  if (draw.chance(50)) subject.set("window", draw_window(draw, subject.integer("keys")));
  if (subject.flag("causal") || subject.integer("window") > 0) draw_word(draw, subject, "diagonal");
  if (subject.has("form") && draw.chance(15)) subject.set("form", "unified");
}

}  // namespace dnnfuzz
