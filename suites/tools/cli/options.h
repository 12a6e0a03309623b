// The command line's options as they were typed, and what they mean.
#pragma once

#include "reports/store/run.h"
#include "suites/harness/process/worker_process.h"

namespace dnnfuzz::cli {

/// Empty where an option was not given. A member gets its value through its row in
/// option_table.cpp.
struct Options {
  std::string program;
  std::string command_line;
  Words subject;  ///< a case, in one argument or several, or a file
  std::string target, cudnn, gpu, device, tier, timeout, memory, work, fence;
  bool memory_pressure = false, sanitize = false;
  std::string sanitizer_tool, check;
  std::string op, seed, sizes, cases, time, triage_time, corpus, jobs, shard, fail_on, out,
      repetitions, least_share, own_cases, known_time, first;
  bool json = false, verbose = false;
  Words known, builds, workload;
  std::string old_build, new_build, format, reason;
  std::string regressions, workspace_growth, workspace_floor, slowdown, plan_floor, run_floor,
      significance, timed_cases, repeats;
  std::string for_gpu, keep, gpus, conformance, timings, fixed_cases, save_profile, save_json;
  std::string batch, type, samples, save_errata, notify, record;
  bool force = false, resume = false, steer = false, no_gpu = false, engines = false,
       repeat = false;
  Workloads workloads;  ///< once `with_workloads` has read them
};

/// All of these throw InputError, which names the option.
int64_t parse_count(std::string_view option, const std::string& text, int64_t least,
                    int64_t most = largest_int64 / 4);
double parse_seconds(std::string_view option, const std::string& text);
int64_t parse_bytes(std::string_view option, const std::string& text);
size_t parse_choice(std::string_view option, const std::string& text, const Words& choices);
/// "25%" gives 0.25.
double parse_percent(std::string_view option, const std::string& text);
Shard parse_shard(const std::string& text);
/// The rules that the command has; the first is its default.
FailOn fail_on_of(const Options& options,
                  const std::vector<FailOn>& rules = {FailOn::unlisted, FailOn::any, FailOn::never,
                                                      FailOn::practical});
double least_share_of(const Options& options);
ExecuteSettings settings_of(const Options& options);
Recipe recipe_of(const Options& options, uint64_t default_seed);
Words subject_lines(const Options& options);
/// The names in --gpu; one empty name where it is not given.
Words profiles_of(const Options& options);
/// The one file that a verb was given, and its name in messages.
std::string input_path(const Options& options);
std::string input_name(const Options& options);

/// Also throws EnvironmentError, when there is no library; bad input is reported first.
WorkerOptions worker_options_of(const Options& options);

/// The options that decide a case's result, but for the library; each has a space before it.
std::string case_options(const Options& options);

/// `dnnfuzz replay` with the options that decide a case's result.
std::string replay_prefix(const Options& options, const WorkerOptions& worker);

RunFacts facts_of(const Options& options, const Environment& environment);

/// `--out`, or a new name under dnnfuzz-runs/.
std::filesystem::path output_folder(const Options& options);

}  // namespace dnnfuzz::cli
