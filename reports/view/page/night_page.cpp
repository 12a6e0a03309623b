#include "reports/view/page/night_page.h"

#include <fmt/core.h>

#include <functional>

#include "reports/view/page/parts.h"
#include "reports/view/text/text.h"

namespace dnnfuzz {
namespace {

using State = TestCase::State;

constexpr size_t nights_shown = 60;
constexpr size_t entries_in_summary = 3;
constexpr size_t notes_in_summary = 8;

constexpr const char* changes_title = "Changed on this machine since the last night";
constexpr const char* findings_title = "New findings";
constexpr const char* news_title = "News: planning faults in shapes that your models do not have";
constexpr const char* gone_title = "Gone since the upgrade";
constexpr const char* untested_title = "Not tested";
constexpr const char* models_title = "Models";
constexpr const char* slower_title = "Slower steps";

Tone tone_of(const Night& night) {
  if (night.verdict == "passed") return Tone::good;
  return night.verdict == "failed" ? Tone::bad : Tone::warning;
}

/// "2026-12-25 02:00" for "20261225-020000".
std::string date_of(const std::string& name) {
  if (name.size() < 13) return name;
  return fmt::format("{}-{}-{} {}:{}", name.substr(0, 4), name.substr(4, 2), name.substr(6, 2),
                     name.substr(9, 2), name.substr(11, 2));
}

Page night_opening(const Night& night, const NightDetails& details) {
  Page page{fmt::format("{}, {} UTC", night.tested.empty() ? "This machine" : night.tested,
                        date_of(night.name)),
            upper_case(night.verdict.substr(0, 1)) +
                night.verdict.substr(std::min<size_t>(1, night.verdict.size())),
            tone_of(night), ""};
  page.facts = {{"command", details.command}, {"folder", "nights/" + night.name}};
  page.tests = {{"night", "finished and tested something",
                 night.verdict == "incomplete" ? State::error : State::passed, night.cause}};
  return page;
}

Cell linked_cell(const std::string& text, const std::string& path, const NightDetails& details,
                 const std::string& otherwise) {
  return details.files.contains(path) ? Cell{text, Tone::plain, path} : Cell{otherwise};
}

Section steps_section(const Night& night, const NightDetails& details, Page& page) {
  Table table{{"Step", "Result", "Time", "Note", "Log"}};
  for (const NightStep& step : night.steps) {
    const auto place = static_cast<size_t>(step.state);
    table.rows.push_back({linked_cell(step.name, step.name + "/report.html", details, step.name),
                          {name_of(step.state),
                           std::array{Tone::good, Tone::bad, Tone::warning, Tone::plain}.at(place)},
                          {fmt::format("{:.0f} s", step.seconds)},
                          {step.note},
                          linked_cell(step.name + ".log", step.name + ".log", details, "")});
    page.seconds += step.seconds;
    // What failed is a test of its own.
    if (step.state != NightStep::State::failed)
      page.tests.push_back(
          {"steps", step.name,
           std::array{State::passed, State::failed, State::error, State::skipped}.at(place),
           step.note});
  }
  return {.title = "Steps", .tables = {table}};
}

PageEntry dated_entry(const Observation& observation, const Nights& nights) {
  PageEntry entry = observation.entry;
  if (!observation.is_confirmed) return entry;
  entry.tone = observation.fails ? Tone::bad : Tone::warning;
  const Sighting& sighting = nights.sightings.at(entry.title);
  entry.tags.push_back(sighting.nights == 1
                           ? "first seen tonight"
                           : fmt::format("first seen {}, on {}", date_of(sighting.first_night),
                                         counted(sighting.nights, "night")));
  return entry;
}

Cell night_cell(const std::string& name, const NightDetails& details) {
  return linked_cell(date_of(name), "../" + name + "/report.html", details, date_of(name));
}

/// In the order of the table.
enum class FaultState : uint8_t { unlisted, gone, accepted, unseen };

FaultState state_of(const std::string& title, const Nights& nights, const NightDetails& details) {
  const Sighting& sighting = nights.sightings.at(title);
  // With --fail-on any, no list excuses it.
  const bool fails = std::ranges::any_of(details.observations, [&](const Observation& each) {
    return each.fails && each.entry.title == title;
  });
  if (!sighting.gone_since.empty()) return FaultState::gone;
  if (!sighting.known_id.empty() && !fails) return FaultState::accepted;
  return sighting.last_night == nights.nights.back().name ? FaultState::unlisted
                                                          : FaultState::unseen;
}

Cell state_cell(FaultState state, const Sighting& sighting) {
  switch (state) {
    case FaultState::unlisted: return {"new", Tone::bad};
    case FaultState::gone: return {"gone since " + sighting.gone_since, Tone::good};
    case FaultState::accepted: return {"accepted as " + sighting.known_id};
    case FaultState::unseen: break;
  }
  return {"not seen tonight", Tone::warning};
}

Section faults_section(const Nights& nights, const NightDetails& details) {
  std::vector<std::pair<std::string, Sighting>> list(nights.sightings.begin(),
                                                     nights.sightings.end());
  std::ranges::stable_sort(list, std::greater(),
                           [](const auto& each) { return each.second.last_night; });
  std::ranges::stable_sort(list, {},
                           [&](const auto& each) { return state_of(each.first, nights, details); });
  Table table{{"Fault", "State", "First seen", "Last seen", "Nights", "Cases", "Builds", "GPUs"}};
  for (const auto& [signature, sighting] : list)
    table.rows.push_back({{signature},
                          state_cell(state_of(signature, nights, details), sighting),
                          night_cell(sighting.first_night, details),
                          night_cell(sighting.last_night, details),
                          {std::to_string(sighting.nights)},
                          {std::to_string(std::max(sighting.count, sighting.nights))},
                          {join(sighting.builds, ", ")},
                          {join(sighting.gpus, ", ")}});
  Section section{"Faults of all nights"};
  if (!table.rows.empty()) section.tables = {table};
  return section;
}

/// The news comes before the counts, since a subject line or a chat shows only the start.
std::string headline_of(const Nights& nights, const NightDetails& details) {
  const Night& night = nights.nights.back();
  const Words gone = newly_gone(nights);
  const int64_t news = std::ranges::count_if(details.observations, &Observation::is_news);
  Words parts;
  for (const ModelVerdict& model : details.models) {
    if (model.decision == Decision::hold) parts.push_back("hold " + model.name);
  }
  const auto first = std::ranges::find_if(details.observations, &Observation::fails);
  if (first != details.observations.end())
    parts.push_back(fmt::format("{} ({}{})", counted(night.failures, "new finding"),
                                first->entry.title, night.failures > 1 ? ", and more" : ""));
  if (!night.cause.empty()) parts.push_back(night.cause);
  if (!gone.empty())
    parts.push_back(counted(std::ssize(gone), "fault") + " gone since " +
                    nights.sightings.at(gone.front()).gone_since);
  if (news > 0) parts.push_back("news of " + counted(news, "planning fault"));
  if (!details.slower_steps.empty())
    parts.push_back(counted(std::ssize(details.slower_steps), "slower step"));
  parts.push_back(fmt::format("{}{} known in {}", night.failures > 0 ? "" : "0 new findings and ",
                              night.known, counted(night.cases, "case")));
  return join(parts, "; ");
}

/// A trend for each workload that was timed tonight.
void add_step_trends(const Nights& nights, std::vector<Trend>& trends) {
  for (const TimedStep& step : nights.nights.back().timed_steps) {
    Trend& trend = trends.emplace_back(Trend{"Time of " + step.name});
    for (const Night& night :
         std::span(nights.nights).last(std::min(nights_shown, nights.nights.size()))) {
      const auto found = std::ranges::find(night.timed_steps, step.name, &TimedStep::name);
      // A night of an earlier release has only the time of all its cases.
      const double earlier =
          night.timed_steps.empty() && nights.nights.back().timed_steps.size() == 1
              ? night.timed_seconds
              : 0;
      const double seconds = found == night.timed_steps.end() ? earlier : found->seconds;
      trend.bars.push_back({date_of(night.name), seconds, seconds > 0 ? time_text(seconds) : "none",
                            tone_of(night)});
    }
  }
}

Section trend_section(const Nights& nights, const NightDetails& details) {
  Section section{"Trend"};
  std::vector<Trend> trends{{"New findings"}, {"Cases"}, {"Distinct behaviours"}};
  Table table{
      {"Night", "Verdict", "Tested", "GPUs", "Cases", "Behaviours", "New", "Known", "Timed"},
      {},
      "Night by night"};
  for (const Night& night :
       std::span(nights.nights).last(std::min(nights_shown, nights.nights.size()))) {
    const std::string date = date_of(night.name);
    const std::string timed = night.timed_seconds > 0 ? time_text(night.timed_seconds) : "none";
    const auto bar = [&](int64_t count) {
      return Bar{date, static_cast<double>(count), std::to_string(count), tone_of(night)};
    };
    trends[0].bars.push_back(bar(night.failures));
    trends[1].bars.push_back(bar(night.cases));
    trends[2].bars.push_back(bar(night.behaviours));
    table.rows.insert(table.rows.begin(), {night_cell(night.name, details),
                                           {night.verdict, tone_of(night)},
                                           {night.tested},
                                           {std::to_string(night.gpus)},
                                           {std::to_string(night.cases)},
                                           {std::to_string(night.behaviours)},
                                           {std::to_string(night.failures)},
                                           {std::to_string(night.known)},
                                           {timed}});
  }
  add_step_trends(nights, trends);
  section.trends = trends;
  section.tables = {table};
  return section;
}

Section timings_section(const NightDetails& details) {
  Section section{"Timings"};
  if (details.timings.empty()) return section;
  section.notes = details.doubtful_steps;
  section.notes.emplace_back(
      "Timings fail no night. A step that is slower on two nights running is timed again, and "
      "reported if that confirms it.");
  section.plots = {{"Time to run", details.timings, "last good night", "tonight"}};
  return section;
}

}  // namespace

Words newly_gone(const Nights& nights) {
  Words titles;
  for (const auto& [title, sighting] : nights.sightings) {
    if (sighting.gone_night == nights.nights.back().name) titles.push_back(title);
  }
  return titles;
}

Page night_page(const Nights& nights, const NightDetails& details) {
  const Night& night = nights.nights.back();
  Page page = night_opening(night, details);
  page.headline = headline_of(nights, details);
  Section fresh{findings_title};
  Section news{news_title};
  Section harmless{"Findings that are on no list, and fail nothing"};
  Section doubtful{"Seen, but not confirmed"};
  for (const Observation& observation : details.observations) {
    Section* section = observation.is_confirmed ? &harmless : &doubtful;
    if (observation.is_news) section = &news;
    if (observation.fails) section = &fresh;
    const PageEntry entry = dated_entry(observation, nights);
    // A known issue is a row of the table, and its step's report has the rest.
    if (observation.fails || !observation.is_known) section->entries.push_back(entry);
    page.tests.push_back(test_of("findings", entry,
                                 observation.fails ? State::failed : State::skipped,
                                 join(entry.tags, ", ")));
  }
  Section slower{slower_title};
  for (const auto& [name, text] : details.slower_steps)
    slower.notes.push_back(fmt::format("{}: {}", name, text));
  page.sections = {{.title = "Tested", .notes = details.tested, .is_opening = true},
                   {.title = untested_title, .notes = details.untested, .is_opening = true},
                   fresh,
                   {gone_title, newly_gone(nights)},
                   news,
                   slower,
                   {changes_title, nights.box_changes()},
                   {models_title, model_notes(details.models)},
                   faults_section(nights, details),
                   steps_section(night, details, page),
                   trend_section(nights, details),
                   timings_section(details),
                   {"Known issues that no longer match", details.stale_issues},
                   harmless,
                   doubtful};
  std::erase_if(page.sections, std::mem_fn(&Section::is_empty));
  return page;
}

Page night_summary(Page page) {
  std::vector<Section> kept;
  for (const char* title : {changes_title, findings_title, gone_title, news_title, slower_title,
                            models_title, untested_title}) {
    const auto found = std::ranges::find(page.sections, title, &Section::title);
    if (found == page.sections.end()) continue;
    Section& section = kept.emplace_back(*found);
    for (PageEntry& entry : section.entries) {
      entry.repro.clear();
      entry.fields = {};
      std::erase_if(entry.facts, [](const Fact& fact) {
        return std::ranges::count(Words{"cause", "errata", "repro", "run", "original"},
                                  fact.label) > 0;
      });
    }
    const size_t count = section.entries.size() + section.notes.size();
    section.entries.resize(std::min(section.entries.size(), entries_in_summary));
    section.notes.resize(std::min(section.notes.size(), notes_in_summary));
    const size_t shown = section.entries.size() + section.notes.size();
    if (shown < count)
      section.notes.push_back(fmt::format("These are {} of {}. The report has all.", shown, count));
  }
  page.sections = kept;
  return page;
}

}  // namespace dnnfuzz
