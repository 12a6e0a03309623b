#include <fmt/core.h>

#include <set>

#include "reports/render/text.h"
#include "reports/store/store.h"
#include "suites/cli/commands.h"
#include "suites/cli/interrupt.h"
#include "suites/cli/verdict.h"
#include "suites/harness/investigate.h"
#include "suites/harness/probe.h"

namespace dnnfuzz::cli {

Exit minimize(const Options& options) {
  constexpr double default_seconds = 600;
  const Words lines = subject_lines(options);
  const double seconds =
      options.time.empty() ? default_seconds : parse_seconds("--time", options.time);
  Inquiry inquiry{worker_options_of(options), output_folder(options), "", seconds, is_interrupted};
  inquiry.worker.settings.is_own_case = true;
  inquiry.replay_prefix = replay_prefix(options, inquiry.worker);
  fmt::print(stderr, "Minimizing on {}\n", describe(probe(inquiry.worker)));
  if (!options.out.empty()) claim_folder(inquiry.run_folder);

  const Result result = Worker(inquiry.worker).run(lines).value();
  if (!is_finding(result.verdict)) {
    fmt::print(stderr, "{}There is no fault to minimize.\n", result_text(result));
    fmt::print("{}\n", result.line);
    return exit_of(grounds_of({result}), options);
  }
  hold_interrupts();
  std::set<Signature> others;
  inquiry.meet = [&](const Result& other) {
    if (others.insert(other.signature).second)
      fmt::print("Another fault on the way, {}:\n   {}\n", other.signature.text(), other.line);
  };
  const Finding finding =
      investigate(inquiry, result, Words(lines.begin(), lines.end() - 1), lines.size() == 1);
  fmt::print("{}{}\n", finding_text(finding, inquiry.run_folder), finding.line);
  if (is_interrupted()) return Exit::interrupted;
  return finding.doubt.empty() ? Exit::findings : Exit::clean;
}

}  // namespace dnnfuzz::cli
