#include "suites/harness/campaign/scheduler.h"

#include "reports/store/results.h"

namespace dnnfuzz {
namespace {

/// Shorter, and threads wait for each other's slow cases. Longer, and steering is slow to react.
constexpr int64_t steering_distance = 256;

}  // namespace

Scheduler::Scheduler(const Campaign& campaign, RunState& run_state)
    : campaign_(campaign), run_state_(run_state), total_(campaign.shard.share_of(campaign.cases)) {
  if (!campaign.is_steered) return;
  steering_.emplace(campaign.worker.setup.recipe, campaign.carried, campaign.shard);
  if (campaign.is_resumed) catch_up_with_store();
}

/// Draws the stored cases again, which brings the steering to where it was.
void Scheduler::catch_up_with_store() {
  StoredResults results(campaign_.folder, StoredResults::Order::by_index);
  while (const std::optional<Result> result = results.next()) {
    for (int64_t index = 0; (index = campaign_.shard.case_at(next_)) <= result->index; ++next_) {
      can_steer();
      std::string line = steering_->draw(next_);
      if (!run_state_.was_done(index)) owed_.emplace_back(index, std::move(line));
    }
    untaught_[result->index] = *result;
  }
}

bool Scheduler::can_steer() {
  for (; taught_ < next_ - steering_distance; ++taught_) {
    const auto node = untaught_.extract(campaign_.shard.case_at(taught_));
    if (node.empty()) return false;
    steering_->learn(node.mapped(), run_state_.novelty_of(node.key()));
  }
  return true;
}

void Scheduler::schedule_next(Job& job) {
  const int64_t position = next_++;
  const int64_t index = campaign_.shard.case_at(position);
  if (run_state_.was_done(index) || campaign_.is_left_out(index)) return;
  job.indexes.push_back(index);
  if (steering_) job.lines.push_back(steering_->draw(position));
}

Job Scheduler::next_job(int64_t size, const Stop& stop) {
  Job job{.settings = campaign_.worker.settings};
  std::unique_lock lock(mutex_);
  for (; !owed_.empty(); owed_.pop_front()) {
    job.indexes.push_back(owed_.front().first);
    job.lines.push_back(owed_.front().second);
  }
  if (steering_) size = std::clamp<int64_t>(steering_distance / (2 * campaign_.jobs), 1, size);
  while (std::ssize(job.indexes) < size && next_ < total_) {
    // A job has one budget, and a user's own cases have another than drawn ones.
    const bool is_own = campaign_.shard.case_at(next_) < campaign_.own_cases;
    if (!job.indexes.empty() && is_own != job.settings.is_own_case) break;
    job.settings.is_own_case = is_own;
    if (!steering_ || can_steer()) {
      schedule_next(job);
    } else if (job.indexes.empty() && !stop()) {
      has_learnt_.wait_for(lock, std::chrono::milliseconds(50));
    } else {
      break;
    }
  }
  return job;
}

void Scheduler::learn(const std::vector<Result>& results) {
  if (!steering_) return;
  const std::scoped_lock lock(mutex_);
  for (const Result& result : results) {
    if (result.index >= campaign_.shard.case_at(taught_)) untaught_[result.index] = result;
  }
  has_learnt_.notify_all();
}

}  // namespace dnnfuzz
