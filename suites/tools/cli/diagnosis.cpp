#include "suites/tools/cli/diagnosis.h"

#include "reference/core/errors.h"

namespace dnnfuzz::cli {

std::string input_path(const Options& options) {
  if (options.subject.size() > 1)
    throw InputError("give one file; for several, join them: cat FILE... | dnnfuzz ... -");
  return options.subject.front();
}

std::string input_name(const Options& options) {
  return input_path(options) == "-" ? "standard input" : input_path(options);
}

void declare_diagnosis_commands(CommandLine& line) {
  const auto own = std::make_shared<DiagnosisOptions>();
  const auto with_own = [own](Exit (*verb)(const Options&, const DiagnosisOptions&)) {
    return [own, verb](const Options& options) { return verb(options, *own); };
  };
  const std::string file = "A log or a pasted error, or - for standard input";
  line.add_verb("import", with_own(import_cases),
                "Print the cases in cuDNN's API log, a framework's error or a benchdnn file",
                "api.log > shapes.txt")
      .positional("file", line.options.subject, file)
      .flag("--engines", own->keeps_engines, "Pin each case to the algorithm or engine that ran")
      .flag("--repeat", own->repeats, "Print each case as often as it ran, for bench's total");
  line.add_verb("explain", with_own(explain_paste),
                "Name the cause of a pasted failure and its cure, and try it here", "traceback.txt")
      .positional("file", line.options.subject, file)
      .option("--known", own->known, "FILE", "A list of known issues, beside the built-in one")
      .target_options()
      .without("--target");
  Verb& checking =
      line.add_verb("doctor", with_own(doctor), "Check this machine's cuDNN, driver and GPU",
                    "--cudnn ~/venv --save-profile gpu.json")
          .flag("--json", line.options.json, "One JSON object with every check")
          .option("--save-profile", own->save_profile, "FILE",
                  "Write this GPU's profile, for --gpu")
          .target_options();
  for (const char* name : {"--target", "--memory", "--work", "--fence", "--memory-pressure"})
    checking.without(name);
}

}  // namespace dnnfuzz::cli
