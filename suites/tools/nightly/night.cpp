#include "suites/tools/nightly/night.h"

#include <fmt/core.h>

#include <utility>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reference/core/stopwatch.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"
#include "reports/compare/pairing.h"
#include "reports/store/documents.h"
#include "reports/store/results.h"
#include "reports/store/run.h"
#include "reports/view/page/parts.h"
#include "suites/harness/campaign/kept_cases.h"
#include "suites/tools/nightly/box.h"

namespace dnnfuzz::nightly {
namespace {

namespace fs = std::filesystem;
using State = NightStep::State;
using Reading = std::string (StepReader::*)(const std::string&);

constexpr int bad_usage = 2;
constexpr int unfit_machine = 3;
constexpr int own_fault = 4;
constexpr int interrupted = 130;

/// Slurm and Kubernetes both wait 30 s between SIGTERM and SIGKILL.
constexpr double grace_seconds = 15;

/// Shares of a night's time.
constexpr double most_for_conformance = 0.4;
constexpr double least_for_campaign = 0.25;
constexpr double for_known_faults = 0.02;
constexpr double for_triage = 0.2;
/// In seconds. The replay and the diff have few faults, and most are shrunk already.
constexpr double least_triage = 10;
constexpr double most_triage_of_few = 60;

Words time_option(const char* name, double seconds) {
  return {name, fmt::format("{:.3f}s", std::max(seconds, 0.001))};
}

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// How a step's process ended.
struct StepEnd {
  int code = 0;
  std::string error{};
};

std::string failed_checks(const fs::path& checkup) {
  Words failures;
  const Json document = Json::parse(read_user_file(checkup, corpus_limit));
  for (const Json& check : document.at("checks")) {
    if (check.at("status") == "failed")
      failures.push_back(
          fmt::format("{}: {}", check.value("check", ""), check.value("detail", "")));
  }
  return join(failures, "; ");
}

class NightRunner {
 public:
  NightRunner(const Schedule& schedule, Archive& archive, StepReader& reader)
      : schedule_(schedule),
        archive_(archive),
        reader_(reader),
        folder_(archive.folder_of(archive.tonight())) {}

  int conduct() {
    doctor();
    conformance();
    replay();
    timings();
    confirm_slower_steps();
    diff();
    campaign();
    if (end_state_.breakdown.empty() && !end_state_.is_interrupted) count_gpus();
    return conclude();
  }

 private:
  int conclude() {
    Night& tonight = archive_.tonight();
    end_state_.failures = tonight.failures;
    const Conclusion conclusion = conclusion_of(end_state_);
    tonight.cause = join(causes_, "; ");
    if (conclusion == Conclusion::passed) tonight.verdict = "passed";
    if (conclusion == Conclusion::failed) tonight.verdict = "failed";
    reader_.conclude(conclusion);
    if (is_misused_) return bad_usage;
    return std::array{0, 1, unfit_machine, own_fault, interrupted}.at(
        static_cast<size_t>(conclusion));
  }

  /// A convolution that runs and is wrong is a finding, and the replay looks into it.
  void doctor() {
    const fs::path checks = folder_ / "doctor.json";
    step("doctor", joined({{schedule_.program, "doctor", "--save-json", checks}, schedule_.where}),
         nullptr);
    if (!fs::exists(checks)) return;
    const std::string line = Json::parse(read_user_file(checks, corpus_limit)).at("faulty_case");
    if (line.empty()) return;
    reader_.cases_to_replay.push_back(line);
    end_state_.shortfall = std::exchange(end_state_.breakdown, "");
  }

  [[nodiscard]] Words testing(const std::string& verb, const std::string& name) const {
    return joined(
        {{schedule_.program, verb, "--out", folder_ / name}, schedule_.where, schedule_.limits});
  }

  [[nodiscard]] Words share_of_time(const char* option, double share) const {
    return schedule_.seconds ? time_option(option, share * *schedule_.seconds) : Words{};
  }

  [[nodiscard]] Words triage_time(double most_seconds) const {
    if (!schedule_.triage.empty() || !schedule_.seconds) return schedule_.triage;
    return time_option("--triage-time",
                       std::clamp(for_triage * *schedule_.seconds, least_triage, most_seconds));
  }

  /// A night that is too short for the whole suite goes on where the last one stopped.
  [[nodiscard]] Words conformance_extent() const {
    if (!schedule_.conformance_filter.empty())
      return {"--gtest_filter=" + schedule_.conformance_filter};
    const std::string& first = archive_.tonight().next_test;
    return joined({share_of_time("--time", most_for_conformance),
                   first.empty() ? Words{} : Words{"--first", first}});
  }

