#include "suites/harness/campaign/campaign.h"

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reports/faults/practicality.h"
#include "reports/view/page/report.h"
#include "suites/harness/campaign/accounting.h"
#include "suites/harness/campaign/fuzzing.h"
#include "suites/harness/campaign/kept_cases.h"
#include "suites/harness/campaign/known_check.h"
#include "suites/harness/campaign/triage.h"
#include "suites/harness/record/recording_file.h"

namespace dnnfuzz {
namespace {

/// Gives the machine's complaint, or nothing.
std::string attempt(const std::function<void()>& phase, double& seconds) {
  const Stopwatch stopwatch;
  std::string complaint;
  try {
    phase();
  } catch (const EnvironmentError& error) {
    complaint = error.what();
  } catch (const std::system_error& error) {
    complaint = error.what();
  }
  seconds += stopwatch.seconds();
  return complaint;
}

void finish(const Campaign& campaign, RunState& run_state) {
  RunFacts facts = campaign.facts;
  facts.ending = {RunEnding::running};
  run_state.put(facts);
  std::string complaint = attempt([&] { fuzz(campaign, run_state); }, facts.seconds);
  run_state.put(facts);
  const std::vector<Bucket> faults = list_unexamined(campaign, run_state);
  const auto look_into_faults = [&] {
    triage(campaign, faults,
           {campaign.triage_seconds.value_or(std::max(60.0, facts.seconds / 2)),
            campaign.known_seconds.value_or(std::max(10.0, facts.seconds / 10))},
           run_state);
    run_state.put(facts);
    facts.unmet_issues = unmet_issues(campaign);
  };
  if (complaint.empty() && campaign.has_triage)
    complaint = attempt(look_into_faults, facts.triage_seconds);
  run_state.put(facts);
  Run run = read_run(campaign.folder);
  facts.account = run.facts.account = account_of(campaign, run);
  facts.shortfall = run.find_shortfall();
  // A qualification judges its models from both of its runs.
  if (facts.shortfall.empty() && campaign.has_triage) facts.shortfall = untested_model(run.models);
  facts.ending = {campaign.stop() ? RunEnding::interrupted : RunEnding::complete};
  if (!complaint.empty()) facts.ending = {RunEnding::broken, complaint};
  run_state.put(facts);
}

/// From what a resumed run takes over from the store.
uint64_t recorded_id_of(const RunFacts& facts) {
  return stable_hash(facts.started + facts.command, facts.seed);
}

}  // namespace

WorkerOptions Campaign::worker_for(const Result& result, int64_t device) const {
  WorkerOptions options = worker_on(device);
  options.settings.is_own_case = result.index < 0 ? own_cases > 0 : result.index < own_cases;
  return options;
}

bool Campaign::cannot_fail_for(const Result& result) const {
  return !fails(facts.fail_on, {.listing = listing_of(known_faults->find(result)),
                                .is_practical = is_practical(result.line, facts.environment),
                                .is_in_layer = lines_of(facts.workloads).contains(result.line)});
}

WorkerOptions Campaign::worker_on(int64_t device) const {
  WorkerOptions options = worker;
  options.setup.request.device = static_cast<int>(device);
  return options;
}

Run run_campaign(Campaign campaign) {
  WorkerOptions replaying = campaign.worker;
  replaying.settings.is_own_case = true;
  // A qualification's two runs must see the same cases in the same way.
  campaign.known_faults = std::make_shared<KnownFaults>(
      campaign.known, campaign.facts.environment,
      campaign.has_triage ? std::optional(replaying) : std::nullopt, campaign.stop);
  const auto list = [&](const Result& result) -> Cover {
    const KnownIssue* issue = campaign.known_faults->find(result);
    return {issue, issue != nullptr && issue->is_default && campaign.cannot_fail_for(result)};
  };
  RunState run_state(campaign.folder, campaign.facts, list, campaign.is_resumed);
  RecordingWriter* recording = campaign.worker.recording.get();
  if (recording != nullptr)
    recording->begin("run", &campaign.facts.environment, recorded_id_of(campaign.facts));
  if (campaign.facts.ending.is_complete()) {
    run_state.put(campaign.facts);
  } else {
    finish(campaign, run_state);
  }
  Run run = read_run(campaign.folder);
  write_reports(run, campaign.folder);
  if (campaign.is_steered) write_kept_cases(campaign);
  if (const Environment& environment = campaign.facts.environment;
      environment.is_gpu_live && !environment.profile.empty()) {
    write_file(campaign.folder / "profile.json", environment.profile + "\n");
  }
  if (recording != nullptr) recording->end(run.end_state());
  return run;
}

}  // namespace dnnfuzz
