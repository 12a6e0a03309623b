#include "generators/draw/model_sizes.h"

namespace dnnfuzz {
namespace {

int64_t draw_wide_size(Draw& draw) {
  const int64_t edge =
      int64_t{1} << (draw.chance(65) ? 16 : draw.pick<int64_t>({10, 12, 14, 15, 17, 17}));
  return edge + (draw.chance(70) ? draw.between(-1, 1) : draw.between(2, edge / 4));
}

}  // namespace

int64_t draw_model_size(Draw& draw, int64_t least_exponent, int64_t most_exponent) {
  const int64_t power = int64_t{1} << draw.between(least_exponent, most_exponent);
  const int64_t size = divide_up(power * draw.pick<int64_t>({8, 8, 8, 8, 7, 7, 6, 6, 5}), 8);
  if (draw.chance(70)) return size;
  // A class token or a cropped border adds one; a tile may also be half full, or any part of it.
  const int64_t step = draw.pick<int64_t>(
      {1, 1, -1, 2, 8, -8, std::min<int64_t>(64, size / 2), draw.between(0, size / 4)});
  return std::max<int64_t>(1, size + step);
}

int64_t draw_batch(Draw& draw) {
  return draw.chance(20) ? 1 : draw_model_size(draw, 1, draw.pick<int64_t>({3, 5, 8, 8, 12}));
}

int64_t draw_model_channels(Draw& draw) {
  const auto least = draw.pick<int64_t>({4, 6});
  return draw_model_size(draw, least, draw.pick<int64_t>({7, 9, 11, 12}));
}

int64_t draw_model_side(Draw& draw, size_t spatial_rank) {
  if (spatial_rank == 1) return draw_model_size(draw, 6, 18);
  const int64_t least = spatial_rank == 2 ? draw.pick<int64_t>({3, 5}) : 2;
  return draw_model_size(draw, least, draw.pick<int64_t>({6, 8, spatial_rank == 2 ? 11 : 9}));
}

Scale draw_base_scale(Draw& draw, Scale scale) {
  if (scale == Scale::wide)
    return draw.pick({Scale::tiny, Scale::tiny, Scale::small, Scale::network});
  if (scale == Scale::huge)
    return draw.pick({Scale::tiny, Scale::network, Scale::model, Scale::model});
  return scale;
}

int64_t draw_huge_elements(Draw& draw, ElementType type) {
  constexpr int64_t edge = int64_t{1} << 31;
  return draw.pick<int64_t>({edge, edge, edge, 2 * edge / size_of(type), 2 * edge / size_of(type),
                             edge / size_of(type), 2 * edge});
}

void stretch(Draw& draw, Scale scale, const std::vector<int64_t*>& sizes, ElementType type,
             int64_t rest) {
  if (scale != Scale::wide && scale != Scale::huge) return;
  int64_t& stretched = *draw.pick(sizes);
  stretched = 1;
  int64_t others = rest;
  for (const int64_t* size : sizes) others = saturating_multiply(others, *size);
  stretched =
      scale == Scale::wide
          ? draw_wide_size(draw)
          : std::max<int64_t>(1, draw_huge_elements(draw, type) / others + draw.between(-1, 2));
}

void stretch(Draw& draw, Scale scale, Extents& dims, ElementType type, int64_t rest) {
  std::vector<int64_t*> sizes;
  for (int64_t& size : dims) sizes.push_back(&size);
  stretch(draw, scale, sizes, type, rest);
}

}  // namespace dnnfuzz
