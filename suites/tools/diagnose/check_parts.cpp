// Whether the chosen cuDNN is whole and of one version, and has the libraries that it loads.
#include <fmt/core.h>

#include <set>

#include "suites/cudnn/locate.h"
#include "suites/tools/diagnose/checkup.h"
#include "suites/tools/diagnose/clues.h"

namespace dnnfuzz::diagnose {
namespace {

namespace fs = std::filesystem;

constexpr const char* reinstall =
    "remove every libcudnn file from that folder and install one version whole";

/// Those that every release of the major version has.
Words required_parts(int64_t major) {
  if (major == 8) return {"ops_infer", "ops_train", "cnn_infer", "cnn_train"};
  return {"graph", "ops", "cnn", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
}

/// The parts that the loader would take from elsewhere, because the folder lacks them.
std::map<std::string, fs::path> strangers_of(const Checkup& checkup, const std::string& ending) {
  Words files;
  for (const std::string& folder : cudnn::loader_folders())
    std::ranges::copy(cudnn::parts_in(folder), std::back_inserter(files));
  files.insert(files.end(), checkup.cached.begin(), checkup.cached.end());
  std::map<std::string, fs::path> strangers;
  for (const fs::path file : files) {
    const std::string name = file.filename();
    std::error_code ignored;
    if (name.starts_with("libcudnn_") && name.ends_with(ending) &&
        !fs::exists(checkup.chosen->folder() / name, ignored))
      strangers.emplace(name, file);
  }
  return strangers;
}

Words faults_of(const Checkup& checkup, const Answers& answers,
                const std::map<std::string, fs::path>& strangers, const std::string& ending) {
  const Copy& copy = *checkup.chosen;
  Words faults;
  for (const std::string& part : required_parts(copy.version() / 10000)) {
    const std::string name = fmt::format("libcudnn_{}{}", part, ending);
    std::error_code ignored;
    if (fs::exists(copy.folder() / name, ignored)) continue;
    faults.push_back(fmt::format("{} is missing{}", name,
                                 strangers.contains(name)
                                     ? ", so the loader would take " + strangers.at(name).string()
                                     : ""));
  }
  const Words refusals = answers.all("refusal");
  if (!refusals.empty()) faults.push_back("its sub-libraries are mixed or broken: " + refusals[0]);
  if (!answers.error.empty()) faults.push_back(answers.error);
  return faults;
}

/// No version check covers the engines and the heuristics, but links may give a mix away.
Words true_folders(const Copy& copy, const std::string& ending) {
  std::set<std::string> folders;
  for (const std::string& part : cudnn::parts_in(copy.folder())) {
    std::error_code ignored;
    if (part.ends_with(ending)) folders.insert(fs::weakly_canonical(part, ignored).parent_path());
  }
  return {folders.begin(), folders.end()};
}

struct Need {
  std::string check;
  std::string library;
  std::string function;
  Health without;
  std::string consequence;
  std::string cure;
};

std::string wheel(const char* name, int64_t major) {
  return major >= 13 ? fmt::format("'nvidia-{}=={}.*'", name, major)
                     : fmt::format("nvidia-{}-cu{}", name, major);
}

std::vector<Need> needs_of(const Copy& copy) {
  std::vector<Need> needs;
  // A library that did not load has told no version, and zlib is the one need that can cause that.
  if (copy.version() == 0 || copy.version() >= 80300) {
    needs.push_back({"zlib", "libz.so.1", "inflate", Health::failed, "cuDNN's parts cannot load",
                     "install zlib (zlib1g on Debian and Ubuntu)"});
  }
  const int64_t major = copy.cuda() / 1000;
  if (copy.version() < 80000 || major < 11) return needs;
  const std::string cure =
      "install CUDA {0}'s, as with `pip install {1}`, or take the cuDNN that is "
      "built for the CUDA you have";
  needs.push_back({"cublaslt", fmt::format("libcublasLt.so.{}", major), "cublasLtCreate",
                   Health::failed, "cuDNN aborts the process when an engine needs it",
                   fmt::format(fmt::runtime(cure), major, wheel("cublas", major))});
  needs.push_back({"nvrtc", major == 11 ? "libnvrtc.so.11.2" : fmt::format("libnvrtc.so.{}", major),
                   "nvrtcGetCUBIN", Health::warning,
                   "engines that compile at run time, as for fusions and attention, are lost",
                   fmt::format(fmt::runtime(cure), major, wheel("cuda-nvrtc", major))});
  return needs;
}

}  // namespace

void check_parts(Checkup& checkup) {
  const Copy& copy = *checkup.chosen;
  if (copy.version() == 0) return;
  if (copy.version() < 80000) return checkup.add("parts", Health::ok, "cuDNN 7 is one file");
  const std::string ending = fmt::format(".so.{}", copy.version() / 10000);
  const std::string folder = copy.folder();
  const auto strangers = strangers_of(checkup, ending);
  const Answers answers = checkup.ask("parts", copy.library);
  if (const Words faults = faults_of(checkup, answers, strangers, ending); !faults.empty()) {
    return checkup.add("parts", Health::failed,
                       fmt::format("in {}, {}", folder, join(faults, "; ")),
                       cure_for(answers.error, reinstall));
  }
  checkup.add("parts", Health::ok,
              fmt::format("{} has its sub-libraries, and their version checks pass", folder));
  if (const Words folders = true_folders(copy, ending); folders.size() > 1) {
    checkup.add("parts", Health::warning,
                "they may be mixed, being links into " + join(folders, " and "), reinstall);
  }
  for (const auto& [name, file] : strangers) {
    checkup.add("parts", Health::warning,
                fmt::format("{} lacks {}; if this cuDNN asks for it, it gets {}, of another "
                            "installation",
                            folder, name, file.string()),
                "on SUBLIBRARY_VERSION_MISMATCH, remove that other installation from the loader's "
                "path, or use its version throughout");
  }
}

void check_needs(Checkup& checkup) {
  for (const Need& need : needs_of(*checkup.chosen)) {
    const Answers answers = checkup.ask("need", need.library + " " + need.function);
    if (answers.error.empty()) {
      checkup.add(need.check, Health::ok, answers.text("file"));
    } else {
      checkup.add(need.check, need.without, answers.error + "; without it " + need.consequence,
                  need.cure);
    }
  }
}

}  // namespace dnnfuzz::diagnose
