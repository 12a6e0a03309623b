#include "suites/harness/campaign/inquiry.h"

#include "reference/ops/parse.h"
#include "reports/faults/practicality.h"
#include "suites/harness/triage/field_notes.h"
#include "suites/harness/triage/investigate.h"
#include "suites/harness/triage/write_up.h"

namespace dnnfuzz {
namespace {

void mark_if_known(const Campaign& campaign, const Result& fault, Finding& finding) {
  const KnownIssue* issue = campaign.known_faults->find(fault);
  if (issue == nullptr) return;
  finding.known_id = issue->id;
  finding.is_known_by_default = issue->is_default;
  finding.known_reason = issue->reason_for(finding.signature.text());
  finding.is_open = finding.is_open && campaign.facts.fail_on == FailOn::any;
}

/// What a case has come to, from the least grave to the gravest.
enum class Severity : uint8_t { stray, known, open_impractical, impractical, open, new_fault };

Severity severity_of(const Finding& finding) {
  if (!finding.doubt.empty() && !finding.is_open) return Severity::stray;
  if (!finding.doubt.empty())
    return finding.is_practical ? Severity::open : Severity::open_impractical;
  if (finding.is_known()) return Severity::known;
  return finding.is_practical ? Severity::new_fault : Severity::impractical;
}

/// A kernel goes wrong in many ways for one defect, so there one need in common is enough. Any case
/// has sizes and a type.
bool is_one_fault(const Finding& earlier, const Finding& later) {
  const auto is_shared = [&](const std::string& need) {
    return need != "sizes" && !need.starts_with("type=") &&
           std::ranges::count(earlier.fingerprint.parts, need) > 0;
  };
  const bool is_alike = later.fingerprint.kind == Fingerprint::needs &&
                        later.signature.verdict != Verdict::wrong_status &&
                        later.tier == Tier::execute &&
                        std::ranges::any_of(later.fingerprint.parts, is_shared);
  return (is_alike || earlier.key() == later.key()) && !outranks(later, earlier);
}

/// How long a bucket's cases are tried with a finding's cures, where the verdict does not hang on
/// it.
constexpr double seconds_for_cures = 0.5;

class Inquiry {
 public:
  Inquiry(const Bucket& bucket, const InquiryTerms& terms)
      : bucket_(bucket),
        terms_(terms),
        campaign_(terms.campaign),
        worker_(campaign_.worker_for(bucket.examples.front(), terms.device), terms.stop) {}

  std::vector<Finding> conduct(bool is_confirmed) {
    findings_ = {first_finding(is_confirmed)};
    findings_.front().count = bucket_.count;
    if (findings_.front().doubt.empty() && !bucket_.is_settled && !terms_.stop())
      explain_other_cases();
    return findings_;
  }

 private:
  [[nodiscard]] Result with_cures_tried(Result result) const {
    campaign_.known_faults->try_cures(result, try_case_);
    return result;
  }

  void mark_shrunk_if_known(Finding& finding) const {
    Result shrunk = example_of(finding, finding.line);
    if (finding.line != finding.original && !shrunk.fingerprint.is_direct())
      shrunk.fingerprint = {};
    mark_if_known(campaign_, with_cures_tried(shrunk), finding);
  }

  TriageRequest request_for(const Result& example) {
    const int64_t device = terms_.device;
    TriageRequest request = request_on_workers(
        campaign_.worker_for(example, device), campaign_.folder,
        campaign_.replay_prefix +
            (campaign_.devices.size() > 1 ? " --device " + std::to_string(device) : ""));
    request.environment = campaign_.facts.environment;
    request.seconds = std::min(terms_.seconds, terms_.seconds_left());
    request.stop = terms_.stop;
    request.workloads = &campaign_.facts.workloads;
    request.meet = [&](const Result& result) { terms_.meet(result, try_case_); };
    if (!campaign_.cannot_fail_for(example)) request.sightings = terms_.sightings;
    request.is_known = [&](const Result& result) {
      return campaign_.cannot_fail_for(with_cures_tried(result));
    };
    request.is_late = [this] { return terms_.seconds_left() == 0; };
    return request;
  }

