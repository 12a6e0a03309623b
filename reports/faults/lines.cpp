#include "reports/faults/lines.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"

namespace dnnfuzz {

std::optional<Case> case_of(const std::string& line) {
  try {
    return parse_case(line);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

const Op* op_named(const std::string& name) {
  const auto found = std::ranges::find(all_ops(), name, &Op::name);
  return found == all_ops().end() ? nullptr : *found;
}

const Traits& traits_in(const std::string& line) {
  static const Traits unknown{"an op of a later release"};
  const Op* op = op_named(op_in(line));
  return op == nullptr ? unknown : op->traits();
}

std::string_view setting_in(std::string_view line, std::string_view field) {
  const std::string start = fmt::format(" {}=", field);
  const size_t place = line.find(start);
  if (place == std::string_view::npos) return {};
  line.remove_prefix(place + start.size());
  return line.substr(0, line.find(' '));
}

int64_t tensor_bytes(const std::string& line) {
  const std::optional<Case> subject = case_of(line);
  int64_t bytes = 0;
  for (const Tensor& tensor : subject ? subject->op().tensors(*subject) : Tensors{})
    bytes = saturating_add(bytes, tensor.bytes());
  return bytes;
}

}  // namespace dnnfuzz
