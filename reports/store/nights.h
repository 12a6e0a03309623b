// What a machine's nights came to: kept in one small file, which outlasts their folders.
#pragma once

#include <filesystem>
#include <map>

#include "reports/faults/finding.h"

namespace dnnfuzz {

struct NightStep {
  enum class State : uint8_t { passed, failed, broken, left_out };

  std::string name;
  State state = State::passed;
  std::string note{};
  double seconds = 0;
};

const std::string& name_of(NightStep::State state);

/// cuDNN's part of one step of a workload, or the timed cases together.
struct TimedStep {
  std::string name;
  std::string fingerprint;  ///< of its calls; only equal ones can be compared
  double seconds = 0;
};

struct Night {
  std::string name;  ///< of its folder: the time in UTC
  /// "passed", "failed" or "incomplete"; a night that is killed stays the last.
  std::string verdict = "incomplete";
  std::string cause = "it was killed, or is still going";
  std::string tested{};  ///< the library and the GPU
  int64_t gpus = 0;
  int64_t cases = 0;
  int64_t behaviours = 0;
  int64_t failures = 0;
  int64_t known = 0;
  double timed_seconds = 0;  ///< of all timed cases together
  std::vector<NightStep> steps{};
  std::map<std::string, std::string> box{};  ///< the versions of its software, and its GPUs
  std::vector<TimedStep> timed_steps{};
  std::string next_test{};  ///< at which the next night's conformance step starts
};

/// One finding, regression or failed test, over all nights.
struct Sighting {
  std::string first_night;
  std::string last_night;
  int64_t nights = 0;
  Words lines;  ///< that show it, in one process; none for what is not replayed
  std::string known_id;
  Fingerprint fingerprint;
  int64_t device = 0;               ///< on which it showed
  bool has_failed_a_night = false;  ///< one that ran to its end, since it was last a known issue
  int64_t count = 0;                ///< of cases that showed it; 0 where no release counted them
  std::string original{};           ///< the case that `lines` were shrunk from
  Words builds{};
  Words gpus{};
  std::string gone_night{};  ///< the first on which an upgrade had taken it away
  std::string gone_since{};  ///< that upgrade
};

struct Nights {
  std::vector<Night> nights;  ///< oldest first
  std::map<std::string, Sighting>
      sightings;  ///< by signature, with the fingerprint for a second fault that has it

  /// The last that passed, or null.
  [[nodiscard]] const Night* last_good() const;
  /// How tonight's box differs from that of the last night that recorded one.
  [[nodiscard]] Words box_changes() const;
  /// The usual time of a step that was slower than that both tonight and the night before.
  [[nodiscard]] std::optional<double> outgrown_time(const TimedStep& step) const;
  /// Counts a fault once a night, and gives the name of its sighting.
  std::string see(const std::string& signature, const std::string& night,
                  const Finding& finding = {});
  /// Adds that night's build and GPU to those that the fault was seen on.
  void place(Sighting& sighting, const std::string& night) const;
  /// The cuDNN or driver that is new tonight since that night, on the same GPU. Empty if none is.
  [[nodiscard]] std::string upgrade_since(const std::string& night) const;
};

/// The least ratio to the usual time that counts as slower.
inline constexpr double slower_step = 1.1;

inline constexpr const char* nights_file = "nights.json";

/// None where there is no file. Throws InputError.
Nights read_nights(const std::filesystem::path& file);
std::string nights_json(const Nights& nights);

}  // namespace dnnfuzz
