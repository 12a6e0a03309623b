#include "generators/stream/opening.h"

#include "generators/ops/common.h"
#include "reference/core/op.h"
#include "reference/core/size_classes.h"

namespace dnnfuzz {
namespace {

/// An orthogonal array over the integers modulo 5: in its 25 rows any two of its six columns take
/// every pair of values. The fifth value is one more `small`.
SizeClass class_at(int64_t row, int64_t column) {
  constexpr int64_t order = 5;
  const int64_t value = column == order ? row / order : (row + column * (row / order)) % order;
  return value < size_class_count ? static_cast<SizeClass>(value) : SizeClass::small;
}

/// Multiples of 8 are common, since many engines take nothing else.
int64_t draw_size(Draw& draw, SizeClass size_class) {
  const int64_t unit = draw.pick<int64_t>({1, 8, 8});
  switch (size_class) {
    case SizeClass::one: return 1;
    case SizeClass::small: return unit == 1 ? draw.between(2, 17) : unit * draw.between(1, 3);
    case SizeClass::off_tile:
      return least_large_size + unit * draw.between(1, tile_size / unit - 1);
    case SizeClass::large: break;
  }
  return least_large_size + tile_size * draw.between(0, 2);
}

void set_size(Case& subject, const SizeField& field, int64_t size) {
  if (subject.field(field.name).kind == FieldKind::integer) {
    subject.set(field.name, size);
    return;
  }
  Extents sizes = subject.extents(field.name);
  sizes[std::min(field.axis, sizes.size() - 1)] = size;
  subject.set(field.name, sizes);
}

/// What the sizes demand of the other fields.
void make_legal(Case& subject) {
  const Traits& traits = subject.op().traits();
  if (!traits.window.empty()) {
    const int64_t window = window_of(subject).back();
    if (window > subject.extents("in").back()) subject.set("pad", Extents{0, window / 2});
  }
  traits.make_legal(subject);
}

}  // namespace

Case opening_case(Draw& draw, const Op& op, int64_t turn) {
  Case subject(op);
  const Words& apis = subject.field("api").words;
  const bool is_simplest = turn < simplest_turns;
  subject.set("api", is_simplest ? apis[to_size(turn) % apis.size()] : draw.pick(apis));
  if (turn >= simplest_turns / 2) subject.set("type", draw.pick({"f32", "f16", "bf16"}));
  if (const Words& types = op.traits().opening_types; !types.empty())
    subject.set("type", types.size() == 1 ? types.front() : draw.pick(types));
  if (!is_simplest) draw_word(draw, subject, "layout");
  for (int64_t column = 0;
       const SizeField& field : is_simplest ? std::vector<SizeField>{} : size_fields(op))
    set_size(subject, field, draw_size(draw, class_at(turn - simplest_turns, column++)));
  make_legal(subject);
  if (subject.has("heuristic") && !subject.is_legacy()) subject.set("heuristic", "a");
  return subject.normalize();
}

}  // namespace dnnfuzz
