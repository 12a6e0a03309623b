// Tells people about a night, when there is something that they have not been told.
#pragma once

#include "suites/tools/nightly/archive.h"

namespace dnnfuzz::nightly {

struct Notice {
  Page summary;
  std::set<std::string> topics{};  ///< what would be news to someone who had not heard of it
};

Notice notice_of(const Page& summary, const Nights& nights, const NightDetails& details);

/// Runs the command, unless it has had this verdict and these topics last time. The archive
/// remembers only what was delivered, so the next night repeats a notice that failed. Gives the
/// step.
NightStep notify(const std::string& command, const Notice& notice,
                 const std::filesystem::path& archive);

}  // namespace dnnfuzz::nightly
