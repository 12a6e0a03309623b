// The closed loop: a case, the log that the real library writes for it, and the same case again.
#include <fmt/core.h>

#include "reference/ops/parse.h"
#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

using testing::Contains;
using testing::IsSupersetOf;

constexpr const char* logging =
    "export CUDNN_LOGLEVEL_DBG=3 CUDNN_LOGINFO_DBG=1 CUDNN_LOGDEST_DBG=api.%i.log\n";

Words canonical(const Words& lines) { return parse_corpus(join(lines, "\n"), "the test"); }

class ImportLoop : public Driving {
 protected:
  /// Sets $LIB.
  static std::string library(const std::string& version) {
    return version.empty()
               ? "LIB=$CUDNN\n"
               : "LIB=$(echo \"$(\"$SOURCE/ci/get-cudnn\" " + version + ")\"/lib/libcudnn.so.?)\n";
  }

  static Words versions() { return {"7.6.5", "8.9.7 12", ""}; }

  Words import_logs(const std::string& script) {
    const Answer logged = shell("rm -f api.*.log\n" + script);
    EXPECT_LT(logged.code, 4) << logged.errors;
    output = shell("cat api.*.log | \"$DNNFUZZ\" import -");
    EXPECT_EQ(output.code, 0) << output.errors;
    return parse_corpus(output.out, "the output");
  }

  /// A heuristic is named only to save time, and is no part of what is logged.
  void expect_loop(const std::string& version, const std::string& options, const Words& lines) {
    Words quick;
    for (const std::string& line : canonical(lines))
      quick.push_back(
          line + (parse_case(line).is_legacy() || line.starts_with("tensor") ? "" : " engine=0"));
    write_file(folder / "cases", join(quick, "\n"));
    EXPECT_THAT(import_logs(library(version) + logging +
                            "\"$DNNFUZZ\" replay --cudnn \"$LIB\" cases " + options),
                IsSupersetOf(canonical(lines)))
        << version << "\n"
        << output.errors;
  }

  Answer output{};
};

const Words& graph_cases() {
  static const Words lines{
      "conv.fwd type=f16 layout=nhwc c=8 k=16 groups=2 in=14x13 filter=3x2 pad=1x0 pad_end=1x1",
      "conv.fwd type=i8 align=32 n=2 c=32 k=64 in=5x5 filter=3 vector=32",
      "conv.dgrad align=32 n=3 c=4 k=5 in=6x7x8 filter=2x3x1 dilation=2x1x1 stride=1x2x3",
      "conv.dgrad n=3 c=4 k=5 in=6x7 filter=2x3 mode=convolution alpha=2 beta=0.5",
      "conv.wgrad type=bf16 n=2 c=4 k=6 in=9x8 x.strides=400x100x10x1 w.layout=nhwc y.offset=2",
      "conv.fused layout=nhwc n=2 c=8 k=16 in=10x9 filter=3 epilogue=scale,bias,residual,relu",
      "pool.fwd layout=nhwc n=2 c=8 in=9x7 window=3x2 pad=1x0 pad_end=0x1 stride=2 mode=avg",
      "pool.bwd type=f16 layout=nhwc n=2 c=8 in=9x6 window=3 stride=2 indices=1",
      "pointwise dims=2x3x4x5 mode=mul b.dims=1x3x1x1",
      "reduce type=f16 dims=2x3x4x6 mode=amax y.dims=1x3x1x1",
      "matmul type=f16 n=4 rows=8 inner=16 columns=24 broadcast=b",
      "batchnorm.infer type=f16 layout=nhwc n=4 c=16 in=5x6",
      "tensor type=f16 layout=nhwc dims=3x5x7x11"};
  return lines;
}

TEST_F(ImportLoop, GraphsOfVersion9) {
  expect_loop("", "--gpu h100", graph_cases());
  expect_loop("", "--gpu h100",
              {"batchnorm.train type=f16 layout=nhwc n=4 c=16 in=5x5 running=1",
               "batchnorm.bwd layout=nhwc n=4 c=16 in=5x7", "layernorm.fwd type=bf16 n=6 c=64",
               "layernorm.bwd n=6 c=32", "rmsnorm.fwd n=6 c=128 saved=0", "rmsnorm.bwd n=6 c=48",
               "attention.fwd type=f16 layout=bshd heads=4 kv_heads=2 queries=64 keys=96 causal=1",
               "attention.bwd type=bf16 n=2 heads=3 queries=64 keys=128 depth=64 value_depth=32"});
  EXPECT_THAT(output.out, Not(HasSubstr("not imported")));
}

