// Keeps the manual's lists equal to the program's tables, and its links alive.
#include "suites/selftest/end_to_end/manual_test.h"

#include <fmt/core.h>

#include <regex>

#include "reference/core/practical.h"
#include "reference/onednn/problem.h"
#include "reference/ops/meanings.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"
#include "reports/faults/known.h"
#include "suites/cudnn/adapters.h"
#include "suites/tools/cli/command_line.h"

namespace dnnfuzz {
namespace {

std::string as_code(const Words& words, std::string_view separator = ", ") {
  return "`" + join(words, fmt::format("`{}`", separator)) + "`";
}

std::string list_of_ops() {
  std::string text = "| Op | What it is | APIs | Tensors with fields |\n|---|---|---|---|\n";
  for (const Op* op : all_ops()) {
    Words apis = op->fields().front().words;
    if (apis.front() == "graph")
      apis.front() += " " + version_text(cudnn::first_graph_version(*op));
    if (onednn::serves(*op)) apis.emplace_back("oneDNN");
    Words tensors;
    for (const Field& field : op->fields()) {
      if (field.name.ends_with(".offset")) tensors.push_back(split(field.name, '.').front());
    }
    text += fmt::format("| `{}` | {} | {} | {} |\n", op->name(), op->traits().title,
                        join(apis, ", "), join(tensors, ", "));
  }
  return text;
}

std::string field_item(const Op& op, const Field& field) {
  std::string values = field.derive ? "" : value_text(field.fallback);
  if (field.kind == FieldKind::word) values = join(field.words, "/");
  return fmt::format("- `{}`{}: {}\n", field.name, !values.empty() ? " (" + values + ")" : "",
                     meaning_of(op, field.name));
}

/// A field without a meaning fails here, before it can fail in a ticket.
std::string list_of_fields() {
  // By heading, in the order of the ops. A shared field has the values of the first that has it.
  std::vector<std::pair<std::string, std::string>> groups{{"In many ops", ""}};
  std::set<std::string> seen;
  Ops ops = all_ops();
  std::swap(ops[0], ops[1]);  // the descriptor alone has few of the shared fields' values
  for (const Op* op : ops) {
    const std::string family = "`" + split(op->name(), '.').front() + "`";
    for (const Field& field : op->fields()) {
      if (field.name.find('.') != std::string::npos) continue;
      const bool is_own = op->traits().meanings.contains(field.name);
      const std::string& heading = is_own ? family : groups.front().first;
      if (!seen.insert(heading + field.name).second) continue;
      auto group = std::ranges::find(groups, heading, &decltype(groups)::value_type::first);
      if (group == groups.end()) group = groups.emplace(groups.end(), family, "");
      group->second += field_item(*op, field);
    }
  }
  Words parts;
  for (const auto& [heading, items] : groups)
    parts.push_back(fmt::format("### {}\n\n{}", heading, items));
  return join(parts, "\n");
}

std::string list_of_commands() {
  std::string text = "| Command | What it does |\n|---|---|\n";
  for (const cli::Verb& verb : cli::all_verbs())
    text += fmt::format("| `{}` | {} |\n", verb.name, verb.help);
  return text;
}

std::string list_of_options() {
  std::string text;
  for (const cli::Option& option : cli::option_table())
    text += fmt::format("- `{}{}{}`: {}\n", option.name, option.kind.empty() ? "" : " ",
                        option.kind, option.help);
  return text;
}

/// Without the patch where that is `any_patch`.
std::string end_of_range(int64_t version, int64_t any_patch) {
  const std::string text = version_text(version);
  return version % 100 == any_patch ? text.substr(0, text.rfind('.')) : text;
}

std::string range_in_words(const VersionRange& range) {
  if (range.least == range.most) return version_text(range.least);
  const std::string least = range.least == 0 ? "" : end_of_range(range.least, 0);
  const std::string most = range.most == newest_version ? "" : end_of_range(range.most, 99);
  return least == most ? least : least + ".." + most;
}

std::string versions_in_words(const KnownIssue& issue) {
  Words ranges;
  for (const VersionRange& range : issue.versions) ranges.push_back(range_in_words(range));
  return ranges.empty() ? "any" : join(ranges, ", ");
}

std::string list_of_findings() {
  constexpr int64_t card_bytes = int64_t{80} << 30;
  std::string practical =
      "These have an example that [a user could meet](fuzzing.md#practical-cases):\n\n";
  Words others;
  Words of_onednn;
  for (const KnownIssue& issue : load_known_issues()) {
    if (issue.advisory) continue;
    const auto is_met = [](const std::string& line) {
      return is_practical(parse_case(line), card_bytes);
    };
    if (issue.target == TargetKind::onednn) {
      of_onednn.push_back(issue.id);
    } else if (issue.signatures != issue.expected && std::ranges::any_of(issue.examples, is_met)) {
      practical +=
          fmt::format("- `{}` ({}): {}\n", issue.id, versions_in_words(issue), issue.reason);
    } else {
      others.push_back(issue.id);
    }
  }
  return fmt::format(
      "{}\nThese need extreme, illegal or excluded cases, or are only predicted: {}.\n\nThese are "
      "oneDNN's: "
      "{}.\n",
      practical, as_code(others), as_code(of_onednn));
}

std::string list_of_advisories() {
  std::map<Symptom, Words> firm;
  int64_t vague = 0;
  for (const KnownIssue& issue : built_in_advisories()) {
    const Advisory& advisory = issue.advisory.value();
    vague += advisory.is_vague ? 1 : 0;
    if (!advisory.is_vague)
      firm[advisory.symptom].push_back(
          fmt::format("`{}` ({})", issue.id, versions_in_words(issue)));
  }
  std::string text;
  for (const auto& [symptom, ids] : firm)
    text += fmt::format("- **{}:** {}\n", symptom_names().at(static_cast<size_t>(symptom)),
                        join(ids, ", "));
  return text + fmt::format("\nAnother {} are vague.\n", vague);
}

TEST(Manual, ItsListsAreThoseOfTheProgram) {
  expect_generated("ops.md", "ops", list_of_ops());
  expect_generated("ops.md", "fields", list_of_fields());
  expect_generated("commands.md", "commands", list_of_commands());
  expect_generated("commands.md", "options", list_of_options());
  expect_generated("findings.md", "findings", list_of_findings());
  expect_generated("findings.md", "advisories", list_of_advisories());
}

std::set<std::string> anchors_in(const std::filesystem::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : split(read_user_file(page, 1 << 20), '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor = lower_case(trim(line.substr(line.find(' '))));
    std::ranges::replace(anchor, ' ', '-');
    anchors.insert(std::regex_replace(anchor, std::regex("[^a-z0-9_-]"), ""));
  }
  return anchors;
}

TEST(Manual, EveryLinkLeadsToAFileAndAHeading) {
  const std::filesystem::path top = DNNFUZZ_SOURCE;
  std::vector<std::filesystem::path> pages{top / "README.md", top / "CHANGELOG.md"};
  for (const auto& file : std::filesystem::directory_iterator(top / "docs")) {
    if (file.path().extension() == ".md") pages.push_back(file);
  }
  const std::regex link(R"(\]\((?!https:)([^)#]*)#?([^)]*)\))");
  int64_t links = 0;
  for (const std::filesystem::path& page : pages) {
    const std::string text = read_user_file(page, 1 << 20);
    for (std::sregex_iterator match(text.begin(), text.end(), link), end; match != end;
         ++match, ++links) {
      const std::filesystem::path file =
          match->str(1).empty() ? page : page.parent_path() / match->str(1);
      const std::string anchor = match->str(2);
      EXPECT_TRUE(exists(file) && (anchor.empty() || anchors_in(file).contains(anchor)))
          << page.filename() << match->str();
    }
  }
  EXPECT_GT(links, 50);
}

TEST(Manual, TheUnlistedFaultsAreACorpus) {
  EXPECT_GT(read_corpus(DNNFUZZ_SOURCE "/suites/corpus/unlisted.txt").size(), 16U);
}

}  // namespace
}  // namespace dnnfuzz
