// A finding's README, written so that it can be sent to the library's vendor as it is.
#pragma once

#include "reports/compare/comparison.h"

namespace dnnfuzz {

/// What a vendor asks for, beyond the finding itself.
struct TicketFacts {
  Environment environment;
  Words versions{};                         ///< of the system, and of each library that was loaded
  std::string last_good{};                  ///< a sentence
  std::string offered{};                    ///< a sentence on whether a heuristic offers the engine
  bool has_log = false;                     ///< cudnn.log
  std::string build_script{};               ///< the text of build.sh, if pip has the library
  std::string pytorch{};                    ///< a sentence on repro.py, or on why there is none
  std::optional<Environment> good_build{};  ///< that it was compared with
  std::string log_excerpt{};
  std::string compiler_message{};  ///< on a kernel that did not compile
};

std::string finding_readme(const Finding& finding, const TicketFacts& facts);
std::string change_readme(const Change& change, const Environment& before,
                          const TicketFacts& facts);

}  // namespace dnnfuzz
