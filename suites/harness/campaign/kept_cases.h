// corpus.txt: the cases that a steered run passes on to the next.
#pragma once

#include "suites/harness/campaign/campaign.h"

namespace dnnfuzz {

inline constexpr const char* kept_cases_name = "corpus.txt";

/// Each behaviour keeps one case, so the file grows with what the library does and not with time.
/// Carried cases that the run did not get to come first, and so get their turn in the next.
void write_kept_cases(const Campaign& campaign);

/// Writes nothing where no source has kept cases.
void merge_kept_cases(const Words& sources, const std::filesystem::path& folder);

}  // namespace dnnfuzz
