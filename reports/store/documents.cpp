#include "reports/store/documents.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reports/store/results.h"

namespace dnnfuzz {
namespace {

Json pictures_of(const Finding& finding) {
  Json list = Json::array();
  for (const WrongElements& picture : finding.pictures) {
    list.push_back({{"title", picture.title},
                    {"tensor", picture.tensor},
                    {"dims", picture.dims},
                    {"indexes", picture.indexes},
                    {"count", picture.count}});
  }
  return list;
}

Json workaround_of(const Finding& finding) {
  const Workaround& workaround = finding.workaround;
  if (workaround.note.empty()) return {};
  return {{"file", workaround.operation.empty() ? Json() : Json(finding.folder + "/errata.json")},
          {"operation", workaround.operation},
          {"engines", workaround.engines},
          {"next_engine", workaround.next_engine},
          {"seconds", workaround.seconds},
          {"next_seconds", workaround.next_seconds},
          {"note", workaround.note}};
}

/// The first release wrote none of these keys.
void read_later_keys(const Json& document, Finding& finding) {
  finding.tier =
      static_cast<Tier>(find_word("tier", document.value("tier", "descriptor"), tier_names()));
  finding.is_settled = document.value("settled", false);
  finding.is_open = document.value("open", false);
  finding.other_line = document.value("other_case", "");
  finding.device = document.value("device", int64_t{0});
  finding.known_id = document.value("known_id", "");
  finding.known_reason = document.value("known_reason", "");
  for (const Json& picture : document.value("wrong_elements", Json::array())) {
    finding.pictures.push_back({picture.at("title"), picture.at("tensor"), picture.at("dims"),
                                picture.at("indexes"), picture.at("count")});
  }
  if (const Json errata = document.value("errata", Json()); !errata.is_null()) {
    finding.workaround = {errata.at("operation"),    errata.at("engines"),
                          errata.at("next_engine"),  errata.at("seconds"),
                          errata.at("next_seconds"), errata.at("note")};
  }
}

Json document_of(const Account& account) {
  Json not_done = Json::array();
  for (const NotDone& each : account.not_done)
    not_done.push_back({{"case", each.line}, {"reason", each.reason}});
  return {{"tier", name_of(account.tier)},
          {"least_share", account.least_share},
          {"own", account.own},
          {"own_done", account.own_done},
          {"drawn", account.drawn},
          {"drawn_done", account.drawn_done},
          {"not_done", not_done}};
}

Account account_from(const Json& document) {
  Account account{
      static_cast<Tier>(find_word("tier", document.at("tier").get<std::string>(), tier_names())),
      document.at("least_share"),
      document.at("own"),
      document.at("own_done"),
      document.at("drawn"),
      document.at("drawn_done")};
  for (const Json& each : document.at("not_done"))
    account.not_done.push_back({each.at("case"), each.at("reason")});
  return account;
}

Json document_of(const Assignment& assignment) {
  return {{"deciding_options", assignment.deciding_options},
          {"other_options", assignment.other_options},
          {"known_files", assignment.known_files},
          {"fingerprint", assignment.fingerprint},
          {"shard", assignment.shard},
          {"shards", assignment.shards},
          {"required_tier", name_of(assignment.required_tier)}};
}

Assignment assignment_from(const Json& document) {
  Assignment assignment;
  document.at("deciding_options").get_to(assignment.deciding_options);
  document.at("other_options").get_to(assignment.other_options);
  document.at("known_files").get_to(assignment.known_files);
  document.at("fingerprint").get_to(assignment.fingerprint);
  document.at("shard").get_to(assignment.shard);
  document.at("shards").get_to(assignment.shards);
  if (assignment.shard < 0 || assignment.shard >= assignment.shards ||
      assignment.shards > most_shards)
    throw InputError("it is damaged: its shard is no part of a run");
  assignment.required_tier = static_cast<Tier>(
      find_word("tier", document.at("required_tier").get<std::string>(), tier_names()));
  return assignment;
}

}  // namespace

Json document_of(const Finding& finding) {
  Json fields = Json::array();
  for (const FieldNote& note : finding.fields)
    fields.push_back({{"setting", note.setting}, {"cures", note.cures}, {"keeps", note.keeps}});
  return {
      {"signature", finding.signature.text()},
      {"verdict", name_of(finding.signature.verdict)},
      {"case", finding.line},
      {"count", finding.count},
      {"known", finding.is_known()},
      {"known_id", finding.known_id},
      {"known_reason", finding.known_reason},
      {"repro", finding.folder.empty() ? Json() : Json(finding.folder + "/repro.cpp")},
      {"reproduced", finding.has_reproduced},
      {"repro_outcome", finding.repro_outcome},
      {"replay", finding.replay},
      {"detail", finding.detail},
      {"doubt", finding.doubt},
      {"original", finding.original},
      {"earlier", finding.earlier},
      {"hits", finding.hits},
      {"tries", finding.tries},
      {"minimal", finding.is_minimal},
      {"ordinary", finding.is_ordinary},
      {"fields", fields},
      {"folder", finding.folder},
      {"scope", finding.signature.scope.text()},
      {"what", finding.signature.what},
      {"engine", finding.signature.engine},
      {"tier", name_of(finding.tier)},
      {"wrong_elements", pictures_of(finding)},
      {"errata", workaround_of(finding)},
      {"settled", finding.is_settled},
      {"open", finding.is_open},
      {"other_case", finding.other_line},
      {"device", finding.device},
  };
}

Finding finding_from(const Json& document) {
  Finding finding;
  finding.signature = {static_cast<Verdict>(find_word(
                           "verdict", document.at("verdict").get<std::string>(), verdict_names())),
                       parse_signature("- " + document.at("scope").get<std::string>()).scope,
                       document.at("what"), document.at("engine")};
  document.at("case").get_to(finding.line);
  document.at("count").get_to(finding.count);
  document.at("reproduced").get_to(finding.has_reproduced);
  document.at("repro_outcome").get_to(finding.repro_outcome);
  document.at("replay").get_to(finding.replay);
  document.at("detail").get_to(finding.detail);
  finding.site = site_in(finding.detail);
  document.at("doubt").get_to(finding.doubt);
  document.at("original").get_to(finding.original);
  document.at("earlier").get_to(finding.earlier);
  document.at("hits").get_to(finding.hits);
  document.at("tries").get_to(finding.tries);
  document.at("minimal").get_to(finding.is_minimal);
  document.at("ordinary").get_to(finding.is_ordinary);
  document.at("folder").get_to(finding.folder);
  for (const Json& note : document.at("fields"))
    finding.fields.push_back({note.at("setting"), note.at("cures"), note.at("keeps")});
  read_later_keys(document, finding);
  return finding;
}

Json document_of(const RunFacts& facts) {
  const Environment& environment = facts.environment;
  const Words tiers(tier_names().begin(),
                    tier_names().begin() + static_cast<int>(environment.depth) + 1);
  Json unmet = Json::array();
  for (const UnmetIssue& issue : facts.unmet_issues)
    unmet.push_back({{"id", issue.id}, {"stale", issue.is_stale}, {"detail", issue.detail}});
  return {
      {"tool_version", facts.tool_version},
      {"command", facts.command},
      {"started", facts.started},
      {"seed", facts.seed},
      {"seconds", facts.seconds},
      {"triage_seconds", facts.triage_seconds},
      {"ending", facts.ending.text()},
      {"shortfall", facts.shortfall},
      {"fails_on_known", facts.fails_on_known},
      {"unmet_known_issues", unmet},
      {"assignment", document_of(facts.assignment)},
      {"devices", facts.devices},
      {"account", document_of(facts.account)},
      {"environment",
       {{"target", name_of(environment.target)},
        {"version", environment.title},
        {"library", environment.library},
        {"driver", environment.driver},
        {"gpu", environment.gpu},
        {"live_gpu", environment.is_gpu_live},
        {"profile", environment.profile},
        {"tiers", tiers},
        {"left_out", environment.left_out}}},
  };
}

RunFacts facts_from(const Json& document) {
  RunFacts facts;
  document.at("tool_version").get_to(facts.tool_version);
  document.at("command").get_to(facts.command);
  document.at("started").get_to(facts.started);
  document.at("seed").get_to(facts.seed);
  document.at("seconds").get_to(facts.seconds);
  document.at("triage_seconds").get_to(facts.triage_seconds);
  facts.ending = RunEnding::parse(document.at("ending"));
  facts.shortfall = document.value("shortfall", "");
  facts.fails_on_known = document.value("fails_on_known", false);
  for (const Json& issue : document.value("unmet_known_issues", Json::array()))
    facts.unmet_issues.push_back({issue.at("id"), issue.at("stale"), issue.at("detail")});
  if (document.contains("assignment")) facts.assignment = assignment_from(document["assignment"]);
  facts.devices = document.value("devices", Extents{});
  if (document.contains("account")) facts.account = account_from(document["account"]);
  const Json& stored = document.at("environment");
  Environment& environment = facts.environment;
  environment.target = static_cast<TargetKind>(
      find_word("target", stored.at("target").get<std::string>(), target_names()));
  stored.at("version").get_to(environment.title);
  stored.at("library").get_to(environment.library);
  stored.at("driver").get_to(environment.driver);
  stored.at("gpu").get_to(environment.gpu);
  stored.at("live_gpu").get_to(environment.is_gpu_live);
  stored.at("profile").get_to(environment.profile);
  stored.at("left_out").get_to(environment.left_out);
  const Words tiers = stored.at("tiers");
  environment.depth =
      static_cast<Tier>(find_word("tier", tiers.empty() ? "" : tiers.back(), tier_names()));
  return facts;
}

void check_format(int64_t format) {
  if (format != store_format)
    throw InputError(fmt::format("it has format {}, and this dnnfuzz reads format {}{}", format,
                                 store_format,
                                 format > store_format ? "; use a newer dnnfuzz" : ""));
}

std::string json_text(const Json& document, int indent) {
  return document.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace dnnfuzz
