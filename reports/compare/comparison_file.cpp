// A qualification's summary.json, from which its reports are computed.
#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reports/compare/comparison.h"
#include "reports/store/documents.h"

namespace dnnfuzz {
namespace {

constexpr int64_t summary_limit = int64_t{256} << 20;

ChangeKind kind_named(const std::string& name) {
  return static_cast<ChangeKind>(find_word("kind", name, change_names()));
}

Json change_document(const Change& change, const BuildComparison& comparison) {
  Json document{{"kind", name_of(change.difference.kind)},
                {"regression", change.is_regression},
                {"gpu", comparison.gpu()},
                {"old", change.before},
                {"new", change.after}};
  document.update(document_of(change.finding));
  document["signature"] = change.difference.signature;
  if (!is_finding(change.finding.signature.verdict)) document["verdict"] = document["kind"];
  return document;
}

Change change_from(Json document) {
  if (document.at("verdict") == document.at("kind")) document["verdict"] = name_of(Verdict::pass);
  return {{kind_named(document.at("kind")), document.at("signature")},
          finding_from(document),
          document.at("old"),
          document.at("new"),
          document.at("regression")};
}

Json side_document(const Side& side) {
  Json document{
      {"folder", side.folder}, {"cases", side.cases}, {"harness_errors", side.harness_errors}};
  document.update(document_of(side.facts));
  return document;
}

Side side_from(const Json& document) {
  return {facts_from(document), document.at("folder"), document.at("cases"),
          document.at("harness_errors")};
}

Json comparison_document(const BuildComparison& comparison) {
  Json document{{"gpu", comparison.gpu()},
                {"old", side_document(comparison.before)},
                {"new", side_document(comparison.after)},
                {"cases", comparison.shared_cases},
                {"not_compared", comparison.not_compared},
                {"caveats", comparison.caveats},
                {"shortfall", comparison.shortfall},
                {"changes", Json::array()},
                {"timings", Json::array()}};
  for (size_t tier = 0; tier < tier_names().size(); ++tier)
    document["compared"][tier_names()[tier]] = comparison.compared.at(tier);
  for (const Change& change : comparison.changes)
    document["changes"].push_back(change_document(change, comparison));
  for (const TimePoint& point : comparison.timings) {
    document["timings"].push_back({{"case", point.line},
                                   {"of", point.is_run ? "run" : "plan"},
                                   {"old_seconds", point.before},
                                   {"new_seconds", point.after},
                                   {"repeats", point.repeats},
                                   {"p_value", point.p_value},
                                   {"slower", point.is_slower}});
  }
  return document;
}

BuildComparison comparison_from(const Json& document) {
  BuildComparison comparison;
  comparison.before = side_from(document.at("old"));
  comparison.after = side_from(document.at("new"));
  document.at("cases").get_to(comparison.shared_cases);
  document.at("not_compared").get_to(comparison.not_compared);
  document.at("caveats").get_to(comparison.caveats);
  document.at("shortfall").get_to(comparison.shortfall);
  for (size_t tier = 0; tier < tier_names().size(); ++tier)
    document.at("compared").at(tier_names()[tier]).get_to(comparison.compared.at(tier));
  for (const Json& change : document.at("changes"))
    comparison.changes.push_back(change_from(change));
  for (const Json& point : document.at("timings")) {
    comparison.timings.push_back({point.at("case"), point.at("of") == "run",
                                  point.at("old_seconds"), point.at("new_seconds"),
                                  point.at("repeats"), point.at("p_value"), point.at("slower")});
  }
  return comparison;
}

Json thresholds_document(const Thresholds& thresholds) {
  Words kinds;
  for (const ChangeKind kind : thresholds.regressions) kinds.push_back(name_of(kind));
  return {{"workspace_growth", thresholds.workspace_growth},
          {"workspace_floor", thresholds.workspace_floor},
          {"slowdown", thresholds.slowdown},
          {"plan_floor", thresholds.plan_floor},
          {"run_floor", thresholds.run_floor},
          {"significance", thresholds.significance},
          {"regressions", kinds}};
}

Thresholds thresholds_from(const Json& document) {
  Thresholds thresholds{document.at("workspace_growth"),
                        document.at("workspace_floor"),
                        document.at("slowdown"),
                        document.at("plan_floor"),
                        document.at("run_floor"),
                        document.at("significance"),
                        {}};
  for (const Json& kind : document.at("regressions"))
    thresholds.regressions.insert(kind_named(kind));
  return thresholds;
}

}  // namespace

std::string qualification_json(const Qualification& qualification) {
  Json document{{"format", store_format},
                {"kind", "qualification"},
                {"verdict", qualification.verdict()},
                {"shortfall", qualification.shortfall()},
                {"not_reached", qualification.not_reached},
                {"command", qualification.command},
                {"cases", 0},
                {"seconds", qualification.seconds},
                {"thresholds", thresholds_document(qualification.thresholds)},
                {"regressions", Json::array()},
                {"findings", Json::array()},
                {"comparisons", Json::array()}};
  for (const BuildComparison& comparison : qualification.comparisons) {
    document["cases"] = document["cases"].get<int64_t>() + comparison.shared_cases;
    document["comparisons"].push_back(comparison_document(comparison));
    for (const Change& change : comparison.changes) {
      if (change.is_regression)
        document["regressions"].push_back(change_document(change, comparison));
      if (change.difference.kind == ChangeKind::new_finding && change.finding.doubt.empty())
        document["findings"].push_back(change_document(change, comparison));
    }
  }
  return json_text(document, 2) + "\n";
}

bool holds_qualification(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (std::filesystem::exists(folder / "run.db", ignored) ||
      !std::filesystem::exists(folder / "summary.json", ignored))
    return false;
  return read_user_file(folder / "summary.json", summary_limit)
             .find(R"("kind": "qualification")") != std::string::npos;
}

Qualification read_qualification(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "summary.json";
  const std::string text = read_user_file(path, summary_limit);
  try {
    const Json document = Json::parse(text);
    check_format(document.at("format"));
    Qualification qualification{document.at("command"),
                                document.at("seconds"),
                                thresholds_from(document.at("thresholds")),
                                {}};
    qualification.not_reached = document.value("not_reached", Words{});
    for (const Json& comparison : document.at("comparisons"))
      qualification.comparisons.push_back(comparison_from(comparison));
    if (qualification.comparisons.empty()) throw InputError("it is damaged: it compares nothing");
    return qualification;
  } catch (const InputError& error) {
    throw InputError(path.string() + ": " + error.what());
  } catch (const Json::exception& error) {
    throw InputError(path.string() + ": it is damaged: " + error.what());
  }
}

}  // namespace dnnfuzz