TEST_F(ImportLoop, TheFormsOfAttention) {
  Words lines;
  for (const std::string form :
       {"fwd causal=1 window=32 diagonal=bottom_right", "fwd bias=1 bias_shape=b11s sink=1",
        "fwd scores=1", "fwd sink=1 scores=1", "fwd saved=0", "fwd form=unified",
        "bwd window=32 deterministic=1", "bwd bias=1 bias_shape=1hss bias_grad=1",
        "bwd bias=1 sink=1 kv_heads=1"})
    lines.push_back("attention." + form + " type=f16 n=2 heads=3 queries=16 keys=64");
  expect_loop("", "--gpu h100", lines);
}

/// The log holds no lengths, so these have those that the importer assumes.
Words stored_and_narrow_forms(bool is_newest) {
  Words forms{"fwd type=f16 key_lengths=63 page=16",
              "fwd type=f16 key_lengths=63 page=16 form=unified",
              "fwd type=f16 key_lengths=63 causal=1",
              "fwd type=f16 dropout=0.25",
              "bwd type=f16 dropout=0.1 dropout_mask=given",
              "fwd type=f16 bias=1 bias.type=f32",
              "fwd type=e4m3 causal=1 o.type=bf16",
              "bwd type=e4m3 kv_heads=1 do.type=e5m2 dk.type=bf16"};
  if (is_newest) {
    forms.insert(forms.end(),
                 {"fwd type=f16 key_lengths=63 ragged=1 offsets=i32 page=16",
                  "fwd type=f16 key_lengths=63 ragged=1 padded=queries",
                  "bwd type=f16 key_lengths=63 ragged=1 padded=stats",
                  "bwd type=f16 key_lengths=63 ragged=1 totals=1 kv_heads=1",
                  "bwd type=f16 key_lengths=63 ragged=1 totals=1 form=unified",
                  "fwd type=f16 causal=1 window=32 diagonal=bottom_right sink=1 scores=1",
                  "fwd type=f16 causal=1 window=32 bias=1 sink=1 dropout=0.25 form=unified",
                  "bwd type=f16 causal=1 bias=1 bias_grad=1 sink=1 dropout=0.25 form=unified",
                  "fwd type=e4m3 form=unified", "fwd type=e4m3 block=32",
                  "fwd type=e4m3 block=32 form=unified", "bwd type=e4m3 block=32"});
  }
  Words lines{"matmul type=e4m3 n=2 rows=8 inner=64 columns=16 b.type=e5m2 y.type=e4m3 amax=1",
              "matmul type=bf16 rows=8 inner=64 columns=32 a.type=i8",
              "matmul type=e4m3 rows=8 inner=64 columns=48 block=32",
              "matmul.grouped type=bf16 experts=4 rows=10 inner=32 columns=16 top_k=2 mode=gather",
              "matmul.grouped type=e4m3 experts=3 rows=10 inner=32 columns=16 top_k=2 mode=scatter",
              "conv.dgrad type=e4m3 layout=nhwc c=16 k=32 in=4x5 filter=3 x.type=bf16",
              "conv.fused type=e4m3 layout=nhwc c=16 k=16 in=4x5 filter=3 amax=1"};
  for (const std::string& form : forms)
    lines.push_back("attention." + form + " n=2 heads=3 queries=16 keys=64 depth=128");
  return lines;
}

TEST_F(ImportLoop, RaggedPagedDroppedAndNarrowForms) {
  for (const std::string version : {"", "9.29"}) {
    expect_loop(version, "--gpu b200", stored_and_narrow_forms(!version.empty()));
    EXPECT_THAT(output.out, Not(HasSubstr("not imported")));
  }
}

