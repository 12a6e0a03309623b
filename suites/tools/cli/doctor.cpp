#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "suites/tools/cli/commands.h"
#include "suites/tools/cli/fetch.h"
#include "suites/tools/diagnose/checkup.h"

namespace dnnfuzz::cli {
namespace {

/// The options of a run, but with no library yet: finding that is the first check.
WorkerOptions checked_options(Options options) {
  options.cudnn = "/proc/self/exe";  // any file will do, as nothing is loaded here
  return worker_options_of(options);
}

/// An older profile may be replaced, but a mistyped name must not cost the user a file.
void protect(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return;
  try {
    cudnn::load_profile(std::filesystem::absolute(path));
  } catch (const InputError&) {
    throw InputError("--save-profile: " + path + " exists and is no profile; name another file");
  }
}

}  // namespace

Exit doctor(const Options& options) {
  diagnose::answer_if_asked();
  if (!options.save_profile.empty() && !options.gpu.empty())
    throw InputError(
        "--save-profile reads a live GPU, and --gpu names a profile; give one of them");
  if (!options.save_profile.empty()) protect(options.save_profile);
  diagnose::Checkup checkup{fetched(options.cudnn), checked_options(options)};
  check_copies(checkup);
  if (checkup.chosen) {
    check_parts(checkup);
    check_needs(checkup);
  }
  check_gpu(checkup);
  if (checkup.chosen && checkup.chosen->version() > 0) check_convolution(checkup);
  if (!options.save_profile.empty()) save_profile(checkup, options.save_profile);
  if (!options.save_json.empty()) write_file(options.save_json, checkup_json(checkup));
  fmt::print("{}", options.json ? checkup_json(checkup) : checkup_text(checkup));
  return checkup.worst() == diagnose::Health::failed ? Exit::environment : Exit::clean;
}

}  // namespace dnnfuzz::cli
