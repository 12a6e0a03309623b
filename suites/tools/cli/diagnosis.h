// The verbs that start from a user's failure.
#pragma once

#include "suites/tools/cli/command_line.h"

namespace dnnfuzz::cli {

struct DiagnosisOptions {
  bool keeps_engines = false;
  bool repeats = false;
  Words known;
  std::string save_profile;
};

void declare_diagnosis_commands(CommandLine& line);

Exit import_cases(const Options& options, const DiagnosisOptions& own);
Exit explain_paste(const Options& options, const DiagnosisOptions& own);
Exit doctor(const Options& options, const DiagnosisOptions& own);

/// The one file that a verb was given, and its name in messages. Throws InputError.
std::string input_path(const Options& options);
std::string input_name(const Options& options);

}  // namespace dnnfuzz::cli
