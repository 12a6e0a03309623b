// The cases of the conformance suite. Its files are corpora, in which the comment after a case
// gives its name and then what is demanded of it beyond the contract.
#pragma once

#include "reference/core/text.h"

namespace dnnfuzz::conformance {

struct NamedCase {
  std::string suite;
  std::string name;
  std::string line;
  bool must_run = false;      ///< `runs`: it may not be declined
  bool has_pressure = false;  ///< `pressure`: also with the device's memory taken
  bool is_timed = false;      ///< `timed`
  bool must_execute = false;  ///< `executes`: a plan alone is no pass
  std::string status{};       ///< `status=NAME`: it must be refused with this one
};

/// Throws InputError, which names the suite and the line.
std::vector<NamedCase> parse_suite(const std::string& suite, std::string_view text);

/// Those of suites/corpus/conformance, which are built in.
std::vector<NamedCase> named_cases();

}  // namespace dnnfuzz::conformance
