// Names what the library did on a case, in words that many cases can share.
#pragma once

#include "reference/core/case.h"
#include "reference/core/outcome.h"

namespace dnnfuzz {

/// Each engine and knob set that planned, and each status and reason that a call refused with.
Words behaviours_of(const Case& subject, const Outcome& outcome);

/// A library's reason without its numbers, which would make every case's its own.
std::string without_numbers(std::string_view reason);

}  // namespace dnnfuzz
