// The report of the latest night, with the trend over those before it.
#pragma once

#include "reports/store/nights.h"
#include "reports/view/page/page.h"

namespace dnnfuzz {

/// Something that one of tonight's steps saw.
struct Observation {
  PageEntry entry;  ///< its title is the signature
  bool fails = false;
  bool is_confirmed = true;
  bool is_news = false;  ///< it fails nothing, and no earlier night has seen it
  bool is_known = false;
};

/// What tonight's page shows beyond the record of all nights.
struct NightDetails {
  std::string command;
  Words tested;
  Words untested;
  Words stale_issues;
  std::vector<ModelVerdict> models;
  std::vector<Observation> observations;
  std::vector<TimePoint> timings;                   ///< against the last good night
  std::map<std::string, std::string> slower_steps;  ///< by name; confirmed by repeats
  Words doubtful_steps;                             ///< slower twice, and not in the repeats
  std::set<std::string> files;  ///< that the page may link to, from the night's folder
};

/// The faults that tonight is the first to be without, after an upgrade.
Words newly_gone(const Nights& nights);

Page night_page(const Nights& nights, const NightDetails& details);

/// The part of that page that fits a message or a screen, with the news first.
Page night_summary(Page page);

}  // namespace dnnfuzz