  /// The shrunk case decides whether it is known. Where there is no time to shrink, the example
  /// does.
  Finding examine(const Result& example, bool is_confirmed = false) {
    TriageRequest request = request_for(example);
    Finding finding = unexamined(example, request.replay_prefix);
    finding.is_practical = is_practical(example.line, campaign_.facts.environment);
    bool has_folder = false;
    request.write_up = [&, write_up = request.write_up](Finding& written, const auto&... rest) {
      Finding rated = written;
      mark_shrunk_if_known(rated);
      const auto has_it = [&](const Finding& each) { return is_one_fault(each, rated); };
      has_folder =
          has_folder || (std::ranges::none_of(findings_, has_it) && terms_.folders.claim(rated));
      if (!has_folder) return;
      std::tie(written.has_twin, written.fingerprint) = std::tie(rated.has_twin, rated.fingerprint);
      write_up(written, rest...);
    };
    if (!campaign_.cannot_fail_for(example) || !request.is_late()) {
      Words earlier;
      for (const int64_t index : example.earlier)
        earlier.push_back(terms_.run_state.line_of(index));
      finding = investigate(request, example, earlier, is_confirmed);
    }
    mark_shrunk_if_known(finding);
    if (finding.is_known() && campaign_.facts.fail_on != FailOn::any && request.is_late() &&
        !finding.has_reproduced) {
      finding.doubt.clear();
      finding.repro_outcome =
          "not run: triage had no time left for known issues; `dnnfuzz minimize` writes one";
    }
    // Its repro may have run clean, and then another case may have the folder.
    if (has_folder) terms_.folders.keep(finding);
    return finding;
  }

  /// One example may have failed by chance, or only after others, where the next fails alone.
  Finding first_finding(bool is_confirmed) {
    std::optional<Finding> best;
    for (const Result& example : bucket_.examples) {
      const bool is_listed = campaign_.known_faults->find(example) != nullptr;
      if (best && (terms_.stop() || best->doubt.empty() || (best->is_open && is_listed))) break;
      const Finding finding = examine(example, is_confirmed);
      if (!best || !outranks(*best, finding)) best = finding;
    }
    return best.value();
  }

  [[nodiscard]] bool fails_run() const {
    return std::ranges::any_of(findings_, [&](const Finding& finding) {
      return finding.doubt.empty() && campaign_.facts.fails_for(finding);
    });
  }

  bool could_fail_run(const Result& fault) {
    return !campaign_.cannot_fail_for(fault) &&
           (campaign_.facts.fail_on != FailOn::practical ||
            could_be_met(fault, campaign_.facts.environment, worker_));
  }

  /// Whether the case is one more of that finding. `is_thorough` also tries it with the cures.
  bool explains(const Finding& finding, const Result& fault, bool is_thorough) {
    const KnownIssue* issue = campaign_.known_faults->find(fault);
    if (fault.line == finding.original || (issue != nullptr && issue->id == finding.known_id))
      return true;
    if (is_thorough && !finding.is_practical &&
        could_be_met(fault, campaign_.facts.environment, worker_))
      return false;
    if (finding.fingerprint.is_direct() && !finding.is_known()) return true;
    // What fails now and then would seem to be cured by anything.
    if (finding.hits < finding.tries || !finding.earlier.empty() || finding.fields.empty())
      return !finding.is_known();
    const Case subject = parse_case(fault.line);
    if (!has_needs(subject, finding)) return false;
    const auto still_fails = [&](const Case& changed) {
      const std::optional<Result> result = try_case_(changed);
      return result && result->signature == fault.signature.without_nodes();
    };
    return !is_thorough || &subject.op() != &parse_case(finding.line).op() ||
           !find_uncured(subject, parse_case(finding.line), finding.fields,
                         {still_fails, terms_.stop});
  }

  /// Adds the case's fault to the findings, unless one of them has it. Gives that one.
  Finding& add_fault_of(const Result& fault) {
    Finding finding = examine(fault);
    finding.count = 0;
    const auto twin = std::ranges::find_if(
        findings_, [&](const Finding& each) { return is_one_fault(each, finding); });
    if (twin != findings_.end()) return *twin;
    if (const auto lesser = std::ranges::find(findings_, finding.key(), &Finding::key);
        lesser != findings_.end()) {
      finding.count = lesser->count;
      return *lesser = finding;
    }
    const bool is_distinct = finding.doubt.empty() && finding.is_minimal;
    return is_distinct || outranks(finding, findings_.front()) ? findings_.emplace_back(finding)
                                                               : findings_.front();
  }

