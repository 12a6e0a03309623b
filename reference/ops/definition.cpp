#include "reference/ops/definition.h"

#include "reference/ops/formula_oracle.h"
#include "reference/ops/next_below.h"
#include "reference/ops/shared_rules.h"
#include "reference/ops/tensor_op.h"

namespace dnnfuzz {
namespace {

Fields all_fields(const Definition& definition) {
  Fields fields = definition.fields;
  for (const Operand& operand : definition.operands) {
    const std::string dims = operand.name + ".dims";
    fields.push_back(derived_field(dims, FieldKind::list, operand.dims));
    fields.back().tensor = operand.name;
    if (operand.has_type_field) fields.push_back(type_field(operand.name, operand.type));
    const size_t layout = fields.size();
    add_tensor_fields(fields, operand.name,
                      [dims](const Case& subject) { return subject.extents(dims); });
    if (operand.is_row_major) {
      fields[layout].derive = nullptr;
      fields[layout].once_followed = "layout";
      fields[layout].fallback = fields[layout].words.front();
    }
    if (operand.layout) fields[layout].derive = operand.layout;
  }
  if (!definition.in_place.first.empty())
    add_fields(fields, Purpose::placement, {flag_field("inplace")});
  add_execution_fields(fields, definition.own_data);
  if (!definition.blends)
    std::erase_if(fields,
                  [](const Field& field) { return field.name == "alpha" || field.name == "beta"; });
  return fields;
}

/// Lowers one axis in `dims` and in every tensor that has the same size there.
void add_axis_shrinks(const Case& subject, const Words& lists, std::vector<Case>& shrinks) {
  const Extents dims = subject.extents("dims");
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (const int64_t size : {int64_t{1}, int64_t{2}, dims[axis] / 2, next_below(dims[axis])}) {
      Case& changed = shrinks.emplace_back(subject);
      for (const std::string& list : lists) {
        Extents sizes = subject.extents(list);
        if (sizes[axis] == dims[axis]) sizes[axis] = size;
        if (subject.is_set(list)) changed.set(list, sizes);
      }
    }
  }
}

class DefinedOp : public Op {
 public:
  DefinedOp(Definition definition, Traits traits)
      : Op(definition.name, all_fields(definition), std::move(traits)),
        definition_(std::move(definition)),
        oracle_(definition_.formula, definition_.terms) {}

  void validate(const Case& subject) const override {
    definition_.validate(subject);
    for (const Operand& operand : definition_.operands) {
      for (const char* list : {".dims", ".strides"}) {
        if (subject.is_set(operand.name + list))
          check_stride_count(subject, operand.name + list, operand.dims(subject).size());
      }
    }
  }

  [[nodiscard]] Tensors tensors(const Case& subject) const override {
    Tensors all;
    for (const Operand& operand : definition_.operands) {
      if (!operand.is_present(subject)) continue;
      Tensor& tensor = all.emplace_back(
          make_tensor(subject, operand.name, subject.extents(operand.name + ".dims")));
      tensor.role = operand.role;
      tensor.domain = operand.domain;
      tensor.prior = operand.prior;
      tensor.is_statistic = operand.is_statistic;
      tensor.batch_axis = operand.batch_axis;
      if (operand.type && !operand.has_type_field) tensor.type = operand.type(subject);
    }
    definition_.adjust(subject, all);
    work_in_place(subject, all, definition_.in_place.first, definition_.in_place.second);
    // `align` is drawn for the case's type, and must not make a wider tensor illegal.
    for (Tensor& tensor : all) {
      if (tensor.type != element_type(subject.word("type")))
        tensor.align = std::max(tensor.align, size_of(tensor.type));
    }
    return all;
  }

  [[nodiscard]] Rules rules() const override {
    Rules all;
    collect_all(tensor_rules(), all);
    if (!definition_.operands.empty()) collect_all(shape_rules(), all);
    if (place_of("inplace")) collect_all(in_place_rules(), all);
    collect_all(shared_rules(), all);
    for (const Checks* table : definition_.rules) collect_all(*table, all);
    return all;
  }

