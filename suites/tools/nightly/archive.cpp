#include "suites/tools/nightly/archive.h"

#include <fmt/chrono.h>

#include "reference/core/files.h"
#include "reports/view/page/formats.h"

namespace dnnfuzz::nightly {
namespace {

namespace fs = std::filesystem;

fs::path claimed(const fs::path& folder) {
  if (std::error_code ignored; !fs::exists(folder / nights_file, ignored)) claim_folder(folder);
  return folder;
}

std::string name_for_now() {
  return fmt::format("{:%Y%m%d-%H%M%S}", fmt::gmtime(std::time(nullptr)));
}

void link_latest(const fs::path& folder, const std::string& name) {
  fs::create_directories(folder / "nights" / name);
  const fs::path link = folder / (std::string("latest") + draft_ending);
  fs::remove(link);
  fs::create_directory_symlink(fs::path("nights") / name, link);
  fs::rename(link, folder / "latest");
}

void write_pages(const Page& page, const fs::path& folder, const fs::path& own) {
  write_file(folder / "report.html", page_html(page, "nights/" + own.filename().string() + "/"));
  write_file(own / "report.html", page_html(page));
  write_file(own / "report.md", page_markdown(page));
  write_file(own / "junit.xml", page_junit(page));
}

}  // namespace

Archive::Archive(const fs::path& folder, int64_t nights_kept)
    : folder_(claimed(folder)), lock_(folder), nights(read_nights(folder / nights_file)) {
  nights.nights.push_back(
      {.name = new_name(),
       .next_test = nights.nights.empty() ? "" : nights.nights.back().next_test});
  // Before anything is written, so that a full disk can get well.
  prune(nights_kept);
  write_file(folder_ / nights_file, nights_json(nights));
  link_latest(folder_, tonight().name);
}

std::string Archive::new_name() const {
  const std::string time = name_for_now();
  Night night{time};
  for (int copy = 2; std::ranges::count(nights.nights, night.name, &Night::name) > 0 ||
                     fs::exists(folder_of(night));
       ++copy)
    night.name = fmt::format("{}-{}", time, copy);
  return night.name;
}

/// Only the folders that the record names, and never the one that tonight is compared with.
void Archive::prune(int64_t nights_kept) const {
  const Night* good = nights.last_good();
  for (int64_t place = 0; place < std::ssize(nights.nights) - nights_kept; ++place) {
    const Night& night = nights.nights[to_size(place)];
    if (&night != good) fs::remove_all(folder_of(night));
  }
}

/// A link to a folder that has been pruned would be dead.
std::set<std::string> Archive::files_to_link() const {
  std::set<std::string> files;
  const auto add = [&](const std::string& path) {
    if (std::error_code ignored; fs::exists(folder_of(nights.nights.back()) / path, ignored))
      files.insert(path);
  };
  for (const NightStep& step : nights.nights.back().steps) {
    add(step.name + ".log");
    add(step.name + "/report.html");
  }
  for (const Night& night : nights.nights) add("../" + night.name + "/report.html");
  return files;
}

Page Archive::publish(NightDetails details) {
  details.files = files_to_link();
  write_file(folder_ / nights_file, nights_json(nights));
  Page page = night_page(nights, details);
  write_pages(page, folder_, folder_of(tonight()));
  return page;
}

Page publish_false_start(const fs::path& folder, const NightDetails& details,
                         const std::string& cause) {
  constexpr const char* name = "not-started";
  Page page = night_page(
      {.nights = {{name_for_now(), "incomplete", "it could not start: " + cause}}, .sightings = {}},
      details);
  std::erase_if(page.facts, [](const Fact& fact) { return fact.label == "folder"; });
  try {
    if (!fs::exists(folder / nights_file) || !fs::exists(folder / "nights")) return page;
    const FolderLock lock(folder);
    // Removing works on a full disk too.
    fs::remove(folder / "report.html");
    fs::remove(folder / "latest");
    link_latest(folder, name);
    write_pages(page, folder, folder / "nights" / name);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "The night's page could not be written: {}\n", error.what());
  }
  return page;
}

std::optional<fs::path> night_in(const fs::path& folder) {
  std::error_code ignored;
  const fs::path night = fs::exists(folder / nights_file, ignored) ? folder / "latest" : folder;
  const bool is_one =
      fs::exists(night / "junit.xml", ignored) &&
      fs::exists(fs::canonical(night, ignored) / ".." / ".." / nights_file, ignored);
  return is_one ? std::optional(night) : std::nullopt;
}

}  // namespace dnnfuzz::nightly
