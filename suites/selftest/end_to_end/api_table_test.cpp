// Keeps the table of cuDNN's functions and graph operations in docs/ops.md equal to what NVIDIA's
// headers declare and the product's sources call.
#include <cudnn_version.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <regex>
#include <set>

#include "reference/core/files.h"
#include "reference/core/text.h"
#include "suites/selftest/end_to_end/manual_test.h"

namespace dnnfuzz {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The page lists what the headers of this version declare.
constexpr int listed_version = 92900;

struct Omission {
  const char* names;
  const char* why;
};

std::vector<Omission> untested_functions() {
  return {
      {".*CausalConv1d.*|Gnn.*", "Not yet. These families are new, and each needs ops of its own"},
      {".*(Attn|SeqData).*",
       "Deprecated. Frameworks use the graph API's attention, which is tested"},
      {".*FusedOps.*", "Deprecated. The graph API replaced it, and `fusion` tests that"},
      {"DivisiveNormalization.*|Im2Col|ScaleTensor|SetTensor",
       "Not yet. They serve layers that current models do not have"},
      {".*Normalization.*|DeriveNorm.*",
       "Deprecated. Batch norm is tested through its own calls and through the graph API"},
      {".*Transform.*|GetFolded.*|.*Reorder.*",
       "Deprecated. They fold or reorder tensors ahead of a convolution"},
      {"RNN[GS]etClip.*", "Not yet. No case clips an LSTM's cell"},
      {"SpatialTfGridGenerator.*", "Not yet. `sampler.*` draws its own grids"},
      {"RestoreDropoutDescriptor", "Not yet. Each case seeds its dropout anew"},
      {"Backend(Populate|Update)CudaGraph", "Not yet. `stream=graph` captures a stream instead"},
      {"BackendInitialize",
       "Deprecated. Every descriptor comes from `cudnnBackendCreateDescriptor`"},
      {"Set(Convolution2d|Filter4d|Pooling2d|CTCLoss)Descriptor.*|Get.*2dForwardOutputDim|"
       "GetExecutionPlanWorkspaceSize",
       "Another form of a call that is tested"},
      {".*VersionCheck|GetProperty|[GS]etCallback|QueryRuntimeError",
       "They report on the library, and compute nothing"},
      {"Get.*", "They read a setting back, and compute nothing"},
  };
}

std::vector<Omission> untested_operations() {
  return {
      {"BN_.*|GEN_STATS", "Not yet. They are the pieces of a batch norm fused with a convolution"},
      {"BLOCK_SCALE_QUANTIZE", "Not yet. Block scales are tested on inputs only"},
      {"MOE_GROUPED_MATMUL_BWD", "cuDNN cannot plan it without a GPU"},
      {"SIGNAL", "It synchronizes with other kernels, and computes nothing"},
      {"CONCAT|SLICE|TRANSPOSE|ROPE_.*|.*_BAND_MATRIX", "Not yet. `fusion` has no node for them"},
  };
}

std::string text_under(const fs::path& folder) {
  std::string text;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const std::string path = entry.path().string();
    if ((path.ends_with(".h") || path.ends_with(".cpp")) && !path.ends_with("_test.cpp"))
      text += read_user_file(path, 1 << 22);
  }
  return text;
}

Names found(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

std::string quoted_list(const Names& names) {
  return "`" + join(Words(names.begin(), names.end()), "`, `") + "`";
}

std::string table_of(const char* kind, const Names& declared, const Names& used,
                     const std::vector<Omission>& reasons) {
  Names tested;
  std::vector<Names> left(reasons.size());
  for (const std::string& name : declared) {
    const auto reason = std::ranges::find_if(reasons, [&](const Omission& each) {
      return std::regex_match(name, std::regex(each.names));
    });
    if (used.contains(name))
      tested.insert(name);
    else if (reason != reasons.end())
      left[static_cast<size_t>(reason - reasons.begin())].insert(name);
    else
      ADD_FAILURE() << name << " is not called, and no reason is given";
  }
  std::string text = fmt::format("Some case reaches {} of the {} {}. These are the others:\n\n",
                                 tested.size(), declared.size(), kind);
  for (size_t i = 0; i < reasons.size(); ++i)
    if (!left[i].empty()) text += fmt::format("- {}: {}\n", reasons[i].why, quoted_list(left[i]));
  return text;
}

std::string api_tables() {
  const std::string headers = text_under(DNNFUZZ_CUDNN_HEADERS);
  const std::string sources = text_under(DNNFUZZ_SOURCE "/suites/cudnn") +
                              text_under(DNNFUZZ_SOURCE "/suites/harness") +
                              text_under(DNNFUZZ_SOURCE "/suites/tools");
  Names called = found(sources, R"(NVIDIA_FUNCTION\(\s*cudnn(\w+))");
  for (const std::string& kind : found(sources, R"(CREATE_DESCRIPTOR\(\s*(\w+))"))
    called.insert({"Create" + kind + "Descriptor", "Destroy" + kind + "Descriptor"});
  const char* const operation = R"(CUDNN_BACKEND_OPERATION_(\w+)_DESCRIPTOR)";
  Names built = found(sources, operation);
  built.merge(found(sources, R"re(newer_operation\("(\w+)")re"));
  return table_of("functions of cuDNN 9.29", found(headers, R"(CUDNNWINAPI\s+cudnn(\w+)\s*\()"),
                  called, untested_functions()) +
         "\n" +
         table_of("graph operations", found(headers, operation), built, untested_operations());
}

TEST(ApiTable, GivesEveryFunctionAndGraphOperationACallOrAReason) {
  const std::string tables = api_tables();
  ASSERT_THAT(tables, testing::AllOf(testing::HasSubstr("`Im2Col`"),
                                     testing::Not(testing::HasSubstr("`ConvolutionForward`"))));
  if (CUDNN_VERSION / 100 != listed_version / 100) return;
  expect_generated("ops.md", "api", tables);
}

}  // namespace
}  // namespace dnnfuzz
