// Reads lists of known issues and advisories from TOML.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <regex>
#include <set>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reference/ops/parse.h"
#include "reports/faults/known.h"

namespace dnnfuzz {
namespace {

Words texts_of(const toml::node& node) {
  if (const auto* text = node.as_string()) {
    if (trim(text->get()).empty()) throw InputError("the text is empty");
    return {std::string(trim(text->get()))};
  }
  // As a number, 9.20 would be 9.2.
  if (!node.is_array()) throw InputError("expected text in quotes");
  if (node.as_array()->empty())
    throw InputError("the list is empty; leave the key out to mean all");
  Words texts;
  for (const toml::node& item : *node.as_array()) {
    for (const std::string& text : texts_of(item)) texts.push_back(text);
  }
  return texts;
}

std::string only_text_of(const toml::node& node) {
  if (node.is_array()) throw InputError("expected one text, not a list");
  return texts_of(node).front();
}

/// `"h100, a100"` says the same as `["h100", "a100"]`.
Words items_of(const toml::node& node) {
  Words items;
  for (const std::string& item : split(join(texts_of(node), ","), ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  if (items.empty()) throw InputError("the list is empty; leave the key out to mean all");
  return items;
}

/// The keys that both kinds of entry have.
Words with_shared_keys(Words keys) {
  keys.insert(keys.end(),
              {"id", "case", "versions", "gpus", "capabilities", "cublas", "reason", "example"});
  return keys;
}

/// An advisory for a mistyped GPU would match nothing, and the model would get a go.
void check_gpu_name(const std::string& name) {
  static const std::regex model(
      "(nvidia|tesla|geforce)*(t4|[pv]100|a(2|10g?|16|30|40|100|800|[2-6]000)|l(4|20|40s?)|"
      "h(20|100|200|800)|gh200|b[123]00|gb(10|200|300)|(rtx|gtx|quadro|titan)[a-z0-9]*|standin)"
      "((sxm|pcie|nvl|hbm|ada|[0-9]+gb)[a-z0-9]*)?");
  const std::string letters = std::regex_replace(lower_case(name), std::regex("[^a-z0-9]"), "");
  if (!std::regex_match(letters.substr(0, 64), model))
    throw InputError(excerpt(name) +
                     " is no GPU that dnnfuzz knows; correct it, or give `capabilities`");
}

void set_advisory_key(Advisory& advisory, const std::string& key, const toml::node& node) {
  find_word("key", key,
            with_shared_keys({"symptom", "source", "engines", "workaround", "near_miss", "vague"}));
  if (key == "vague" && !node.is_boolean()) throw InputError("expected true or false");
  if (key == "gpus") std::ranges::for_each(items_of(node), check_gpu_name);
  if (key == "vague") advisory.is_vague = node.value_or(false);
  if (key == "source") advisory.sources = texts_of(node);
  if (key == "workaround") advisory.workaround = only_text_of(node);
  if (key == "near_miss") advisory.near_miss = parse_case(only_text_of(node)).line();
  if (key == "symptom")
    advisory.symptom =
        static_cast<Symptom>(find_word("symptom", lower_case(only_text_of(node)), symptom_names()));
  // A comma parts two engines, unless a knob follows it.
  for (const std::string& item : key == "engines" ? items_of(node) : Words{}) {
    if (parse_integer(item)) {
      advisory.engines.push_back(item);
    } else if (!advisory.engines.empty() && item.find(':') != std::string::npos) {
      advisory.engines.back() += "," + lower_case(item);
    } else {
      throw InputError("expected an engine such as 10 or 8,stream_k:1, not " + excerpt(item));
    }
  }
}

void set_key(KnownIssue& issue, const std::string& key, const toml::node& node) {
  if (issue.advisory) {
    set_advisory_key(*issue.advisory, key, node);
  } else {
    find_word("key", key,
              with_shared_keys({"signature", "tier", "erratic", "target", "library", "expected",
                                "calibrated", "cures", "leak_kib"}));
  }
  if ((key == "erratic" || key == "calibrated") && !node.is_boolean())
    throw InputError("expected true or false");
  if (key == "leak_kib" && (!node.is_integer() || node.value_or(0) < 1))
    throw InputError("expected a positive whole number");
  if (key == "leak_kib") issue.leak = Fingerprint::of_leak(int64_t{node.value_or(0)} * 1024);
  if (key == "calibrated") issue.is_calibrated = node.value_or(false);
  if (key == "cures") issue.cures = texts_of(node);
  if (key == "erratic") issue.is_erratic = node.value_or(false);
  if (key == "id") issue.id = only_text_of(node);
  if (key == "signature") issue.signatures = texts_of(node);
  if (key == "expected") issue.expected = texts_of(node);
  if (key == "gpus") issue.gpus = items_of(node);
  if (key == "library") issue.libraries = items_of(node);
  if (key == "target")
    issue.target = static_cast<TargetKind>(
        find_word("target", lower_case(only_text_of(node)), {"cudnn", "onednn"}));
  if (key == "reason") issue.reason = only_text_of(node);
  for (const std::string& text : key == "example" ? texts_of(node) : Words{})
    issue.examples.push_back(parse_case(text).line());
  if (key == "tier")
    issue.tier = static_cast<Tier>(find_word("tier", lower_case(only_text_of(node)), tier_names()));
  for (const std::string& text : key == "case" ? texts_of(node) : Words{})
    issue.patterns.emplace_back(text);
  for (const std::string& text : key == "versions" ? items_of(node) : Words{})
    issue.versions.push_back(parse_versions(text));
  for (const std::string& text : key == "capabilities" ? items_of(node) : Words{}) {
    // As sm_90 spells it, it would match no GPU, and so hold nothing.
    constexpr int64_t past_any_gpu = 300'000;
    const VersionRange range = parse_versions(text);
    if ((range.most == newest_version ? range.least : range.most) >= past_any_gpu)
      throw InputError("a compute capability has a dot, such as 9.0; not " + excerpt(text));
    issue.capabilities.push_back(range);
  }
  for (const std::string& text : key == "cublas" ? items_of(node) : Words{})
    issue.cublas.push_back(parse_versions(text));
}

/// A signature names its op from the plan tier on, and only execution can show some verdicts.
Tier likely_tier(const std::string& glob) {
  const Signature signature = parse_signature(glob);
  if (signature.verdict == Verdict::wrong_value || signature.verdict == Verdict::memory ||
      signature.verdict == Verdict::nondeterministic || glob.starts_with("slower-run"))
    return Tier::execute;
  return signature.scope.op.empty() && !signature.scope.api.empty() ? Tier::descriptor : Tier::plan;
}

void check_examples(const KnownIssue& issue) {
  if (issue.is_calibrated && issue.examples.empty())
    throw InputError(issue.place + ": a calibrated entry needs an 'example' to replay");
  if (!issue.is_calibrated && !issue.cures.empty())
    throw InputError(issue.place + ": 'cures' are tried only with calibrated = true");
  if (issue.advisory && !issue.advisory->near_miss.empty() &&
      issue.fits(parse_case(issue.advisory->near_miss)))
    throw InputError(issue.place + ": the entry's near miss fits its case pattern");
  if (issue.leak.is_direct() && !issue.signatures.front().starts_with("memory") &&
      !issue.signatures.front().starts_with('*'))
    throw InputError(issue.place + ": 'leak_kib' is for the signature of a leak");
  for (const std::string& line : issue.examples) {
    const Case example = parse_case(line);
    if (!issue.fits(example))
      throw InputError(issue.place + ": the entry's example does not fit its case pattern");
    for (const std::string& cure : issue.cures) {
      if (!with_cure(example, cure))
        throw InputError(fmt::format(
            "{}: the cure {} does not change the example {}; write settings such as sink=0 or "
            "*.offset=default",
            issue.place, excerpt(cure), excerpt(line)));
    }
  }
}

/// On a GPU, an advisory is a calibrated entry for the faults that its symptom stands for.
void add_signatures(KnownIssue& issue) {
  const Advisory& advisory = issue.advisory.value();
  const std::map<Symptom, Words> starts{
      {Symptom::wrong_result, {"wrong-value *", "nondeterministic *"}},
      {Symptom::crash, {"crash *", "memory *"}},
      {Symptom::hang, {"hang *"}},
      {Symptom::error, {"wrong-status * cudnnBackendExecute *"}}};
  issue.tier = Tier::execute;
  issue.is_default = true;
  issue.is_calibrated = !issue.examples.empty();
  if (advisory.is_vague || !issue.is_calibrated || !starts.contains(advisory.symptom)) return;
  for (const std::string& start : starts.at(advisory.symptom)) {
    if (advisory.engines.empty()) issue.signatures.push_back(start);
    for (const std::string& engine : advisory.engines)
      issue.signatures.push_back(start + " engine " + split(engine, ',').front());
  }
}

void demand_keys(const toml::table& table, const KnownIssue& issue, const Words& keys) {
  for (const std::string& key : keys) {
    if (!table.contains(key))
      throw InputError(fmt::format("{}: the entry has no '{}'", issue.place, key));
  }
}

KnownIssue issue_from(const toml::table& table, const std::string& name, bool is_advisory) {
  KnownIssue issue;
  if (is_advisory) issue.advisory.emplace();
  issue.id = issue.place = fmt::format("{}: line {}", name, table.source().begin.line);
  for (const auto& [key, node] : table) {
    try {
      set_key(issue, std::string(key.str()), node);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: line {}, {}: {}", name, node.source().begin.line,
                                   excerpt(key.str()), error.what()));
    }
  }
  if (is_advisory) {
    demand_keys(table, issue, {"id", "symptom", "case", "reason", "source"});
    check_examples(issue);
    add_signatures(issue);
    return issue;
  }
  if (issue.signatures.empty()) issue.signatures = issue.expected;
  demand_keys(table, issue, {issue.expected.empty() ? "signature" : "expected", "reason"});
  check_examples(issue);
  if (issue.is_erratic && issue.patterns.empty())
    throw InputError(issue.place +
                     ": an erratic entry needs a 'case', or no difference would ever count");
  if (!table.contains("target") &&
      std::ranges::all_of(issue.signatures, [](const std::string& text) {
        return text.find("onednn") != std::string::npos;
      }))
    issue.target = TargetKind::onednn;
  if (!table.contains("tier")) issue.tier = likely_tier(issue.signatures.front());
  return issue;
}

/// The parser limits the nesting of brackets, but recurses without limit over a dotted key.
void refuse_deep_keys(std::string_view text, const std::string& name) {
  constexpr int64_t most_dots = 1000;
  int64_t number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    if (!trim(line).starts_with('#') && std::ranges::count(line, '.') > most_dots)
      throw InputError(fmt::format("{}: line {}: over {} dots; no key of a list is nested so deep",
                                   name, number, most_dots));
  }
}

/// TOML refuses a CR alone, and the no-break spaces that come with a paste.
std::string as_typed(std::string text) {
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text.compare(at, 2, "\r\n") != 0) text[at] = '\n';
  }
  for (size_t at = text.find("\xC2\xA0"); at != std::string::npos; at = text.find("\xC2\xA0", at))
    text.replace(at, 2, " ");
  return text;
}

