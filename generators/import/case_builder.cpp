#include "generators/import/case_builder.h"

#include <fmt/core.h>

#include <charconv>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reference/ops/spellings.h"
#include "reference/ops/table.h"

namespace dnnfuzz::paste {
namespace {

bool fits(const Shape& shape, std::string_view layout) {
  if (shape.strides.empty()) return shape.layout.empty() || shape.layout == layout;
  return shape.strides == packed_strides(shape.dims, layout);
}

/// Positive for a tensor that speaks for the op's second layout, and negative for its first. A bias
/// or a statistic, which is nearly the same in both, counts for little.
int64_t vote_of(const Shape& shape, const Words& layouts) {
  const int64_t long_axes = std::ssize(shape.dims) - std::ranges::count(shape.dims, 1);
  const int64_t weight = 1 + long_axes * long_axes;
  const bool is_first = fits(shape, layouts.front());
  const bool is_second = fits(shape, layouts.back());
  if (is_first != is_second) return is_second ? 2 * weight : -2 * weight;
  if (is_first || shape.strides.size() < 3) return 0;
  return shape.strides[1] < shape.strides[2] ? weight : -weight;
}

/// An op with one tensor names its fields without the tensor.
std::string field_of(const std::string& tensor, const char* field) {
  return tensor.empty() ? field : tensor + "." + field;
}

}  // namespace

std::string type_named(std::string_view name) {
  static const Words types{"f32", "f16", "bf16", "f64", "i8", "e4m3", "e5m2"};
  const std::string type = type_spelled(lower_case(name));
  if (std::ranges::count(types, type) == 0)
    throw InputError("no case has the type " + excerpt(name));
  return type;
}

int64_t alignment_of(std::string_view hexadecimal_address) {
  if (hexadecimal_address.starts_with("0x")) hexadecimal_address.remove_prefix(2);
  uint64_t address = 0;
  std::from_chars(hexadecimal_address.begin(), hexadecimal_address.end(), address, 16);
  return static_cast<int64_t>(std::min<uint64_t>(16, address & (~address + 1)));
}

CaseBuilder::CaseBuilder(std::string_view op, std::string_view api) : subject_(find_op(op)) {
  set("api", std::string(api));
}

CaseBuilder& CaseBuilder::set(std::string_view field, Value value) {
  if (const auto* word = std::get_if<std::string>(&value)) {
    apply_setting(subject_, fmt::format("{}={}", field, *word));
    return *this;
  }
  if (const auto* list = std::get_if<Extents>(&value);
      list != nullptr && (list->empty() || list->size() > axis_limit))
    throw InputError(fmt::format("{} has {} numbers", field, list->size()));
  subject_.set(field, std::move(value));
  return *this;
}

CaseBuilder& CaseBuilder::set_axes(std::string_view field, const Extents& values, size_t rank) {
  if (values.size() != rank) {
    throw InputError(fmt::format("{} has {} numbers, but the input has {} spatial axes", field,
                                 values.size(), rank));
  }
  return set(field, values);
}

CaseBuilder& CaseBuilder::add_tensor(std::string name, Shape shape) {
  if (!shape.strides.empty() && shape.strides.size() != shape.dims.size()) {
    throw InputError(
        fmt::format("the tensor {} has {} strides", join(shape.dims), shape.strides.size()));
  }
  if (tensors_.empty()) set("type", shape.type);
  if (shape.vector > 1 && !has("vector")) throw InputError("only conv.fwd has vectors of int8");
  if (shape.vector > 1) set("vector", std::to_string(shape.vector));
  tensors_.emplace_back(std::move(name), std::move(shape));
  return *this;
}

CaseBuilder& CaseBuilder::add_as_given(const std::string& name, const Shape& shape) {
  return set(name + ".dims", shape.dims).add_tensor(name, shape);
}

CaseBuilder& CaseBuilder::assume(std::string text) {
  assumed.push_back(std::move(text));
  return *this;
}

void CaseBuilder::place_tensors(Case& subject) const {
  const Words& layouts = subject.field("layout").words;
  int64_t votes = 0;
  for (const auto& [name, shape] : tensors_) votes += vote_of(shape, layouts);
  if (votes == 0 && !tensors_.empty()) votes = vote_of(tensors_.front().second, layouts);
  const std::string& layout = votes > 0 ? layouts.back() : layouts.front();
  const std::string& other = votes > 0 ? layouts.front() : layouts.back();
  if (!tensors_.empty()) subject.set("layout", layout);
  for (const auto& [name, shape] : tensors_) {
    if (fits(shape, layout) || !subject.has(field_of(name, "strides"))) continue;
    if (fits(shape, other)) {
      subject.set(field_of(name, "layout"), other);
    } else {
      subject.set(field_of(name, "strides"), shape.strides);
    }
  }
}

/// The case takes the best alignment, and an offset brings each worse pointer down to its own.
void CaseBuilder::align_tensors(Case& subject) const {
  int64_t best = 0;
  for (const auto& [name, shape] : tensors_) {
    // A tensor of a wider type is aligned for that type, whatever the case says.
    if (shape.type == subject.word("type")) best = std::max(best, shape.alignment);
  }
  if (best == 0) return;
  subject.set("align", best);
  for (const auto& [name, shape] : tensors_) {
    if (shape.alignment <= 0 || shape.alignment >= best) continue;
    const int64_t size = size_of(element_type(shape.type));
    if (shape.alignment >= size && subject.has(field_of(name, "offset"))) {
      subject.set(field_of(name, "offset"), shape.alignment / size);
    } else {
      subject.set("align", std::min(shape.alignment, subject.integer("align")));
    }
  }
}

void CaseBuilder::check_tensors(const Case& subject) const {
  for (const Tensor& tensor : subject.op().tensors(subject)) {
    const auto stated = std::ranges::find(
        tensors_, tensor.name, [](const auto& entry) { return std::string_view(entry.first); });
    if (stated == tensors_.end()) continue;
    const Shape& shape = stated->second;
    if (shape.dims != tensor.dims && shape.vector == 1) {
      // A graph may broadcast in ways that are legal, but that no case has.
      throw InputError(
          fmt::format("{}: {} is {}, but {} calls for {}",
                      subject.op().traits().is_convolution() ? "the tensors do not fit together"
                                                             : "no case has such shapes",
                      tensor.name, join(shape.dims), subject.op().name(), join(tensor.dims)));
    }
    if (element_type(shape.type) != tensor.type) {
      throw InputError(fmt::format("no case mixes types: {} is {} beside {}", tensor.name,
                                   shape.type, subject.word("type")));
    }
  }
}

Case CaseBuilder::finish() const {
  Case subject = subject_;
  for (const auto& [name, shape] : tensors_) {
    if (!subject.is_legacy() && subject.has(name + ".type"))
      subject.set(name + ".type", shape.type);
  }
  place_tensors(subject);
  align_tensors(subject);
  // A log tells no alignment above 16 bytes, and a vector lies on its own.
  if (subject.uses("vector") && subject.word("vector") == "32") subject.set("align", int64_t{32});
  check_tensors(subject.normalize());
  return subject;
}

}  // namespace dnnfuzz::paste
