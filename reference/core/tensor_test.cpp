#include "reference/core/tensor.h"

#include <gmock/gmock.h>

namespace dnnfuzz {
namespace {

using testing::ElementsAre;

Tensor tensor_of(Extents dims, Extents strides) {
  return {.name = "", .dims = std::move(dims), .strides = std::move(strides)};
}

TEST(Tensor, PacksBothLayouts) {
  EXPECT_THAT(packed_strides({2, 3, 4, 5}, "nchw"), ElementsAre(60, 20, 5, 1));
  EXPECT_THAT(packed_strides({2, 3, 4, 5}, "nhwc"), ElementsAre(60, 1, 15, 3));
}

TEST(Tensor, KnowsWhenElementsMayShareAnAddress) {
  EXPECT_TRUE(tensor_of({2, 1, 3}, {1, 0, 2}).is_nested());
  EXPECT_FALSE(tensor_of({2, 3}, {2, 1}).is_nested());
  EXPECT_FALSE(tensor_of({2, 3}, {0, 1}).is_nested());
}

TEST(Tensor, WindowsOfAnyWidthVisitEachElementOnce) {
  const Tensor tensor = tensor_of({2, 3, 1, 4}, {41, 2, 7, 9});
  for (int64_t width = 1; width <= tensor.span(); ++width) {
    std::vector<int> visits(to_size(tensor.elements()));
    for (int64_t begin = -3; begin < tensor.span() + width; begin += width) {
      for_each_stretch(tensor, begin, begin + width, [&](const Stretch& stretch) {
        for (int64_t at = 0; at < stretch.count; ++at) {
          const int64_t index = stretch.index + at * stretch.index_step;
          const int64_t offset = stretch.offset + at * stretch.offset_step;
          EXPECT_TRUE(offset == tensor.offset_of(index) && offset >= begin &&
                      offset < begin + width);
          ++visits.at(to_size(index));
        }
      });
    }
    EXPECT_THAT(visits, testing::Each(1)) << width;
  }
}

}  // namespace
}  // namespace dnnfuzz