  /// Each case of a bucket must be explained by one of its findings, or else it gets its own. That
  /// is never cut short while the verdict hangs on it.
  void explain_other_cases() {
    const Stopwatch stopwatch;
    int64_t fruitless = 0;
    const auto explain = [&](const Result& fault, int64_t cases) {
      const bool decides = !fails_run() && could_fail_run(fault);
      const bool has_time = terms_.seconds_left() > 0 && fruitless < 2;
      const bool is_thorough = decides || (has_time && stopwatch.seconds() < seconds_for_cures);
      auto owner = std::ranges::find_if(
          findings_, [&](const Finding& finding) { return explains(finding, fault, is_thorough); });
      if (owner == findings_.end() && !decides && !has_time) owner = findings_.begin();
      const size_t before = findings_.size();
      const bool is_explained = owner != findings_.end();
      (is_explained ? *owner : add_fault_of(fault)).count += cases;
      findings_.front().count -= cases;
      fruitless += !is_explained && findings_.size() == before ? 1 : 0;
    };
    const Finding first = findings_.front();
    if (!first.other_line.empty()) explain(example_of(first, first.other_line), 0);
    if (findings_.size() > 1) findings_.front().other_line.clear();
    const std::vector<Result>& examples = bucket_.examples;
    for (const Result& example : examples) explain(example, 1);
    // Each try of a hang takes a timeout.
    if (first.signature.verdict == Verdict::hang) return;
    for (const int64_t index : bucket_.indexes) {
      if (terms_.stop() || std::ranges::count(examples, index, &Result::index) > 0) continue;
      Result fault = example_of(unexamined(examples.front(), ""), terms_.run_state.line_of(index));
      fault.index = index;
      explain(fault, 1);
    }
  }

  const Bucket& bucket_;
  const InquiryTerms& terms_;
  const Campaign& campaign_;
  WorkerProcess worker_;  ///< for trying cures
  TryCase try_case_ = trying_on(worker_, worker_.options().settings);
  std::vector<Finding> findings_;
};

}  // namespace

bool FindingFolders::claim(Finding& finding) {
  const std::scoped_lock lock(mutex_);
  // Without a fingerprint, it would get its twin's name.
  if (finding.fingerprint.kind == Fingerprint::none && is_name_taken(finding))
    finding.fingerprint = needs_of(parse_case(finding.line));
  finding.has_twin = is_name_taken(finding);
  const auto [entry, is_free] = owners_.try_emplace(folder_of(finding), finding);
  if (!is_free && !outranks(finding, entry->second)) return false;
  entry->second = finding;
  return true;
}

void FindingFolders::keep(const Finding& finding) {
  const std::scoped_lock lock(mutex_);
  owners_[finding.folder.empty() ? folder_of(finding) : finding.folder] = finding;
}

bool FindingFolders::is_name_taken(const Finding& finding) const {
  const auto owner = owners_.find(folder_of(finding));
  return owner != owners_.end() && owner->second.key() != finding.key();
}

std::vector<Finding> findings_in(const Bucket& bucket, const InquiryTerms& terms,
                                 bool is_confirmed) {
  return Inquiry(bucket, terms).conduct(is_confirmed);
}

Finding awaiting(const Campaign& campaign, const Result& example) {
  Finding finding = unexamined(example, campaign.replay_prefix);
  finding.is_open = campaign.has_triage;
  finding.is_practical = is_practical(example.line, campaign.facts.environment);
  mark_if_known(campaign, example, finding);
  return finding;
}

Result example_of(const Finding& finding, const std::string& line) {
  Result example;
  example.index = -1;
  example.device = finding.device;
  example.line = line;
  example.verdict = finding.signature.verdict;
  example.signature = finding.signature;
  if (finding.fingerprint.kind != Fingerprint::needs) example.fingerprint = finding.fingerprint;
  example.tier = finding.tier;
  example.detail = finding.detail;
  example.site = finding.site;
  return example;
}

bool outranks(const Finding& left, const Finding& right) {
  return severity_of(left) > severity_of(right);
}

}  // namespace dnnfuzz