TEST_F(ImportLoop, ThePlanJsonOfUnifiedAttention) {
  const std::string sizes = " type=f16 heads=2 queries=64 keys=64 depth=64 form=unified ";
  for (const std::string& line :
       canonical({"attention.fwd" + sizes + "causal=1 window=32 dropout=0.1 sink=1",
                  "attention.fwd" + sizes + "bias=1 cumulative=1 key_lengths=63",
                  "attention.bwd" + sizes + "causal=1"})) {
    const Answer answer = shell(
        fmt::format("rm -f api.*.log\n{}env -u DNNFUZZ_DRIVER_LIBRARY $DNNFUZZ replay --cudnn 9.29 "
                    "--gpu h100 {} reload=1 heuristic=a >&2\n"
                    "cat api.*.log | grep -o '{{\"cudnnVersion.*operationGraph.*' | tail -1 | "
                    "$DNNFUZZ import -",
                    logging, line));
    EXPECT_THAT(parse_corpus(answer.out, "the output"), testing::ElementsAre(line))
        << answer.errors;
  }
}

TEST_F(ImportLoop, OperationsThatNeverReachAGraph) {
  for (const char* version : {"", "8.9.7 12"})
    expect_loop(version, "--tier descriptor", graph_cases());
}

TEST_F(ImportLoop, NamesAnOperationThatVersion8DoesNotPrint) {
  import_logs(library("8.9.7 12") + logging +
              "\"$DNNFUZZ\" replay --cudnn \"$LIB\" layernorm.fwd n=6 c=64");
  EXPECT_THAT(output.out, HasSubstr("does not log all arguments of 1 'norm_forward'"));
}

TEST_F(ImportLoop, LegacyDescriptorsOfVersions7To9) {
  for (const std::string& version : versions()) {
    expect_loop(
        version, "--tier descriptor",
        {"conv.fwd api=legacy type=f16 math=tensor_op layout=nhwc n=2 c=6 k=9 groups=3 in=9x8 "
         "filter=3x2 pad=1x0 stride=2x1 dilation=1x2",
         "pool.fwd api=legacy n=2 c=3 in=9x8x7 window=3x2x1 stride=2 mode=avg_with_pad",
         "tensor api=legacy dims=10x288x0x0",
         "tensor api=legacy dims=2x3x4x5 strides=100x30x6x1 setter=4d"});
  }
}

TEST_F(ImportLoop, LegacyCallsOfVersions7To9FromSeveralThreads) {
  Words lines;
  for (int batch = 2; batch <= 6; ++batch) {
    const std::string image = fmt::format(" api=legacy n={} c=4 in=9x8 ", batch);
    const std::string conv = image + "k=6 groups=2 filter=3x2 pad=1x0 stride=2x1 dilation=2x1 ";
    const std::string dims = fmt::format(" api=legacy dims={}x4x9x8 ", batch);
    for (const std::string op : {"pool.fwd", "pool.bwd"})
      lines.push_back(op + image + "window=3x2 stride=2 mode=avg nan=1");
    for (const std::string op : {"activation.fwd", "activation.bwd inplace=1"})
      lines.push_back(op + image + "mode=clipped_relu coef=6");
    for (const std::string op : {"lrn.fwd", "lrn.bwd"})
      lines.push_back(op + image + "window=5 gain=0.25 power=0.5 offset=3");
    lines.insert(
        lines.end(),
        {"conv.fwd" + conv + "beta=0.5", "conv.dgrad" + conv, "conv.wgrad" + conv,
         "conv.fused" + conv + "epilogue=residual,bias,relu alpha2=0.5 inplace=1",
         fmt::format("conv.bias_grad n={} c=6 in=4x7", batch),
         "softmax.fwd" + image + "algorithm=log mode=instance inplace=1",
         "softmax.bwd" + image + "algorithm=fast", "batchnorm.infer" + image + "epsilon=0.001",
         "batchnorm.bwd" + image + "epsilon=0.001",
         "batchnorm.train" + image + "epsilon=0.001 saved=0 running=1 momentum=0.5",
         "add" + dims + "x.dims=1x4x1x1 alpha=0.5 beta=1", "transform" + dims,
         "binary" + dims + "b.dims=1x4x1x1 mode=mul alpha2=0.5 inplace=1",
         "reduce" + dims + "y.dims=1x4x1x1 mode=max indices=1"});
  }
  for (const std::string& version : versions()) {
    EXPECT_THAT(import_logs(library(version) + logging + "LD_LIBRARY_PATH=$(dirname \"$LIB\") " +
                            shell_quote(DNNFUZZ_LOGGED_CALLS) + " \"$LIB\""),
                testing::UnorderedElementsAreArray(canonical(lines)))
        << version;
    EXPECT_EQ(shell("cat api.*.log | \"$DNNFUZZ\" import - | grep -vc '# 5 times'").out, "0\n");
  }
}

