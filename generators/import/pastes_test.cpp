// The files in pastes/ start with their right readings, each behind "=> ".
#include <fmt/core.h>

#include <fstream>

#include "generators/import/importing_test.h"
#include "generators/import/lines.h"
#include "reference/core/files.h"

namespace dnnfuzz::paste {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAreArray;

struct Sample {
  std::string name;
  std::string text;
  Words lines{};
};

Sample sample(const std::string& name) {
  Sample found{name, read_user_file(std::filesystem::path(DNNFUZZ_PASTES) / name, 1 << 20)};
  while (found.text.starts_with("=> ")) {
    const size_t end = found.text.find('\n');
    found.lines.push_back(parse_case(found.text.substr(3, end - 3)).line());
    found.text.erase(0, end + 1);
  }
  return found;
}

std::vector<Sample> samples() {
  std::vector<Sample> all;
  for (const auto& file : std::filesystem::directory_iterator(DNNFUZZ_PASTES))
    all.push_back(sample(file.path().filename()));
  EXPECT_GE(all.size(), 9U);
  return all;
}

std::string cut_at(const std::string& name, const std::string& part) {
  const std::string text = sample(name).text;
  return text.substr(0, text.find(part));
}

TEST(Pastes, GiveTheirCasesAfterAnyDamage) {
  for (const Sample& paste : samples()) {
    const Imported clean = imported(paste.text);
    EXPECT_THAT(clean.lines, UnorderedElementsAreArray(paste.lines)) << paste.name;
    EXPECT_EQ(clean.problems, "") << paste.name;
    for (const Damage& damage : damages()) {
      const Imported damaged = imported(damage.apply(paste.text));
      EXPECT_THAT(damaged.lines, UnorderedElementsAreArray(paste.lines))
          << paste.name << " with " << damage.name << ": " << damaged.problems;
    }
  }
}

TEST(Pastes, MayBeMixedInOneInput) {
  std::string text;
  Words lines;
  for (const Sample& paste : samples()) {
    text += paste.text;
    lines.insert(lines.end(), paste.lines.begin(), paste.lines.end());
  }
  EXPECT_THAT(imported(text).lines, UnorderedElementsAreArray(lines));
}

TEST(Pastes, CutAnywhereGiveNoOtherCaseWithoutSayingWhatWasAssumed) {
  for (const Sample& paste : samples()) {
    // A benchdnn problem that lacks its end is another valid problem.
    if (paste.name.starts_with("benchdnn")) continue;
    const std::string known = imported(paste.text).comments;
    for (size_t length = 0; length < paste.text.size(); length += 3) {
      const Imported cut = imported(paste.text.substr(0, length));
      const Words comments = split(cut.comments, '\n');
      for (size_t place = 0; place < cut.lines.size(); ++place) {
        if (std::ranges::count(paste.lines, cut.lines[place]) > 0) continue;
        EXPECT_THAT(comments[place], HasSubstr("assumed")) << paste.name << " at " << length;
        EXPECT_THAT(known, Not(HasSubstr(comments[place] + "\n")))
            << paste.name << " at " << length;
      }
    }
  }
}

TEST(Pastes, CutShortNameWhatIsMissing) {
  const std::vector<std::array<std::string, 3>> cuts{
      {"api-log-legacy.txt", "99,9,1]", "lacks dxDesc.strideA"},
      {"api-log-legacy.txt", "i!     dxDesc", "lacks tensor descriptor number 3"},
      {"pytorch-old-windows.txt", "weight: Filter", "lacks weight.type"},
      {"pytorch-old-windows.txt", "1, \nPointer", "lacks weight.dimA"},
      {"tensorflow-descriptor.txt", "3  value_min", "all of spatial"},
      {"tensorflow-launch.txt", " filter shape", "the filter shape"},
      {"xla-old.txt", "custom_call_target", "before custom_call_target"},
      {"frontend-by-uid.txt", "\"3\": {", "among its tensors"}};
  for (const auto& [name, part, message] : cuts) {
    const Imported cut = imported(cut_at(name, part));
    EXPECT_THAT(cut.lines, IsEmpty()) << name;
    EXPECT_THAT(cut.problems, HasSubstr(message));
  }
}

TEST(Pastes, AnEmptyValueOfTransformerEngineIsNamed) {
  for (const auto& [value, key] :
       std::map<std::string, std::string>{{"128, 0", "window_size"}, {"sbhd_sb2hd", "layout"}}) {
    std::string text = sample("transformer-engine.txt").text;
    text.erase(text.find(value), value.size());
    EXPECT_THAT(imported(text).problems, HasSubstr(key));
  }
}

TEST(Pastes, AWindowPastTheDiagonalIsNotReadAsAnotherCase) {
  std::string text = sample("transformer-engine.txt").text;
  const Imported read = imported(text.replace(text.find("128, 0"), 6, "128, 128"));
  EXPECT_THAT(read.lines, IsEmpty());
  EXPECT_THAT(read.problems, HasSubstr("past the diagonal"));
}

TEST(Pastes, WithoutTheirStartSaySo) {
  for (const auto& [name, part] :
       std::map<std::string, std::string>{{"api-log-legacy.txt", "i!     handle"},
                                          {"pytorch-old-windows.txt", "input: Tensor"},
                                          {"xla-old.txt", "%copy.9"},
                                          {"frontend-by-uid.txt", "\"nodes\""}}) {
    const std::string text = sample(name).text;
    EXPECT_THAT(imported(text.substr(text.find(part))).problems,
                testing::ContainsRegex("lacks its (start|first line)"));
  }
}

TEST(Pastes, OfOneLongLineSurviveWrappingAtAnyWidth) {
  for (const char* name : {"xla-old.txt", "frontend-by-uid.txt"}) {
    const Sample paste = sample(name);
    const std::string flat = replaced(replaced(paste.text, "\\n", ""), "\n", " ");
    for (size_t width = 40; width < 130; ++width) {
      std::string wrapped;
      for (size_t at = 0; at < flat.size(); at += width) wrapped += flat.substr(at, width) + "\n";
      EXPECT_EQ(imported(wrapped).lines, paste.lines) << name << " at " << width;
    }
  }
}

TEST(Pastes, RunTogetherIntoOneLineAreRead) {
  for (const char* name : {"api-log-legacy.txt", "pytorch-new.txt"}) {
    const Sample paste = sample(name);
    EXPECT_EQ(imported(replaced(paste.text, "\n", " ")).lines, paste.lines) << name;
  }
}

TEST(PyTorch, GivesEachDirectionThatThePasteLeavesOpen) {
  using testing::StartsWith;
  const std::string dump = cut_at("pytorch-old-windows.txt", "Additional");
  const Imported cut = imported(dump);
  EXPECT_THAT(cut.lines,
              testing::UnorderedElementsAre(StartsWith("conv.dgrad"), StartsWith("conv.fwd"),
                                            StartsWith("conv.wgrad")));
  EXPECT_THAT(cut.comments, HasSubstr("assumed: each direction"));
  EXPECT_THAT(imported("    return F.conv2d(input, weight\n" + dump).lines,
              ElementsAre(StartsWith("conv.fwd")));
}

TEST(PyTorch, FallsBackOnTheSnippet) {
  EXPECT_THAT(
      imported(cut_at("pytorch-new.txt", "ConvolutionParams")).lines,
      testing::Contains("conv.fwd api=legacy type=f32 math=fma n=5 c=16 k=12 groups=4 in=21x14 "
                        "filter=3x2 pad=1x0 stride=2x1"));
}

TEST(TensorFlow, SettlesTheLayoutByASquareImageOrGivesBoth) {
  const auto lines = [](const std::string& dims) {
    return imported("cuDNN launch failure : input shape ([" + dims + "])").lines;
  };
  EXPECT_THAT(lines("8,64,7,7"),
              ElementsAre("batchnorm.train api=legacy type=f32 n=8 c=64 in=7x7"));
  EXPECT_THAT(lines("8,7,7,64"),
              ElementsAre("batchnorm.train api=legacy type=f32 layout=nhwc n=8 c=64 in=7x7"));
  EXPECT_EQ(lines("8,3,5,7").size(), 2);
}

TEST(Xla, NamesOperandsWithoutShapesAndTargetsWithoutAnOp) {
  const std::string text = sample("xla-module.txt").text;
  EXPECT_THAT(imported(text.substr(text.find("  %cudnn"))).problems, HasSubstr("--xla_dump_to"));
  EXPECT_THAT(imported(replaced(text, "convBackwardFilter", "norm")).problems,
              HasSubstr("no op stands for the target 'norm'"));
}

TEST(ApiLog, CountsRunsAndKeepsTheEngineOnlyWhenAsked) {
  const std::string text = sample("api-log-legacy.txt").text;
  const std::string query = replaced(text, "cudnnConvolutionBackwardData",
                                     "cudnnGetConvolutionBackwardDataWorkspaceSize");
  EXPECT_EQ(imported(query + text + text).comments,
            "2 times, first at line 47 (cuDNN's API log)\n");
  EXPECT_THAT(imported(query).comments, HasSubstr("never run"));
  EXPECT_THAT(imported(text, {.keeps_engines = true}).lines, ElementsAre(HasSubstr("engine=1")));
}

TEST(ApiLog, PartsTheLinesOfTaggedProcesses) {
  const Sample paste = sample("api-log-legacy.txt");
  std::string tagged;
  std::string untagged;
  for (const std::string& line : split(paste.text, '\n')) {
    const std::string other = replaced(line, "val=[3,", "val=[1,");
    tagged += fmt::format("[default0]:{}\n[default1]:{}\n", line, other);
    untagged += fmt::format("{}\n{}\n", line, other);
  }
  EXPECT_THAT(imported(tagged).lines, ElementsAre(paste.lines[0], HasSubstr(" c=8 k=4")));
  EXPECT_THAT(imported(untagged).lines, IsEmpty());
  EXPECT_THAT(imported(untagged).problems, HasSubstr("mixed with the lines of another"));
}

TEST(ApiLog, BlamesAnErrorOnTheCallOfItsOwnThread) {
  const std::string text = sample("api-log-legacy.txt").text;
  const std::string other = replaced(replaced(text, "Thread=7", "Thread=9"), "val=[3,", "val=[1,");
  const std::string error =
      "E! CuDNN (v7501) function cudnnConvolutionBackwardData() called:\n"
      "e!     Error: CUDNN_STATUS_EXECUTION_FAILED; Reason: launch\n"
      "e! Process=7; Thread=7; GPU=NULL; Handle=NULL; StreamId=NULL.\n";
  EXPECT_THAT(
      split(imported(text + other + error).comments, '\n'),
      ElementsAre(HasSubstr("gave CUDNN_STATUS_EXECUTION_FAILED"), Not(HasSubstr("gave")), ""));
}

TEST(ApiLog, DoesNotBlameAnOperationForAnEngineThatDeclines) {
  const std::string operation = sample("api-log-graph.txt").text;
  const auto finalize = [](const std::string& entry) {
    return "I! CuDNN (v91900 56) function cudnnBackendFinalize() called:\ni!     " + entry +
           "\ni! Process=7; Thread=7; GPU=NULL; Handle=NULL; StreamId=NULL.\n";
  };
  const std::string engine =
      finalize("descriptor: type=CUDNN_BACKEND_ENGINE_DESCRIPTOR; val=NOT_IMPLEMENTED;");
  const std::string refusal =
      finalize("status: type=cudnnStatus_t; val=CUDNN_STATUS_NOT_SUPPORTED (3000);");
  EXPECT_THAT(imported(operation + refusal).comments, HasSubstr("gave CUDNN_STATUS_NOT_SUPPORTED"));
  EXPECT_EQ(imported(operation + engine + refusal).comments, imported(operation).comments);
}

TEST(ApiLog, CountsAndNamesWhatItCannotImport) {
  const std::string text = sample("api-log-legacy.txt").text;
  const std::string unknown = replaced(text, "cudnnConvolutionBackwardData", "cudnnIm2Col");
  EXPECT_THAT(imported(unknown + unknown).problems,
              HasSubstr("2 times: no op stands for cudnnIm2Col"));
  EXPECT_THAT(imported(replaced(text, "[4,4,3,2]", "[4,3,3,2]")).problems,
              HasSubstr("the input has 8 channels, but the filter takes 6"));
  EXPECT_THAT(imported(replaced(text, "DATA_HALF", "DATA_UINT8")).problems,
              HasSubstr("no case has the type"));
}

TEST(Benchdnn, FollowsBatchFilesAndNoticesACircle) {
  std::string folder = std::filesystem::temp_directory_path() / "dnnfuzz-test-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::ofstream(folder + "/shapes")
      << "# ic9oc9ih9kh9\nic1oc2iw5kw3 # ic8oc8ih8kh8\n--batch=shapes\n";
  const Imported batch =
      imported("--conv --dt=f32, \\\n   f16\n--batch=shapes --batch=absent\n", {.folder = folder});
  std::filesystem::remove_all(folder);
  EXPECT_THAT(batch.lines, ElementsAre("conv.fwd api=graph type=f16 n=2 k=2 in=5 filter=3",
                                       "conv.fwd api=graph type=f32 n=2 k=2 in=5 filter=3"));
  EXPECT_THAT(batch.problems, HasSubstr("'shapes' is included without end"));
  EXPECT_THAT(batch.problems, HasSubstr("'absent' is not beside the input"));
  EXPECT_EQ(imported("python train.py --batch=large\n", {.folder = folder}).problems, "");
}

TEST(Benchdnn, StartsEachReproLineAfresh) {
  EXPECT_THAT(imported("0:FAILED __REPRO: --conv --dt=f16 ic1oc2iw5kw3\n"
                       "1:PASSED __REPRO: --conv ic1oc3iw5kw3\n")
                  .lines,
              ElementsAre(HasSubstr("f16"), HasSubstr("f32")));
}

TEST(Import, ReadsItsOwnOutput) {
  const std::string line = "conv.fwd api=graph type=f16 n=2 in=5x5";
  EXPECT_THAT(imported(line + "  # 1 time\n# tensor dims=1x2\ncase " + line).comments,
              testing::StartsWith("2 times"));
}

/// Never ends, and counts what was taken.
class EndlessLine : public std::streambuf {
 public:
  size_t taken = 0;

 private:
  int_type underflow() override {
    taken += block_.size();
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return 'x';
  }
  std::string block_ = std::string(4096, 'x');
};

TEST(Import, RefusesALongLineWithoutReadingOnAndKeepsWhatCameBefore) {
  EndlessLine source;
  std::istream input(&source);
  EXPECT_EQ(import_stream(input).stop, "line 1 is longer than the limit of 1 MiB");
  EXPECT_LT(source.taken, 2 * longest_line);
  const Sample paste = sample("xla-old.txt");
  EXPECT_EQ(imported(paste.text + std::string(longest_line + 1, 'x')).lines, paste.lines);
}

}  // namespace
}  // namespace dnnfuzz::paste
