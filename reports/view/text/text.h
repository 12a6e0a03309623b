// Results for people: the closing summary, a replayed case and a finding.
#pragma once

#include "reports/compare/comparison.h"

namespace dnnfuzz {

/// "cuDNN 9.19.0, planning for the h100 profile"
std::string describe(const Environment& environment);

/// "in 7 of 20 replays"; nothing for a fault that always shows.
std::string rate_text(const Finding& finding);
/// The settings without which the fault does not show.
std::string fields_that_matter(const Finding& finding);
/// An indented line with a label; nothing when there is no text.
std::string row(std::string_view label, const std::string& text);

/// A terminal gets this many items of a list that grows with the input. The stored reports have
/// all.
inline constexpr size_t most_printed = 100;
/// How many findings the terminal gets with their details.
inline constexpr size_t most_in_full = 3;
/// An indented line that counts the items past those; nothing when there are none.
std::string rest_text(size_t count);
/// The notes as indented lines.
std::string notes_text(const Words& notes);

/// The finding's second case, with what that means; empty where it has none.
std::string second_case_text(const Finding& finding);
/// The script that runs its repro on this machine, from the run's folder; empty where there is
/// none.
std::string local_script_in(const std::filesystem::path& folder, const Finding& finding);
/// Whether the finding is practical.
std::string reach_text(const Finding& finding);
/// These are the same in the printed summary and on the page.
std::string verdicts_text(const Run& run);
Words reason_notes(const Run& run, Verdict verdict);
Words untested_notes(const Run& run);
Words unmet_notes(const Run& run, bool is_stale);
/// A line for each model, and one for each of its cases that has no engine or stops it.
Words model_notes(const std::vector<ModelVerdict>& models);
/// How many checks of values were vacuous, and how near any came to its bound. Empty with none.
std::string bounds_text(const Run& run);
/// Unless it is verbose, the known findings that fail nothing are only counted.
std::string summary_text(const Run& run, const std::filesystem::path& folder, bool is_verbose);
std::string result_text(const Result& result);
std::string finding_text(const Finding& finding, const std::filesystem::path& folder);

}  // namespace dnnfuzz
