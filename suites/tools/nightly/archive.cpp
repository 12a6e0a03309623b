#include "suites/tools/nightly/archive.h"

#include <fmt/chrono.h>

#include "reference/core/files.h"
#include "reports/render/formats.h"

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
  const std::string html = page_html(page);
  write_file(folder / "report.html", html);
  write_file(own / "report.html", html);
  write_file(own / "report.md", page_markdown(page));
  write_file(own / "junit.xml", page_junit(page));
}

}  // namespace

Archive::Archive(const fs::path& folder, int64_t nights_kept)
    : folder_(claimed(folder)), lock_(folder), nights(read_nights(folder / nights_file)) {
  nights.nights.push_back({new_name()});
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

Page Archive::publish(const NightDetails& details) {
  write_file(folder_ / nights_file, nights_json(nights));
  Page page = night_page(nights, details);
  write_pages(page, folder_, folder_of(tonight()));
  return page;
}

void publish_false_start(const fs::path& folder, const NightDetails& details,
                         const std::string& cause) {
  constexpr const char* name = "not-started";
  try {
    if (!fs::exists(folder / nights_file) || !fs::exists(folder / "nights")) return;
    const FolderLock lock(folder);
    // Removing works on a full disk too.
    fs::remove(folder / "report.html");
    fs::remove(folder / "latest");
    link_latest(folder, name);
    Page page =
        night_page({.nights = {{name_for_now(), "incomplete", "it could not start: " + cause}},
                    .sightings = {}},
                   details);
    std::erase_if(page.facts, [](const Fact& fact) { return fact.label == "folder"; });
    write_pages(page, folder, folder / "nights" / name);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "The night's page could not be written: {}\n", error.what());
  }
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
