// Every kind of fault against every command that gives a verdict. No cell may exit 0, and with no
// fault all must, on a loaded machine.
#include <fmt/core.h>

#include "suites/selftest/end_to_end/driving_test.h"

namespace dnnfuzz {
namespace {

struct Row {
  std::string name;
  std::string regression;
  int code;
  std::string options{};
  int timeout = 1;
  int cases = 2;
};

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest looks for this name
void PrintTo(const Row& row, std::ostream* out) { *out << row.name; }

class VerdictTable : public Driving, public testing::WithParamInterface<Row> {
 protected:
  void expect_cell(const std::string& command, const std::string& before = "") const {
    const Row& row = GetParam();
    const Answer answer =
        shell(fmt::format("export DNNFUZZ_REGRESSION={}; OPTIONS='--timeout {} {}'\n{}\n{}",
                          row.regression, row.timeout, row.options, before, command));
    EXPECT_EQ(answer.code, row.code) << command << "\n" << answer.out << answer.errors;
  }
};

TEST_P(VerdictTable, EveryCommandGivesTheRowsExitCode) {
  const Row& row = GetParam();
  std::optional<Process> load;
  if (row.code == 0)
    load.emplace(Command{
        {"bash", "-c", "for _ in $(seq $((2 * $(nproc)))); do yes >/dev/null & done; wait"}});
  Words lines;
  for (int n = 1; n <= row.cases; ++n)
    lines.push_back(
        fmt::format("conv.fwd n={} c=4 k=2 in=5x5 filter=3 pad=1 heuristic=a compile=0", n));
  write_file(folder / "own.txt", join(lines, "\n"));
  const std::string testing = " $OPTIONS --triage-time 1ms --jobs 1 ";
  const std::string run = "$DNNFUZZ run --cudnn $REGRESSED" + testing;

  expect_cell(run + "--corpus own.txt --out own");
  expect_cell(run + "--corpus own.txt --own-cases 0 --out drawn");
  expect_cell("$DNNFUZZ replay --cudnn $REGRESSED $OPTIONS own.txt");
  expect_cell("$DNNFUZZ bench --cudnn $REGRESSED $OPTIONS --repetitions 2 --out bench own.txt");
  expect_cell(
      "$DNNFUZZ qualify --old $STANDIN --new $REGRESSED --timed-cases 0 --corpus own.txt --out "
      "qualify" +
      testing);
  expect_cell(
      "$DNNFUZZ merge shard-0 shard-1 --out merged",
      fmt::format("for i in 0 1; do {} --corpus own.txt --shard $i/2 --out shard-$i; done", run));
  expect_cell("$DNNFUZZ diff clean own",
              "$DNNFUZZ run --cudnn $STANDIN --corpus own.txt --out clean");
  expect_cell(
      fmt::format("$DNNFUZZ-conformance --cudnn $REGRESSED $OPTIONS --gtest_filter='ops.conv.{}'",
                  row.regression == "rare-crash" ? "*.graph*-*fused*" : "fwd.graph"));
  expect_cell(
      "$DNNFUZZ nightly --cudnn $REGRESSED --corpus own.txt --timings own.txt --conformance "
      "ops.add "
      "--op conv.fwd --sizes tiny --seed 1 --cases 3 --fixed-cases 5 --out nights" +
      testing);
}

INSTANTIATE_TEST_SUITE_P(
    Fault, VerdictTable,
    testing::Values(Row{"none_under_load", "none", 0, "", 30}, Row{"crash", "crash", 1},
                    Row{"random_crash", "rare-crash", 1, "", 1, 14},
                    Row{"loop", "loop", 1, "", 1, 1}, Row{"stuck_call", "stuck", 1, "", 1, 1},
                    Row{"killed_worker", "killed", 3}, Row{"wrong_value", "fault=wrong_sum", 1},
                    Row{"memory_hog", "memory-hog", 1, "", 60, 1},
                    Row{"over_budget", "none", 3, "--memory 64"}),
    [](const testing::TestParamInfo<Row>& each) { return each.param.name; });

using CutShort = Driving;

/// The time limit ends a command that has one, and a signal the others, while a case is in hand.
TEST_F(CutShort, NoCommandPasses) {
  const std::string start =
      "for n in $(seq 3000); do echo conv.fwd c=4 in=9x9 filter=3 pad=1 seed=$n heuristic=a "
      "compile=0; done >own.txt\n";
  const std::string run = "$DNNFUZZ run --cudnn $STANDIN --corpus own.txt --seed 1 --time 1500ms ";
  for (const std::string& command :
       Words{run + "--out run", "$DNNFUZZ diff run run",
             "$DNNFUZZ qualify --old $STANDIN --new $REGRESSED --timed-cases 0 --corpus own.txt "
             "--time 3s --out qualify",
             fmt::format("for i in 0 1; do {} --shard $i/2 --out shard-$i; done; $DNNFUZZ merge "
                         "shard-? --out merged",
                         run)}) {
    const Answer answer = shell(start + command);
    EXPECT_EQ(answer.code, 3) << command << answer.out;
    EXPECT_THAT(answer.errors, HasSubstr("the run ended before it")) << command;
  }
  const Json account = summary().at("account");
  EXPECT_EQ(account.at("not_done").size() + account.at("own_done").get<size_t>(), 3000);
  EXPECT_THAT(read("merged/summary.json"), HasSubstr("shard 1/2 (shard-1) is incomplete"));
  for (const char* command :
       {"$DNNFUZZ nightly --corpus own.txt --conformance ops.add --out nights",
        "$DNNFUZZ replay own.txt", "$DNNFUZZ bench --out bench own.txt", "$DNNFUZZ-conformance"}) {
    EXPECT_GE(shell(fmt::format("timeout --preserve-status 2 {} --cudnn $STANDIN", command)).code,
              130)
        << command;
  }
}

}  // namespace
}  // namespace dnnfuzz
