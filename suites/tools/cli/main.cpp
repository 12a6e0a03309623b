// Declares the verbs.
#include "suites/harness/triage/workaround.h"
#include "suites/harness/worker/serve.h"
#include "suites/tools/cli/command_line.h"
#include "suites/tools/cli/diagnosis.h"
#include "suites/tools/cli/guarded.h"
#include "suites/tools/cli/nightly.h"

namespace dnnfuzz::cli {
namespace {

Verb& add_campaign_options(Verb& verb) {
  Options& options = verb.options;
  return verb.drawing_options()
      .option("--time", options.time, "TIME",
              "How long to fuzz (1m, unless there is --cases or --corpus)")
      .option("--triage-time", options.triage_time, "TIME",
              "How long to shrink afterwards (half as long, 1m at least)")
      .option("--jobs", options.jobs, "N",
              "Workers (one for each GPU, or else for each core up to 8)")
      .option("--fail-on", options.fail_on, "WHICH",
              "new, any or never: which findings make the exit code 1")
      .option("--known", options.known, "FILE", "A list of known issues, beside the default one")
      .option("--own-cases", options.own_cases, "N",
              "Only the first N of the corpus must each run; the rest count as drawn (all)")
      .share_option()
      .out_option()
      .target_options();
}

Verb& add_difference_options(Verb& verb) {
  Options& options = verb.options;
  return verb
      .option("--regressions", options.regressions, "LIST",
              "Kinds of change that fail (new-finding, lost-support, slower-run, slower-plan, "
              "workspace-growth)")
      .option("--workspace-growth", options.workspace_growth, "PERCENT",
              "A workspace must grow by more than this (50%)")
      .option("--workspace-floor", options.workspace_floor, "SIZE", "And by more than this (64M)");
}

void declare_comparing_commands(CommandLine& line) {
  Options& options = line.options;
  Verb& qualifying =
      line.add_verb("qualify", qualify,
                    "Run the same cases on two builds, and fail on a regression",
                    "--old $(ci/get-cudnn 9.19) --new $(ci/get-cudnn 9.20) --gpu a100,h100")
          .option("--old", options.old_build, "LIB", "The build that you have")
          .required()
          .option("--new", options.new_build, "LIB", "The build that you may take")
          .required();
  add_difference_options(add_campaign_options(qualifying))
      .without("--cudnn")
      .without("--target")
      .without("--gpu")
      .option("--gpu", options.gpu, "LIST", "Plan for each of these profiles, such as a100,h100")
      .option("--slowdown", options.slowdown, "PERCENT", "The least slowdown that counts (10%)")
      .option("--plan-floor", options.plan_floor, "TIME",
              "Planning must also lose this much (100us)")
      .option("--run-floor", options.run_floor, "TIME", "A run must also lose this much (2us)")
      .option("--significance", options.significance, "P",
              "The chance of any false slowdown (0.01)")
      .option("--timed-cases", options.timed_cases, "N",
              "The most cases to time with repeats; 0 for none (60)")
      .option("--repeats", options.repeats, "N",
              "Pairs of fresh processes that test a slowdown (20)")
      .flag("--force", options.force, "Compare what is not comparable, and mark it")
      .flag("--resume", options.resume,
            "Finish the qualification in --out, or start it if there is none")
      .flag("--json", options.json, "Print summary.json");
  add_difference_options(
      line.add_verb("diff", diff, "Compare two stored runs", "last-night tonight"))
      .positional("runs", options.subject, "The folders of the old run and of the new")
      .option("--known", options.known, "FILE", "A list of known issues, beside the default one")
      .option("--out", options.out, "DIR",
              "Also load both libraries, shrink each regression and write a report here")
      .option("--triage-time", options.triage_time, "TIME", "How long to shrink, with --out (1m)")
      .flag("--force", options.force, "Compare what is not comparable, and mark it")
      .flag("--json", options.json, "Print JSON");
  add_difference_options(
      line.add_case_verb("bisect", bisect, "Name the builds at which a case's behaviour changes",
                         "case.txt --cudnn $(ci/get-cudnn 9.18) --cudnn $(ci/get-cudnn 9.19)"))
      .without("--cudnn")
      .without("--target")
      .option("--cudnn", options.builds, "LIB", "A build; give two or more, in any order")
      .required()
      .flag("--json", options.json, "Print JSON");
}

void declare_reporting_commands(CommandLine& line) {
  Options& options = line.options;
  line.add_verb("report", report, "Print the report of a run, a qualification or a night",
                "tonight --format junit")
      .positional("folder", options.subject, "As given to --out")
      .option("--format", options.format, "NAME", "html, junit, markdown or json (markdown)");
  line.add_verb("known", known, "Replay the example of each known issue", "--known team.toml")
      .option("--known", options.known, "FILE", "Check this list in place of the default one")
      .target_options();
  line.add_verb("accept", accept, "Add findings or regressions to your list of known issues",
                "tonight 1 --known team.toml --reason 'ticket 4711'")
      .positional(
          "findings", options.subject,
          "A run's, a qualification's or a night's folder, and then numbers, signatures or 'all'")
      .option("--known", options.known, "FILE", "The list; it is made if need be")
      .required()
      .option("--reason", options.reason, "TEXT", "Why it is accepted")
      .required();
}

void declare_testing_commands(CommandLine& line) {
  Options& options = line.options;
  add_campaign_options(line.add_verb("run", run,
                                     "Fuzz, then confirm, shrink and write up what was found",
                                     "--op 'conv.*' --gpu h100 --time 2m"))
      .flag("--steer", options.steer,
            "Draw round the cases that show something new, and keep them in corpus.txt")
      .flag("--resume", options.resume, "Finish the run in --out, or start it if there is none");
  line.add_verb("merge", merge, "Join the shards of a run into one run", "shard-* --out whole")
      .positional("shards", options.subject, "Their folders, in any order")
      .option("--fail-on", options.fail_on, "WHICH",
              "new, any or never: which findings make the exit code 1")
      .out_option();
  line.add_verb("generate", generate, "Print case lines", "--op 'conv.*' --seed 1 --cases 10")
      .drawing_options();
  line.add_case_verb("replay", replay, "Run given cases and judge them",
                     "'conv.fwd type=f16 n=2 c=8 k=16 in=14x14 filter=3'")
      .flag("--json", options.json, "One JSON object for each case");
  line.add_case_verb("minimize", minimize, "Shrink a failing case and write its repro",
                     "--out repro case.txt")
      .option("--time", options.time, "TIME", "Stop shrinking after this long (10m)")
      .out_option();
  line.add_case_verb("bench", bench, "Time the library's choice and its best engine",
                     "--target onednn suites/corpus/resnet50.txt")
      .flag("--json", options.json, "Print Google Benchmark's JSON")
      .option("--repetitions", options.repetitions, "N", "Of ten timed runs each (5)")
      .out_option();
}

Exit execute(const Words& arguments) {
  if (arguments.size() == 2 && arguments[1] == worker_argument) serve();
  if (arguments.size() > 1 && arguments[1] == engine_lister_argument) list_engines(arguments);
  CommandLine line;
  declare_testing_commands(line);
  declare_comparing_commands(line);
  declare_reporting_commands(line);
  declare_diagnosis_commands(line);
  declare_nightly_command(line);
  return line.execute(arguments);
}

}  // namespace
}  // namespace dnnfuzz::cli

int main(int count, char** arguments) {
  return static_cast<int>(
      dnnfuzz::cli::guarded([&] { return dnnfuzz::cli::execute({arguments, arguments + count}); }));
}
