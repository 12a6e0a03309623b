// Gradients at sizes where the whole forward pass is too much for the host.
#include "reference/ops/evaluation_test.h"

namespace dnnfuzz {
namespace {

TEST(LargeGradients, APeriodOfTheForwardPassTellsAllOfIt) {
  for (const char* line :
       {"activation.bwd mode=tanh n=3 c=7 in=50x50", "pool.bwd n=50 c=50 in=4x4 window=2 stride=2",
        "pool.bwd n=50 c=50 in=4x4 window=2 indices=1", "batchnorm.bwd n=3 c=2500 in=2x2",
        "batchnorm.bwd api=legacy mode=per_activation n=5 c=30 in=9x9 data=shifted"}) {
    const Evaluation whole(line);
    const Data repeating = make_data(whole.subject, whole.tensors,
                                     whole.subject.op().oracle()->work(whole.subject) / 2);
    ASSERT_FALSE(repeating.lacks_forward_pass) << line;
    for (size_t place = 0; place < whole.tensors.size(); ++place) {
      if (whole.tensors[place].domain != Domain::derived) continue;
      const Dense& wanted = whole.data.contents[place].values;
      EXPECT_LT(repeating.contents[place].values.size(), wanted.size()) << line;
      for (int64_t index = 0; index < std::ssize(wanted); ++index)
        ASSERT_NEAR(repeating.contents[place].at(index), wanted[to_size(index)],
                    1e-6 * std::abs(wanted[to_size(index)]))
            << line;
    }
  }
}

/// Evaluates the large case's formula at a few elements. Its first sample holds the data of the
/// small case, forward pass included, so both must give the same gradients there.
void expect_as_small(const std::string& small_line, const std::string& large_line) {
  const Evaluation small(small_line);
  const Named wanted = small.by_oracle();
  const Case large = parse_case(large_line);
  const Tensors tensors = large.op().tensors(large);
  ASSERT_GT(large.op().oracle()->formula(large)->total_work, formula_work_limit);
  const ElementReader read = [&](size_t place, int64_t index) {
    const bool is_past = index >= small.tensors[place].elements();
    return is_past && (tensors[place].name == "dy" || tensors[place].name == "do")
               ? 0
               : small.data.contents[place].at(index % small.tensors[place].elements());
  };
  for (size_t place = 0; place < tensors.size(); ++place) {
    if (tensors[place].role != Role::output) continue;
    const Dense& values = wanted.at(tensors[place].name);
    for (int64_t index = 0; index < std::ssize(values); index += 1 + std::ssize(values) / 23)
      EXPECT_NEAR(large.op().oracle()->evaluate_at(large, read, place, index).value,
                  values[to_size(index)], 1e-4)
          << tensors[place].name << index;
  }
}

TEST(LargeGradients, AttentionByRowsAgreesWithTheWholeFormula) {
  for (const std::string rest :
       {"heads=4 kv_heads=2 queries=5 keys=7 value_depth=3 causal=1 data=real",
        "heads=2 queries=5 keys=7 query_lengths=4 key_lengths=6 data=real",
        "heads=2 queries=5 keys=7 window=3 diagonal=bottom_right bias=1 bias_shape=b1ss "
        "bias_grad=1 data=real",
        "heads=2 queries=5 keys=7 bias=1 bias_shape=b11s bias_grad=1 sink=1 data=real"})
    expect_as_small("attention.bwd " + rest, "attention.bwd n=100000 " + rest);
}

TEST(LargeGradients, NormsByRowsAndColumnsAgreeWithTheWholeFormula) {
  for (const std::string op : {"layernorm.bwd", "rmsnorm.bwd"})
    expect_as_small(op + " n=3 c=4000 data=real", op + " n=3000 c=4000 data=real");
}

TEST(LargeGradients, RealLayersHaveAForwardPass) {
  for (const char* line : {"activation.bwd n=256 c=256 in=56x56", "layernorm.bwd n=65536 c=1024",
                           "batchnorm.bwd n=256 c=2048 in=7x7",
                           "attention.bwd type=bf16 n=8 heads=32 queries=4096 keys=4096 depth=128"})
    EXPECT_FALSE(Evaluation(line).data.lacks_forward_pass) << line;
}

}  // namespace
}  // namespace dnnfuzz
