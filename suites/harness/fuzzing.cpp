#include "suites/harness/fuzzing.h"

#include "reference/ops/parse.h"
#include "suites/harness/dealer.h"
#include "suites/harness/investigate.h"
#include "suites/harness/lanes.h"
#include "suites/harness/repro.h"

namespace dnnfuzz {
namespace {

/// Long enough to hide the exchange with the worker, short enough to share the last cases evenly.
constexpr double batch_seconds = 0.05;
constexpr int64_t largest_batch = 1024;

/// The engines that one case is tried without, one more each time.
constexpr size_t most_left_out = 4;

class Fuzzing {
 public:
  Fuzzing(const Campaign& campaign, Ledger& ledger)
      : campaign_(campaign),
        ledger_(ledger),
        dealer_(campaign, ledger),
        done_before_(ledger.cases()) {}

  void run() {
    run_lanes(
        std::min(campaign_.jobs, dealer_.total()), campaign_.stop,
        [this](int64_t lane, const Stop& stop) { run_lane(lane, stop); }, [this] { tick(); });
  }

 private:
  [[nodiscard]] double seconds() const { return campaign_.facts.seconds + clock_.seconds(); }

  [[nodiscard]] bool is_time_up() const { return seconds() >= campaign_.seconds; }

  /// A slow case gets the whole timeout, unless its answer cannot change the run's.
  [[nodiscard]] bool may_set_aside(const Result& slow) const {
    return campaign_.excuses(slow) || ledger_.unlisted(slow.signature) >= recurring;
  }

  /// A case has one result, so an engine that is known to fail, or that ends the worker, hides the
  /// faults of the others. They get a try without it.
  void look_past(Result result, Worker& worker, Job job) {
    job.indexes.clear();
    job.lines = {result.line};
    Words& left_out = job.settings.left_out_engines;
    const auto hides_others = [&] {
      return is_finding(result.verdict) && result.tier == Tier::execute && !result.pin.empty() &&
             !parse_case(result.line).named_engine() &&
             (campaign_.excuses(result) ||
              (result.signature.engine.empty() && ledger_.unlisted(result.signature) <= recurring));
    };
    while (left_out.size() < most_left_out && result.verdict != Verdict::hang && hides_others()) {
      left_out.push_back(engine_family(result.pin.substr(result.pin.find('=') + 1)));
      std::vector<Result> later;
      worker.run(job, later);
      if (later.empty() || !is_finding(later.front().verdict)) return;
      result = later.front();
      Case pinned = parse_case(result.line);
      if (!result.pin.empty()) apply_setting(pinned, result.pin);
      later.front().line = pinned.normalize().line();
      if (!campaign_.excuses(result) && ledger_.add_if_new(later.front()))
        ledger_.put(unexamined(later.front(), campaign_.replay_prefix));
    }
  }

  void run_lane(int64_t lane, const Stop& stop) {
    WorkerOptions options = campaign_.worker_on(campaign_.device_of(lane));
    options.may_set_aside = [this](const Result& slow) { return may_set_aside(slow); };
    options.is_time_up = [this] { return is_time_up(); };
    Worker worker(options, stop);
    const Stop is_over = [&] { return stop() || is_time_up(); };
    for (int64_t size = 1; !is_over();) {
      const Job job = dealer_.next_job(size, is_over);
      if (job.indexes.empty()) return;
      const Stopwatch stopwatch;
      std::vector<Result> results;
      try {
        worker.run(job, results, job.settings.is_own_case ? 0 : patience_seconds);
      } catch (...) {
        ledger_.add(results);
        throw;
      }
      ledger_.add(results);
      dealer_.learn(results);
      for (const Result& result : results) {
        if (is_finding(result.verdict)) look_past(result, worker, job);
      }
      size = stopwatch.seconds() < batch_seconds ? std::min(largest_batch, 2 * size)
                                                 : std::max<int64_t>(1, size / 2);
    }
  }

  void tick() {
    ledger_.commit_if_due(seconds());
    const int64_t done = ledger_.cases();
    const double by_count = clock_.seconds() * static_cast<double>(dealer_.total() - done) /
                            static_cast<double>(std::max<int64_t>(1, done - done_before_));
    campaign_.show({false, done, std::ssize(ledger_.faults()), seconds(),
                    std::max(0.0, std::min(by_count, campaign_.seconds - seconds()))});
  }

  const Campaign& campaign_;
  Ledger& ledger_;
  Dealer dealer_;
  int64_t done_before_;

  Stopwatch clock_;
};

}  // namespace

void fuzz(const Campaign& campaign, Ledger& ledger) {
  if (campaign.facts.seconds < campaign.seconds) Fuzzing(campaign, ledger).run();
}

}  // namespace dnnfuzz
