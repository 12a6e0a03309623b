#include "reference/core/practical.h"

#include <gmock/gmock.h>

#include "reference/core/environment.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

TEST(Practical, WhatModelsAndReportsHave) {
  for (const char* line :
       {"conv.fwd type=f16 c=514 in=2048x2048 filter=3 pad=1",
        "batchnorm.train n=0 c=1024 in=28x28", "conv.fwd n=10 c=288 in=0x0",
        "conv.fwd c=64 k=64 in=16000 filter=2 dilation=512 pad=512",
        "conv.dgrad n=16 k=1000 in=109000 filter=10000 stride=1000",
        "conv.fwd in=512x512 filter=363 pad=181", "conv.fwd c=3 k=64 in=500x500 filter=3 pad=100",
        "pool.fwd c=64 in=1024x1024 window=1024",
        "attention.fwd type=bf16 n=65536 queries=1 keys=2",
        "attention.fwd heads=8 kv_heads=1 keys=128 depth=128 k.strides=134217728x16777216x128x1"})
    EXPECT_TRUE(is_practical(parse_case(line), usual_gpu_bytes)) << line;
}

TEST(Practical, WhatNoneHas) {
  for (const char* line :
       {"conv.dgrad n=4294967296", "conv.fwd c=16777216",
        "pool.fwd in=2x16777217 window=2x16777217 pad=1x8388606",
        "attention.fwd type=f16 heads=8 queries=16777216 keys=16777216 depth=128",
        "conv.dgrad type=f16 stride=3x1 dilation=805306368x1", "conv.fwd stride=13106",
        "conv.fwd pad=32767", "conv.dgrad in=2000000 filter=16384 dilation=65",
        "conv.fwd in=2x2x2x2", "conv.fwd n=-1", "conv.fwd stride=0", "conv.fwd c=3 groups=2",
        "conv.fwd n=0 unchecked=1", "conv.fwd n=0 c=99999999999",
        "conv.fwd n=2 x.strides=536870913x1x1x1",
        "conv.wgrad in=1x4 filter=1x536870912 pad=0x268435454", "softmax.fwd n=65536 c=1048576"})
    EXPECT_FALSE(is_practical(parse_case(line), usual_gpu_bytes)) << line;
}

TEST(Practical, DependsOnTheCard) {
  const Case subject = parse_case("activation.fwd n=1024 c=2097152");
  EXPECT_TRUE(is_practical(subject, int64_t{16} << 30));
  EXPECT_FALSE(is_practical(subject, int64_t{15} << 30));
}

}  // namespace
}  // namespace dnnfuzz
