// The spatial transformer's bilinear sampler. A grid holds x and then y of each point, where -1 and
// 1 are the centres of the corner pixels. Outside the image lie zeros.
#include "reference/core/data.h"
#include "reference/ops/families.h"
#include "reference/ops/shared_rules.h"

namespace dnnfuzz {
namespace {

constexpr int64_t grid_period = 1019;

Extents sampled_dims(const Case& subject) {
  return with_leading(subject.integer("n"), subject.integer("c"), subject.extents("out"));
}

/// A pixel that may take part in a point. With weights that fall off as a hat, an error in the
/// position moves the result smoothly, also across the border of two pixels.
struct Tap {
  int64_t pixel;
  Bounded weight;
  Bounded slope;  ///< of the weight, by the grid's coordinate
};

std::vector<Tap> taps_of(const FormulaIo& io, const Bounded& coordinate, int64_t size) {
  const Bounded one = io.exactly(1);
  const Bounded zero = io.exactly(0);
  const Bounded half = io.stored(io.exactly(static_cast<double>(size - 1)) * io.exactly(0.5));
  const Bounded position = io.stored(io.stored(coordinate + one) * half);
  if (position.error > 0.5) return {};
  std::vector<Tap> taps;
  const auto nearest = static_cast<int64_t>(std::round(position.value));
  for (int64_t pixel = nearest - 1; pixel <= nearest + 1; ++pixel) {
    const Bounded away = position - io.exactly(static_cast<double>(pixel));
    // The slope jumps at each pixel, where either side is right.
    const Bounded edgy = away.widened(away.step());
    taps.push_back(
        {pixel, larger(io.stored(one - magnitude(away)), zero),
         by_side(edgy, 0, by_side(edgy, -1, zero, half), by_side(edgy, 1, -half, zero))});
  }
  return taps;
}

struct Sampler {
  Sampler(const Case& subject, const Tensors& tensors)
      : channels(subject.integer("c")),
        height(subject.extents("in").front()),
        width(subject.extents("in").back()),
        points(product(subject.extents("out"))),
        grid(place_of(tensors, "grid")) {}

  using Visit = std::function<void(int64_t pixel, const Tap& across, const Tap& down)>;

  /// False where the type cannot tell the pixels apart.
  [[nodiscard]] bool visit(const FormulaIo& io, int64_t sample, int64_t point,
                           const Visit& each) const {
    const int64_t first = 2 * (sample * points + point);
    const std::vector<Tap> columns = taps_of(io, io.at(grid, first), width);
    const std::vector<Tap> rows = taps_of(io, io.at(grid, first + 1), height);
    for (const Tap& down : rows) {
      for (const Tap& across : columns) {
        if (down.pixel >= 0 && down.pixel < height && across.pixel >= 0 && across.pixel < width)
          each(down.pixel * width + across.pixel, across, down);
      }
    }
    return !rows.empty() && !columns.empty();
  }

