// The commands that build and run a repro. Those with this machine's paths stay out of the
// finding's folder, which is sent away.
#pragma once

#include <filesystem>

#include "reference/core/environment.h"

namespace dnnfuzz {

/// $CXX, or else c++.
Words compiler_command();

/// The compiler and its arguments, with this machine's headers and libraries.
Words build_arguments(const Environment& environment, const std::filesystem::path& source,
                      const std::filesystem::path& program);

/// Shell commands for this machine. They build `sources`/PROGRAM.cpp into the current folder, and
/// run it there on this library, under the launcher if there is one.
std::string local_build_line(const Environment& environment, const std::string& program,
                             const std::filesystem::path& sources = "");
std::string local_run_line(const Environment& environment, const std::string& program,
                           const Words& launcher = {});

/// The same for any machine whose compiler and loader find the library.
std::string portable_build_line(const Environment& environment, const std::string& program);
std::string portable_run_line(const Environment& environment, const std::string& program,
                              Words launcher = {});

struct ReproProgram {
  Environment environment;
  std::string name;  ///< of its source, without the ending
};

/// Writes a script into the run's `local` folder that builds the programs of the folder `ticket`,
/// such as "findings/NAME", and then runs the line.
void write_local_script(const std::filesystem::path& run_folder, const std::string& ticket,
                        const std::vector<ReproProgram>& programs, const std::string& run_line);

}  // namespace dnnfuzz
