// Every cuDNN on the machine, which of them wins, and whether one gets in another's way.
#include <fmt/core.h>

#include <set>

#include "reference/core/errors.h"
#include "suites/cudnn/locate.h"
#include "suites/tools/diagnose/checkup.h"
#include "suites/tools/diagnose/clues.h"

namespace dnnfuzz::diagnose {
namespace {

namespace fs = std::filesystem;

bool is_same(const fs::path& left, const fs::path& right) {
  std::error_code ignored;
  return fs::equivalent(left, right, ignored);
}

void add_copy(Checkup& checkup, const cudnn::Installation& found) {
  if (std::ranges::any_of(checkup.copies,
                          [&](const Copy& copy) { return is_same(copy.library, found.library); }))
    return;
  checkup.copies.push_back(
      {found.library, found.origin,
       run_query({"version", found.library, cudnn::loader_path_for(found.library)},
                 checkup.worker.timeout)});
}

void choose(Checkup& checkup) {
  try {
    const fs::path library = cudnn::locate_library(checkup.hint);
    add_copy(checkup, {library, checkup.hint.empty() ? cudnn::origin_of(library) : "--cudnn"});
    checkup.chosen = checkup.copies.front();
  } catch (const EnvironmentError& error) {
    checkup.add("cudnn", Health::failed, error.what(),
                "install the cuDNN for your CUDA release, as with `pip install nvidia-cudnn-cu12` "
                "or --cudnn latest, or name the one you have with --cudnn");
  }
}

void list_copy(Checkup& checkup, const Copy& copy) {
  const bool wins = checkup.chosen && &copy == &checkup.copies.front();
  const std::string detail = fmt::format("{} at {} ({}){}", copy.title(), copy.library.string(),
                                         copy.origin, wins ? "; this one wins" : "");
  if (copy.answers.error.empty()) return checkup.add("cudnn", Health::ok, detail);
  checkup.add("cudnn", wins ? Health::failed : Health::warning,
              detail + ", but it is broken: " + copy.answers.error,
              cure_for(copy.answers.error, "install this cuDNN again, or remove it"));
}

/// Frameworks that bring no copy ask the loader for libcudnn.so.N, and may get another than ours.
void check_bare_name(Checkup& checkup, int64_t major) {
  const std::string name = fmt::format("libcudnn.so.{}", major);
  const Answers answers = run_query({"version", name}, checkup.worker.timeout);
  const Copy loaded{answers.text("file"), "", answers};
  if (loaded.library.empty()) {
    return checkup.add("loader", Health::ok,
                       name + " is not on the loader's path, so a program must know where it is");
  }
  const std::string detail = fmt::format("a program that asks for {} gets {}, at {}", name,
                                         loaded.title(), loaded.library.string());
  const auto newer = std::ranges::find_if(checkup.copies, [&](const Copy& copy) {
    return copy.version() / 10000 == major && copy.version() > loaded.version();
  });
  if (newer == checkup.copies.end()) return checkup.add("loader", Health::ok, detail);
  checkup.add("loader", Health::warning,
              fmt::format("{}, and not the newer {}", detail, newer->title()),
              fmt::format("if a framework finds its cuDNN too old, put {} first in "
                          "LD_LIBRARY_PATH, or remove the older copy",
                          newer->folder().string()));
}

/// LD_LIBRARY_PATH comes before a library's own folder when it loads its parts.
void check_shadowing(Checkup& checkup, const Copy& copy) {
  const Words folders = cudnn::loader_folders();
  const bool may_be_shadowed = std::ranges::any_of(folders, [&](const std::string& folder) {
    return !is_same(folder, copy.folder()) && !cudnn::parts_in(folder).empty();
  });
  if (!may_be_shadowed || copy.is_stand_in()) return;
  const Answers answers = run_query({"parts", copy.library}, checkup.worker.timeout);
  Words loaded = answers.all("part");
  loaded.push_back(copy.library);
  for (const fs::path part : loaded) {
    if (is_same(part, copy.folder() / part.filename())) continue;
    // Only the active environment's copy is one that a program from this shell is sure to load.
    const bool is_in_use = copy.origin.find("active") != std::string::npos;
    return checkup.add(
        "loader", is_in_use ? Health::failed : Health::warning,
        fmt::format(
            "a program that loads {} from this shell gets a mix: LD_LIBRARY_PATH gives it {}",
            copy.library.string(), part.string()),
        fmt::format("take {} out of LD_LIBRARY_PATH, or remove one of the two copies",
                    part.parent_path().string()));
  }
}

}  // namespace

void check_copies(Checkup& checkup) {
  choose(checkup);
  checkup.cached = cached_libraries(checkup.worker.timeout);
  for (const cudnn::Installation& found : cudnn::find_installations(checkup.cached))
    add_copy(checkup, found);
  std::set<int64_t> majors;
  for (const Copy& copy : checkup.copies) {
    list_copy(checkup, copy);
    if (copy.version() > 0) majors.insert(copy.version() / 10000);
  }
  for (const int64_t major : majors) check_bare_name(checkup, major);
  for (const Copy& copy : checkup.copies) check_shadowing(checkup, copy);
}

}  // namespace dnnfuzz::diagnose
