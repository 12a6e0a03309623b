#include "suites/tools/cli/assignment.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reports/merge/shards.h"
#include "reports/store/folder.h"

namespace dnnfuzz::cli {
namespace {

namespace fs = std::filesystem;

/// So many drawn cases tell one release's generators from another's.
constexpr int64_t sampled_cases = 200;

struct Setting {
  const char* name;
  std::string Options::* value;
  bool is_deciding;
  bool may_be_path = false;
};

/// The others do not decide, or are checked by what they come to: the environment and the cases.
constexpr std::array<Setting, 19> settings{{{"--op", &Options::op, true},
                                            {"--sizes", &Options::sizes, true},
                                            {"--cases", &Options::cases, true},
                                            {"--time", &Options::time, true},
                                            {"--timeout", &Options::timeout, true},
                                            {"--memory", &Options::memory, true},
                                            {"--work", &Options::work, true},
                                            {"--fence", &Options::fence, true},
                                            {"--own-cases", &Options::own_cases, true},
                                            {"--least-share", &Options::least_share, false},
                                            {"--seed", &Options::seed, false},
                                            {"--shard", &Options::shard, false},
                                            {"--target", &Options::target, false},
                                            {"--tier", &Options::tier, false},
                                            {"--fail-on", &Options::fail_on, false},
                                            {"--triage-time", &Options::triage_time, false},
                                            {"--cudnn", &Options::cudnn, false, true},
                                            {"--gpu", &Options::gpu, false, true},
                                            {"--corpus", &Options::corpus, false, true}}};

constexpr std::array<std::pair<const char*, bool Options::*>, 2> flags{
    {{"--memory-pressure", &Options::memory_pressure}, {"--steer", &Options::steer}}};

/// A run may be resumed from another folder.
std::string anchored(const std::string& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? fs::absolute(path).string() : path;
}

std::string fingerprint_of(const Campaign& campaign) {
  const CaseStream stream(campaign.worker.setup.recipe);
  uint64_t hash = 0;
  const auto add = [&](const std::string& line) {
    for (const char letter : line + "\n")
      hash = scramble(hash + static_cast<unsigned char>(letter));
  };
  for (int64_t index = 0; index < stream.corpus_size() + sampled_cases; ++index)
    add(stream.at(index).subject.line());
  std::ranges::for_each(campaign.carried, add);
  return fmt::format("{:016x}", hash);
}

}  // namespace

Assignment assignment_of(const Options& options, const Campaign& campaign) {
  Assignment assignment{.fingerprint = fingerprint_of(campaign),
                        .shard = campaign.shard.index,
                        .shards = campaign.shard.count,
                        .required_tier = campaign.facts.assignment.required_tier};
  for (const Setting& setting : settings) {
    const std::string& value = options.*setting.value;
    if (value.empty()) continue;
    (setting.is_deciding ? assignment.deciding_options : assignment.other_options)[setting.name] =
        setting.may_be_path ? anchored(value) : value;
  }
  for (const auto& [name, value] : flags) {
    if (options.*value) assignment.deciding_options[name] = "given";
  }
  assignment.other_options["--seed"] = std::to_string(campaign.facts.seed);
  if (!options.device.empty()) assignment.other_options["--device"] = options.device;
  std::ranges::transform(options.known, std::back_inserter(assignment.known_files), anchored);
  return assignment;
}

std::optional<RunFacts> run_to_resume(const Options& options) {
  if (!options.resume) return std::nullopt;
  if (options.out.empty()) throw InputError("--resume needs --out, the folder of the run");
  if (std::error_code ignored; !fs::exists(fs::path(options.out) / "run.db", ignored))
    return std::nullopt;
  const FolderLock lock(options.out);
  return read_assigned_run(options.out, "resumed").facts;
}

Options with_stored_options(Options options, const RunFacts& stored) {
  std::map<std::string, std::string> values = stored.assignment.other_options;
  values.insert(stored.assignment.deciding_options.begin(),
                stored.assignment.deciding_options.end());
  for (const Setting& setting : settings) {
    if ((options.*setting.value).empty()) options.*setting.value = values[setting.name];
  }
  for (const auto& [name, value] : flags) options.*value = options.*value || values.contains(name);
  if (options.device.empty()) options.device = values["--device"];
  if (options.known.empty()) options.known = stored.assignment.known_files;
  return options;
}

void continue_from(const RunFacts& stored, Campaign& campaign) {
  RunFacts& facts = campaign.facts;
  Words differences = mismatches(facts, stored);
  const auto shard_of = [](const RunFacts& each) {
    return fmt::format("{}/{}", each.assignment.shard, each.assignment.shards);
  };
  if (shard_of(facts) != shard_of(stored))
    differences.push_back(fmt::format("--shard: {} against {}", shard_of(facts), shard_of(stored)));
  if (!differences.empty())
    throw InputError(fmt::format("{}: this is not the run that is stored there ({})",
                                 campaign.folder.string(), join(differences, "; ")));
  // A stored environment lacks what only a running campaign needs.
  RunFacts continued = stored;
  continued.environment = facts.environment;
  continued.fails_on_known = facts.fails_on_known;
  if (stored.ending != "complete") continued.account.least_share = facts.account.least_share;
  if (stored.ending != "complete") continued.devices = facts.devices;
  facts = continued;
  campaign.is_resumed = true;
}

}  // namespace dnnfuzz::cli
