#include "reference/ops/conv_checksum.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

class Checksums : public testing::Test {
 protected:
  int64_t up_to(int64_t most) { return 1 + static_cast<int64_t>(chance_() % to_size(most)); }

  /// In the whole output and in a random box, against the oracle's elements.
  void expect_checksum(const std::string& line) {
    SCOPED_TRACE(line);
    const Case subject = parse_case(line);
    const Tensors tensors = subject.op().tensors(subject);
    const Data data = make_data(subject, tensors);
    const Oracle& oracle = *subject.op().oracle();
    const Checksum checksum = oracle.checksum(subject, tensors, data).value();
    const ElementReader read = make_reader(tensors, data);
    Box box{Extents(checksum.dims.size()), checksum.dims};
    for (int round = 0; round < 2; ++round) {
      Bits sum = 0;
      Extents at(box.count.size());
      do {
        int64_t index = 0;
        for (size_t axis = 0; axis < at.size(); ++axis)
          index = index * checksum.dims[axis] + box.first[axis] + at[axis];
        double value =
            subject.alpha() * oracle.evaluate_at(subject, read, checksum.output, index).value;
        if (subject.beta() != 0) value += subject.beta() * read(checksum.output, index);
        sum += wrapped(std::ldexp(value, -checksum.unit_exponent)) *
               tabled_weight(weight_table().data(), index);
      } while (advance(at, box.count));
      ASSERT_EQ(checksum.of(box), sum) << join(box.first) << " " << join(box.count);
      for (size_t axis = 0; axis < at.size(); ++axis) {
        box.first[axis] = up_to(checksum.dims[axis]) - 1;
        box.count[axis] = up_to(checksum.dims[axis] - box.first[axis]);
      }
    }
  }

 private:
  std::mt19937_64 chance_{1};  // NOLINT(bugprone-random-generator-seed): a test repeats
};

TEST_F(Checksums, OfAConvolutionAreThoseOfTheOraclesElements) {
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t groups = up_to(3);
    std::string line = fmt::format("conv.{} n={} groups={} c={} k={}",
                                   std::array{"fwd", "dgrad", "wgrad"}.at(to_size(trial % 3)),
                                   up_to(3), groups, groups * up_to(3), groups * up_to(3));
    const int64_t rank = up_to(3);
    for (const auto& [name, least, spread] : {std::tuple{"in", 7, 3},
                                              {"filter", 1, 3},
                                              {"pad", 0, 5},
                                              {"pad_end", 0, 3},
                                              {"stride", 1, 3},
                                              {"dilation", 1, 3}}) {
      Extents sizes;
      while (std::ssize(sizes) < rank) sizes.push_back(least - 1 + up_to(spread));
      line += fmt::format(" {}={}", name, join(sizes));
    }
    if (up_to(2) == 1) line += " mode=convolution";
    if (up_to(3) == 1) line += " alpha=0.5 beta=-2";
    expect_checksum(line);
  }
  expect_checksum("conv.fwd n=2 c=3 k=2 in=4x5 filter=2 x.strides=7x1x2x1");
  expect_checksum("conv.fwd api=legacy type=i8 vector=4 n=2 c=8 k=4 in=3x3 filter=2");
}

TEST_F(Checksums, OfAProductAreThoseOfTheOraclesElements) {
  for (const char* form :
       {"matmul n=3", "matmul n=3 broadcast=a", "matmul n=2 broadcast=b type=e4m3",
        "matmul.grouped experts=3 loads=1x0x2", "matmul.grouped experts=3 top_k=2 mode=gather",
        "matmul.grouped experts=4 top_k=3 mode=scatter"})
    expect_checksum(
        fmt::format("{} rows={} inner={} columns={}", form, up_to(9), up_to(300), up_to(9)));
}

}  // namespace
}  // namespace dnnfuzz
