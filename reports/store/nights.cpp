#include "reports/store/nights.h"

#include <fmt/core.h>

#include <ranges>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reports/policy/statistics.h"
#include "reports/store/documents.h"

namespace dnnfuzz {

// As in documents.cpp, these must be in reach of argument-dependent lookup.
static const Words& state_names() {
  static const Words names{"passed", "failed", "broken", "left out"};
  return names;
}

static void list_keys(Keys& keys, NightStep& it) {
  keys("name", it.name);
  keys("state", it.state, state_names());
  keys("note", it.note);
  // A stored note may go on with what the command printed, which can hold a secret.
  if (it.name == "notify") it.note = it.note.substr(0, it.note.find(". "));
  keys("seconds", it.seconds);
}

static void list_keys(Keys& keys, TimedStep& it) {
  keys("name", it.name);
  keys("fingerprint", it.fingerprint);
  keys("seconds", it.seconds);
}

static void list_keys(Keys& keys, Night& it) {
  keys("name", it.name);
  // Pruning removes the folder of this name.
  if (keys.source() != nullptr &&
      (it.name.empty() || it.name.find_first_not_of("0123456789-") != std::string::npos))
    throw InputError(excerpt(it.name) + " is not the name of a night");
  keys("verdict", it.verdict);
  keys("cause", it.cause);
  keys("tested", it.tested);
  keys("gpus", it.gpus);
  keys("cases", it.cases);
  keys("behaviours", it.behaviours);
  keys("failures", it.failures);
  keys("known", it.known);
  keys("timed_seconds", it.timed_seconds);
  keys("steps", it.steps);
  keys.optional("box", it.box);
  keys.optional("timed_steps", it.timed_steps);
  keys.optional("next_test", it.next_test);
}

static void list_keys(Keys& keys, Sighting& it) {
  keys("first_seen", it.first_night);
  keys("last_seen", it.last_night);
  keys("nights", it.nights);
  keys("cases", it.lines);
  keys("known_id", it.known_id);
  std::string fingerprint = it.fingerprint.text();
  keys.optional("fingerprint", fingerprint);
  it.fingerprint = Fingerprint::parse(fingerprint);
  keys.optional("device", it.device);
  if (keys.source() != nullptr) it.has_failed_a_night = it.known_id.empty();
  keys.optional("failed_a_night", it.has_failed_a_night);
  keys.optional("count", it.count);
  keys.optional("original", it.original);
  keys.optional("builds", it.builds);
  keys.optional("gpus", it.gpus);
  keys.optional("gone_night", it.gone_night);
  keys.optional("gone_since", it.gone_since);
}

/// Empty if the night did not get that far, or its release did not record it.
static std::string part_on(const std::vector<Night>& nights, const std::string& name,
                           const std::string& part) {
  const auto night = std::ranges::find(nights, name, &Night::name);
  return night != nights.end() && night->box.contains(part) ? night->box.at(part) : "";
}

const std::string& name_of(NightStep::State state) {
  return state_names().at(static_cast<size_t>(state));
}

const Night* Nights::last_good() const {
  const auto found = std::find_if(nights.rbegin(), nights.rend(),
                                  [](const Night& night) { return night.verdict == "passed"; });
  return found == nights.rend() ? nullptr : &*found;
}

Words Nights::box_changes() const {
  Words changes;
  for (const auto& [part, now] : nights.back().box) {
    // A night on which cuDNN did not load knows only some of the parts.
    const auto earlier = std::find_if(nights.rbegin() + 1, nights.rend(),
                                      [&](const Night& night) { return night.box.contains(part); });
    if (earlier != nights.rend() && earlier->box.at(part) != now)
      changes.push_back(fmt::format("{}: from {} to {}", part, earlier->box.at(part), now));
  }
  return changes;
}

std::optional<double> Nights::outgrown_time(const TimedStep& step) const {
  constexpr size_t usual_nights = 7;
  std::vector<double> times;  // the latest first
  for (const Night& night : std::span(nights).first(nights.size() - 1) | std::views::reverse) {
    for (const TimedStep& each : night.timed_steps) {
      if (each.name == step.name && each.fingerprint == step.fingerprint &&
          times.size() <= usual_nights)
        times.push_back(each.seconds);
    }
  }
  if (times.size() < 2) return std::nullopt;
  const double usual = median({times.begin() + 1, times.end()});
  return std::min(step.seconds, times.front()) >= slower_step * usual ? std::optional(usual)
                                                                      : std::nullopt;
}

void Nights::place(Sighting& sighting, const std::string& night) const {
  for (const auto& [part, list] : {std::pair("cuDNN", &sighting.builds), {"GPU", &sighting.gpus}}) {
    const std::string name = part_on(nights, night, part);
    if (!name.empty() && std::ranges::count(*list, name) == 0) list->push_back(name);
  }
}

std::string Nights::upgrade_since(const std::string& night) const {
  const auto now = [&](const char* part) { return part_on(nights, nights.back().name, part); };
  const auto has_changed = [&](const char* part) {
    const std::string before = part_on(nights, night, part);
    return !before.empty() && !now(part).empty() && before != now(part);
  };
  if (has_changed("GPU")) return "";
  if (has_changed("cuDNN")) return now("cuDNN");
  return has_changed("driver") ? "the driver for " + now("driver") : "";
}

std::string Nights::see(const std::string& signature, const std::string& night,
                        const Finding& finding) {
  const Fingerprint& fingerprint = finding.fingerprint;
  // A new build gives an old case other frames.
  const auto is_it = [&](const Sighting& each) {
    return each.fingerprint.kind == Fingerprint::none || fingerprint.kind == Fingerprint::none ||
           each.fingerprint.matches(fingerprint) ||
           (each.last_night != night && !each.lines.empty() &&
            each.lines.back() == finding.original);
  };
  const auto earlier = std::ranges::find_if(sightings, [&](const auto& entry) {
    const bool has_signature =
        entry.first == signature || entry.first.starts_with(signature + "; ");
    return (has_signature && is_it(entry.second)) ||
           (fingerprint.kind == Fingerprint::frames && entry.second.fingerprint == fingerprint);
  });
  std::string name = sightings.contains(signature) ? finding.key() : signature;
  if (earlier != sightings.end()) name = earlier->first;
  Sighting& sighting = sightings[name];
  if (sighting.first_night.empty()) sighting.first_night = night;
  sighting.count += finding.count;
  sighting.gone_night = sighting.gone_since = "";
  place(sighting, night);
  // A known issue may share its signature with a new fault, whose case must be the one replayed.
  if (sighting.last_night == night && (sighting.known_id.empty() || finding.is_known()))
    return name;
  sighting.nights += sighting.last_night == night ? 0 : 1;
  sighting.last_night = night;
  // From its second night on, a finding may start from the case that was shrunk on the first.
  const bool is_from_replay = !sighting.lines.empty() && finding.original == sighting.lines.back();
  if (!is_from_replay) sighting.original = finding.earlier.empty() ? finding.original : "";
  sighting.lines = finding.line.empty() ? Words{} : finding.lines();
  sighting.known_id = finding.known_id;
  sighting.device = finding.device;
  if (fingerprint.kind != Fingerprint::none) sighting.fingerprint = fingerprint;
  return name;
}

Nights read_nights(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return {};
  const std::string text = read_user_file(file, int64_t{256} << 20);
  try {
    const Json document = Json::parse(text);
    check_format(document.at("format"));
    Nights all{document.at("nights"), {}};
    for (const Json& stored : document.at("findings"))
      stored.get_to(all.sightings[stored.at("signature")]);
    // Releases up to 0.1 kept only the first night and the last.
    for (auto& [signature, sighting] : all.sightings) {
      all.place(sighting, sighting.first_night);
      all.place(sighting, sighting.last_night);
    }
    return all;
  } catch (const InputError& error) {
    throw InputError(file.string() + ": " + error.what());
  } catch (const Json::exception& error) {
    throw InputError(
        fmt::format("{}: it is damaged: {}. Restore it from a backup, or move the whole folder "
                    "away to start anew",
                    file.string(), error.what()));
  }
}

std::string nights_json(const Nights& nights) {
  Json document{{"format", store_format}, {"nights", nights.nights}, {"findings", Json::array()}};
  for (const auto& [signature, sighting] : nights.sightings)
    document["findings"].emplace_back(Json{{"signature", signature}}).update(sighting);
  return json_text(document, 1) + "\n";
}

}  // namespace dnnfuzz
