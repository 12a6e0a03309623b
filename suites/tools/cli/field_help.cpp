#include "suites/tools/cli/field_help.h"

#include <fmt/core.h>

#include "reference/ops/meanings.h"
#include "reference/ops/spellings.h"
#include "reference/ops/table.h"

namespace dnnfuzz::cli {
namespace {

std::string values_of(const Field& field) {
  switch (field.kind) {
    case FieldKind::word: return join(field.words, ", ");
    case FieldKind::integer:
      return field.most == largest_int64 ? "a whole number"
                                         : fmt::format("{} to {}", field.least, field.most);
    case FieldKind::axes: return "one number, or one for each axis, as in 3x3";
    case FieldKind::list: return "a list, as in 4x2x1";
    case FieldKind::real: return "a real number";
    case FieldKind::text: break;
  }
  return "text";
}

void print_fields(const Op& op) {
  fmt::print("The fields of {}, {}\n\n  {:<16}{:<14}Meaning and values\n", op.name(),
             op.traits().title, "Field", "Default");
  Words tensors;
  Words endings;
  for (const Field& field : op.fields()) {
    const Words parts = split(field.name, '.');
    if (parts.size() == 1) {
      fmt::print("  {:<16}{:<13} {} ({})\n", field.name,
                 field.derive ? "from others" : value_text(field.fallback),
                 meaning_of(op, field.name), values_of(field));
      continue;
    }
    if (std::ranges::count(tensors, parts[0]) == 0) tensors.push_back(parts[0]);
    if (tensors.size() == 1) endings.push_back(field.name);
  }
  if (!tensors.empty())
    fmt::print("\nEach of the tensors {} has fields like {}.\n", join(tensors, ", "),
               join(endings, ", "));
}

}  // namespace

bool print_fields_of(Words arguments) {
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") == 0 || arguments.size() < 2)
    return false;
  const std::string name = op_spelled(split(lower_case(arguments.back()), ' ').front()).front();
  const auto found = std::ranges::find(all_ops(), name, &Op::name);
  if (found != all_ops().end()) print_fields(**found);
  return found != all_ops().end();
}

}  // namespace dnnfuzz::cli