  int64_t channels;
  int64_t height;
  int64_t width;
  int64_t points;
  size_t grid;
};

Bounded known_if(bool is_known, const Bounded& number) {
  return is_known ? number : number.unknown();
}

Formula sample_image(const Case& subject, const Tensors& tensors) {
  enum : uint8_t { x, y };
  const Sampler sampler(subject, tensors);
  return by_element(tensors[y], 100, [=](const FormulaIo& io, int64_t index) {
    const int64_t plane = index / sampler.points;
    Total total = io.total();
    const bool is_known = sampler.visit(
        io, plane / sampler.channels, index % sampler.points,
        [&](int64_t pixel, const Tap& across, const Tap& down) {
          total.add(io.stored(io.stored(across.weight * down.weight) *
                              io.at(x, plane * sampler.height * sampler.width + pixel)));
        });
    io.blend(y, index, known_if(is_known, total.result()));
  });
}

enum : uint8_t { x, dy, dx, grid, dgrid };

/// A kernel adds each point's share to dx atomically, and so in the type of dx.
void scatter(const FormulaIo& io, const Sampler& sampler, const Precision& storage, int64_t plane) {
  const int64_t area = sampler.height * sampler.width;
  std::vector<Total> totals(to_size(area), io.total());
  for (int64_t pixel = 0; io.beta() != 0 && pixel < area; ++pixel)
    totals[to_size(pixel)].add(
        io.stored(io.parameter(io.beta()) * io.at(dx, plane * area + pixel)));
  bool is_known = true;
  for (int64_t point = 0; point < sampler.points; ++point) {
    const Bounded incoming = io.at(dy, plane * sampler.points + point);
    is_known =
        sampler.visit(io, plane / sampler.channels, point,
                      [&](int64_t pixel, const Tap& across, const Tap& down) {
                        const Bounded weight = io.stored(across.weight * down.weight);
                        if (weight.value != 0 || weight.error > storage.smallest_normal)
                          totals[to_size(pixel)].add(io.stored(io.scaled(weight * incoming)));
                      }) &&
        is_known;
  }
  for (int64_t pixel = 0; pixel < area; ++pixel)
    io.put(dx, plane * area + pixel,
           known_if(is_known,
                    totals[to_size(pixel)].result_in(storage).widened(storage.smallest_normal)));
}

void grid_gradient(const FormulaIo& io, const Sampler& sampler, const Precision& storage,
                   int64_t place) {
  const int64_t sample = place / sampler.points;
  std::array totals{io.total(), io.total()};
  const bool is_known = sampler.visit(
      io, sample, place % sampler.points, [&](int64_t pixel, const Tap& across, const Tap& down) {
        for (int64_t plane = sample * sampler.channels; plane < (sample + 1) * sampler.channels;
             ++plane) {
          const Bounded term = io.at(x, plane * sampler.height * sampler.width + pixel) *
                               io.at(dy, plane * sampler.points + place % sampler.points);
          totals[0].add(io.stored(term * across.slope * down.weight));
          totals[1].add(io.stored(term * across.weight * down.slope));
        }
      });
  io.blend(dgrid, 2 * place, known_if(is_known, totals[0].result_in(storage)));
  io.blend(dgrid, 2 * place + 1, known_if(is_known, totals[1].result_in(storage)));
}

Formula sampler_gradient(const Case& subject, const Tensors& tensors) {
  const Sampler sampler(subject, tensors);
  const Precision storage = storage_precision(tensors);
  const int64_t area = saturating_multiply(sampler.height, sampler.width);
  Formula formula{
      saturating_multiply(subject.integer("n"), sampler.channels),
      100 * static_cast<double>(sampler.points) + 8 * static_cast<double>(area),
      [area](size_t, int64_t index) { return index / area; },
      [=](const FormulaIo& io, int64_t plane) { scatter(io, sampler, storage, plane); }};
  const Formula by_point{
      tensors[dgrid].elements() / 2, 100 * static_cast<double>(sampler.channels),
      [](size_t, int64_t index) { return index / 2; },
      [=](const FormulaIo& io, int64_t place) { grid_gradient(io, sampler, storage, place); }};
  const double work = formula.work() + by_point.work();
  add_groups(formula, dgrid, by_point);
  formula.total_work = work;
  return formula;
}

/// Some points lie outside the image. Exact data also has many on a pixel's centre.
void add_grid(const Case& subject, Tensors& tensors) {
  Extents dims = subject.extents("out");
  dims.insert(dims.begin(), subject.integer("n"));
  // The grid has no descriptor, so no library could refuse one that a wrong result outgrows.
  const Extents& sampled = tensors.at(1).dims;
  for (size_t axis = 0; axis < dims.size() && sampled.size() == dims.size() + 1; ++axis)
    dims[axis] = std::max(dims[axis], sampled[axis == 0 ? 0 : axis + 1]);
  dims.push_back(2);
  Tensor points = plain_tensor(subject, "grid", dims);
  const int64_t unit = has_integer_data(subject) ? 16 : 1 << 20;
  uint64_t noise = to_size(subject.integer("seed"));
  while (std::ssize(points.given) < std::clamp<int64_t>(points.elements(), 1, grid_period)) {
    const auto step = static_cast<int64_t>((noise = scramble(noise)) % to_size(5 * unit / 2 + 1));
    points.given.push_back(
        round_to(points.type, static_cast<double>(step) / static_cast<double>(unit) - 1.25));
  }
  tensors.push_back(points);
  if (find_tensor(tensors, "dx"))
    tensors.push_back(plain_tensor(subject, "dgrid", dims, Role::output));
}

const Checks& sampler_rules() {
  static const Checks rows{
      {{"sampler.two-axes", Api::legacy, Demand::inexpressible, Allowed::either, Tier::descriptor,
        "API reference, cudnnSpatialTfSamplerForward: only 2-D transformations exist"},
       [](const Shapes& shapes) { return shapes.subject.spatial_rank() != 2; }},
      {{"sampler.documented-types", Api::legacy, Demand::limit, Allowed::either, Tier::descriptor,
        "undocumented; cudnnSetSpatialTransformerNdDescriptor of 9.19 names half, float and "
        "double"},
       [](const Shapes& shapes) { return shapes.subject.word("type") == "bf16"; }},
      {{"sampler.channels-up-to-1024", Api::legacy, Demand::limit, Allowed::either, Tier::plan,
        "PyTorch, GridSamplerUtils.h: it gives cuDNN at most 1024 channels"},
       [](const Shapes& shapes) { return shapes.subject.integer("c") > 1024; }},
  };
  return rows;
}

}  // namespace

Family sampler_ops() {
  const Meanings meanings{
      {"out", "the size of the bilinear sampler's grid; by default that of the input"}};
  const Fields fields = leading_fields(false, {"legacy"}) + image_fields() +
                        Fields{derived_field("out", FieldKind::axes, [](const Case& subject) {
                          return subject.value("in");
                        })};
  const Operand image = input("x", image_dims);
  return {
      define({.name = "sampler.fwd",
              .fields = fields,
              .operands = {image, output("y", sampled_dims)},
              .rules = {&sampler_rules(), &one_layout_rules()},
              .formula = sample_image,
              .adjust = add_grid},
             {.title = "forward spatial sampler",
              .spellings = {{"", "sampler grid_sample"}},
              .meanings = meanings}),
      define({.name = "sampler.bwd",
              .fields = fields,
              .operands = {image, input("dy", sampled_dims), output("dx", image_dims)},
              .rules = {&sampler_rules(), &one_layout_rules()},
              .formula = sampler_gradient,
              .adjust = add_grid},
             {.title = "backward spatial sampler", .meanings = meanings, .is_gradient = true}),
  };
}

}  // namespace dnnfuzz
