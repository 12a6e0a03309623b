#include "suites/tools/cli/nightly.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reports/render/escape.h"
#include "reports/render/formats.h"
#include "suites/tools/cli/campaign_options.h"
#include "suites/tools/cli/interrupt.h"
#include "suites/tools/nightly/night.h"

namespace dnnfuzz::cli {
namespace {

struct NightlyOptions {
  bool has_no_gpu = false;
  std::string keep, gpus, conformance, timings, fixed_cases;
};

Words given(const std::vector<std::pair<std::string, std::string>>& settings) {
  Words arguments;
  for (const auto& [name, value] : settings) {
    if (!value.empty()) arguments.insert(arguments.end(), {name, value});
  }
  return arguments;
}

/// The tier is always named, so that no step can quietly go less deep.
Options with_tier(Options options, const NightlyOptions& own) {
  if (!own.has_no_gpu && !(options.gpu + options.tier).empty())
    throw InputError("--gpu and --tier need --no-gpu; without it, a night runs on the live GPUs");
  if (own.has_no_gpu && !(options.device + own.gpus + own.timings).empty())
    throw InputError("--device, --gpus and --timings do not go with --no-gpu");
  if (options.tier.empty()) options.tier = own.has_no_gpu ? "plan" : "execute";
  if (own.has_no_gpu && options.gpu.empty() && options.tier != "descriptor") options.gpu = "h100";
  if (options.time.empty() && options.cases.empty()) options.time = "1h";
  return options;
}

/// Bad options are refused before a night begins. A missing library is for the doctor to report.
void check_campaign_options(Options options) {
  options.cudnn = "/proc/self/exe";
  campaign_of(options);
}

Words fixed_cases(const Options& options, const NightlyOptions& own) {
  constexpr int64_t default_count = 1000;
  const int64_t count = own.fixed_cases.empty()
                            ? default_count
                            : parse_count("--fixed-cases", own.fixed_cases, 1, 100'000);
  Recipe recipe = recipe_of(options, 0);
  recipe.seed = 0;
  // Whether a huge case is supported can depend on the memory that is free.
  if (options.sizes.empty()) recipe.sizes = "tiny,small,network";
  recipe.corpus.clear();
  Words lines;
  const CaseStream stream(recipe);
  for (int64_t index = 0; index < count; ++index) lines.push_back(stream.at(index).subject.line());
  return lines;
}

Words timed_cases(const NightlyOptions& own) {
  static const std::map<std::string, std::string> built_in{
#include "timings.inc"
  };
  if (own.has_no_gpu) return {};
  return own.timings.empty() ? parse_corpus(built_in.at("timings"), "timings.txt")
                             : read_corpus(own.timings);
}

nightly::Schedule schedule_of(const Options& options, const NightlyOptions& own) {
  nightly::Schedule schedule;
  schedule.program = std::filesystem::read_symlink("/proc/self/exe");
  schedule.command = options.command_line;
  schedule.where = given({{"--cudnn", options.cudnn},
                          {"--gpu", options.gpu},
                          {"--device", options.device},
                          {"--tier", options.tier},
                          {"--timeout", options.timeout}});
  schedule.limits =
      given({{"--memory", options.memory}, {"--work", options.work}, {"--fence", options.fence}});
  for (const std::string& file : options.known)
    schedule.known.insert(schedule.known.end(), {"--known", file});
  schedule.triage = given({{"--triage-time", options.triage_time}});
  schedule.campaign = given({{"--op", options.op},
                             {"--sizes", options.sizes},
                             {"--seed", options.seed},
                             {"--time", options.time},
                             {"--cases", options.cases},
                             {"--jobs", options.jobs}});
  schedule.conformance_filter = own.conformance.empty() ? "*" : own.conformance;
  schedule.timed_cases = timed_cases(own);
  schedule.has_own_timings = !own.timings.empty();
  schedule.own_cases = CaseStream(recipe_of(options, 0)).corpus();
  schedule.fixed_cases = fixed_cases(options, own);
  schedule.share = given({{"--least-share", options.least_share}});
  if (!options.op.empty()) schedule.ops = options.op;
  schedule.is_steered = options.steer;
  if (!own.gpus.empty()) schedule.gpus = parse_count("--gpus", own.gpus, 1, 1024);
  if (own.has_no_gpu) schedule.gpus = 0;
  schedule.stop = is_interrupted;
  schedule.tell = [](const std::string& news) { fmt::print(stderr, "{}\n", one_line(news)); };
  return schedule;
}

std::filesystem::path archive_of(const Options& options) {
  return options.out.empty() ? "dnnfuzz-nightly" : options.out;
}

Exit conduct_night(const Options& typed, const NightlyOptions& own, bool& has_page) {
  constexpr int64_t default_kept = 14;
  const Options options = with_tier(typed, own);
  check_campaign_options(options);
  const auto strictness = static_cast<nightly::Strictness>(
      parse_choice("--fail-on", options.fail_on, {"new", "any", "never", "unseen"}));
  const int64_t kept = own.keep.empty() ? default_kept : parse_count("--keep", own.keep, 1);
  const nightly::Schedule schedule = schedule_of(options, own);
  hold_interrupts();
  nightly::Archive archive(archive_of(options), kept);
  nightly::StepReader reader(archive, strictness);
  const auto code = static_cast<Exit>(run_night(schedule, archive, reader));
  Page page = archive.publish(reader.details);
  has_page = true;
  std::erase_if(page.sections, [](const Section& section) {
    return !section.is_opening && section.title != "New findings";
  });
  fmt::print("{}Results are in {}\n", page_text(page),
             archive.folder_of(archive.tonight()).string());
  if (!archive.tonight().cause.empty())
    fmt::print(stderr, "dnnfuzz: {}\n", one_line(archive.tonight().cause));
  return code;
}

Exit run_nightly(const Options& typed, const NightlyOptions& own) {
  bool has_page = false;
  try {
    return conduct_night(typed, own, has_page);
  } catch (const std::exception& error) {
    NightDetails details;
    details.command = typed.command_line;
    if (!has_page) nightly::publish_false_start(archive_of(typed), details, error.what());
    throw;
  }
}

}  // namespace

void declare_nightly_command(CommandLine& line) {
  const auto own = std::make_shared<NightlyOptions>();
  Options& options = line.options;
  Verb& verb = line.add_verb(
      "nightly", [own](const Options& typed) { return run_nightly(typed, *own); },
      "Check this machine, test, fuzz, time, and compare with the last good night",
      "--out /var/lib/dnnfuzz --time 2h --known team.toml");
  verb.option("--out", options.out, "DIR", "The same folder every night (dnnfuzz-nightly)")
      .flag("--no-gpu", own->has_no_gpu, "Plan for a profile (h100); otherwise no GPU is exit 3")
      .option("--gpus", own->gpus, "N", "Fewer GPUs are exit 3 (as many as on the last good night)")
      .option("--time", options.time, "TIME", "How long the campaign fuzzes (1h)")
      .option("--triage-time", options.triage_time, "TIME", "How long each step shrinks, as in run")
      .option("--known", options.known, "FILE", "A list of known issues, beside the default one")
      .option("--fail-on", options.fail_on, "WHICH",
              "new (on no list), unseen (nor on an earlier night), any or never")
      .option("--keep", own->keep, "N",
              "Nights whose folders are kept, beside the last good one (14)")
      .flag("--steer", options.steer, "Steer the campaign, and carry its cases from night to night")
      .option("--conformance", own->conformance, "FILTER",
              "Which named cases, as --gtest_filter (all)")
      .option("--timings", own->timings, "FILE", "The cases to time (a few of ResNet-50's layers)")
      .option("--fixed-cases", own->fixed_cases, "N",
              "Drawn cases that every night replays and compares (1000)")
      .option("--jobs", options.jobs, "N", "The campaign's workers, as in run")
      .share_option()
      .drawing_options()
      .without("--shard")
      .without("--corpus")
      .option("--corpus", options.corpus, "FILE",
              "Your own cases, which every night replays and compares")
      .target_options()
      .without("--target")
      .without("--memory-pressure");
}

}  // namespace dnnfuzz::cli
