#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

class Usage : public Driving {
 protected:
  void expect_error(const std::string& script, int code, const std::string& message) const {
    const Answer answer = shell(script);
    EXPECT_EQ(answer.code, code) << script << "\n" << answer.errors;
    EXPECT_THAT(answer.errors, HasSubstr(message)) << script;
    EXPECT_FALSE(std::filesystem::exists(folder / "dnnfuzz-runs")) << script;
  }
};

TEST_F(Usage, BadFlagsAreExit2WithTheNearestWord) {
  const std::vector<std::pair<std::string, std::string>> examples{
      {"", "a command is needed"},
      {"rnu", "did you mean 'run'?"},
      {"run --sed 1", "did you mean '--seed'?"},
      {"run --tier plna", "--tier: unknown value 'plna'; did you mean 'plan'?"},
      {"run --op conv.fdw", "--op: unknown op 'conv.fdw'; did you mean 'conv.fwd'?"},
      {"run --gpu a10", "the built-in ones are a100, a10g,"},
      {"nightly --no-gpu --gpu a100,h100", "this command takes one GPU"},
      {"run --target ondnn", "did you mean 'onednn'?"},
      {"run --time soon", "--time needs a duration"},
      {"run --cases 0", "--cases needs a whole number"},
      {"run --cudnn ''", "the value is empty"},
      {"run --shard 2/2", "--shard needs I/N"},
      {"run --shard 0/2", "--shard needs --seed"},
      {"run --corpus absent.txt", "absent.txt: cannot read it"},
      {"replay 'conv.fwd filtr=3'",
       "column 10: unknown conv.fwd field 'filtr'; did you mean 'filter'?"},
      {"replay --cudnn $STANDIN 'conv.fwd api=legacy engine=gem'", "did you mean 'gemm'?"},
      {"replay --cudnn $CUDNN 'conv.fwd engine=1,tile_siz:2'", "did you mean 'tile_size'?"},
      {"replay /dev/zero", "larger than the limit of 64 MiB"},
  };
  for (const auto& [arguments, message] : examples)
    expect_error("$DNNFUZZ " + arguments, 2, message);
}

TEST_F(Usage, OptionsTakeOrdinarySpellings) {
  const auto cases = [&](const std::string& options) {
    return dnnfuzz("generate --seed 1 " + options).out;
  };
  const std::string plain = cases("--op 'rnn.*' --cases 100 --for h100 --memory 8G");
  EXPECT_THAT(plain, HasSubstr("rnn.bwd"));
  EXPECT_EQ(cases("--op lstm --cases 1e2 --for 'NVIDIA H100 80GB HBM3' --memory 8Gi"), plain);
  EXPECT_EQ(cases("--for sm_90 --work 10G"), cases("--for h100 --work 1e10"));
  EXPECT_NE(cases("--for sm_90 --work 10G"), "");
  EXPECT_EQ(
      dnnfuzz("run --tier descriptor --op tensor --sizes tiny --cases 5 --time 1h30m --out run")
          .code,
      0);
  expect_error("$DNNFUZZ run --time 1h30", 2, "--time needs a duration");
  expect_error("$DNNFUZZ run --cases 1.5", 2, "--cases needs a whole number");
  expect_error("$DNNFUZZ run --gpu 'NVIDIA GH200'", 2, "unknown GPU profile");
}

TEST_F(Usage, HelpGroupsOptionsAndListsFields) {
  EXPECT_THAT(dnnfuzz("run --help").out, testing::ContainsRegex("Which cases:\n  --op "));
  EXPECT_THAT(dnnfuzz("--help rnn.fwd").out,
              testing::ContainsRegex("cell +lstm +the kind of cell .lstm, gru"));
}

TEST_F(Usage, ItTellsItsVersion) {
  EXPECT_THAT(
      dnnfuzz("--version").out,
      testing::MatchesRegex("dnnfuzz [0-9]+\\.[0-9]+\\.[0-9]+(\\+g[0-9a-f]{7,}(\\.dirty)?)?\n"));
}

TEST_F(Usage, EveryCommandHasAnExampleOfItsOwnOptions) {
  const Answer answer = shell(R"script(
    for verb in $($DNNFUZZ --help | sed -nE '/^Subcommands/,$s/^  ([a-z]+) .*/\1/p'); do
      $DNNFUZZ $verb --help >help || echo "$verb has no help" >&2
      example=$(grep "^Example: .*dnnfuzz $verb" help) || echo "$verb has no example" >&2
      for option in $(grep -oE -- ' --[a-z-]+' <<<"$example"); do
        grep -qE -- "^  $option( |$)" help || echo "$verb has no $option" >&2
      done
      echo $verb
    done)script");
  EXPECT_EQ(answer.errors, "");
  EXPECT_THAT(split(answer.out, '\n'),
              testing::IsSupersetOf({"run", "merge", "doctor", "nightly"}));
}

