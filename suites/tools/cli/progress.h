// Progress on standard error: one live line on a terminal, plain lines in a log.
#pragma once

#include "suites/harness/campaign/campaign.h"

namespace dnnfuzz::cli {

class ProgressDisplay {
 public:
  ProgressDisplay();

  /// `more` goes at the end of the line.
  void show(const Progress& progress, const std::string& more = "");
  void clear() const;

 private:
  bool is_terminal_;
  Progress last_logged_;
};

/// The time that is left of several runs of the same cases.
class Estimate {
 public:
  explicit Estimate(size_t runs) : runs_(runs) {}

  /// Such as "; run 2 of 6, about 3:10 left in all", from the run in hand and those before it.
  [[nodiscard]] std::string text(const Progress& progress) const;
  void end_run(double seconds);

 private:
  size_t runs_;
  size_t ended_ = 0;
  double seconds_ = 0;  ///< of those
};

}  // namespace dnnfuzz::cli
