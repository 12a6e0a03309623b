// One problem of benchdnn, oneDNN's test driver, under one choice of its options.
#pragma once

#include <map>

#include "generators/import/case_builder.h"

namespace dnnfuzz::paste {

/// By name, without the dashes; "driver" holds `conv`, `pool` and so on.
using BenchdnnOptions = std::map<std::string, std::string>;

/// `descriptor` is such as mb8ic3ih224oc64kh7. Throws InputError.
CaseBuilder read_benchdnn_problem(std::string_view descriptor, const BenchdnnOptions& options);

}  // namespace dnnfuzz::paste
