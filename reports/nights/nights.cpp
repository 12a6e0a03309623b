#include "reports/nights/nights.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reports/store/documents.h"

namespace dnnfuzz {
namespace {

const Words& state_names() {
  static const Words names{"passed", "failed", "broken", "left out"};
  return names;
}

Json document_of(const Night& night) {
  Json steps = Json::array();
  for (const NightStep& step : night.steps) {
    steps.push_back({{"name", step.name},
                     {"state", name_of(step.state)},
                     {"note", step.note},
                     {"seconds", step.seconds}});
  }
  return {{"name", night.name},
          {"verdict", night.verdict},
          {"cause", night.cause},
          {"tested", night.tested},
          {"gpus", night.gpus},
          {"cases", night.cases},
          {"behaviours", night.behaviours},
          {"failures", night.failures},
          {"known", night.known},
          {"timed_seconds", night.timed_seconds},
          {"steps", steps}};
}

Night night_from(const Json& stored) {
  Night night{stored.at("name"),         stored.at("verdict"),  stored.at("cause"),
              stored.at("tested"),       stored.at("gpus"),     stored.at("cases"),
              stored.at("behaviours"),   stored.at("failures"), stored.at("known"),
              stored.at("timed_seconds")};
  // Pruning removes the folder of this name.
  if (night.name.empty() || night.name.find_first_not_of("0123456789-") != std::string::npos)
    throw InputError(excerpt(night.name) + " is not the name of a night");
  for (const Json& step : stored.at("steps")) {
    const size_t state = find_word("state", step.at("state").get<std::string>(), state_names());
    night.steps.push_back({step.at("name"), static_cast<NightStep::State>(state), step.at("note"),
                           step.at("seconds")});
  }
  return night;
}

Nights nights_from(const Json& document) {
  check_format(document.at("format"));
  Nights all;
  for (const Json& night : document.at("nights")) all.nights.push_back(night_from(night));
  for (const Json& stored : document.at("findings")) {
    all.sightings[stored.at("signature")] = {
        stored.at("first_seen"),
        stored.at("last_seen"),
        stored.at("nights"),
        stored.at("cases"),
        stored.at("known_id"),
        stored.value("device", int64_t{0}),
        stored.value("failed_a_night", stored.at("known_id").get<std::string>().empty())};
  }
  return all;
}

}  // namespace

const std::string& name_of(NightStep::State state) {
  return state_names().at(static_cast<size_t>(state));
}

const Night* Nights::last_good() const {
  const auto found = std::find_if(nights.rbegin(), nights.rend(),
                                  [](const Night& night) { return night.verdict == "passed"; });
  return found == nights.rend() ? nullptr : &*found;
}

void Nights::see(const std::string& signature, const std::string& night, const Words& lines,
                 const std::string& known_id, int64_t device) {
  Sighting& sighting = sightings[signature];
  if (sighting.first_night.empty()) sighting.first_night = night;
  // A known issue may share its signature with a new fault, whose case must be the one replayed.
  if (sighting.last_night == night && (sighting.known_id.empty() || !known_id.empty())) return;
  sighting.nights += sighting.last_night == night ? 0 : 1;
  sighting.last_night = night;
  sighting.lines = lines;
  sighting.known_id = known_id;
  sighting.device = device;
}

Nights read_nights(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) return {};
  const std::string text = read_user_file(file, int64_t{256} << 20);
  try {
    return nights_from(Json::parse(text));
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
  Json document{{"format", store_format}, {"nights", Json::array()}, {"findings", Json::array()}};
  for (const Night& night : nights.nights) document["nights"].push_back(document_of(night));
  for (const auto& [signature, sighting] : nights.sightings) {
    document["findings"].push_back({{"signature", signature},
                                    {"first_seen", sighting.first_night},
                                    {"last_seen", sighting.last_night},
                                    {"nights", sighting.nights},
                                    {"cases", sighting.lines},
                                    {"known_id", sighting.known_id},
                                    {"device", sighting.device},
                                    {"failed_a_night", sighting.has_failed_a_night}});
  }
  return json_text(document, 1) + "\n";
}

}  // namespace dnnfuzz