  void conformance() {
    const std::string results = "--gtest_output=json:" + (folder_ / "conformance.json").string();
    const std::string program = fs::path(schedule_.program).replace_filename("dnnfuzz-conformance");
    step("conformance",
         joined({{program, "--gtest_brief=1", results},
                 conformance_extent(),
                 schedule_.where,
                 schedule_.limits,
                 schedule_.share,
                 schedule_.record,
                 schedule_.known}),
         &StepReader::read_conformance);
  }

  /// One card may be faulty where its twins are not, so a finding is replayed where it showed.
  [[nodiscard]] std::map<int64_t, Words> earlier_findings() const {
    const bool has_one_device =
        schedule_.gpus == 0 || std::ranges::count(schedule_.where, "--device") > 0;
    std::map<int64_t, Words> by_device;
    for (const auto& [signature, sighting] : archive_.nights.sightings) {
      if (sighting.lines.empty() ||
          !std::ranges::all_of(sighting.lines,
                               [](const std::string& line) { return case_of(line).has_value(); }))
        continue;
      const bool is_there = !has_one_device && sighting.device < most_gpus();
      Words& lines = by_device[is_there ? sighting.device : 0];
      lines = joined({lines, sighting.lines});
      // A fix may cover the shrunk case alone.
      if (sighting.gone_since.empty() && sighting.original != sighting.lines.back() &&
          case_of(sighting.original))
        lines.push_back(sighting.original);
    }
    return by_device;
  }

  /// As the user says, or as on the last night that counted them.
  [[nodiscard]] int64_t most_gpus() const {
    int64_t count = 0;
    for (const Night& night : archive_.nights.nights)
      count = night.gpus > 0 && &night != &archive_.tonight() ? night.gpus : count;
    return schedule_.gpus.value_or(count);
  }

  /// With one worker, since a finding may need the cases before it. The first `own` run at their
  /// real size, and each must run.
  void replay(const std::string& name, const Words& lines, size_t own, const Words& more) {
    const fs::path corpus = folder_ / (name + ".txt");
    write_file(corpus, join(lines, "\n") + "\n");
    step(name,
         joined({testing("run", name),
                 schedule_.known,
                 triage_time(most_triage_of_few),
                 schedule_.share,
                 schedule_.record,
                 schedule_.fail_on,
                 share_of_time("--known-time", for_known_faults),
                 more,
                 {"--corpus", corpus, "--own-cases", std::to_string(own), "--jobs", "1", "--seed",
                  "0"}}),
         &StepReader::read_campaign);
  }

  void replay() {
    std::map<int64_t, Words> findings = earlier_findings();
    const Words own = joined({schedule_.own_cases, reader_.cases_to_replay});
    replay("replay", joined({own, schedule_.timed_cases, schedule_.fixed_cases, findings[0]}),
           own.size() + (schedule_.has_own_timings ? schedule_.timed_cases.size() : 0),
           schedule_.workloads);
    findings.erase(0);
    for (const auto& [device, lines] : findings)
      replay(fmt::format("replay-gpu{}", device), lines, 0, {"--device", std::to_string(device)});
  }

  [[nodiscard]] bool has_carried_cases() const {
    if (!fs::exists(archive_.corpus())) return false;
    const Ops ops = match_ops(schedule_.ops);
    return std::ranges::any_of(read_corpus(archive_.corpus()), [&](const std::string& line) {
      return std::ranges::count(ops, op_named(op_in(line))) > 0;
    });
  }

  /// What the other steps have left. Triage takes its share only if there is something new.
  [[nodiscard]] Words campaign_time() const {
    if (!schedule_.seconds) return schedule_.triage;
    const double night = *schedule_.seconds;
    const double left = (1 - for_known_faults) * night - clock_.seconds();
    return joined({time_option("--time", std::max(left, least_for_campaign * night)),
                   share_of_time("--known-time", for_known_faults),
                   triage_time(std::numeric_limits<double>::infinity())});
  }

  void campaign() {
    Words arguments =
        joined({testing("run", "campaign"), schedule_.known, schedule_.share, schedule_.record,
                schedule_.fail_on, schedule_.campaign, campaign_time()});
    if (schedule_.is_steered) arguments.emplace_back("--steer");
    if (schedule_.is_steered && has_carried_cases())
      arguments.insert(arguments.end(), {"--corpus", archive_.corpus()});
    step("campaign", arguments, &StepReader::read_campaign);
    if (const fs::path kept = folder_ / "campaign" / kept_cases_name; fs::exists(kept))
      write_file(archive_.corpus(), read_user_file(kept, corpus_limit));
  }

