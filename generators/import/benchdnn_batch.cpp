// benchdnn's command lines and batch files: options hold until they are changed or reset, a list of
// values stands for each of them, and `--batch` reads another file in place.
#include <fmt/core.h>

#include <fstream>
#include <utility>

#include "generators/import/benchdnn.h"
#include "generators/import/clean.h"
#include "generators/import/lines.h"
#include "generators/import/reader.h"
#include "generators/import/regex.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_combinations = 4096;
constexpr size_t deepest_batch = 16;
constexpr int64_t most_batches = 10'000;
constexpr size_t longest_token = 4096;
constexpr size_t most_commented_lines = 200;

bool is_problem(std::string_view token) {
  static const Regex problem(
      R"(^(?:(?:g|mb|[io]c|[iokspd][dhw])\d+_*)*ic\d+_*(?:[iokspde][cdhwp]|n|$))");
  return problem.is_in(token);
}

std::vector<BenchdnnOptions> combinations_of(const BenchdnnOptions& lists) {
  std::vector<BenchdnnOptions> all{{}};
  for (const auto& [name, list] : lists) {
    // Attributes are left out of a case, so it is enough to know that there are some.
    const Words values = name.starts_with("attr-") ? Words{list} : split(list, ',');
    if (all.size() * values.size() > most_combinations)
      throw InputError(fmt::format("its options make more than {} problems", most_combinations));
    std::vector<BenchdnnOptions> longer;
    for (const BenchdnnOptions& start : all) {
      for (const std::string& value : values) longer.emplace_back(start)[name] = value;
    }
    all = std::move(longer);
  }
  return all;
}

class BenchdnnReader : public Reader {
 public:
  BenchdnnReader(ImportResult& imported, const std::optional<fs::path>& folder)
      : imported_(imported) {
    if (folder) folders_.push_back(*folder);
  }

  void read(const Line& line) override {
    static const Regex relevant(R"(--[a-z]|ic\d)");
    if (continued_.empty() && !relevant.is_in(line.body)) return;
    place_.line = line.number;
    if (!contains(line.text.substr(0, line.text.size() - line.body.size()), "#")) {
      read_text(line.body);
    } else if (commented_.size() < most_commented_lines) {
      commented_.emplace_back(line.body.substr(0, longest_token), line.number);
    }
  }

  /// A batch file keeps problems that are switched off behind '#', but a paste may be all behind
  /// it.
  void finish() override {
    if (has_work_) return;
    is_commented_ = true;
    for (const auto& [text, number] : commented_) {
      place_.line = number;
      read_text(text);
    }
  }

 private:
  void read_text(std::string_view text) {
    static const Regex token_pattern(R"([^\s`'"][^\s`']*)");
    static const Regex whole_command(R"(__REPRO:|benchdnn(?:\.exe)? +-)");
    // Other programs have a --batch and a --dir too.
    is_in_command_ = text.starts_with("--") || !continued_.empty() || whole_command.is_in(text) ||
                     (is_in_command_ && was_continued_);
    if (whole_command.is_in(text)) options_.clear();
    was_continued_ = trim(text).ends_with('\\');
    for (auto found = token_pattern.take(text); !found.empty() && !found[0].starts_with('#');
         found = token_pattern.take(text)) {
      std::string token = std::exchange(continued_, "").append(found[0].substr(0, longest_token));
      const bool is_cut = token.ends_with('\\');
      if (is_cut) token.pop_back();
      // A backslash joins a list to the next line.
      if ((is_cut || was_continued_) && token.ends_with(',') && token.size() < longest_token) {
        continued_ = token;
      } else if (token.starts_with("--") || contains(token, "ic")) {
        imported_.attempt(place_, [&] { read_token(token); });
      }
    }
  }

  void read_token(const std::string& token) {
    static const Regex spatial(R"(i[dhw]\d|_n")");
    static const Regex driver(
        "^--(conv|deconv|pool|bnorm|lrn|ip|gnorm|lnorm|matmul|resampling|rnn|softmax|eltwise)$");
    static const Regex option(
        "^--(dir|dt|cfg|[swd]?tag|mb|alg|flags|batch|attr-(?:post-ops|scales|zero-points))=(.*)");
    // With no driver and no spatial size, a word such as ic50 is more likely prose.
    const bool is_plausible = options_.contains("driver") || spatial.is_in(token);
    if (is_plausible && is_problem(token)) return add_problem(token);
    if (const auto name = driver.group(token)) {
      options_ = {{"driver", *name}};
      is_in_command_ = true;
    }
    if (token == "--reset")
      std::erase_if(options_, [](const auto& entry) { return entry.first != "driver"; });
    const auto found = option.find(token);
    if (found.empty()) return;
    if (found[1] != "batch") {
      options_[std::string(found[1])] = found[2];
    } else if (is_in_command_ && !parse_integer(found[2])) {
      read_batch(found[2]);
    }
  }

  void add_problem(const std::string& descriptor) {
    has_work_ = has_work_ || !is_commented_;
    for (const BenchdnnOptions& options : combinations_of(options_)) {
      imported_.attempt(place_, [&] {
        CaseBuilder builder = read_benchdnn_problem(descriptor, options);
        if (is_commented_) builder.assume("the '#' in front is no comment");
        imported_.add_run(place_, builder);
      });
    }
  }

  /// Its problems are counted at the line of the input that led to it.
  void read_batch(const fs::path& name) {
    has_work_ = has_work_ || !is_commented_;
    const auto folder = std::find_if(folders_.rbegin(), folders_.rend(), [&](const fs::path& each) {
      std::error_code ignored;
      return fs::is_regular_file(each / name, ignored);
    });
    if (folder == folders_.rend())
      throw InputError("the batch file " + excerpt(name.string()) + " is not beside the input");
    const fs::path path = (*folder / name).lexically_normal();
    if (std::ranges::count(batches_, path) > 0 || batches_.size() == deepest_batch ||
        ++batches_read_ > most_batches)
      throw InputError("the batch file " + excerpt(name.string()) + " is included without end");
    std::ifstream file(path, std::ios::binary);
    if (!file) throw InputError("the batch file " + excerpt(name.string()) + " cannot be read");
    batches_.push_back(path);
    folders_.push_back(path.parent_path());
    imported_.attempt(place_, [&] {
      LineReader lines(file);
      std::string storage;
      while (const auto line = lines.next()) read_text(trim(clean(*line, storage)));
    });
    folders_.pop_back();
    batches_.pop_back();
    is_in_command_ = true;
  }

  ImportResult& imported_;
  Place place_{"benchdnn"};
  BenchdnnOptions options_;
  std::string continued_;
  bool was_continued_ = false;
  bool is_in_command_ = false;
  std::vector<fs::path> folders_;
  std::vector<fs::path> batches_;
  int64_t batches_read_ = 0;
  bool has_work_ = false;
  bool is_commented_ = false;
  std::vector<std::pair<std::string, int64_t>> commented_;
};

}  // namespace

void add_benchdnn_reader(Readers& readers, ImportResult& imported,
                         const std::optional<fs::path>& folder) {
  readers.push_back(std::make_unique<BenchdnnReader>(imported, folder));
}

}  // namespace dnnfuzz::paste
