#include "generators/import/import.h"

#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "generators/import/api_log.h"
#include "generators/import/clean.h"
#include "generators/import/lines.h"
#include "generators/import/reader.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

class Importer {
 public:
  Importer(const ImportOptions& options, ImportResult& imported)
      : options_(options), imported_(imported), log_(imported) {
    add_tensorflow_readers(readers_, imported);
    add_pytorch_readers(readers_, imported);
    add_xla_reader(readers_, imported);
    add_frontend_reader(readers_, imported);
    add_transformer_engine_reader(readers_, imported);
    add_plan_reader(readers_, imported);
    add_benchdnn_reader(readers_, imported, options.folder);
    add_case_line_reader(readers_, imported);
  }

  void read(std::istream& input) {
    LineReader lines(input);
    std::string storage;
    while (const auto raw = lines.next()) {
      const std::string_view line = clean(*raw, storage);
      if (options_.observe) options_.observe(line, lines.number());
      read_line(line, lines.number());
      if (imported_.is_full()) {
        throw InputError(fmt::format("line {}: more than the limit of {} distinct cases",
                                     lines.number(), case_limit));
      }
    }
  }

  void finish() {
    log_.finish();
    for (const auto& reader : readers_) reader->finish();
  }

 private:
  /// Notebooks and JSON loggers keep a whole traceback in one line, with its endings escaped.
  void read_line(std::string_view line, int64_t number) {
    for (size_t end = 0; end != std::string_view::npos; line.remove_prefix(end + 2)) {
      end = line.find("\\n");
      std::string_view part = line.substr(0, end);
      if (end != std::string_view::npos && part.ends_with("\\r")) part.remove_suffix(2);
      if (!part.empty() && !log_.read(part, number)) {
        const Line whole{part, without_prefix(part), number};
        for (const auto& reader : readers_) reader->read(whole);
      }
      if (end == std::string_view::npos) break;
    }
  }

  const ImportOptions& options_;
  ImportResult& imported_;
  ApiLog log_;
  Readers readers_;
};

std::string times(int64_t count) { return fmt::format("{} time{}", count, count == 1 ? "" : "s"); }

}  // namespace

Import import_stream(std::istream& input, const ImportOptions& options) {
  Import result{ImportResult(options.keeps_engines, options.listener)};
  Importer importer(options, result.imported);
  try {
    importer.read(input);
  } catch (const InputError& error) {
    result.stop = error.what();
  }
  importer.finish();
  return result;
}

Import import_file(const std::filesystem::path& path, ImportOptions options) {
  options.folder = path == "-" ? "" : path.parent_path();
  if (path == "-") return import_stream(std::cin, options);
  std::ifstream file(path, std::ios::binary);
  if (!file)
    throw InputError(fmt::format("{}: cannot read it: {}", path.string(), std::strerror(errno)));
  return import_stream(file, options);
}

std::string describe(const Tally& tally) {
  std::string text = fmt::format(
      "{}{}, {}line {} ({})", times(tally.count()), tally.runs == 0 ? ", never run" : "",
      tally.count() == 1 ? "" : "first at ", tally.first.line, tally.first.format);
  if (!tally.failure.empty()) text += fmt::format("; {}", tally.failure);
  return tally.assumed.empty() ? text : fmt::format("{}; assumed: {}", text, tally.assumed);
}

std::string describe(const std::string& cause, const Problem& problem) {
  return fmt::format("line {} ({}){}: {}", problem.first.line, problem.first.format,
                     problem.count == 1 ? "" : ", " + times(problem.count), cause);
}

}  // namespace dnnfuzz::paste
