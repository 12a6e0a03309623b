#include "reports/view/ticket/case_in_words.h"

#include <fmt/core.h>

#include "reference/ops/meanings.h"
#include "reports/view/text/escape.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

std::string type_in_words(ElementType type) {
  static const Words names{"float",    "half",     "bfloat16", "double", "int8",
                           "FP8 E4M3", "FP8 E5M2", "FP8 E8M0", "int32",  "int64"};
  return names.at(static_cast<size_t>(type));
}

std::string call_in_words(const Case& subject) {
  const std::string& title = subject.op().traits().title;
  const std::optional<std::string> engine =
      subject.has("engine") ? subject.named_engine() : std::nullopt;
  std::string text = fmt::format("The operation is {}, in the {} API", title,
                                 subject.is_legacy() ? "legacy" : "graph (backend)");
  if (!engine || *engine == "only") return text + ".";
  if (subject.is_legacy()) return text + ", with the algorithm " + upper_case(*engine) + ".";
  const Words parts = split(*engine, ',');
  text += ", on engine " + parts.front();
  for (size_t place = 1; place < parts.size(); ++place)
    text += (place == 1 ? " with the knobs " : ", ") +
            join(split(upper_case(parts[place]), ':'), " = ");
  return text + ".";
}

std::string tensors_in_words(const Case& subject) {
  std::string text =
      "| Tensor | Role | Type | Dimensions | Strides | Alignment |\n|---|---|---|---|---|---|\n";
  for (const Tensor& tensor : subject.op().tensors(subject)) {
    text += fmt::format("| {} | {}{} | {} | [{}] | [{}] | {} |\n", markdown_text(tensor.name),
                        tensor.role == Role::input ? "input" : "output",
                        tensor.shares.empty() ? "" : ", in the buffer of " + tensor.shares,
                        type_in_words(tensor.type), join(tensor.dims, ", "),
                        join(tensor.strides, ", "), counted(tensor.pointer_alignment(), "byte"));
  }
  return text;
}

std::string settings_in_words(const Case& subject, const Words& matter) {
  const Words told{"api", "type", "align", "engine", "dims", "strides", "seed"};
  std::string text;
  for (const Field& field : subject.op().fields()) {
    const bool is_of_one_tensor = field.name.find('.') != std::string::npos;
    // The meaning of a feature that is off would read as if it were on.
    const bool is_choice_of_note =
        field.kind == FieldKind::word &&
        (field.name == "mode" || std::ranges::count(matter, field.name) > 0);
    const bool is_of_note = subject.is_set(field.name) || is_choice_of_note;
    if (is_of_one_tensor || !is_of_note || std::ranges::count(told, field.name) > 0) continue;
    text += fmt::format("- {}: {}\n",
                        markdown_code(field.name + "=" + value_text(subject.value(field.name))),
                        markdown_text(meaning_of(subject.op(), field.name)));
  }
  return text;
}

}  // namespace

std::string case_in_words(const Case& subject, const Words& matter) {
  const std::string settings = settings_in_words(subject, matter);
  return markdown_text(call_in_words(subject)) + "\n\n" + tensors_in_words(subject) + "\n" +
         (settings.empty() ? "" : settings + "\n");
}

}  // namespace dnnfuzz
