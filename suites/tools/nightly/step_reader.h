// Reads what each step of a night has left, and decides what of it is new.
#pragma once

#include "suites/tools/nightly/archive.h"

namespace dnnfuzz::nightly {

/// Each reading takes the step's name, which is that of its folder, and gives the step's note.
class StepReader {
 public:
  StepReader(Archive& archive, FailOn rule) : archive_(archive), rule_(rule) {}

  std::string read_conformance(const std::string& step);
  std::string read_campaign(const std::string& step);
  std::string read_timings(const std::string& step);
  std::string read_diff(const std::string& step);

  /// Those of a step that ran `bench`.
  [[nodiscard]] std::vector<TimedStep> timed_steps(const std::string& step) const;

  /// Notes which findings have now failed a night that ran to its end, and which are gone.
  void conclude(Conclusion conclusion);

  /// Sightings so far that fail the night, counted for each step that had them.
  [[nodiscard]] int64_t alarms() const { return alarms_; }

  NightDetails details;
  /// The replay shrinks these, and so gives each cause one entry, a repro and a way to be accepted.
  Words cases_to_replay;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& step) const;
  [[nodiscard]] PageEntry entry_in(const std::string& step, const Finding& finding) const;
  /// `finding` has what replays it on later nights.
  void observe(PageEntry entry, FaultTraits fault, const Finding& finding = {});
  void observe_failed_tests(const Run& replay);
  [[nodiscard]] bool is_symptom(const Finding& finding) const;
  void note_sound_cases(const std::string& step);
  [[nodiscard]] bool is_seen_to_be_gone(const std::string& title, Conclusion conclusion) const;
  void note_scope(const std::string& step, const Run& run);

  Archive& archive_;
  FailOn rule_;
  int64_t alarms_ = 0;
  std::vector<PageEntry> failed_tests_;
  std::set<std::string> sound_lines_;   ///< that a replay ran, and found nothing in
  std::set<std::string> passed_tests_;  ///< by the title that a failure would have
  Words listed_here_;                   ///< the ids of the defects that this build is known to have
  std::vector<Finding> causes_;         ///< of tonight's new findings
};

}  // namespace dnnfuzz::nightly
