#include "suites/tools/nightly/step_reader.h"

#include <fmt/core.h>

#include <utility>

#include "reference/core/files.h"
#include "reports/compare/comparison.h"
#include "reports/compare/pairing.h"
#include "reports/faults/advisories.h"
#include "reports/faults/buckets.h"
#include "reports/faults/practicality.h"
#include "reports/store/documents.h"
#include "reports/store/results.h"
#include "reports/view/page/parts.h"
#include "reports/view/text/advisory_text.h"
#include "reports/view/text/layer_names.h"
#include "reports/view/text/text.h"
#include "suites/perf/steps.h"
#include "suites/tools/nightly/box.h"

namespace dnnfuzz::nightly {
namespace {

namespace fs = std::filesystem;

void add_once(Words& notes, const std::string& note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(note);
}

std::string accept_command(const fs::path& run, const std::string& signature) {
  return fmt::format("dnnfuzz accept {} {} --known FILE --reason TEXT", shell_quote(run.string()),
                     shell_quote(signature));
}

std::string test_title(const std::string& name) { return "conformance " + name; }

bool has_twin(const Run& run, const Finding& finding) {
  return std::ranges::count(run.findings, finding.signature, &Finding::signature) > 1;
}

}  // namespace

fs::path StepReader::path_of(const std::string& step) const {
  return archive_.folder_of(archive_.tonight()) / step;
}

PageEntry StepReader::entry_in(const std::string& step, const Finding& finding) const {
  Finding placed = finding;
  if (!placed.folder.empty() && fs::path(placed.folder).is_relative())
    placed.folder = step + "/" + placed.folder;
  return entry_of(placed, path_of(""));
}

void StepReader::observe(PageEntry entry, FaultTraits fault, const Finding& finding) {
  Night& tonight = archive_.tonight();
  entry.title = archive_.nights.see(entry.title, tonight.name, finding);
  const Sighting& sighting = archive_.nights.sightings.at(entry.title);
  fault.has_failed_a_night = sighting.has_failed_a_night;
  const Observation seen{entry, fails(rule_, fault), true,
                         is_news(rule_, fault) && sighting.nights == 1, finding.is_known()};
  alarms_ += seen.fails ? 1 : 0;
  std::vector<Observation>& all = details.observations;
  std::erase_if(all, [&](const Observation& earlier) {
    return earlier.entry.title == entry.title &&
           (!earlier.is_confirmed || (seen.fails && !earlier.fails) ||
            (seen.is_news && !earlier.is_news && !earlier.fails));
  });
  if (std::ranges::none_of(
          all, [&](const Observation& each) { return each.entry.title == entry.title; }))
    all.push_back(seen);
  tonight.failures = std::ranges::count_if(all, &Observation::fails);
  tonight.known = std::ranges::count_if(all, &Observation::is_confirmed) - tonight.failures -
                  std::ranges::count_if(all, &Observation::is_news);
}

void StepReader::note_sound_cases(const std::string& step) {
  StoredResults results(path_of(step), StoredResults::Order::by_index);
  while (const std::optional<Result> result = results.next()) {
    const Verdict verdict = result->verdict;
    if (verdict == Verdict::pass || verdict == Verdict::refused || verdict == Verdict::unsupported)
      sound_lines_.insert(result->line);
  }
}

/// That it was not seen says nothing unless tonight has looked for it.
bool StepReader::is_seen_to_be_gone(const std::string& title, Conclusion conclusion) const {
  const auto is_it = [&](const Observation& each) { return each.entry.title == title; };
  if (std::ranges::any_of(details.observations, is_it)) return false;
  const Sighting& sighting = archive_.nights.sightings.at(title);
  if (std::ranges::count(listed_here_, sighting.known_id) > 0) return false;
  if (!sighting.lines.empty())
    return sound_lines_.contains(sighting.lines.back()) &&
           (sighting.original.empty() || sound_lines_.contains(sighting.original));
  if (title.starts_with(test_title(""))) return passed_tests_.contains(title);
  // A regression shows in every comparison.
  const std::vector<NightStep>& steps = archive_.tonight().steps;
  const auto diff = std::ranges::find(steps, "diff", &NightStep::name);
  const bool is_compared = diff != steps.end() && diff->state != NightStep::State::left_out;
  return conclusion <= Conclusion::failed && is_compared;
}

void StepReader::conclude(Conclusion conclusion) {
  for (auto& [title, sighting] : archive_.nights.sightings) {
    const std::string upgrade = archive_.nights.upgrade_since(sighting.last_night);
    if (!sighting.gone_since.empty() || upgrade.empty() || !is_seen_to_be_gone(title, conclusion))
      continue;
    sighting.gone_since = upgrade;
    sighting.gone_night = archive_.tonight().name;
  }
  const bool has_failed = conclusion == Conclusion::failed;
  for (const Observation& observation : details.observations) {
    if (!observation.is_confirmed) continue;
    Sighting& sighting = archive_.nights.sightings.at(observation.entry.title);
    // The next fault of a known issue's signature is another one.
    sighting.has_failed_a_night = sighting.known_id.empty() && (sighting.has_failed_a_night ||
                                                                (has_failed && observation.fails));
  }
}

/// A test whose case the replay finds faulty is part of that finding. The others stand alone.
void StepReader::observe_failed_tests(const Run& replay) {
  std::set<std::string> explained;
  StoredResults results(path_of("replay"), StoredResults::Order::by_index, 0,
                        replay.facts.account.own);
  while (const std::optional<Result> result = results.next()) {
    if (is_finding(result->verdict) &&
        std::ranges::any_of(replay.findings, [&](const Finding& finding) {
          return absorbs(cause_of(finding), cause_of(*result)) ||
                 absorbs(finding.signature, result->signature);
        }))
      explained.insert(result->line);
  }
  bool is_first = true;
  for (const PageEntry& test : std::exchange(failed_tests_, {})) {
    const std::string& line = test.facts.front().text;
    if (explained.contains(line)) continue;
    const int64_t alarms = alarms_;
    observe(test, {.is_practical = is_practical(line, replay.facts.environment),
                   .is_wrong_result = true});
    // No replay brings it back, so the next night must reach it, however short that is.
    if (alarms_ > alarms && std::exchange(is_first, false))
      archive_.tonight().next_test = split(test.title, ' ').back();
  }
}

/// One step may see on one engine what another has seen on all.
bool StepReader::is_symptom(const Finding& finding) const {
  return std::ranges::any_of(causes_, [&](const Finding& cause) {
    return cause.signature != finding.signature && absorbs(cause.signature, finding.signature);
  });
}

std::string StepReader::read_conformance(const std::string& step) {
  const Json document = Json::parse(read_user_file(path_of(step + ".json"), int64_t{256} << 20));
  int64_t skipped = 0;
  std::map<int64_t, std::string> late;  // by their turn
  for (const Json& suite : document.at("testsuites")) {
    for (const Json& test : suite.at("testsuite")) {
      const std::string name = suite.value("name", "") + "." + test.value("name", "");
      if (test.contains("late")) {
        late.emplace(std::stoll(test.at("late").get<std::string>()), name);
        continue;
      }
      const bool is_skipped = test.value("result", "") == "SKIPPED";
      skipped += is_skipped ? 1 : 0;
      if (!is_skipped && !test.contains("failures")) passed_tests_.insert(test_title(name));
      // The replay shrinks it, which decides whether it is that issue, and reports it.
      if (test.contains("known")) cases_to_replay.push_back(test.at("case"));
      // A failure with no case is the machine's, and ends the night.
      if (!test.contains("failures") || !test.contains("case")) continue;
      cases_to_replay.push_back(test.at("case"));
      failed_tests_.push_back({.title = test_title(name),
                               .kind = "conformance",
                               .cases = 1,
                               .facts = {{"case", test.at("case")},
                                         {"seen", test.at("failures").at(0).at("failure")}}});
    }
  }
  const int64_t passed = std::ssize(passed_tests_);
  details.tested.push_back(fmt::format("{}: {} passed", step, counted(passed, "case")));
  archive_.tonight().next_test = late.empty() ? "" : late.begin()->second;
  if (!late.empty())
    details.untested.push_back(fmt::format("{}: {} left for the next nights, for want of time",
                                           step, counted(std::ssize(late), "case")));
  alarms_ += rule_ == FailOn::never ? 0 : std::ssize(failed_tests_);
  if (skipped > 0)
    details.untested.push_back(fmt::format("{}: {} skipped", step, counted(skipped, "case")));
  return fmt::format("{} passed, {} failed, {} skipped", passed, failed_tests_.size(), skipped);
}

void StepReader::note_scope(const std::string& step, const Run& run) {
  const Environment& environment = run.facts.environment;
  Night& tonight = archive_.tonight();
  tonight.tested = describe(environment);
  if (step == "replay") tonight.box.merge(box_of(run.facts));
  if (step == "campaign") tonight.gpus = std::ssize(run.facts.devices);
  tonight.cases += run.cases();
  tonight.behaviours = 0;
  for (const auto& [kind, count] : run.behaviours) tonight.behaviours += count;
  details.tested.push_back(fmt::format("{}: {}, {} of them at the {} tier", step,
                                       counted(run.cases(), "case"), run.tested(environment.depth),
                                       name_of(environment.depth)));
  if (!run.engines.empty()) details.tested.push_back(step + ": " + bounds_text(run));
  for (const std::string& note : run.facts.account.not_done_notes())
    details.untested.push_back(fmt::format("{}: {}", step, note));
  for (const Verdict verdict : {Verdict::skipped, Verdict::inconclusive}) {
    if (run.cases(verdict) > 0)
      details.untested.push_back(fmt::format("{0}: {1} {2}; {0}/report.html has the reasons", step,
                                             run.cases(verdict), name_of(verdict)));
  }
  // The replay has one worker, and so leaves out every GPU but the first.
  for (const std::string& part : step == "campaign" ? environment.left_out : Words{})
    add_once(details.untested, part);
  for (const UnmetIssue& issue : run.facts.unmet_issues) {
    if (issue.is_stale && step == "campaign")
      add_once(details.stale_issues, issue.id + ": " + issue.detail);
  }
}

std::string StepReader::read_campaign(const std::string& step) {
  const Run run = read_run(path_of(step));
  note_scope(step, run);
  if (step != "campaign") note_sound_cases(step);
  for (const Finding& finding : run.findings) {
    // A fault that fails nothing must not take in one that does.
    if (!finding.is_known() && fails(rule_for_reports(rule_), traits_of(finding)))
      causes_.push_back(finding);
  }
  for (const Finding& earlier : causes_) {
    if (is_symptom(earlier))
      std::erase_if(details.observations, [&](const Observation& each) {
        return each.entry.title == earlier.signature.text();
      });
  }
  if (step == "replay") {
    observe_failed_tests(run);
    details.models = run.models;
    for (const KnownIssue& issue : load_known_issues()) {
      if (!issue.versions.empty() && issue.applies(run.facts.environment))
        listed_here_.push_back(issue.id);
    }
  }
  for (const Finding& finding : run.findings) {
    if (!finding.is_known() && is_symptom(finding)) continue;
    PageEntry entry = entry_in(step, finding);
    if (!finding.is_known())
      entry.facts.push_back(
          {"accept",
           accept_command(path_of(step), has_twin(run, finding) ? finding.key() : entry.title)});
    observe(entry, traits_of(finding), finding);
  }
  for (const Finding& finding : run.unconfirmed) {
    const auto is_it = [&](const Observation& each) {
      return each.entry.title == finding.signature.text();
    };
    if (std::ranges::none_of(details.observations, is_it))
      details.observations.push_back({entry_in(step, finding), false, false});
  }
  return fmt::format("{} in {}; seed {}", counted(std::ssize(run.findings), "finding"),
                     counted(run.cases(), "case"), run.facts.seed);
}

std::vector<TimedStep> StepReader::timed_steps(const std::string& step) const {
  Workloads workloads = read_run(path_of(step)).facts.workloads;
  const std::set<std::string> layers = lines_of(workloads);
  Workload others{"the timed cases"};
  CaseTimes times;
  StoredResults results(path_of(step), StoredResults::Order::by_index);
  while (const std::optional<Result> result = results.next()) {
    if (result->run_seconds > 0 && !is_finding(result->verdict))
      times[result->line] = result->run_seconds;
    if (!layers.contains(result->line)) others.layers.push_back({"", result->line});
  }
  workloads.push_back(others);
  std::vector<TimedStep> steps;
  for (const Workload& workload : workloads) {
    if (const StepTime time = step_of(workload, times); time.calls > 0)
      steps.push_back({workload.name, fmt::format("{:016x}", time.fingerprint), time.seconds});
  }
  return steps;
}

/// A fault here gives no timing. It is the replay, which has the same cases, that looks into it.
std::string StepReader::read_timings(const std::string& step) {
  Night& tonight = archive_.tonight();
  int64_t timed = 0;
  int64_t untimed = 0;
  StoredResults results(path_of(step), StoredResults::Order::by_index);
  while (const std::optional<Result> result = results.next()) {
    const bool is_timed = result->run_seconds > 0 && !is_finding(result->verdict);
    ++(is_timed ? timed : untimed);
    tonight.timed_seconds += is_timed ? result->run_seconds : 0;
  }
  tonight.timed_steps = timed_steps(step);
  details.tested.push_back(fmt::format("{}: {}", step, counted(timed, "case")));
  if (untimed > 0)
    details.untested.push_back(fmt::format("{0}: {1} declined, too large or faulty; see {0}.log",
                                           step, counted(untimed, "case")));
  const Night* good = archive_.nights.last_good();
  if (good != nullptr && good->timed_seconds > 0 && fs::exists(archive_.folder_of(*good) / step)) {
    for_each_pair(archive_.folder_of(*good) / step, path_of(step), [&](const ResultPair& pair) {
      if (pair.before.run_seconds > 0 && pair.after.run_seconds > 0)
        details.timings.push_back(
            {pair.after.line, true, pair.before.run_seconds, pair.after.run_seconds});
    });
  }
  return fmt::format("{} in {}", counted(timed, "case"), time_text(tonight.timed_seconds));
}

std::string StepReader::read_diff(const std::string& step) {
  const BuildComparison comparison = read_qualification(path_of(step)).comparisons.at(0);
  for (const ModelVerdict& compared : comparison.workloads) {
    const auto own = std::ranges::find(details.models, compared.name, &ModelVerdict::name);
    if (own != details.models.end() && compared.decision > own->decision) *own = compared;
  }
  int64_t regressions = 0;
  for (const ModelVerdict& model : comparison.workloads) {
    for (const AdvisoryMatch& match : model.advisories) {
      if (!match.holds()) continue;
      ++regressions;
      const std::string signature = advisory_signature(match.id);
      observe({.title = signature,
               .kind = "advisory",
               .cases = std::ssize(match.lines),
               .facts = {{"layer", model.name + ": " + layers_text(match.layers)},
                         {"case", match.lines.front()},
                         {"enters", advisory_text(match)},
                         {"accept", accept_command(path_of(step), signature)}}},
              {.is_in_layer = true, .is_regression = true});
    }
  }
  for (const Change& change : comparison.changes) {
    if (!change.is_regression) continue;
    ++regressions;
    if (change.difference.kind == ChangeKind::new_finding && is_symptom(change.finding)) continue;
    const Finding& finding = change.finding;
    PageEntry entry{
        .title = change.difference.signature,
        .kind = name_of(change.difference.kind),
        .cases = finding.count,
        .facts = {{"case", finding.layer_line.empty() ? finding.line : finding.layer_line},
                  {"before", change.before},
                  {"tonight", change.after},
                  {"replay", finding.replay},
                  {"accept", accept_command(path_of(step), change.difference.signature)}}};
    if (!finding.layers.empty())
      entry.facts.insert(entry.facts.begin(), {"layer", layers_text(finding.layers)});
    FaultTraits fault = traits_of(finding);
    fault.is_regression = true;
    observe(entry, fault);
  }
  details.tested.push_back(fmt::format("{}: {} compared with the last good night", step,
                                       counted(comparison.compared.front(), "case")));
  return fmt::format("{} since {}", counted(regressions, "regression"),
                     archive_.nights.last_good()->name);
}

}  // namespace dnnfuzz::nightly
