#include "suites/harness/campaign/triage.h"

#include <deque>

#include "suites/harness/campaign/accounting.h"
#include "suites/harness/campaign/inquiry.h"
#include "suites/harness/campaign/threads.h"
#include "suites/harness/triage/investigate.h"

namespace dnnfuzz {
namespace {

class Triage {
 public:
  Triage(const Campaign& campaign, std::vector<Bucket> faults, TriageTime time, RunState& run_state)
      : campaign_(campaign), time_(time), run_state_(run_state) {
    // Practical ones come first. Those that leave the worker alive are quick, and leave their time
    // to the others. A hang takes whole timeouts, however little time it is given.
    std::ranges::stable_sort(faults, {}, [](const Bucket& bucket) {
      const Verdict verdict = bucket.examples.front().verdict;
      return std::tuple(bucket.examples.front().practicality == Practicality::none,
                        verdict == Verdict::hang, verdict == Verdict::crash);
    });
    for (const Bucket& bucket : faults) {
      const Signature& signature = bucket.examples.front().signature;
      sightings_[symptom_of(signature)] +=
          campaign.facts.fail_on == FailOn::any ? bucket.count : bucket.unlisted;
      (campaign.cannot_fail_for(bucket.examples.front()) ? known_ : queue_).push_back(bucket);
    }
    const Run run = read_run(campaign.folder);
    slow_ = unexplained_slow_cases(campaign, run);
    for (const Finding& finding : run.findings) {
      if (!finding.is_settled) continue;
      settle(finding);
      if (!finding.folder.empty()) folders_.keep(finding);
    }
  }

  void run() {
    run_threads(
        campaign_.jobs, campaign_.stop,
        [this](int64_t thread, const Stop& stop) { run_thread(campaign_.device_of(thread), stop); },
        [this] {
          const std::scoped_lock lock(mutex_);
          campaign_.show({true, done_, started_ + std::ssize(queue_) + std::ssize(known_),
                          clock_.seconds(), seconds_left()});
        });
  }

 private:
  [[nodiscard]] double seconds_left() const {
    return std::max(0.0, time_.seconds - clock_.seconds());
  }

  /// The clock of the explained faults starts with the first of them. Under a second would
  /// only begin what cannot be cut short, such as building a repro.
  double listed_seconds_left() {
    std::call_once(has_reached_listed_,
                   [this] { listed_deadline_ = clock_.seconds() + time_.listed_seconds; });
    const double left = std::min(seconds_left(), listed_deadline_ - clock_.seconds());
    return left < 1 ? 0 : left;
  }

  /// A calibrated entry has been held against the case itself, so its shrunk case decides nothing.
  [[nodiscard]] bool is_explained(const Bucket& bucket) const {
    const Result& example = bucket.examples.front();
    const KnownIssue* issue = campaign_.known_faults->find(example);
    if (issue == nullptr || !campaign_.cannot_fail_for(example)) return false;
    return issue->is_default ? bucket.is_settled : issue->is_calibrated && bucket.unlisted == 0;
  }

  /// One card may be faulty where its twins are not, so a fault is tried again where it was seen.
  void run_thread(int64_t device, const Stop& stop) {
    const auto is_mine = [&](const Bucket& bucket) {
      const int64_t seen_on = bucket.examples.front().device;
      return seen_on == device || std::ranges::count(campaign_.devices, seen_on) == 0;
    };
    const int64_t threads = divide_up(campaign_.jobs, std::ssize(campaign_.devices));
    while (!stop()) {
      std::unique_lock lock(mutex_);
      // Known faults get the time that new ones and slow cases leave.
      const bool has_new = std::ranges::any_of(queue_, is_mine);
      if (!has_new && !slow_.empty() && seconds_left() > 0) {
        const Result slow = slow_.back();
        slow_.pop_back();
        lock.unlock();
        follow_up(slow, device, stop);
        continue;
      }
      std::deque<Bucket>& queue = has_new ? queue_ : known_;
      const auto mine = std::ranges::find_if(queue, is_mine);
      if (mine == queue.end()) return;
      const auto rounds =
          static_cast<double>(divide_up(std::ranges::count_if(queue, is_mine), threads));
      const Bucket bucket = std::move(*mine);
      queue.erase(mine);
      ++started_;
      lock.unlock();
      look_into(bucket, device, rounds, stop);
    }
  }

  void follow_up(const Result& slow, int64_t device, const Stop& stop) {
    if (has_new_fault(slow.signature)) return;
    std::optional<Result> result =
        WorkerProcess(campaign_.worker_on(device), stop).run_recorded(slow.line);
    if (!result) return;
    result->index = slow.index;
    run_state_.replace(*result);
    if (!is_finding(result->verdict) || has_new_fault(result->signature)) return;
    if (!run_state_.add_if_new(*result) && campaign_.cannot_fail_for(*result)) return;
    {
      const std::scoped_lock lock(mutex_);
      ++started_;
    }
    look_into({1, {*result}}, device, 1, stop, true);
  }

