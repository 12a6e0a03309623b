#include "reference/ops/scales.h"

#include <map>

#include "reference/core/data.h"

namespace dnnfuzz {
namespace {

constexpr int64_t tile_lines = 128;
constexpr int64_t tile_blocks = 4;

Tensor scalar(const Tensors& tensors, const std::string& name, Role role) {
  return auxiliary(name, ElementType::f32, Extents(tensors.front().dims.size(), 1), role);
}

int64_t padded_blocks(int64_t length) {
  return round_up(divide_up(length, scale_block), tile_blocks);
}

}  // namespace

Field scales_field() {
  Field field = flag_field("scales");
  field.derive = [](const Case& subject) {
    return Value(int64_t{has_fp8_type(subject) && !subject.uses("block") ? 1 : 0});
  };
  return field;
}

const Checks& block_rules() {
  static const Checks rows{
      {{"block.fp8-in-32s", Api::graph, Demand::inexpressible, Allowed::either, Tier::descriptor,
        "OCP Microscaling Formats: MXFP8 has one E8M0 scale for 32 elements of FP8"},
       [](const Shapes& shapes) {
         const int64_t block = shapes.subject.integer("block");
         return block != 0 && (block != scale_block || !has_fp8_type(shapes.subject));
       }},
      {{"block.from-9-7", Api::graph, Demand::inexpressible, Allowed::either, Tier::descriptor,
        "frontend: block scales came with 9.7", 0, 90699},
       [](const Shapes& shapes) { return shapes.subject.is_set("block"); }},
  };
  return rows;
}

void add_factor(Tensors& tensors, const std::string& name, double value) {
  tensors.push_back(scalar(tensors, name, Role::input));
  tensors.back().given = {round_to(ElementType::f32, value)};
}

/// It starts at 0, since no document says that a kernel clears it before its atomic maximum.
void add_amax(Tensors& tensors, const std::string& name) {
  tensors.push_back(scalar(tensors, "amax_" + name, Role::output));
  tensors.back().given = {0};
}

/// The scales are 1 and 2, which keeps exact data whole.
Tensor& add_block_scales(Tensors& tensors, const std::string& name, Blocks blocks) {
  constexpr uint64_t period = 127;
  Extents dims = tensors[place_of(tensors, name)].dims;
  int64_t& lines = dims[dims.size() - 2];
  if (blocks == Blocks::in_columns) std::swap(lines, dims.back());
  lines = round_up(lines, tile_lines);
  dims.back() = padded_blocks(dims.back());
  Tensor& scales = tensors.emplace_back(
      auxiliary(name + (blocks == Blocks::in_rows ? "_row_scales" : "_column_scales"),
                ElementType::e8m0, dims));
  scales.batch_axis = tensors[place_of(tensors, name)].batch_axis;
  const uint64_t seed = stable_hash(name);
  scales.given = {2, 1};
  for (uint64_t at = 2; at < period; ++at)
    scales.given.push_back(scramble(seed + at) % 2 == 0 ? 1 : 2);
  return scales;
}

/// No two factors cancel, so that leaving out any of them shows.
void add_product_scales(const Case& subject, Tensors& tensors, const Words& inputs,
                        const std::string& output) {
  if (subject.flag("scales")) {
    add_factor(tensors, "descale_" + inputs[0], 0.25);
    add_factor(tensors, "descale_" + inputs[1], 0.5);
    if (is_fp8(tensors[place_of(tensors, output)].type)) add_factor(tensors, "scale_" + output, 16);
  }
  if (subject.flag("amax")) add_amax(tensors, output);
}

double product_factor(const Tensors& tensors) {
  double factor = 1;
  for (const Tensor& tensor : tensors) {
    if (tensor.name.starts_with("descale_") || tensor.name.starts_with("scale_"))
      factor *= tensor.given.front();
  }
  return factor;
}

Scaled::Scaled(const Tensors& tensors, const std::string& name)
    : place_(place_of(tensors, name)),
      type_(tensors[place_].type),
      rows_(tensors[place_].dims.rbegin()[1]),
      columns_(tensors[place_].dims.back()),
      descale_(find_tensor(tensors, "descale_" + name)),
      scale_(find_tensor(tensors, "scale_" + name)),
      amax_(find_tensor(tensors, "amax_" + name)),
      row_scales_(find_tensor(tensors, name + "_row_scales")),
      column_scales_(find_tensor(tensors, name + "_column_scales")) {}

/// cuBLAS's documentation gives the order within a tile, under "1D Block Scaling Factors Layout".
int64_t Scaled::scale_address(int64_t index) const {
  int64_t line = index / columns_ % rows_;
  int64_t along = index % columns_;
  int64_t lines = rows_;
  int64_t length = columns_;
  if (column_scales_) {
    std::swap(line, along);
    std::swap(lines, length);
  }
  const int64_t block = along / scale_block;
  const int64_t band = index / columns_ / rows_ * divide_up(lines, tile_lines) + line / tile_lines;
  return (band * padded_blocks(length) + block / tile_blocks * tile_blocks) * tile_lines +
         line % 32 * 16 + line % tile_lines / 32 * tile_blocks + block % tile_blocks;
}

Bounded Scaled::operand(const FormulaIo& io, int64_t index) const {
  const Bounded number = io.operand(place_, index);
  const std::optional<size_t> scales = row_scales_ ? row_scales_ : column_scales_;
  return scales ? number * io.at(*scales, scale_address(index)) : number;
}

Bounded Scaled::descaled(const FormulaIo& io, const Bounded& sum) const {
  return descale_ ? sum * io.at(*descale_, 0) : sum;
}

void Scaled::put(const FormulaIo& io, int64_t index, const Bounded& number) const {
  // With no scale between them, the maximum may be taken of the stored values.
  if (amax_)
    io.put(*amax_, 0, magnitude(scale_ ? io.stored(number) : number.through(precision_of(type_))));
  if (scale_) {
    io.put(place_, index, number * io.at(*scale_, 0));
  } else {
    // A result of the forward pass has only the factor that undoes its scale.
    io.put(place_, index, descale_ ? number / io.at(*descale_, 0) : number);
  }
}

Formula with_maxima(const Formula& formula, const Tensors& tensors) {
  std::vector<size_t> places;
  for (size_t place = 0; place < tensors.size(); ++place) {
    if (tensors[place].name.starts_with("amax_")) places.push_back(place);
  }
  if (places.empty()) return formula;
  const auto is_maximum = [places](size_t tensor) {
    return std::ranges::count(places, tensor) > 0;
  };
  const bool is_affordable = 2 * formula.work() <= formula_work_limit;
  const auto put_maxima = [=](const FormulaIo& io) {
    std::map<size_t, Bounded> maxima;
    for (const size_t place : places)
      maxima[place] = is_affordable ? io.exactly(0) : io.exactly(0).unknown();
    const FormulaIo keeping = io.diverted([&](size_t tensor, int64_t, const Bounded& number) {
      if (maxima.contains(tensor)) maxima[tensor] = larger(maxima[tensor], number);
    });
    if (is_affordable) formula.evaluate_all(keeping);
    for (const auto& [place, largest] : maxima) io.put(place, 0, largest);
  };
  const auto put_others = [=](const FormulaIo& io, int64_t group) {
    formula.evaluate(io.diverted([&](size_t tensor, int64_t index, const Bounded& number) {
      if (!is_maximum(tensor)) io.put(tensor, index, number);
    }),
                     group);
  };
  Formula all = formula;
  all.groups = saturating_add(formula.groups, 1);
  all.total_work = (is_affordable ? 2 : 1) * formula.work();
  all.group_of = [=](size_t tensor, int64_t index) {
    return is_maximum(tensor) ? formula.groups : formula.group_of(tensor, index);
  };
  all.evaluate = [=](const FormulaIo& io, int64_t group) {
    group < formula.groups ? put_others(io, group) : put_maxima(io);
  };
  return all;
}

}  // namespace dnnfuzz
