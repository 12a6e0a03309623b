// What a night records of its machine, so that the next can say what has changed.
#pragma once

#include "reports/store/run.h"

namespace dnnfuzz::nightly {

using Box = std::map<std::string, std::string>;

/// What is known even where cuDNN does not load.
Box box_of_system();
Box box_of(const RunFacts& facts);

}  // namespace dnnfuzz::nightly