  bool has_new_fault(const Signature& signature) {
    const std::scoped_lock lock(mutex_);
    return new_faults_.contains(signature);
  }

  void meet(Result result, const TryCase& try_case) {
    if (run_state_.has_unlisted_like(result)) return;
    campaign_.known_faults->try_cures(result, try_case);
    if (!run_state_.add_if_new(result)) return;
    run_state_.put(awaiting(campaign_, result));
    const std::scoped_lock lock(mutex_);
    (campaign_.cannot_fail_for(result) ? known_ : queue_).push_back({1, {result}});
  }

  /// Two buckets may come to one finding.
  void settle(Finding finding) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_first] = settled_.try_emplace(finding.key(), finding);
    Finding& held = entry->second;
    if (!is_first) {
      finding.count = held.count += finding.count;
      if (outranks(finding, held)) held = finding;
    }
    run_state_.put(held);
    if (held.doubt.empty() && !held.is_known() && campaign_.facts.fails_for(held))
      new_faults_.insert(held.signature);
  }

  /// It gets the time that is left, divided by the rounds of faults that wait.
  void look_into(const Bucket& bucket, int64_t device, double rounds, const Stop& stop,
                 bool is_confirmed = false) {
    const Result& example = bucket.examples.front();
    const auto seen = sightings_.find(symptom_of(example.signature));
    const auto time_left = [this, is_listed = is_explained(bucket)] {
      return is_listed ? listed_seconds_left() : seconds_left();
    };
    const InquiryTerms terms{
        .campaign = campaign_,
        .run_state = run_state_,
        .folders = folders_,
        .device = device,
        .sightings = seen == sightings_.end() ? 1 : seen->second,
        .seconds = time_left() / rounds,
        .seconds_left = time_left,
        .stop = stop,
        .meet = [this](const Result& result, const TryCase& try_case) { meet(result, try_case); }};
    const Finding placeholder = unexamined(example, "");
    for (Finding& finding : findings_in(bucket, terms, is_confirmed)) {
      finding.count = std::max<int64_t>(1, finding.count);
      finding.is_settled = !stop();
      settle(finding);
    }
    const std::scoped_lock lock(mutex_);
    if (!settled_.contains(placeholder.key())) run_state_.remove(placeholder);
    ++done_;
  }

  const Campaign& campaign_;
  TriageTime time_;
  std::once_flag has_reached_listed_;
  double listed_deadline_ = 0;
  RunState& run_state_;
  Stopwatch clock_;
  std::mutex mutex_;
  std::deque<Bucket> queue_;
  std::deque<Bucket> known_;
  std::vector<Result> slow_;
  std::map<std::string, int64_t> sightings_;  ///< by symptom
  std::map<std::string, Finding> settled_;    ///< by key
  FindingFolders folders_;
  std::set<Signature> new_faults_;
  int64_t started_ = 0;
  int64_t done_ = 0;
};

/// Keeps what an earlier triage has settled, and gives the rest of the stored findings.
std::vector<Finding> sort_out_stored(const Campaign& campaign, RunState& run_state,
                                     std::vector<Finding>& settled) {
  const Run run = read_run(campaign.folder);
  std::vector<Finding> unsettled;
  for (const std::vector<Finding>* list : {&run.findings, &run.unconfirmed}) {
    for (const Finding& finding : *list) {
      (finding.is_settled ? settled : unsettled).push_back(finding);
      if (!finding.is_settled) run_state.remove(finding);
    }
  }
  return unsettled;
}

}  // namespace

std::vector<Bucket> list_unexamined(const Campaign& campaign, RunState& run_state) {
  std::vector<Finding> settled;
  const std::vector<Finding> unsettled = sort_out_stored(campaign, run_state, settled);
  // Some were met while others were shrunk, or behind a known fault, and so have no stored case.
  for (const Finding& finding : unsettled)
    run_state.add_if_new(example_of(finding, finding.original));
  std::vector<Bucket> open;
  for (const Bucket& bucket : run_state.faults()) {
    const Result& example = bucket.examples.front();
    std::vector<Finding> own;
    std::ranges::copy_if(settled, std::back_inserter(own), [&](const Finding& finding) {
      return cause_of(example_of(finding, "")) == cause_of(example) ||
             finding.original == example.line;
    });
    int64_t explained = 0;
    for (const Finding& finding : own) explained += finding.count;
    if (explained >= bucket.count) continue;
    // A run that was resumed for longer has new cases, which these may not explain.
    for (const Finding& finding : own) run_state.remove(finding);
    Finding finding = awaiting(campaign, example);
    finding.count = bucket.count;
    if (!campaign.has_triage)
      finding.doubt = "a qualification looks only into what differs between its builds";
    run_state.put(finding);
    open.push_back(bucket);
  }
  for (const Finding& finding : settled)
    run_state.add_if_new(example_of(finding, finding.original));
  return open;
}

void triage(const Campaign& campaign, std::vector<Bucket> faults, TriageTime time,
            RunState& run_state) {
  Triage(campaign, std::move(faults), time, run_state).run();
}

}  // namespace dnnfuzz
