#include "suites/harness/triage/repro_commands.h"

#include <fmt/core.h>

#include "reference/core/files.h"
#include "reports/faults/buckets.h"
#include "reports/view/text/build_script.h"
#include "suites/cudnn/locate.h"

namespace dnnfuzz {
namespace {

namespace fs = std::filesystem;

/// The wheel and the bundle have those of their own oneDNN.
std::string onednn_headers() {
  const fs::path own = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "include";
  std::error_code ignored;
  return fs::exists(own / "oneapi/dnnl", ignored) ? own.string() : DNNFUZZ_ONEDNN_HEADERS;
}

/// With `places`, which lead to the headers and the libraries.
Words compiling(Words arguments, const fs::path& source, const fs::path& program,
                const Words& places) {
  arguments.insert(arguments.end(), {"-std=c++17", "-pthread", source, "-o", program});
  for (const std::string& place : places) {
    if (std::ranges::count(arguments, place) == 0) arguments.push_back(place);
  }
  // What those libraries need in turn is the loader's business.
  arguments.insert(arguments.end(), {"-ldl", "-Wl,--allow-shlib-undefined"});
  return arguments;
}

Words libraries_of(const Environment& environment) {
  Words libraries = environment.link_libraries;
  // The real library goes last, behind every test double that takes over some of its functions.
  if (environment.target == TargetKind::stand_in)
    std::rotate(libraries.begin() + 1, libraries.begin() + 2, libraries.end());
  return libraries;
}

std::string shell_line(Words words) {
  for (std::string& word : words) word = shell_quote(word);
  return join(words, " ");
}

std::string running(const Environment& environment, const std::string& variables,
                    const std::string& program, Words launcher) {
  launcher.push_back("./" + program);
  return (environment.target == TargetKind::onednn ? "OMP_NUM_THREADS=1 " : "") + variables +
         shell_line(launcher);
}

}  // namespace

Words compiler_command() { return split(trim(from_environment("CXX", "c++")), ' '); }

Words build_arguments(const Environment& environment, const fs::path& source,
                      const fs::path& program) {
  const Words folders = environment.target == TargetKind::onednn
                            ? Words{onednn_headers()}
                            : cudnn::header_folders(environment.link_libraries.at(
                                  environment.target == TargetKind::stand_in ? 1 : 0));
  Words places;
  for (const std::string& folder : folders) {
    if (!folder.empty() && folder != "/usr/include") places.push_back("-I" + folder);
  }
  std::ranges::copy(libraries_of(environment), std::back_inserter(places));
  return compiling(compiler_command(), source, program, places);
}

std::string local_build_line(const Environment& environment, const std::string& program,
                             const fs::path& sources) {
  return shell_line(build_arguments(environment, sources / (program + ".cpp"), program));
}

std::string local_run_line(const Environment& environment, const std::string& program,
                           const Words& launcher) {
  const std::string path = shell_quote(cudnn::search_path_for(environment.library));
  return running(environment, fmt::format("LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH ", path), program,
                 launcher);
}

std::string portable_build_line(const Environment& environment, const std::string& program) {
  Words places;
  for (const fs::path library : libraries_of(environment)) {
    // Every installation has libcudnn.so.9, and only some have libcudnn.so.9.19.0.
    const std::string name = library.filename();
    const size_t ending = name.find(".so.");
    const size_t minor = ending == std::string::npos ? ending : name.find('.', ending + 4);
    // The wheel's copy of oneDNN has a checksum in its name.
    places.push_back(name.starts_with("libdnnl-") ? "-ldnnl" : "-l:" + name.substr(0, minor));
  }
  return shell_line(compiling({"c++"}, program + ".cpp", program, places));
}

std::string portable_run_line(const Environment& environment, const std::string& program,
                              Words launcher) {
  for (std::string& word : launcher) word = fs::path(word).filename();
  return running(environment, "", program, launcher);
}

void write_local_script(const fs::path& run_folder, const std::string& ticket,
                        const std::vector<ReproProgram>& programs, const std::string& run_line) {
  const fs::path script = local_script_of(ticket);
  const fs::path sources = fs::path(ticket).lexically_relative(script.parent_path());
  std::string text = script_opening;
  for (const auto& [environment, name] : programs)
    text += fmt::format("[ -e {0} ] && [ {0} -nt {1} ] || {2} || exit 2\n", name,
                        shell_quote((sources / (name + ".cpp")).string()),
                        local_build_line(environment, name, sources));
  fs::create_directories(run_folder / script.parent_path());
  write_file(run_folder / script, text + script_closing(run_line));
}

}  // namespace dnnfuzz
