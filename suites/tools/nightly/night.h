// One night's steps. Each is a command of its own, which a user can run again by hand.
#pragma once

#include "suites/harness/process/worker_process.h"
#include "suites/tools/nightly/step_reader.h"

namespace dnnfuzz::nightly {

/// Names a file to which a step writes its error, since a library may print anything to its log.
inline constexpr const char* error_file_variable = "DNNFUZZ_STEP_ERROR";

struct Schedule {
  std::string program;
  std::string command;  ///< as typed, for the report
  /// Options, by the steps that take them.
  Words where;                     ///< all: the library, the GPU and the tier
  Words limits;                    ///< all but the doctor
  Words known;                     ///< all that judge findings
  Words share;                     ///< conformance, the replay and the campaign
  Words record;                    ///< the same
  Words fail_on;                   ///< for the steps that are runs
  Words triage;                    ///< the replay and the campaign
  Words campaign;                  ///< the campaign alone, but for its time
  Words workloads;                 ///< the replay and the timings
  std::optional<double> seconds;   ///< of the whole night
  std::string conformance_filter;  ///< with one, the step runs to its end
  Words timed_cases;               ///< none without a GPU
  bool times_workloads = false;
  bool has_own_timings = false;  ///< then they are owed an answer too
  Words own_cases;               ///< the user's, each of which must run
  Words fixed_cases;             ///< the same every night, so that two nights can be compared
  std::string ops = "*";
  bool is_steered = false;

  std::optional<int64_t>
      gpus;  ///< the fewest that must be there; by default as on the last good night
  Stop stop = never;
  std::function<void(const std::string&)> tell = [](const std::string&) {};
};

/// Leaves tonight's record with its verdict, and gives its exit code.
int run_night(const Schedule& schedule, Archive& archive, StepReader& reader);

}  // namespace dnnfuzz::nightly
