#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/ops/parse.h"
#include "reports/view/page/formats.h"
#include "reports/view/text/escape.h"
#include "suites/harness/record/recording_file.h"
#include "suites/harness/version/version.h"
#include "suites/tools/cli/campaign_options.h"
#include "suites/tools/cli/commands.h"
#include "suites/tools/cli/fetch.h"
#include "suites/tools/cli/interrupt.h"
#include "suites/tools/cli/option_table.h"
#include "suites/tools/cli/workloads.h"
#include "suites/tools/nightly/night.h"
#include "suites/tools/nightly/notice.h"

namespace dnnfuzz::cli {
namespace {

/// The tier is always named, so that no step can quietly go less deep.
Options with_tier(Options options) {
  if (!options.no_gpu && !(options.gpu + options.tier).empty())
    throw InputError("--gpu and --tier need --no-gpu; without it, a night runs on the live GPUs");
  if (options.no_gpu && !(options.device + options.gpus + options.timings).empty())
    throw InputError("--device, --gpus and --timings do not go with --no-gpu");
  if (options.tier.empty()) options.tier = options.no_gpu ? "plan" : "execute";
  if (options.no_gpu && options.gpu.empty() && options.tier != "descriptor") options.gpu = "h100";
  if (options.time.empty() && options.cases.empty()) options.time = "1h";
  return options;
}

/// Bad options are refused before a night begins. A missing library is for the doctor to report.
void check_campaign_options(Options options) {
  options.cudnn = "/proc/self/exe";
  options.workloads.clear();
  campaign_of(options);
}

Words fixed_cases(const Options& options) {
  const double seconds = options.time.empty() ? 1e9 : parse_seconds("--time", options.time);
  const auto default_count = static_cast<int64_t>(std::clamp(10 * seconds, 10.0, 1000.0));
  const int64_t count = options.fixed_cases.empty()
                            ? default_count
                            : parse_count("--fixed-cases", options.fixed_cases, 1, 100'000);
  Recipe recipe = recipe_of(options, 0);
  recipe.seed = 0;
  // Whether a huge case is supported can depend on the memory that is free.
  if (options.sizes.empty()) recipe.sizes = "practical,tiny,small,network";
  recipe.machine = Machine::without_card();
  recipe.corpus.clear();
  Words lines;
  const CaseStream stream(recipe);
  for (int64_t index = 0; index < count; ++index) lines.push_back(stream.at(index).subject.line());
  return lines;
}

Words timed_cases(const Options& options) {
  static const std::map<std::string, std::string> built_in{
#include "timings.inc"
  };
  if (options.no_gpu || (options.timings.empty() && !options.workloads.empty())) return {};
  return options.timings.empty() ? parse_corpus(built_in.at("timings"), "timings.txt")
                                 : read_corpus(options.timings);
}

FailOn rule_of(const Options& typed) {
  using enum FailOn;
  if (typed.fail_on.empty() && !typed.workload.empty()) return harm;
  return fail_on_of(typed, {unlisted, any, FailOn::never, unseen, practical});
}

nightly::Schedule schedule_of(const Options& options, FailOn rule) {
  nightly::Schedule schedule;
  schedule.program = std::filesystem::read_symlink("/proc/self/exe");
  schedule.command = options.command_line;
  schedule.where = arguments_for(options, {Group::library, Group::device});
  schedule.limits = arguments_for(options, {Group::budget});
  schedule.record = arguments_for(options, {Group::record});
  schedule.known = arguments_for(options, {Group::known});
  schedule.triage = arguments_for(options, {Group::triage});
  Options timeless = options;
  timeless.time.clear();
  schedule.campaign = arguments_for(timeless, {Group::drawing, Group::effort});
  if (!options.time.empty()) schedule.seconds = parse_seconds("--time", options.time);
  if (options.sizes.empty())
    schedule.campaign.insert(schedule.campaign.end(), {"--sizes", "practical"});
  // The steps look into all that could fail the night, and the night decides.
  const bool is_practical_only = !fails(rule_for_reports(rule), {.is_practical = false});
  schedule.fail_on = {"--fail-on",
                      name_of(is_practical_only ? FailOn::practical : FailOn::unlisted)};
  schedule.conformance_filter = options.conformance;
  schedule.timed_cases = timed_cases(options);
  schedule.has_own_timings = !options.timings.empty();
  schedule.workloads = arguments_for(options, {Group::workload});
  schedule.times_workloads = !options.no_gpu && !options.workloads.empty();
  Options without_layers = options;
  without_layers.workloads.clear();
  schedule.own_cases = CaseStream(recipe_of(without_layers, 0)).corpus();
  schedule.fixed_cases = fixed_cases(options);
  schedule.share = arguments_for(options, {Group::share});
  if (!options.op.empty()) schedule.ops = options.op;
  schedule.is_steered = options.steer;
  if (!options.gpus.empty()) schedule.gpus = parse_count("--gpus", options.gpus, 1, 1024);
  if (options.no_gpu) schedule.gpus = 0;
  schedule.stop = is_interrupted;
  schedule.tell = [](const std::string& news) { fmt::print(stderr, "{}\n", one_line(news)); };
  return schedule;
}

std::filesystem::path archive_of(const Options& options) {
  return options.out.empty() ? "dnnfuzz-nightly" : options.out;
}

NightStep tell(const Options& options, const nightly::Notice& notice) {
  NightStep step = nightly::notify(options.notify, notice, archive_of(options));
  fmt::print(stderr, "{}: {}; {}\n", step.name, name_of(step.state), step.note);
  return step;
}

Exit conduct_night(const Options& typed, bool& has_page) {
  constexpr int64_t default_kept = 14;
  Options options = with_workloads(with_tier(typed));
  check_campaign_options(options);
  check_layers_are_selected(options);
  const FailOn rule = rule_of(typed);
  const int64_t kept = options.keep.empty() ? default_kept : parse_count("--keep", options.keep, 1);
  // Once, so that every step has the same build.
  options.cudnn = fetched(options.cudnn);
  if (!options.workloads.empty()) fetch_driver_library();
  const nightly::Schedule schedule = schedule_of(options, rule);
  hold_interrupts();
  nightly::Archive archive(archive_of(options), kept);
  nightly::StepReader reader(archive, rule);
  std::optional<RecordingWriter> recording;
  if (!options.record.empty())
    recording.emplace(options.record, own_version()).begin("nightly", nullptr);
  const auto code = static_cast<Exit>(run_night(schedule, archive, reader));
  if (recording)
    recording->end({.is_interrupted = code == Exit::interrupted,
                    .shortfall = code == Exit::environment
                                     ? "a step was incomplete; the night's page says why"
                                     : ""});
  const Page page = night_summary(archive.publish(reader.details));
  has_page = true;
  if (!options.notify.empty()) {
    archive.tonight().steps.push_back(
        tell(options, nightly::notice_of(page, archive.nights, reader.details)));
    archive.publish(reader.details);
  }
  fmt::print("{}Results are in {}\n", page_text(page),
             archive.folder_of(archive.tonight()).string());
  if (!archive.tonight().cause.empty())
    fmt::print(stderr, "dnnfuzz: {}\n", one_line(archive.tonight().cause));
  return code;
}

}  // namespace

Exit run_nightly(const Options& typed) {
  bool has_page = false;
  try {
    return conduct_night(typed, has_page);
  } catch (const std::exception& error) {
    NightDetails details;
    details.command = typed.command_line;
    if (has_page) throw;
    const Page page = nightly::publish_false_start(archive_of(typed), details, error.what());
    if (!typed.notify.empty()) tell(typed, {night_summary(page), {error.what()}});
    throw;
  }
}

}  // namespace dnnfuzz::cli
