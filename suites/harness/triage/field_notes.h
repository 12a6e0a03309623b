// Varies each field of a shrunk case alone, to tell which of them the fault depends on.
#pragma once

#include "generators/shrink/shrink.h"
#include "reports/triage/finding.h"

namespace dnnfuzz {

/// Fields that are off their default come first, in case the time runs out.
std::vector<FieldNote> vary_fields(const Case& subject, const ShrinkGoal& goal);

/// `original` with one of the settings that cure its shrunk case, where it fails all the same.
/// Then the two cases need not have one cause.
struct Uncured {
  Case subject;
  std::string field;
};
std::optional<Uncured> find_uncured(const Case& original, const Case& shrunk,
                                    const std::vector<FieldNote>& notes, const ShrinkGoal& goal);

}  // namespace dnnfuzz
