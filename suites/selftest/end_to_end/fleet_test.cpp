// Shards on many machines, and several GPUs in one.
#include <fmt/core.h>

#include "suites/selftest/end_to_end/sameness_test.h"

namespace dnnfuzz {
namespace {

class Merging : public Sameness {
 protected:
  void shard(const std::string& name, const std::string& options) const {
    ASSERT_EQ(dnnfuzz(fmt::format("run --cudnn $CUDNN --tier descriptor --op tensor --sizes tiny "
                                  "--cases 60 --out {} {}",
                                  name, options))
                  .code,
              0);
  }
};

TEST_F(Merging, TenShardsEqualOneWholeRun) {
  const std::string run =
      "DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:1 $DNNFUZZ run --cudnn $STANDIN --op conv.fwd "
      "--sizes tiny --seed 1 --cases 600 --triage-time 1h ";
  ASSERT_EQ(shell(run + "--out whole").code, 1);
  ASSERT_EQ(shell("for i in {0..9}; do " + run +
                  "--shard $i/10 --out shard-$i; [[ $? == 1 ]] || exit 9; done")
                .code,
            0);
  const std::string stored = read("shard-3/run.db");
  const Answer answer = dnnfuzz("merge shard-{9..0} --out merged");
  EXPECT_EQ(answer.code, 1) << answer.errors;
  expect_same("whole", "merged");
  EXPECT_EQ(
      std::ranges::count_if(Json(summary("merged").at("findings")),
                            [](const Json& each) { return each.at("verdict") == "wrong-value"; }),
      1);
  EXPECT_EQ(read("shard-3/run.db"), stored);
  EXPECT_EQ(dnnfuzz("diff whole merged").code, 0);
  EXPECT_EQ(dnnfuzz("accept merged all --known team.toml --reason seen").code, 0);
}

TEST_F(Merging, AMissingOrUnfinishedShardIsNamedAndNeverGreen) {
  shard("a", "--seed 1 --shard 0/3");
  shard("c", "--seed 1 --shard 2/3");
  Database(folder / "c/run.db", true)
      .execute("UPDATE run SET document = json_set(document, '$.ending', 'running')");
  const Answer answer = dnnfuzz("merge a c --out run");
  EXPECT_EQ(answer.code, 3);
  EXPECT_THAT(answer.errors, HasSubstr("shard 1/3 is missing; shard 2/3 (c) did not finish"));
  EXPECT_EQ(summary().at("cases"), 40);
  EXPECT_THAT(dnnfuzz("report run").out, testing::StartsWith("# Incomplete"));
}

TEST_F(Merging, ARepeatedOrMismatchedShardIsNamedAndNothingIsWritten) {
  shard("a", "--seed 1 --shard 0/3");
  shard("b", "--seed 1 --shard 1/3");
  shard("again", "--seed 1 --shard 1/3");
  shard("seed", "--seed 2 --shard 2/3");
  shard("count", "--seed 1 --shard 2/4");
  shard("limit", "--seed 1 --shard 2/3 --timeout 9s");
  const std::vector<std::pair<std::string, std::string>> examples{
      {"a b again", "shard 1/3 (again) repeats shard 1/3 (b)"},
      {"seed a b", "shard 2/3 (seed) does not match shard 0/3 (a): --seed: 2 against 1"},
      {"a b count", "the number of shards: 4 against 3"},
      {"a b limit", "--timeout: 9s against not given"},
      {"a b nowhere", "nowhere: this is not the folder of a run"},
      {"a $SOURCE/suites/selftest/fixtures/format-1/run", "an earlier dnnfuzz"}};
  for (const auto& [folders, message] : examples) {
    const Answer answer = dnnfuzz("merge --out run " + folders);
    EXPECT_EQ(answer.code, 2) << folders;
    EXPECT_THAT(answer.errors, HasSubstr(message));
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

TEST_F(Merging, AKnownIssueInOneShardDoesNotHideANewFaultInAnother) {
  write_file(
      folder / "team.toml",
      "[[issue]]\nsignature = 'wrong-value *'\ncase = 'conv.fwd type=f16'\nreason = 'half'\n");
  write_file(folder / "cases.txt",
             "conv.fwd api=legacy type=f16 c=2\nconv.fwd api=legacy c=16 k=10 in=9x9\n");
  EXPECT_EQ(
      shell(
          R"(for i in 0 1; do DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:1 $DNNFUZZ run --cudnn $STANDIN --corpus cases.txt \
      --known team.toml --triage-time 1us --shard $i/2 --out shard-$i >/dev/null; echo $?; done)")
          .out,
      "0\n1\n");
  EXPECT_EQ(dnnfuzz("merge shard-* --out run").code, 1);
  EXPECT_EQ(summary().at("findings").at(0).at("count"), 2);
}

class SeveralGpus : public Driving {
 protected:
  [[nodiscard]] Answer run(const std::string& variables, const std::string& options) const {
    return shell("DNNFUZZ_STANDIN_GPUS=big,big,small,big " + variables +
                 " $DNNFUZZ run --cudnn $STANDIN --op conv.fwd --sizes tiny --seed 1 " + options);
  }
};

TEST_F(SeveralGpus, EachOfOneModelGetsAWorkerAndAFaultyOneIsNamed) {
  const Answer answer = run("CUDA_VISIBLE_DEVICES=0,1,2,3 DNNFUZZ_STANDIN_FAULT=wrong_sum,gpu:3",
                            "--cases 900 --out run");
  ASSERT_EQ(answer.code, 1) << answer.out << answer.errors;
  EXPECT_THAT(answer.errors, HasSubstr("workers: 3"));
  EXPECT_EQ(summary().at("devices"), Json::parse("[0, 1, 3]"));
  EXPECT_THAT(answer.out, HasSubstr("GPU 2: it is another model, small; test it with --device 2"));
  const Json finding = summary().at("findings").at(0);
  EXPECT_THAT(finding.at("replay").get<std::string>(), HasSubstr("--device 3"));
  EXPECT_EQ(finding.at("reproduced"), true);
}

TEST_F(SeveralGpus, OnlyTheVisibleOnesAreUsed) {
  const Answer answer = run("CUDA_VISIBLE_DEVICES=1,0 DNNFUZZ_STANDIN_FAULT=wrong_sum,gpu:3",
                            "--cases 300 --out run");
  EXPECT_EQ(answer.code, 0) << answer.out;
  EXPECT_EQ(summary().at("devices"), Json::parse("[0, 1]"));
  EXPECT_EQ(run("CUDA_VISIBLE_DEVICES=0,1", "--cases 9 --device 1 --out one").code, 0);
  EXPECT_EQ(summary("one").at("devices"), Json::parse("[1]"));
  EXPECT_EQ(run("CUDA_VISIBLE_DEVICES=", "--cases 9 --tier execute --out none").code, 3);
}

TEST_F(SeveralGpus, WithoutOneTheWorkersFitTheProcessorsGiven) {
  EXPECT_THAT(shell("taskset -c \"$(taskset -cp $$ | grep -oE '[0-9]+$')\" $DNNFUZZ run --cudnn "
                    "$CUDNN --tier descriptor --cases 9")
                  .errors,
              HasSubstr("workers: 1"));
}

/// The lock is held as another run's checks hold it, and that of the second GPU is not.
TEST_F(SeveralGpus, ATimingWaitsUntilItHasItsDeviceAlone) {
  const Answer answer = shell(R"sh(
      export DNNFUZZ_STANDIN_GPUS=big,big CUDA_VISIBLE_DEVICES=0,1
      on() { $DNNFUZZ "$@" --cudnn $STANDIN 'conv.fwd api=legacy' >/dev/null 9<&-; }
      name=dnnfuzz-$(printf %032d 0)
      exec 9>"$name.lock"; flock --shared 9
      on replay --device 0 && echo checked
      on bench --device 1 --out other && echo timed another
      { exec 9<&-; on bench --device 0 --out same && echo timed; } &
      until [[ -e same/run.db ]] && ! flock --nonblock "$name.gate" true; do kill -0 $! || exit; sleep 0.05; done
      echo released; flock --unlock 9; wait)sh");
  EXPECT_EQ(answer.out, "checked\ntimed another\nreleased\ntimed\n") << answer.errors;
}

}  // namespace
}  // namespace dnnfuzz
