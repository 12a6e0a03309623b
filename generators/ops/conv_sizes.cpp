#include "generators/ops/conv_sizes.h"

#include "generators/draw/features.h"
#include "generators/draw/model_sizes.h"
#include "reference/ops/conv.h"

namespace dnnfuzz {
namespace {

struct Axis {
  int64_t in = 1;
  int64_t filter = 1;
  int64_t pad = 0;
  int64_t pad_end = 0;
  int64_t stride = 1;
  int64_t dilation = 1;

  [[nodiscard]] int64_t dilated() const { return saturate((Wide{filter} - 1) * dilation + 1); }
  [[nodiscard]] int64_t shortfall() const { return saturate(Wide{dilated()} - in - pad - pad_end); }
};

/// Channels are counted within a group, so that any values are legal.
struct Sizes {
  int64_t n = 1;
  int64_t groups = 1;
  int64_t c = 1;
  int64_t k = 1;
  std::vector<Axis> axes;
};

Axis draw_small_axis(Draw& draw, int64_t longest) {
  Axis axis{.in = draw.between(1, longest), .filter = draw.pick<int64_t>({1, 1, 2, 3, 3, 3, 4, 5})};
  if (longest > 8 && draw.feature(40)) axis.filter = draw.between(6, 18);
  axis.pad = draw.chance(50) ? 0 : draw.between(0, axis.filter);
  if (draw.chance(35)) axis.stride = draw.between(2, 4);
  if (draw.feature()) axis.dilation = draw.between(2, 3);
  return axis;
}

Axis draw_network_axis(Draw& draw, size_t rank) {
  Axis axis{.in = rank >= 3 ? draw.pick<int64_t>({4, 8, 16})
                            : draw.pick<int64_t>({7, 8, 13, 14, 16, 28, 32, 56, 112}),
            .filter = draw.pick<int64_t>({1, 1, 3, 3, 3, 5, 7})};
  if (draw.chance(30)) axis.stride = 2;
  if (draw.feature(50)) axis.dilation = draw.pick<int64_t>({2, 4});
  axis.pad = draw.chance(80) ? axis.dilated() / 2 : 0;
  return axis;
}

void draw_channels(Draw& draw, Sizes& sizes, Scale scale) {
  const auto channels = [&] {
    if (scale == Scale::tiny) return draw.pick<int64_t>({1, 1, 2, 3, 4, 8});
    if (scale == Scale::network)
      return draw.pick<int64_t>({3, 16, 24, 32, 32, 64, 64, 96, 128, 256});
    return draw.chance(50) ? draw.boundary(33) : 8 * draw.between(1, 3);
  };
  sizes.c = channels();
  sizes.k = channels();
  if (!draw.chance(30)) return;
  if (draw.chance(50)) {
    sizes.groups = sizes.c;
    sizes.c = 1;
    sizes.k = draw.pick<int64_t>({1, 1, 1, 2});
  } else {
    sizes.groups = draw.pick<int64_t>({2, 2, 3, 4, 8});
    sizes.c = divide_up(sizes.c, draw.pick<int64_t>({1, sizes.groups}));
    sizes.k = divide_up(sizes.k, sizes.groups);
  }
}

Sizes draw_ordinary(Draw& draw, Scale scale, size_t rank) {
  Sizes sizes;
  sizes.n =
      scale == Scale::tiny ? draw.between(1, 3) : draw.pick<int64_t>({1, 1, 2, 2, 3, 4, 5, 8});
  draw_channels(draw, sizes, scale);
  const int64_t longest = scale == Scale::tiny || rank >= 3 ? 6 : 20;
  const bool is_square = draw.chance(scale == Scale::network ? 85 : 30);
  while (sizes.axes.size() < rank) {
    if (is_square && !sizes.axes.empty()) {
      sizes.axes.push_back(sizes.axes.front());
    } else {
      sizes.axes.push_back(scale == Scale::network ? draw_network_axis(draw, rank)
                                                   : draw_small_axis(draw, longest));
    }
  }
  return sizes;
}

enum class Window : uint8_t { usual, patch, long_filter };

Axis draw_model_axis(Draw& draw, size_t rank, Window window) {
  Axis axis{.in = draw_model_side(draw, rank),
            .filter = draw.pick<int64_t>({1, 1, 1, 3, 3, 3, 3, 5, 7})};
  if (window == Window::patch) {
    axis.stride = axis.filter = draw.pick<int64_t>({2, 2, 4, 8, 14, 16, 32});
    if (draw.chance(30)) axis.filter *= 2;
    return axis;
  }
  if (draw.chance(window == Window::usual ? 42 : 25)) axis.stride = 2;
  if (window == Window::long_filter) {
    axis.filter = draw_model_size(draw, 4,
                                  rank == 1 ? draw.pick<int64_t>({6, 10, 14, 14})
                                            : draw.pick<int64_t>({5, rank == 2 ? 9 : 5}));
    // A filter bank hops by a part of its window.
    if (draw.chance(rank == 1 ? 55 : 35))
      axis.stride = std::max<int64_t>(1, axis.filter >> draw.between(1, 3));
  } else if (draw.feature(70)) {
    axis.dilation = draw_model_size(draw, 1, rank == 1 ? 10 : 4);
  }
  axis.pad = draw.chance(75) ? axis.dilated() / 2 : 0;
  return axis;
}

/// Dense layers, stems and heads with few channels on one side or both, depthwise and grouped ones.
void draw_model_channels(Draw& draw, Sizes& sizes, Window window) {
  const auto few = [&] { return draw.pick<int64_t>({1, 1, 2, 3, 3, 4}); };
  const int64_t odds_of_few = window == Window::usual ? 15 : 55;
  sizes.c = draw.chance(odds_of_few) ? few() : draw_model_channels(draw);
  sizes.k = draw.chance(odds_of_few) ? few() : draw_model_channels(draw);
  if (draw.chance(20)) sizes.k = sizes.c;
  if (draw.chance(18)) {
    sizes.groups = draw_model_channels(draw);
    sizes.c = 1;
    sizes.k = draw.pick<int64_t>({1, 1, 1, 2});
  } else if (draw.chance(15)) {
    sizes.groups = draw_model_size(draw, 1, 6);
    sizes.c = divide_up(sizes.c, sizes.groups);
    sizes.k = divide_up(sizes.k, sizes.groups);
  }
}

Sizes draw_model(Draw& draw, size_t rank) {
  using enum Window;
  const Window window =
      draw.chance(rank == 1 ? 55 : 78) ? usual : draw.pick({patch, long_filter, long_filter});
  Sizes sizes{.n = draw_batch(draw), .axes = {}};
  draw_model_channels(draw, sizes, window);
  sizes.axes.assign(rank, draw_model_axis(draw, rank, window));
  for (Axis& axis : sizes.axes) {
    // Time has a window of its own more often than the sides of an image differ.
    if (draw.chance(rank == 3 && &axis == sizes.axes.data() ? 50 : 6))
      axis = draw_model_axis(draw, rank, usual);
    if (draw.chance(20)) axis.in = draw_model_side(draw, rank);
  }
  return sizes;
}

/// The input, or else a filter with so many channels that the maps must be small.
void stretch_a_tensor(Draw& draw, Sizes& sizes, Scale scale, ElementType type) {
  if (scale == Scale::huge && draw.chance(25)) {
    int64_t taps = 1;
    for (Axis& axis : sizes.axes) {
      axis = {.in = std::min<int64_t>(axis.filter, 3), .filter = std::min<int64_t>(axis.filter, 3)};
      taps *= axis.filter;
    }
    sizes = {draw.between(1, 4), 1, draw_model_size(draw, 15, 16), draw_model_size(draw, 15, 16),
             sizes.axes};
    return stretch(draw, scale, {&sizes.c, &sizes.k}, type, taps);
  }
  std::vector<int64_t*> factors{&sizes.n};
  for (Axis& axis : sizes.axes) factors.push_back(&axis.in);
  // Models reach gigabytes by their batches and images, and none has a million channels.
  if (scale == Scale::wide)
    factors.insert(factors.end(), {sizes.groups > 1 ? &sizes.groups : &sizes.c, &sizes.k});
  stretch(draw, scale, factors, type, sizes.groups * sizes.c);
}

void push_axes_to_edges(Draw& draw, Sizes& sizes, int64_t Axis::* field, int64_t most) {
  const int64_t edge = draw.boundary(most);
  const size_t chosen = draw.place_in(sizes.axes.size());
  const int64_t spread = draw.between(0, 2);  // to one axis, to all alike, or to each its own
  for (size_t axis = 0; axis < sizes.axes.size(); ++axis) {
    if (axis == chosen || spread == 1) {
      sizes.axes[axis].*field = edge;
    } else if (spread == 2) {
      sizes.axes[axis].*field = draw.boundary(most);
    }
  }
}

/// Libraries multiply related fields, so each family of fields has its own odds of going to an
/// edge. Otherwise one huge size would get nearly every case with two huge steps declined early.
void push_conv_to_edges(Draw& draw, Sizes& sizes, int64_t most) {
  const auto family_odds = [&] { return draw.pick<int64_t>({0, 0, 10, 35, 85}); };
  const int64_t count_odds = family_odds();
  for (int64_t* size : {&sizes.n, &sizes.groups, &sizes.c, &sizes.k}) {
    if (draw.chance(count_odds)) *size = draw.boundary(most);
  }
  const int64_t extent_odds = family_odds();
  for (int64_t Axis::* field : {&Axis::in, &Axis::filter, &Axis::pad}) {
    if (draw.chance(extent_odds)) push_axes_to_edges(draw, sizes, field, most);
  }
  const int64_t step_odds = count_odds + extent_odds == 0 ? 85 : family_odds();
  for (int64_t Axis::* field : {&Axis::stride, &Axis::dilation}) {
    if (draw.chance(step_odds)) push_axes_to_edges(draw, sizes, field, most);
  }
  sizes.c = std::min(sizes.c, most / sizes.groups);
  sizes.k = std::min(sizes.k, most / sizes.groups);
}

void fit_filter(Draw& draw, Axis& axis, int64_t most) {
  if (axis.dilated() >= most) axis.filter = 1;
  const int64_t shortfall = axis.shortfall();
  if (shortfall <= 0) return;
  if (draw.chance(70)) {
    axis.in = std::min(most, saturating_add(axis.in + shortfall, draw.pick<int64_t>({0, 0, 1, 2})));
  } else {
    axis.pad += divide_up(shortfall, 2);
    axis.pad_end += divide_up(shortfall, 2);
  }
}

void store(const Sizes& sizes, Case& subject) {
  subject.set("n", sizes.n)
      .set("groups", sizes.groups)
      .set("c", sizes.c * sizes.groups)
      .set("k", sizes.k * sizes.groups);
  const auto gather = [&](int64_t Axis::* field) {
    Extents values;
    for (const Axis& axis : sizes.axes) values.push_back(axis.*field);
    return values;
  };
  subject.set("in", gather(&Axis::in))
      .set("filter", gather(&Axis::filter))
      .set("pad", gather(&Axis::pad))
      .set("pad_end", gather(&Axis::pad_end));
  subject.set("stride", gather(&Axis::stride)).set("dilation", gather(&Axis::dilation)).normalize();
}

/// Sets two of an axis's window fields so that their product lands on an edge.
void push_window_product_to_edge(Draw& draw, Axis& axis, int64_t most) {
  std::vector<int64_t Axis::*> fields{&Axis::in, &Axis::filter, &Axis::stride, &Axis::dilation};
  std::swap(fields[0], fields[draw.place_in(fields.size())]);
  int64_t& other = axis.*fields[1 + draw.place_in(fields.size() - 1)];
  if (other == 1) other = draw.boundary(int64_t{1} << 16);
  axis.*fields[0] = std::min(most, draw_factor_to_edge(draw, other, ElementType::i8));
}

/// Sets the batch or a channel count so that one tensor's size lands on an edge.
void push_product_to_edge(Draw& draw, Case& subject) {
  const Conv conv(subject);
  const size_t tensor = draw.pick({conv_x, conv_w, conv_y});
  const bool by_batch = tensor != conv_w && draw.chance(60);
  const char* channels = tensor == conv_x ? "c" : "k";
  const char* field = by_batch ? "n" : channels;
  const int64_t unit = by_batch ? 1 : conv.groups;
  subject.set(field, unit);
  const int64_t factor = draw_factor_to_edge(draw, product(Conv(subject).dims(tensor)),
                                             element_type(subject.word("type")));
  subject.set(field,
              unit * std::min(factor, std::max<int64_t>(1, largest_parameter(subject) / unit)));
}

}  // namespace

void draw_conv_sizes(Draw& draw, Case& subject, Scale scale) {
  const bool is_extreme = scale == Scale::extreme;
  const size_t rank =
      is_extreme && draw.chance(2) ? 4 : draw.pick<size_t>({1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3});
  // A few numbers pass even a parameter's own width, to show that such cases are told apart.
  const int64_t most = is_extreme && draw.chance(2) ? largest_int64 : largest_parameter(subject);
  // An edge value is tried among ones, among small sizes and in a real layer: each hides other
  // faults.
  const Scale base = is_extreme ? draw.pick({Scale::extreme, Scale::tiny, Scale::network})
                                : draw_base_scale(draw, scale);
  Sizes sizes{.axes = std::vector<Axis>(rank)};
  if (base != Scale::extreme)
    sizes = base == Scale::model ? draw_model(draw, rank) : draw_ordinary(draw, base, rank);
  const ElementType type = element_type(subject.word("type"));
  const bool stretches_y = scale == Scale::huge && draw.chance(30);
  if (!stretches_y) stretch_a_tensor(draw, sizes, scale, type);
  if (is_extreme) push_conv_to_edges(draw, sizes, most);
  if (is_extreme && draw.chance(35))
    push_window_product_to_edge(draw, sizes.axes[draw.place_in(rank)], most);
  const bool is_asymmetric = draw.feature(subject.is_legacy() ? 2 : 100);
  for (Axis& axis : sizes.axes) {
    axis.pad_end =
        is_asymmetric ? draw.pick<int64_t>({0, axis.pad, axis.pad / 2, saturating_add(axis.pad, 1)})
                      : axis.pad;
    if (is_asymmetric && draw.chance(30)) std::swap(axis.pad, axis.pad_end);
    fit_filter(draw, axis, most);
  }
  store(sizes, subject);
  if (is_extreme && draw.chance(20)) push_product_to_edge(draw, subject);
  if (!stretches_y) return;
  const int64_t sample = product(Conv(subject.set("n", int64_t{1})).dims(conv_y));
  subject.set("n", draw_huge_elements(draw, type) / sample + draw.between(1, 2));
}

}  // namespace dnnfuzz
