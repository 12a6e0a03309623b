#include "reference/core/ordinary.h"

#include "reference/core/op.h"

namespace dnnfuzz {

bool has_ordinary_sizes(const Case& subject) {
  constexpr int64_t ordinary_number = int64_t{1} << 16;
  for (const Field& field : subject.op().fields()) {
    const Value value = subject.value(field.name);
    if (field.kind == FieldKind::integer && field.name != "seed" &&
        std::get<int64_t>(value) > ordinary_number)
      return false;
    if (field.kind == FieldKind::axes &&
        std::ranges::max(std::get<Extents>(value)) > ordinary_number / 16)
      return false;
  }
  const Tensors tensors = subject.op().tensors(subject);
  return std::ranges::all_of(tensors,
                             [](const Tensor& tensor) { return tensor.bytes() <= largest_int32; });
}

bool is_ordinary(const Case& subject) {
  return has_ordinary_sizes(subject) && expectation_of(subject).broken.empty();
}

}  // namespace dnnfuzz
