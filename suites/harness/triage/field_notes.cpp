#include "suites/harness/triage/field_notes.h"

#include <set>

#include "reference/core/errors.h"
#include "reference/core/op.h"
#include "reference/core/size_classes.h"

namespace dnnfuzz {
namespace {

std::vector<Value> variations_of(const Case& subject, const Field& field) {
  std::vector<Value> values{Case(subject).reset(field.name).value(field.name)};
  const Value value = subject.value(field.name);
  if (field.kind == FieldKind::word) values.assign(field.words.begin(), field.words.end());
  if (field.kind == FieldKind::real) values.emplace_back(2.0);
  if (const auto* number = std::get_if<int64_t>(&value))
    values.emplace_back(*number == 0 ? 1 : saturating_multiply(*number, 2));
  if (field.kind == FieldKind::axes) {
    Extents numbers = std::get<Extents>(value);
    for (int64_t& number : numbers) number = saturating_add(number, 1);
    values.emplace_back(numbers);
  }
  std::erase(values, value);
  return values;
}

/// A variation that breaks a rule of its own would hide the fault for another reason.
std::optional<Case> vary(const Case& subject, const Field& field, const Value& value) {
  try {
    const Case changed = Case(subject).set(field.name, value).normalize();
    const bool breaks_more =
        expectation_of(changed).broken.size() > expectation_of(subject).broken.size();
    return breaks_more ? std::nullopt : std::optional(changed);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

/// A case of few elements can come out right by what its data happens to be.
bool is_cured_by_luck(const Case& shrunk, const Field& field, const Value& cure,
                      const ShrinkGoal& goal) {
  return shrunk.has("seed") && std::ranges::any_of(Extents{1, 2, 3}, [&](int64_t step) {
           return goal.still_fails(Case(shrunk)
                                       .set(field.name, cure)
                                       .set("seed", shrunk.integer("seed") ^ step)
                                       .normalize());
         });
}

/// At their defaults, a tensor's fields repeat the case's, and the others here say nothing about
/// the problem.
bool is_worth_varying(const Case& subject, const Field& field) {
  if (field.name == "api") return false;
  return subject.is_set(field.name) ||
         (field.tensor.empty() && field.name != "seed" && field.purpose != Purpose::engine_choice &&
          field.purpose != Purpose::check);
}

/// Empty for a field that only chooses how a case is tried, or that the signature has.
std::string need_for(const Case& subject, const Field& field) {
  const std::string name = field.name.substr(field.name.find('.') + 1);
  if (!subject.is_set(field.name) || field.purpose == Purpose::data ||
      field.purpose == Purpose::engine_choice || name == "api" || name == "graph")
    return "";
  if (name == "align" || name == "offset") return "alignment";
  if (name == "layout" || name == "strides") return "layout";
  const std::vector<SizeField> sizes = size_fields(subject.op());
  if (std::ranges::count(sizes, name, &SizeField::name) > 0) return "sizes";
  return field.kind == FieldKind::word ? field.name + "=" + subject.word(field.name) : field.name;
}

}  // namespace

Fingerprint needs_of(const Case& shrunk) {
  std::set<std::string> needs;
  for (const Field& field : shrunk.op().fields()) needs.insert(need_for(shrunk, field));
  needs.erase("");
  if (needs.empty()) needs.insert("nothing");
  return {Fingerprint::needs, {needs.begin(), needs.end()}};
}

bool has_needs(const Case& subject, const Finding& finding) {
  if (finding.fingerprint.kind != Fingerprint::needs) return true;
  Words has = needs_of(subject).parts;
  has.emplace_back("nothing");
  // Another word may do as well as the one that shrinking chose.
  for (const FieldNote& note : finding.fields) {
    const std::string name = note.field();
    if (subject.has(name) && std::ranges::count(note.keeps, value_text(subject.value(name))) > 0)
      has.push_back(note.setting);
  }
  return std::ranges::all_of(finding.fingerprint.parts, [&](const std::string& need) {
    return std::ranges::count(has, need) > 0;
  });
}

std::vector<FieldNote> vary_fields(const Case& subject, const ShrinkGoal& goal,
                                   const std::function<bool(const Case&)>& has_other_fault) {
  std::vector<Field> fields = subject.op().fields();
  std::erase_if(fields, [&](const Field& field) {
    return field.name == goal.pinned || !is_worth_varying(subject, field);
  });
  std::ranges::stable_partition(fields,
                                [&](const Field& field) { return subject.is_set(field.name); });
  std::vector<FieldNote> notes;
  for (const Field& field : fields) {
    FieldNote note{field.name + "=" + value_text(subject.value(field.name)), {}, {}};
    for (const Value& value : variations_of(subject, field)) {
      const std::optional<Case> changed = vary(subject, field, value);
      if (!changed || goal.is_out_of_time()) continue;
      if (goal.still_fails(*changed)) {
        note.keeps.push_back(value_text(value));
      } else {
        (has_other_fault(*changed) ? note.trades : note.cures).push_back(value_text(value));
      }
    }
    if (note.cures.size() + note.keeps.size() + note.trades.size() > 0) notes.push_back(note);
  }
  return notes;
}

std::optional<Uncured> find_uncured(const Case& original, const Case& shrunk,
                                    const std::vector<FieldNote>& notes, const ShrinkGoal& goal) {
  for (const FieldNote& note : notes) {
    const Field& field = shrunk.field(note.field());
    // These choose how a case is tried, and not what it asks for.
    if (field.purpose == Purpose::data || field.purpose == Purpose::engine_choice) continue;
    const Value usual = Case(shrunk).reset(field.name).value(field.name);
    for (const Value& value : variations_of(shrunk, field)) {
      if (std::ranges::count(note.cures, value_text(value)) == 0) continue;
      const std::optional<Case> changed = vary(original, field, value == usual ? Value{} : value);
      if (changed && !goal.is_out_of_time() && goal.still_fails(*changed) &&
          !is_cured_by_luck(shrunk, field, value, goal))
        return Uncured{*changed, field.name};
    }
  }
  return std::nullopt;
}

}  // namespace dnnfuzz