toml::table parse_table(std::string_view text, const std::string& name) {
  refuse_deep_keys(text, name);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}: line {}, column {}: {}", name, error.source().begin.line,
                                 error.source().begin.column, error.description()));
  }
}

KnownIssues default_issues() {
  const std::map<std::string, std::string> lists{
#include "known_issues.inc"
  };
  KnownIssues issues = parse_known_issues(lists.at("known-issues"), "the default list");
  for (KnownIssue& issue : issues) {
    issue.is_default = true;
    if (!issue.target) issue.target = TargetKind::cudnn;
  }
  return issues;
}

}  // namespace

KnownIssues parse_known_issues(std::string_view text, const std::string& name) {
  KnownIssues issues;
  std::set<std::string> ids;
  const toml::table document = parse_table(as_typed(std::string(text)), name);
  for (const auto& [key, node] : document) {
    const bool is_advisory = key.str() == "advisory";
    if ((key.str() != "issue" && !is_advisory) || !node.is_array_of_tables())
      throw InputError(fmt::format(
          "{}: line {}: each entry starts with [[issue]] or [[advisory]], but here is {}", name,
          node.source().begin.line, excerpt(key.str())));
    for (const toml::node& entry : *node.as_array()) {
      KnownIssue issue = issue_from(*entry.as_table(), name, is_advisory);
      if (!ids.insert(issue.id).second)
        throw InputError(
            fmt::format("{}: the id {} is used twice", issue.place, excerpt(issue.id)));
      issues.push_back(std::move(issue));
    }
  }
  return issues;
}

const KnownIssues& built_in_advisories() {
  static const KnownIssues advisories = [] {
    const std::map<std::string, std::string> lists{
#include "advisories.inc"
    };
    KnownIssues all = parse_known_issues(lists.at("advisories"), "the built-in advisories");
    for (KnownIssue& issue : all) issue.advisory.value().is_built_in = true;
    return all;
  }();
  return advisories;
}

KnownIssues load_known_issues(const Words& files) {
  KnownIssues issues;
  for (const std::string& file : files) {
    std::ranges::move(parse_known_issues(read_user_file(file, list_limit), file),
                      std::back_inserter(issues));
  }
  std::ranges::move(default_issues(), std::back_inserter(issues));
  std::ranges::copy(built_in_advisories(), std::back_inserter(issues));
  return issues;
}

}  // namespace dnnfuzz