  [[nodiscard]] Words timing(const std::string& name) const {
    return joined({testing("bench", name), schedule_.workloads,
                   schedule_.timed_cases.empty() ? Words{} : Words{folder_ / "timings.txt"}});
  }

  void timings() {
    if (schedule_.timed_cases.empty() && !schedule_.times_workloads)
      return leave_out("timings", "there is no GPU to time");
    write_file(folder_ / "timings.txt", join(schedule_.timed_cases, "\n") + "\n");
    step("timings", timing("timings"), &StepReader::read_timings);
  }

  /// A step must be slower in every repeat, each in fresh processes.
  void confirm_slower_steps() {
    constexpr int repeats = 3;
    std::vector<std::pair<TimedStep, double>> suspects;
    for (const TimedStep& timed : archive_.tonight().timed_steps) {
      if (const auto usual = archive_.nights.outgrown_time(timed))
        suspects.emplace_back(timed, *usual);
    }
    for (int repeat = 1; repeat <= repeats && !suspects.empty(); ++repeat) {
      const std::string name = fmt::format("timings-repeat{}", repeat);
      step(name, timing(name), nullptr);
      const bool has_times = fs::exists(folder_ / name / "summary.json");
      keep_slower(has_times ? reader_.timed_steps(name) : std::vector<TimedStep>{}, suspects);
    }
    for (const auto& [timed, usual] : suspects)
      reader_.details.slower_steps[timed.name] = fmt::format(
          "{} at best in {} timings tonight, against the usual {} ({:+.0f}%). It was slower last "
          "night too.",
          time_text(timed.seconds), repeats + 1, time_text(usual),
          100 * (timed.seconds / usual - 1));
  }

  void keep_slower(const std::vector<TimedStep>& repeated,
                   std::vector<std::pair<TimedStep, double>>& suspects) {
    std::vector<std::pair<TimedStep, double>> kept;
    for (auto [timed, usual] : suspects) {
      const auto again = std::ranges::find(repeated, timed.fingerprint, &TimedStep::fingerprint);
      timed.seconds = again == repeated.end() ? 0 : std::min(timed.seconds, again->seconds);
      if (timed.seconds >= slower_step * usual) {
        kept.emplace_back(timed, usual);
      } else {
        reader_.details.doubtful_steps.push_back(
            timed.name + " was slower on two nights, and a repeat did not confirm it.");
      }
    }
    suspects = kept;
  }

  void diff() {
    const Night* good = archive_.nights.last_good();
    if (good == nullptr) return leave_out("diff", "no earlier night has passed");
    const fs::path baseline = archive_.folder_of(*good) / "replay";
    if (!fs::exists(baseline)) return leave_out("diff", baseline.string() + " was removed");
    Words arguments{schedule_.program,  "diff",  baseline,
                    folder_ / "replay", "--out", folder_ / "diff"};
    try {
      if (!is_broken()) {
        const Environment before = read_checked_run(baseline).facts.environment;
        const Environment after = read_run(folder_ / "replay").facts.environment;
        // Such as after a change of GPU. The comparison starts anew from tonight.
        if (const Words facts = incomparable_facts(before, after); !facts.empty())
          return leave_out("diff", "the two nights are not comparable: " + join(facts, "; "));
        // Such as after a change of the fixed cases.
        int64_t shared = 0;
        const auto unshared =
            for_each_pair(baseline, folder_ / "replay", [&](const ResultPair&) { ++shared; });
        if (const std::string fact = too_few_shared(shared, unshared); !fact.empty())
          return leave_out("diff", fact);
        // On one build, a fault that comes and goes is no regression. The replay has judged them
        // all.
        if (before.title == after.title)
          arguments.insert(arguments.end(), {"--regressions", "lost-support,workspace-growth"});
      }
    } catch (const InputError& error) {
      const std::string note = fmt::format("{}; remove {} to start the comparison anew",
                                           error.what(), baseline.string());
      causes_.push_back(end_state_.shortfall = "diff: " + note);
      return record({"diff", State::broken, note});
    }
    // A model does not feel a small part of a card.
    if (!schedule_.workloads.empty())
      arguments.insert(arguments.end(), {"--workspace-floor", "1G"});
    step("diff", joined({arguments, schedule_.known, triage_time(most_triage_of_few)}),
         &StepReader::read_diff);
  }

