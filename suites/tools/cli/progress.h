// Progress on standard error: one live line on a terminal, plain lines in a log.
#pragma once

#include "suites/harness/campaign/campaign.h"

namespace dnnfuzz::cli {

class ProgressDisplay {
 public:
  ProgressDisplay();

  void show(const Progress& progress);
  void clear() const;

 private:
  bool is_terminal_;
  Progress last_logged_;
};

}  // namespace dnnfuzz::cli