  [[nodiscard]] Rules broken_rules(const Case& subject) const override {
    const Shapes shapes{subject, tensors(subject)};
    Rules broken;
    for (const Tensor& tensor : shapes.tensors) collect_broken(tensor_rules(), tensor, broken);
    for (const Operand& operand : definition_.operands) {
      if (operand.is_present(subject) && subject.is_set(operand.name + ".dims"))
        collect_broken(shape_rules(), GivenShape{subject, operand}, broken);
    }
    collect_broken(shared_rules(), shapes, broken);
    collect_broken(in_place_rules(), shapes, broken);
    for (const Checks* table : definition_.rules) collect_broken(*table, shapes, broken);
    return broken;
  }

  [[nodiscard]] const Oracle* oracle() const override { return &oracle_; }

  [[nodiscard]] std::vector<Case> joint_shrinks(const Case& subject) const override {
    std::vector<Case> shrinks = definition_.joint_shrinks(subject);
    if (!subject.has("dims")) return shrinks;
    Words lists{"dims"};
    for (const Operand& operand : definition_.operands) lists.push_back(operand.name + ".dims");
    add_axis_shrinks(subject, lists, shrinks);
    return shrinks;
  }

 private:
  Definition definition_;
  FormulaOracle oracle_;
};

}  // namespace

Operand Operand::statistic() const {
  Operand changed = typed(at_least_f32);
  changed.is_statistic = true;
  return changed;
}

Operand Operand::batched(size_t axis) const {
  Operand changed = *this;
  changed.batch_axis = axis;
  return changed;
}

Operand Operand::typed(std::function<ElementType(const Case&)> choice) const {
  Operand changed = *this;
  changed.type = std::move(choice);
  return changed;
}

Operand Operand::retypable() const {
  Operand changed = *this;
  changed.has_type_field = true;
  return changed;
}

Operand Operand::row_major() const {
  Operand changed = *this;
  changed.is_row_major = true;
  return changed;
}

Operand Operand::broadcast() const {
  Operand changed = *this;
  changed.may_broadcast = true;
  return changed;
}

Operand Operand::when(std::function<bool(const Case&)> condition) const {
  Operand changed = *this;
  changed.is_present = std::move(condition);
  return changed;
}

Operand Operand::when(const std::string& flag) const {
  return when([flag](const Case& subject) { return subject.flag(flag); });
}

Operand input(std::string name, DimsOf dims, Domain domain) {
  return {std::move(name), Role::input, std::move(dims), domain};
}

Operand output(std::string name, DimsOf dims, Prior prior) {
  return {std::move(name), Role::output, std::move(dims), Domain::any, prior};
}

std::shared_ptr<const Op> define(Definition definition, Traits traits) {
  return std::make_shared<DefinedOp>(std::move(definition), std::move(traits));
}

Fields operator+(Fields fields, const Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

Fields image_fields() {
  return {integer_field("n", 1), integer_field("c", 1), axes_field("in", 1)};
}

Extents image_dims(const Case& subject) {
  return with_leading(subject.integer("n"), subject.integer("c"), subject.extents("in"));
}

Field dims_field(Extents fallback) { return {"dims", FieldKind::list, std::move(fallback)}; }

Extents listed_dims(const Case& subject) { return subject.extents("dims"); }

int64_t repeating_sum(const Extents& list, int64_t count) {
  int64_t sum = 0;
  for (int64_t place = 0; place < std::min(count, std::ssize(list)); ++place) {
    const int64_t times = divide_up(count - place, std::ssize(list));
    sum = saturating_add(sum, saturating_multiply(list[to_size(place)], times));
  }
  return sum;
}

ElementType at_least_f32(const Case& subject) {
  return subject.word("type") == "f64" ? ElementType::f64 : ElementType::f32;
}

}  // namespace dnnfuzz
