#include "reference/core/case.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

constexpr size_t default_spatial_rank = 2;

bool is_unset(const Value& value) { return std::holds_alternative<std::monostate>(value); }

/// The op's first `axes` field: the one that carries the spatial rank in a line.
const Field* leading_axes(const Op& op) {
  const auto found = std::ranges::find(op.fields(), FieldKind::axes, &Field::kind);
  return found == op.fields().end() ? nullptr : &*found;
}

void check_range(const Field& field, const Value& value) {
  const auto* number = std::get_if<int64_t>(&value);
  if (number != nullptr && (*number < field.least || *number > field.most)) {
    throw InputError(fmt::format("{} must be between {} and {}, not {}", field.name, field.least,
                                 field.most, *number));
  }
}

}  // namespace

Case::Case(const Op& op) : op_(&op), values_(op.fields().size()) {}

bool Case::has(std::string_view name) const { return op_->place_of(name).has_value(); }

size_t Case::place_of(std::string_view name) const {
  const auto place = op_->place_of(name);
  if (!place) throw std::logic_error(fmt::format("{} has no field {}", op_->name(), name));
  return *place;
}

const Field& Case::field(std::string_view name) const { return op_->fields()[place_of(name)]; }

bool Case::is_set(std::string_view name) const { return !is_unset(values_[place_of(name)]); }

Value Case::default_of(const Field& field) const {
  if (field.derive) return field.derive(*this);
  if (field.kind == FieldKind::axes)
    return Extents(spatial_rank_, std::get<int64_t>(field.fallback));
  return field.fallback;
}

Value Case::value(std::string_view name) const {
  const size_t place = place_of(name);
  return is_unset(values_[place]) ? default_of(op_->fields()[place]) : values_[place];
}

Case& Case::set(std::string_view name, Value value) {
  values_[place_of(name)] = std::move(value);
  return *this;
}

size_t Case::find_spatial_rank() const {
  for (size_t place = 0; place < values_.size(); ++place) {
    const auto* values = std::get_if<Extents>(&values_[place]);
    if (op_->fields()[place].kind == FieldKind::axes && values != nullptr && values->size() > 1)
      return values->size();
  }
  const Field* leader = leading_axes(*op_);
  return leader != nullptr && is_set(leader->name) ? 1 : default_spatial_rank;
}

void Case::spread_axes() {
  spatial_rank_ = find_spatial_rank();
  for (size_t place = 0; place < values_.size(); ++place) {
    const Field& field = op_->fields()[place];
    auto* values = std::get_if<Extents>(&values_[place]);
    if (field.kind != FieldKind::axes || values == nullptr) continue;
    if (values->size() == 1) *values = Extents(spatial_rank_, values->front());
    if (values->size() != spatial_rank_) {
      throw InputError(
          fmt::format("{} has {} axes but the case has {}; give one number, or one for each axis",
                      field.name, values->size(), spatial_rank_));
    }
  }
}

Case& Case::normalize() {
  spread_axes();
  for (size_t place = 0; place < values_.size(); ++place) {
    if (is_unset(values_[place])) continue;
    const Field& field = op_->fields()[place];
    check_range(field, values_[place]);
    const bool was_needed =
        !field.once_followed.empty() && values_[place] != value(field.once_followed);
    if (values_[place] == default_of(field) && !was_needed) values_[place] = {};
  }
  if (const Field* leader = leading_axes(*op_);
      leader != nullptr && spatial_rank_ != default_spatial_rank) {
    set(leader->name, value(leader->name));
  }
  op_->validate(*this);
  return *this;
}

std::string Case::line() const {
  std::string text = op_->name();
  for (size_t place = 0; place < values_.size(); ++place) {
    const std::string& name = op_->fields()[place].name;
    if (!is_unset(values_[place]) || name == "api" || name == "type") {
      text.append(" ").append(name).append("=").append(value_text(value(name)));
    }
  }
  return text;
}

std::string value_text(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
  if (const auto* numbers = std::get_if<Extents>(&value)) return join(*numbers);
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{}", *number);
  return std::get<std::string>(value);
}

}  // namespace dnnfuzz
