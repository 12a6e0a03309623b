// The lines that build and run a repro on another machine, from pip's packages.
#pragma once

#include "reference/core/environment.h"

namespace dnnfuzz {

/// `tier` is the fault's. Empty where pip has no such library. With `before`, the repro also runs
/// on that build, or is given the time that old.cpp takes there.
std::string build_script(const Environment& environment, Tier tier,
                         const Environment* before = nullptr, bool is_timing = false);

}  // namespace dnnfuzz
