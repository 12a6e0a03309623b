#include "reference/core/size_classes.h"

#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

SizeClass class_of(int64_t size) {
  if (size < least_large_size) return size == 1 ? SizeClass::one : SizeClass::small;
  return size % tile_size == 0 ? SizeClass::large : SizeClass::off_tile;
}

}  // namespace

std::vector<SizeField> size_fields(const Op& op) {
  std::vector<SizeField> fields;
  for (const std::string& name : op.traits().sizes) {
    if (name == "dims") fields.insert(fields.end(), {{name, 0}, {name, 1}});
    fields.push_back({name});
  }
  return fields;
}

std::vector<SizeClass> size_classes(const Case& subject) {
  std::vector<SizeClass> classes;
  for (const SizeField& field : size_fields(subject.op())) {
    const Value value = subject.value(field.name);
    const auto* axes = std::get_if<Extents>(&value);
    classes.push_back(class_of(axes == nullptr ? std::get<int64_t>(value)
                                               : (*axes)[std::min(field.axis, axes->size() - 1)]));
  }
  return classes;
}

Words pair_names(const Op& op, const std::vector<SizeClass>& classes) {
  static const Words names{"one", "small", "off-tile", "large"};
  Words settings;
  for (const SizeField& field : size_fields(op)) {
    settings.push_back(field.name +
                       (field.axis == SizeField::last ? "" : std::to_string(field.axis)) + "=" +
                       names[static_cast<size_t>(classes[settings.size()])]);
  }
  Words pairs;
  for (size_t second = 1; second < settings.size(); ++second) {
    for (size_t first = 0; first < second; ++first)
      pairs.push_back(op.name() + " " + settings[first] + " " + settings[second]);
  }
  return pairs;
}

int64_t possible_pairs(const Op& op) {
  const int64_t fields = std::ssize(size_fields(op));
  return fields * (fields - 1) / 2 * size_class_count * size_class_count;
}

}  // namespace dnnfuzz
