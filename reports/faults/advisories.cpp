#include "reports/faults/advisories.h"

#include "reference/core/op.h"
#include "reference/core/tensor.h"

namespace dnnfuzz {
namespace {

Exposure by_ranges(const std::vector<VersionRange>& ranges, int64_t version) {
  if (version == 0 && !ranges.empty()) return Exposure::possible;
  return is_within(ranges, version) ? Exposure::certain : Exposure::none;
}

/// Each knob that `wanted` names must be set so.
bool is_engine(const std::string& wanted, const std::string& engine) {
  const Words demands = split(wanted, ',');
  const Words parts = split(engine, ',');
  return demands.front() == parts.front() &&
         std::ranges::all_of(demands, [&](const std::string& demand) {
           return std::ranges::count(parts, demand) > 0;
         });
}

Exposure by_engine(const Words& engines, const Environment& build, const Case& subject,
                   const std::string& engine) {
  if (engines.empty()) return Exposure::certain;
  if (engine.empty()) return Exposure::possible;
  if (std::ranges::any_of(engines,
                          [&](const std::string& each) { return is_engine(each, engine); }))
    return Exposure::certain;
  const bool may_come_first = !build.is_gpu_live && !subject.named_engine() &&
                              std::ranges::any_of(engines, [&](const std::string& each) {
                                return is_card_only(subject, each);
                              });
  return may_come_first ? Exposure::possible : Exposure::none;
}

/// Conditions compare, so a pattern holds somewhere in the ranges only if it does at an edge or
/// round one of its own numbers. A product that is held between two bounds is the exception.
std::optional<Extents> point_of(const CasePattern& pattern, const RangedLine& ranges) {
  const std::vector<Extents> sizes = ranges.sizes_round(pattern.numbers());
  std::vector<Case> samples;
  for (const Extents& point : ranges.points_along(sizes)) samples.push_back(ranges.at(point));
  if (!pattern.may_match_near(samples)) return std::nullopt;
  Extents counts;
  for (const Extents& each : sizes) counts.push_back(std::ssize(each));
  Extents places(sizes.size());
  do {
    Extents point;
    for (size_t range = 0; range < sizes.size(); ++range)
      point.push_back(sizes[range][to_size(places[range])]);
    if (pattern.matches(ranges.at(point))) return point;
  } while (advance(places, counts));
  return std::nullopt;
}

}  // namespace

bool is_newer_than_advisories(const Environment& build) {
  return build.target == TargetKind::cudnn &&
         version_of(build) > parse_versions(advisories_release).most;
}

Exposure exposure_of(const KnownIssue& issue, const Environment& build) {
  if (!issue.advisory || !issue.is_for(build) || !issue.applies_to_gpu(build.gpu))
    return Exposure::none;
  return std::min({issue.advisory->is_vague ? Exposure::possible : Exposure::certain,
                   by_ranges(issue.capabilities, capability_of(build)),
                   by_ranges(issue.cublas, cublas_of(build))});
}

Exposure exposure_of(const KnownIssue& issue, const Environment& build, const Case& subject,
                     const std::string& engine) {
  if (!issue.advisory || !issue.fits(subject)) return Exposure::none;
  return std::min(exposure_of(issue, build),
                  by_engine(issue.advisory->engines, build, subject, engine));
}

void add_advisory_points(const KnownIssues& issues, const RangedLine& ranges,
                         std::vector<Extents>& points) {
  std::vector<Case> subjects;
  for (const Extents& point : points) subjects.push_back(ranges.at(point));
  for (const KnownIssue& issue : issues) {
    for (size_t place = 0; issue.advisory && place < issue.patterns.size(); ++place) {
      const CasePattern& pattern = issue.patterns[place];
      const auto fits = [&](const Case& subject) { return pattern.matches(subject); };
      if (!pattern.has_op(subjects.front().op()) || std::ranges::any_of(subjects, fits)) continue;
      if (const std::optional<Extents> point = point_of(pattern, ranges)) {
        points.push_back(*point);
        subjects.push_back(ranges.at(*point));
      }
    }
  }
}

}  // namespace dnnfuzz