TEST_F(Usage, BadProfilesAreExit2) {
  const auto edited = [](const std::string& edit) {
    return "sed '" + edit +
           "' $SOURCE/suites/cudnn/profiles/h100.json >gpu.json; $DNNFUZZ run --gpu gpu.json";
  };
  expect_error(edited("s/: 32,/: 32/"), 2, "gpu.json: parse error at line 5");
  expect_error(edited("s/warpSize/warpsize/"), 2,
               "'warpSize' is missing; unknown here: 'warpsize'");
  expect_error(edited("s/: 132/: 0/"), 2, "multiProcessorCount must be a whole number from 1");
  expect_error(edited("s/: 900/: 90/"), 2, "deviceVer is major * 100");
}

TEST_F(Usage, ABrokenLibraryIsExit3AndNoFinding) {
  expect_error("$DNNFUZZ run --cudnn absent.so", 3, "No such file");
  expect_error("mkdir -p empty; $DNNFUZZ run --cudnn empty", 3, "no libcudnn.so in this folder");
  expect_error("echo text >text.so; $DNNFUZZ run --cudnn text.so", 3, "cannot load");
  expect_error("echo 'int f;' | c++ -shared -xc++ - -o other.so; $DNNFUZZ run --cudnn other.so", 3,
               "is not cuDNN");
  expect_error(
      "echo 'int f;' | c++ -shared -xc++ - -o libgone.so; echo 'int g;' | c++ -shared -xc++ - -L. "
      "-Wl,--no-as-needed -lgone -o needy.so; rm libgone.so; $DNNFUZZ run --cudnn needy.so",
      3, "libgone.so");
}

TEST_F(Usage, PartsFromTwoFoldersAreExit3) {
  expect_error(
      "mkdir partial; ln -s $(dirname $CUDNN)/libcudnn*.so.9 partial; rm "
      "partial/libcudnn_engines_precompiled.so.9;"
      "LD_LIBRARY_PATH=$(dirname $CUDNN) $DNNFUZZ run --cudnn partial",
      3, "two cuDNN installations are mixed");
}

TEST_F(Usage, ATierThatCannotRunIsExit3) {
  expect_error("$DNNFUZZ run --cudnn $CUDNN --tier plan,execute", 3,
               "the execute tier cannot run: no GPU");
  expect_error("$DNNFUZZ run --cudnn $CUDNN --device 0", 3, "no GPU");
}

TEST_F(Usage, ARunThatTestedNothingIsNotGreen) {
  expect_error("$DNNFUZZ run --target onednn --op tensor --cases 5 --out run", 3,
               "no case was tested at the execute tier");
  expect_error("$DNNFUZZ replay --target onednn 'conv.fwd n=100000000000'", 3,
               "every case was skipped");
}

TEST_F(Usage, AnInputIsNeverOverwritten) {
  write_file(folder / "layer.txt", "conv.fwd\n");
  for (const char* command : {"support layer.txt --save-errata ./layer.txt",
                              "bisect - --cudnn a --cudnn b --save-errata layer.txt <layer.txt",
                              "doctor --gpu layer.txt --save-json layer.txt",
                              "run --corpus layer.txt --record layer.txt"})
    expect_error(std::string("$DNNFUZZ ") + command, 2, "layer.txt is also given as");
  EXPECT_EQ(read("layer.txt"), "conv.fwd\n");
}

TEST_F(Usage, TheHelpShowsWhereOnlyOneArgumentIsTaken) {
  EXPECT_THAT(dnnfuzz("rejudge --help").out, HasSubstr("[OPTIONS] recording\n"));
  expect_error("$DNNFUZZ rejudge a b", 2, "give one recording");
}

TEST_F(Usage, AFolderWithResultsIsNeverOverwritten) {
  const std::string run = "run --target onednn --sizes tiny --cases 10 --seed 1 --out run";
  ASSERT_EQ(dnnfuzz(run).code, 0);
  const std::string before = read("run/run.db");
  expect_error("$DNNFUZZ " + run, 2, "never overwritten");
  EXPECT_EQ(read("run/run.db"), before);
}

TEST_F(Usage, ShardsOfGenerateMakeUpTheWhole) {
  const Answer answer = shell(
      "g() { $DNNFUZZ generate --seed 5 --cases 50 \"$@\"; }; diff <(g | sort) <({ g --shard 0/2; "
      "g --shard 1/2; } | sort) && g | wc -l");
  EXPECT_EQ(answer.out, "50\n");
}

TEST_F(Usage, ACorpusFromPowershellIsRead) {
  EXPECT_EQ(shell("printf 'tensor dims=2x2\\r\\n' | iconv -t UTF-16 >cases; $DNNFUZZ generate "
                  "--corpus cases")
                .out,
            "tensor api=graph type=f32 dims=2x2\n");
}

}  // namespace
}  // namespace dnnfuzz