  /// A box that has lost one GPU of eight still passes every test on the other seven.
  void count_gpus() {
    const Night* good = archive_.nights.last_good();
    const int64_t found = archive_.tonight().gpus;
    const int64_t wanted = schedule_.gpus.value_or(good == nullptr ? 0 : good->gpus);
    if (found >= wanted) return;
    end_state_.breakdown =
        fmt::format("a GPU is gone: it tested {} and not {}; if that is right, give --gpus {}",
                    found, wanted, found);
    causes_.push_back(end_state_.breakdown);
  }

  void leave_out(const std::string& name, const std::string& why) {
    reader_.details.untested.push_back(name + ": " + why);
    record({name, State::left_out, why});
  }

  void record(const NightStep& step) {
    archive_.tonight().steps.push_back(step);
    archive_.publish(reader_.details);
    schedule_.tell(fmt::format("{}: {}{}{}", step.name, name_of(step.state),
                               step.note.empty() ? "" : "; ", step.note));
  }

  StepEnd execute(const std::string& name, const Words& arguments) {
    const fs::path error = folder_ / (name + ".error");
    Process process({.arguments = arguments,
                     .variables = {{error_file_variable, error}},
                     .hears_interrupts = true,
                     .log = folder_ / (name + ".log")});
    std::optional<ExitStatus> ending =
        process.wait(schedule_.stop, std::numeric_limits<double>::infinity());
    if (schedule_.stop()) {
      process.interrupt();
      process.wait(never, grace_seconds);
      return {interrupted, "it was interrupted"};
    }
    const bool is_ours = ending->signal == 0 && ending->code <= own_fault;
    StepEnd end{is_ours ? ending->code : unfit_machine};
    if (name == "doctor" && fs::exists(folder_ / "doctor.json"))
      end.error = failed_checks(folder_ / "doctor.json");
    if (fs::exists(error)) end.error = read_user_file(error, corpus_limit);
    if (end.error.empty()) end.error = fmt::format("it did not end as it should; see {}.log", name);
    return end;
  }

  [[nodiscard]] bool is_broken() const {
    return end_state_.is_interrupted || !end_state_.breakdown.empty();
  }

  /// A step that ran to its end, though it tested too little or dnnfuzz failed on a case, does not
  /// keep the others from being of use.
  void note_trouble(const std::string& cause, int code, bool has_ended) {
    causes_.push_back(cause);
    if (code == interrupted) {
      end_state_.is_interrupted = true;
    } else if (code == own_fault) {
      ++end_state_.own_faults;
    } else {
      (has_ended ? end_state_.shortfall : end_state_.breakdown) = cause;
      is_misused_ = code == bad_usage && !has_ended;
    }
  }

  [[nodiscard]] bool has_ended(const std::string& name) const {
    if (name == "conformance") return fs::exists(folder_ / "conformance.json");
    if (name == "diff") return true;
    return fs::exists(folder_ / name / "summary.json") &&
           read_run(folder_ / name).facts.ending.is_complete();
  }

  void step(const std::string& name, const Words& arguments, Reading reading) {
    if (is_broken()) return leave_out(name, "an earlier step broke");
    const Stopwatch stopwatch;
    const auto [code, complaint] = execute(name, arguments);
    NightStep result{name, State::passed, "", stopwatch.seconds()};
    const int64_t alarms = reader_.alarms();
    const bool has_results = code < bad_usage || fs::exists(folder_ / name / "summary.json") ||
                             (name == "conformance" && has_ended(name));
    if (reading != nullptr && has_results) result.note = (reader_.*reading)(name);
    if (reader_.alarms() > alarms) result.state = State::failed;
    if (code >= bad_usage) {
      result.state = State::broken;
      result.note = complaint;
      note_trouble(name + ": " + complaint, code, has_ended(name));
    }
    record(result);
  }

  const Schedule& schedule_;
  Archive& archive_;
  StepReader& reader_;
  fs::path folder_;
  Stopwatch clock_;
  EndState end_state_;
  Words causes_;
  bool is_misused_ = false;
};

}  // namespace

int run_night(const Schedule& schedule, Archive& archive, StepReader& reader) {
  reader.details.command = schedule.command;
  archive.tonight().box = box_of_system();
  // From here on, no report of an earlier night can pass for tonight's.
  archive.publish(reader.details);
  try {
    return NightRunner(schedule, archive, reader).conduct();
  } catch (const InputError& error) {
    archive.tonight().cause = error.what();
    return bad_usage;
  } catch (const EnvironmentError& error) {
    archive.tonight().cause = error.what();
    return unfit_machine;
  }
}

}  // namespace dnnfuzz::nightly
