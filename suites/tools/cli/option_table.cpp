#include "suites/tools/cli/option_table.h"

#include "suites/cudnn/profile.h"

namespace dnnfuzz::cli {

namespace {

using enum Group;
using enum OnResume;

std::vector<Option> options_of_runs() {
  return {
      {"--target", &Options::target, "NAME", target, kept, "cudnn (the default) or onednn"},
      {"--cudnn", &Options::cudnn, "LIB", library, kept_as_path,
       "A version such as 9.19 or latest, a library file, its folder, or a virtual environment"},
      {"--gpu", &Options::gpu, "PROFILE", device, kept_as_path,
       "Plan for this GPU: " + join(cudnn::built_in_profiles(), ", ") + ", or a JSON file"},
      {"--device", &Options::device, "N", device, kept, "Use only this live GPU"},
      {"--tier", &Options::tier, "LIST", device, kept,
       "descriptor, plan, execute; exit 3 if one cannot run (default: all that can)"},
      {"--timeout", &Options::timeout, "TIME", device, must_match,
       "A call that takes longer is a hang (30s)"},
      {"--memory", &Options::memory, "SIZE", budget, must_match,
       "Cases with larger tensors are not executed (by the GPU's free memory; else 32M)"},
      {"--work", &Options::work, "N", budget, must_match,
       "Cases with more multiply-adds are not executed (by target)"},
      {"--fence", &Options::fence, "SIDE", budget, must_match,
       "Put each buffer's start or end against unmapped pages"},
      {"--memory-pressure", &Options::memory_pressure, "", budget, must_match,
       "Also run each case with the device's memory taken"},
      {"--sanitize", &Options::sanitize, "", budget, must_match,
       "Also run each case under compute-sanitizer, whose reports are findings"},
      {"--sanitizer-tool", &Options::sanitizer_tool, "TOOL", budget, must_match,
       "For --sanitize: memcheck, racecheck or synccheck (memcheck)"},
      {"--op", &Options::op, "GLOB", drawing, must_match, "Which ops, such as 'conv.*' (all)"},
      {"--seed", &Options::seed, "N", drawing, kept, "Decides the cases"},
      {"--cases", &Options::cases, "N", drawing, must_match, "How many, over all shards"},
      {"--sizes", &Options::sizes, "LIST", drawing, must_match,
       "all or practical; or some of tiny, small, network, model, wide, huge, extreme"},
      {"--check", &Options::check, "LIST", drawing, must_match,
       "Give every drawn case one of: stream, graph, launches, reload, threads, leaks; or all"},
      {"--corpus", &Options::corpus, "FILE", corpus, kept_as_path,
       "These cases; with --cases or --time, mutations of them follow"},
      {"--workload", &Options::workload, "NAME|FILE", workload, dropped,
       "A model's layers; may be repeated. `dnnfuzz workloads` lists the built-in ones"},
      {"--batch", &Options::batch, "N", workload, dropped, "The batch of the workloads"},
      {"--type", &Options::type, "TYPE", workload, dropped, "Their type: f16, bf16 or f32"},
      {"--shard", &Options::shard, "I/N", corpus, kept,
       "Every Nth case, from the Ith; I counts from 0"},
      {"--time", &Options::time, "TIME", effort, must_match,
       "How long to fuzz (1m, unless there is --cases or --corpus)"},
      {"--jobs", &Options::jobs, "N", effort, dropped,
       "Workers (one for each core: up to 16 a GPU, or else up to 8)"},
      {"--triage-time", &Options::triage_time, "TIME", triage, kept,
       "How long to shrink afterwards (half as long, 1m at least)"},
      {"--known-time", &Options::known_time, "TIME", campaign, kept,
       "How much of that goes to known faults (a tenth of the fuzzing, 10s at least)"},
      {"--known", &Options::known, "FILE", known, kept_as_path,
       "A list of known issues, beside the default one"},
      {"--least-share", &Options::least_share, "PERCENT", share, kept,
       "Exit 3 if fewer of the cases reach the deepest tier (20%)"},
      {"--fail-on", &Options::fail_on, "WHICH", campaign, kept,
       "new, practical, any or never: which findings make the exit code 1"},
      {"--own-cases", &Options::own_cases, "N", campaign, must_match,
       "Only the first N of the corpus must each run; the rest count as drawn (all)"},
      {"--out", &Options::out, "DIR", campaign, dropped,
       "A new or empty folder (under dnnfuzz-runs/)"},
      {"--resume", &Options::resume, "", campaign, dropped,
       "Finish the work in --out, or start it if there is none"},
      {"--record", &Options::record, "PATH", record, kept_as_path,
       "Add what the library answers to this file, for `dnnfuzz rejudge`"},
      {"--steer", &Options::steer, "", none, must_match,
       "Draw round the cases that show something new, and keep them in corpus.txt"},
  };
}

std::vector<Option> other_options() {
  return {
      {"--workspace-growth", &Options::workspace_growth, "PERCENT", workspace, dropped,
       "A workspace must grow by more than this (50%)"},
      {"--workspace-floor", &Options::workspace_floor, "SIZE", workspace, dropped,
       "And by more than this (64M; for a workload, 2% of the GPU's memory)"},
      {"--slowdown", &Options::slowdown, "PERCENT", timing, dropped,
       "The least slowdown that counts (10%)"},
      {"--plan-floor", &Options::plan_floor, "TIME", timing, dropped,
       "Planning must also lose this much (100us; for a whole workload, 30s)"},
      {"--run-floor", &Options::run_floor, "TIME", timing, dropped,
       "A run must also lose this much (2us)"},
      {"--significance", &Options::significance, "P", timing, dropped,
       "The chance of any false slowdown (0.01)"},
      {"--repeats", &Options::repeats, "N", timing, dropped,
       "Pairs of fresh processes that test a slowdown (20)"},
      {"--timed-cases", &Options::timed_cases, "N", none, dropped,
       "The most cases to time with repeats; 0 for none (60)"},
      {"--regressions", &Options::regressions, "LIST", none, dropped,
       "Kinds of change that fail (new-finding, lost-support, slower-run, slower-plan, "
       "workspace-growth)"},
      {"--old", &Options::old_build, "LIB", none, dropped,
       "The build that you have: torch==2.11, installed, a lock file, a version or a path"},
      {"--new", &Options::new_build, "LIB", none, dropped,
       "The builds that you may take, named as for --old: one, a list, or a range such as "
       "9.20..latest"},
      {"--cudnn", &Options::builds, "LIB", none, dropped,
       "A version or a path; give two or more, in any order"},
      {"--force", &Options::force, "", none, dropped,
       "Compare what is not comparable, and mark it"},
      {"--for", &Options::for_gpu, "GPU", none, dropped,
       "The cases that a run on this live GPU would draw; a name or a file, as for --gpu"},
      {"--json", &Options::json, "", none, dropped, "Print JSON"},
      {"--verbose", &Options::verbose, "", none, dropped,
       "Print all that the report has: known findings, changes of engine, and every detail"},
      {"--format", &Options::format, "NAME", none, dropped,
       "html, junit, markdown or json (markdown)"},
      {"--reason", &Options::reason, "TEXT", none, dropped, "Why it is accepted"},
      {"--repetitions", &Options::repetitions, "N", none, dropped, "Of ten timed runs each (5)"},
      {"--no-gpu", &Options::no_gpu, "", none, dropped,
       "Plan for a profile (h100); otherwise no GPU is exit 3"},
      {"--gpus", &Options::gpus, "N", none, dropped,
       "Fewer GPUs are exit 3 (as many as on the last good night)"},
      {"--samples", &Options::samples, "N", none, dropped, "Of an epoch, for its last batch"},
      {"--keep", &Options::keep, "N", none, dropped,
       "Nights whose folders are kept, beside the last good one (14)"},
      {"--conformance", &Options::conformance, "FILTER", none, dropped,
       "Which named cases, as --gtest_filter (all)"},
      {"--first", &Options::first, "NAME", none, dropped, "Start at this test, and go round to it"},
      {"--timings", &Options::timings, "FILE", none, dropped,
       "The cases to time (a few of ResNet-50's layers)"},
      {"--fixed-cases", &Options::fixed_cases, "N", none, dropped,
       "Drawn cases that every night replays and compares (10 for each second of --time, up to "
       "1000)"},
      {"--engines", &Options::engines, "", none, dropped,
       "Pin each case to the algorithm or engine that ran"},
      {"--repeat", &Options::repeat, "", none, dropped,
       "Print each case as often as it ran, for bench's total"},
      {"--save-profile", &Options::save_profile, "FILE", none, dropped,
       "Write this GPU's profile, for --gpu"},
      {"--save-errata", &Options::save_errata, "FILE", none, dropped,
       "Write the errata file that brings the old engine back"},
      {"--notify", &Options::notify, "COMMAND", none, dropped,
       "A shell command that gets the summary when the verdict changes or something is new"},
      {"--save-json", &Options::save_json, "FILE", none, dropped,
       "Also write what --json prints to this file"},
  };
}

}  // namespace

const std::vector<Option>& option_table() {
  static const std::vector<Option> table = [] {
    std::vector<Option> all = options_of_runs();
    std::ranges::copy(other_options(), std::back_inserter(all));
    return all;
  }();
  return table;
}

Words values_of(const Options& options, const Option& option) {
  if (const auto* list = std::get_if<Words Options::*>(&option.member)) return options.**list;
  if (const auto* flag = std::get_if<bool Options::*>(&option.member))
    return options.**flag ? Words{"given"} : Words{};
  const std::string& value = options.*std::get<std::string Options::*>(option.member);
  return value.empty() ? Words{} : Words{value};
}

Words arguments_for(const Options& options, const std::set<Group>& groups) {
  Words arguments;
  for (const Option& option : option_table()) {
    for (const std::string& value :
         groups.contains(option.group) ? values_of(options, option) : Words{}) {
      arguments.push_back(option.name);
      if (!option.kind.empty()) arguments.push_back(value);
    }
  }
  return arguments;
}

std::string shell_arguments_for(const Options& options, const std::set<Group>& groups) {
  std::string text;
  for (const std::string& argument : arguments_for(options, groups))
    text += " " + shell_quote(argument);
  return text;
}

}  // namespace dnnfuzz::cli
