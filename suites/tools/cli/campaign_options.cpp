#include "suites/tools/cli/campaign_options.h"

#include <fmt/core.h>

#include <random>

#include "reference/core/errors.h"
#include "suites/harness/process/processors.h"
#include "suites/tools/cli/interrupt.h"

namespace dnnfuzz::cli {
namespace {

constexpr double default_seconds = 60;
constexpr int64_t most_default_jobs = 8;

/// What a worker's context and kernels take of the card, and that with some room for its cases.
constexpr int64_t context_bytes = int64_t{3} << 29;
constexpr int64_t card_bytes_for_a_worker = int64_t{4} << 30;
constexpr int64_t most_workers_for_a_card = 16;

/// A worker mostly plans, compiles or waits for its reference, so one leaves a GPU idle. Workers
/// share a card only where its lock can keep them out of each other's way.
int64_t default_jobs(const Options& options, const Environment& environment, int64_t devices) {
  const bool has_gpus = !environment.device_id.empty() ||
                        (environment.is_gpu_live && environment.target == TargetKind::cudnn);
  if (!has_gpus && !options.memory_pressure)
    return std::min(usable_processors(), most_default_jobs);
  if (options.memory_pressure || environment.device_id.empty() || !environment.admits_several)
    return devices;
  return devices * std::clamp(std::min(usable_processors() / devices,
                                       environment.free_bytes / card_bytes_for_a_worker),
                              int64_t{1}, most_workers_for_a_card);
}

/// A run has one environment, so it takes the GPUs that are of the first one's model.
Extents devices_for(const Campaign& campaign, const Options& options, Environment& environment) {
  if (!options.device.empty() || environment.devices.empty())
    return {campaign.worker.setup.request.device};
  Extents devices;
  for (int64_t device = 0; device < std::ssize(environment.devices); ++device) {
    const std::string& name = environment.devices[to_size(device)];
    const bool has_worker = campaign.jobs == 0 || std::ssize(devices) < campaign.jobs;
    if (name == environment.gpu && has_worker) {
      devices.push_back(device);
      continue;
    }
    environment.left_out.push_back(fmt::format(
        "GPU {0}: {1}; test it with --device {0}", device,
        name == environment.gpu ? "--jobs leaves it no worker" : "it is another model, " + name));
  }
  return devices;
}

/// A run that cannot check what it was asked to must not pass. `all` is all that the machine can.
void check_properties(const Options& options, const Environment& environment) {
  for (const std::string& name : split(lower_case(options.check), ',')) {
    const std::vector<Property> properties = parse_properties(name);
    if (properties.size() != 1 || environment.depth >= tier_for(properties.front())) continue;
    throw EnvironmentError(fmt::format("--check {} takes the {} tier, and this run lacks it: {}",
                                       name, name_of(tier_for(properties.front())),
                                       join(environment.left_out, "; ")));
  }
}

}  // namespace

Campaign campaign_of(const Options& options) {
  Campaign campaign;
  Recipe recipe = recipe_of(options, std::random_device()());
  if (options.steer && !options.workloads.empty())
    throw InputError("--steer does not go with --workload, whose layers must each run");
  campaign.is_steered = options.steer;
  if (options.steer) {
    campaign.carried = CaseStream(recipe).corpus();
    recipe.corpus.clear();
  }
  const int64_t corpus_size = CaseStream(recipe).corpus_size();
  campaign.own_cases =
      options.own_cases.empty()
          ? corpus_size
          : std::min(corpus_size, std::ssize(lines_of(options.workloads)) +
                                      parse_count("--own-cases", options.own_cases, 0));
  least_share_of(options);
  if (!options.cases.empty()) campaign.cases = parse_count("--cases", options.cases, 1);
  if (!options.time.empty()) campaign.seconds = parse_seconds("--time", options.time);
  if (options.cases.empty() && options.time.empty() && corpus_size > 0)
    campaign.cases = corpus_size;
  if (options.cases.empty() && options.time.empty() && corpus_size == 0)
    campaign.seconds = default_seconds;
  if (!options.triage_time.empty())
    campaign.triage_seconds = parse_seconds("--triage-time", options.triage_time);
  if (!options.known_time.empty())
    campaign.known_seconds = parse_seconds("--known-time", options.known_time);
  campaign.shard = parse_shard(options.shard);
  if (campaign.shard.count > 1 && options.seed.empty() && campaign.cases != corpus_size)
    throw InputError("--shard needs --seed, so that all shards draw from one sequence");
  // A corpus alone draws nothing, and its shards must agree.
  if (campaign.shard.count > 1 && options.seed.empty()) recipe.seed = 0;
  campaign.jobs = options.jobs.empty() ? 0 : parse_count("--jobs", options.jobs, 1, 256);
  if (options.memory_pressure && campaign.jobs > 1)
    throw InputError("--memory-pressure takes the device's memory, so it needs --jobs 1");
  campaign.known = load_known_issues(options.known);
  campaign.folder = output_folder(options);
  campaign.worker = worker_options_of(options);
  campaign.worker.setup.recipe = recipe;
  campaign.replay_prefix = replay_prefix(options, campaign.worker);
  campaign.stop = is_interrupted;
  return campaign;
}

Machine drawn_for(const Options& options, const Environment& environment) {
  // Shards must draw alike, whatever else runs on each one's card.
  Machine machine =
      machine_of(environment, parse_shard(options.shard).count > 1 ? environment.gpu_bytes
                                                                   : environment.free_bytes);
  const ExecuteSettings settings = settings_of(options);
  if (settings.is_memory_given) machine.memory = settings.memory_budget;
  if (settings.work_limit > 0) machine.work = settings.work_limit;
  // Otherwise small cases would take the place of every one that was asked for.
  constexpr int64_t least_huge_bytes = int64_t{1} << 31;
  if (lower_case(options.sizes).find("huge") != std::string::npos &&
      machine.memory <= least_huge_bytes)
    throw InputError("--sizes: a huge case takes over 2 GiB, and the budget is " +
                     describe_bytes(machine.memory) + "; raise it with --memory");
  return machine;
}

void fit_campaign(Campaign& campaign, const Options& options, const Environment& environment) {
  check_properties(options, environment);
  campaign.facts = facts_of(options, environment);
  campaign.facts.account.least_share = least_share_of(options);
  campaign.devices = devices_for(campaign, options, campaign.facts.environment);
  if (environment.is_gpu_live) campaign.facts.devices = campaign.devices;
  if (campaign.jobs == 0)
    campaign.jobs = default_jobs(options, environment, std::ssize(campaign.devices));
  if (!options.tier.empty() || environment.target == TargetKind::onednn)
    campaign.facts.assignment.required_tier = environment.depth;
  campaign.facts.seed = campaign.worker.setup.recipe.seed;
  campaign.facts.fail_on = rule_for_reports(fail_on_of(options));
  campaign.facts.machine = campaign.worker.setup.recipe.machine;
  const int64_t sharers = divide_up(campaign.jobs, std::ssize(campaign.devices));
  if (sharers > 1 && !environment.device_id.empty() && environment.depth == Tier::execute) {
    campaign.worker.settings.card_budget =
        environment.free_bytes - std::min(sharers * context_bytes, environment.free_bytes / 2);
  }
}

}  // namespace dnnfuzz::cli
