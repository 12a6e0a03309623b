#include "generators/stream/stream.h"

#include "generators/stream/fit.h"
#include "generators/stream/mutate.h"
#include "generators/stream/opening.h"
#include "reference/core/errors.h"
#include "reference/core/practical.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"

namespace dnnfuzz {
namespace {

/// A fitted or practical case is drawn again until it is one, which takes a few tries.
constexpr int most_tries = 60;

/// In parts of a hundred, by Scale. A planner spends half of its cases on extreme numbers, since
/// its crashes lie there and cost no kernel.
std::vector<Scale> usual_scales(Machine::Kind kind, bool is_practical) {
  static const std::array<Extents, 3> shares{
      {{8, 8, 6, 48, 21, 6, 3}, {20, 20, 10, 50, 0, 0, 0}, {10, 14, 10, 12, 42, 8, 4}}};
  std::vector<Scale> scales;
  for (size_t place = 0; place < scale_names().size(); ++place) {
    const auto scale = static_cast<Scale>(place);
    if (!is_practical || scale != Scale::extreme)
      scales.insert(scales.end(), to_size(shares.at(kind)[place]), scale);
  }
  return scales;
}

/// So that each case of the run has what it is asked to check.
void keep_ops_with(const std::vector<Property>& properties, Ops& ops) {
  const char* field = properties == std::vector{Property::reload} ? "reload" : "threads";
  std::erase_if(ops, [&](const Op* op) { return !op->place_of(field); });
  if (ops.empty()) throw InputError("none of the ops of --op has that property");
}

}  // namespace

CaseStream::CaseStream(Recipe recipe)
    : recipe_(std::move(recipe)), properties_(parse_properties(recipe_.checks)) {
  Words names = scale_names();
  names.insert(names.end(), {"all", "practical"});
  bool has_all = false;
  for (const std::string& name : split(lower_case(recipe_.sizes), ',')) {
    const size_t place = find_word("size", std::string(trim(name)), names);
    if (place < scale_names().size()) weighted_scales_.push_back(static_cast<Scale>(place));
    is_practical_ = is_practical_ || names[place] == "practical";
    has_all = has_all || names[place] == "all";
  }
  Ops ops = match_ops(recipe_.ops);
  if (!properties_.empty()) keep_ops_with(properties_, ops);
  if (has_all || weighted_scales_.empty()) {
    weighted_scales_ = usual_scales(recipe_.machine.kind, is_practical_);
    opening_ops_ = ops;
  }
  int64_t weights = 0;
  for (const Op* op : ops) ops_[weights += generator_of(*op).weight(recipe_.machine.kind)] = op;
  const size_t dropped = std::erase_if(recipe_.corpus, [&](const std::string& line) {
    return std::ranges::count(ops, &find_op(line.substr(0, line.find(' ')))) == 0;
  });
  if (dropped > 0 && recipe_.corpus.empty())
    throw InputError("no case of the corpus matches --op " + excerpt(recipe_.ops));
}

/// A budget that a user has lowered does not make a case impractical, and a card has room for the
/// largest budget twice.
bool CaseStream::allows(const Case& subject) const {
  return !is_practical_ ||
         is_practical(subject, std::max(2 * recipe_.machine.memory, int64_t{4} << 30));
}

/// The ops take turns, so that a short run has the simplest cases of all.
Case CaseStream::opening_at(Draw& draw, int64_t index) const {
  const int64_t turn = index / std::ssize(opening_ops_);
  Case subject = opening_case(draw, *opening_ops_[to_size(index) % opening_ops_.size()], turn);
  // Without a GPU, compiling them all would take the first minutes of a run.
  const bool compiles = turn == 0 || (recipe_.machine.kind == Machine::gpu &&
                                      !subject.op().traits().is_convolution());
  if (subject.has("compile") && !subject.is_legacy() && !compiles)
    subject.set("compile", int64_t{0});
  if (!properties_.empty()) draw_property(draw, subject, recipe_.machine, properties_);
  return subject.normalize();
}

Drawn CaseStream::draw_case(Draw& draw, const Op& op, Scale scale) const {
  const Machine budget =
      is_fitted(scale) ? draw_budget(draw, recipe_.machine, scale) : recipe_.machine;
  for (int tries = 1;; ++tries) {
    Drawn drawn = generator_of(op).draw(draw, op, tries > most_tries ? Scale::small : scale);
    Case& subject = drawn.subject;
    const bool lacks_plan = properties_ == std::vector{Property::reload} && subject.is_legacy();
    if (!allows(subject) || lacks_plan) continue;
    if (is_fitted(scale) && tries <= most_tries &&
        !(drawn.violation.empty() ? fits(subject, budget) : tries == 1))
      continue;
    if (drawn.violation.empty()) draw_effort(draw, subject, scale, recipe_.machine);
    if (drawn.violation.empty()) draw_property(draw, subject, recipe_.machine, properties_);
    if (is_practical_) keep_to_offers(draw, subject.normalize());
    subject.normalize();
    return drawn;
  }
}

Case CaseStream::neighbour_of_corpus(Draw& draw) const {
  Case original = parse_case(draw.pick(recipe_.corpus));
  for (int tries = 0; tries < most_tries; ++tries) {
    Case changed = mutate(draw, original);
    if (!allows(changed)) continue;
    if (!properties_.empty() && expectation_of(changed).is_legal())
      draw_property(draw, changed, recipe_.machine, properties_);
    return changed.normalize();
  }
  return original;
}

Drawn CaseStream::at(int64_t index) const {
  if (index < corpus_size()) return {parse_case(recipe_.corpus[to_size(index)])};
  Draw draw(recipe_.seed, index);
  if (!recipe_.corpus.empty()) return {neighbour_of_corpus(draw)};
  if (index < opening_turns * std::ssize(opening_ops_)) return {opening_at(draw, index)};
  const Op& op = *ops_.lower_bound(draw.between(1, ops_.rbegin()->first))->second;
  return draw_case(draw, op, draw.pick(weighted_scales_));
}

}  // namespace dnnfuzz