TEST_F(ImportLoop, SequencesSamplersAndFusedBatchNorm) {
  const std::string network =
      " layout=ntc n=3 steps=4 c=5 lengths=4x2x1 hidden=7 projection=3 layers=2 bidirectional=1 ";
  EXPECT_THAT(
      import_logs(library("") + logging + shell_quote(DNNFUZZ_LOGGED_CALLS) +
                  " \"$LIB\" more || true"),
      IsSupersetOf(canonical(
          {"rnn.fwd" + network + "training=1", "rnn.bwd" + network + "states=1",
           "sampler.fwd n=2 c=4 in=9x8 out=4x4", "sampler.bwd n=2 c=4 in=9x8 out=4x4",
           "dropout.fwd n=2 c=4 in=9x8 rate=0",
           "batchnorm.train api=legacy n=2 c=4 in=9x8 mode=persistent running=1 fuse=add_relu",
           "activation.fwd n=2 c=4 in=9x8 mode=swish coef=1.5",
           "batchnorm.bwd api=legacy n=2 c=4 in=9x8 saved=0",
           "ctc n=3 steps=6 c=5 lengths=6x5x6 label_lengths=4x2x1"})));
  EXPECT_THAT(output.out, HasSubstr("can take the data's alpha and beta"));
}

TEST_F(ImportLoop, FusedGraphs) {
  Words lines;
  for (const std::string graph : {"matmul,add:row,gelu,reduce_max:column,mul:full inner=32",
                                  "abs,conv,tanh,store,cmp_gt:2 inner=16 width=4 taps=3",
                                  "add:full,relu_bwd:full", "exp,f16,cmp_gt:row,select:full:full"})
    lines.push_back("fusion type=f16 n=2 rows=8 columns=16 graph=" + graph);
  lines.emplace_back("fusion type=f16 n=8 columns=16 graph=add:full,rmsnorm,relu");
  expect_loop("", "--gpu h100", lines);
}

TEST_F(ImportLoop, TakesALogThatIsLargerThanItsMemory) {
  const Answer answer = shell(
      "RECORD=$(tail -n +2 \"$SOURCE/generators/import/pastes/api-log-legacy.txt\")\n"
      "yes \"$RECORD\" | head -n $((41 * 50000)) | (ulimit -d 50000; \"$DNNFUZZ\" import -)");
  EXPECT_THAT(answer.out, HasSubstr("# 50000 times")) << answer.errors;
}

TEST_F(ImportLoop, ItsOutputIsACorpusAndItsErrorsAreUsageErrors) {
  const std::string paste = "\"$SOURCE/generators/import/pastes/xla-old.txt\"";
  const Answer twice = shell("cat " + paste + " " + paste +
                             " | \"$DNNFUZZ\" import --repeat - >shapes &&\n"
                             "\"$DNNFUZZ\" generate --corpus shapes");
  EXPECT_THAT(split(twice.out, '\n'), Contains(HasSubstr("conv.fwd")).Times(2));
  for (const auto& [script, message] : std::map<std::string, std::string>{
           {"\"$DNNFUZZ\" import absent.log", "absent.log: cannot read it"},
           {"\"$DNNFUZZ\" import .", "cannot read it"},
           {"echo hello | \"$DNNFUZZ\" import -", "no shapes in a known format"},
           {"gzip <" + paste + " | \"$DNNFUZZ\" import -", "it is compressed"},
           {"\"$DNNFUZZ\" import - </dev/zero", "longer than the limit"}}) {
    const Answer answer = shell(script);
    EXPECT_EQ(answer.code, 2) << script;
    EXPECT_THAT(answer.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace dnnfuzz
