// What `doctor` finds out about a machine. Each part adds its lines and reads the earlier ones'
// facts.
#pragma once

#include <filesystem>

#include "suites/harness/process/worker_process.h"
#include "suites/tools/diagnose/query.h"

namespace dnnfuzz::diagnose {

enum class Health : uint8_t { ok, warning, failed };

struct Checked {
  std::string check;
  Health health;
  std::string detail;
  std::string cure{};
};

struct Copy {
  std::filesystem::path library;
  std::string origin;
  Answers answers{};  ///< to the topic "version"

  [[nodiscard]] int64_t version() const { return answers.number("version"); }
  /// The CUDA release that it was built for, as major * 1000 + minor * 10.
  [[nodiscard]] int64_t cuda() const { return answers.number("cuda"); }
  [[nodiscard]] bool is_stand_in() const { return answers.number("stand_in") != 0; }
  /// Where its parts must lie.
  [[nodiscard]] std::filesystem::path folder() const;
  [[nodiscard]] std::string title() const;
};

struct Checkup {
  std::string hint;  ///< `--cudnn`
  WorkerOptions worker;

  std::vector<Checked> lines{};
  std::vector<Copy> copies{};
  std::optional<Copy> chosen{};
  Words cached{};         ///< the files of cuDNN in the loader's cache
  Answers driver{};       ///< to the topic "driver"
  std::string profile{};  ///< of the live GPU
  /// The convolution, where it ran and was faulty on an installation that is otherwise sound.
  std::string faulty_case{};

  void add(std::string check, Health health, std::string detail, std::string cure = "") {
    lines.push_back({std::move(check), health, std::move(detail), std::move(cure)});
  }
  /// With the chosen library's own search path, as a worker has it.
  [[nodiscard]] Answers ask(std::string topic, std::string subject) const;
  /// False when the options ask for no more than planning.
  [[nodiscard]] bool needs_gpu() const;
  [[nodiscard]] Health worst() const;
};

void check_copies(Checkup& checkup);
void check_parts(Checkup& checkup);
void check_needs(Checkup& checkup);
void check_gpu(Checkup& checkup);
void check_convolution(Checkup& checkup);
void save_profile(Checkup& checkup, const std::filesystem::path& path);

/// "12.8" for 12080.
std::string cuda_text(int64_t cuda);

std::string checkup_text(const Checkup& checkup);
std::string checkup_json(const Checkup& checkup);

}  // namespace dnnfuzz::diagnose
