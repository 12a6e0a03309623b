// The reader of one format. All of them see every line, so a paste may mix formats.
#pragma once

#include <filesystem>
#include <memory>

#include "generators/import/import_result.h"

namespace dnnfuzz::paste {

struct Line {
  std::string_view text;
  std::string_view body;  ///< without its prefix
  int64_t number;
};

class Reader {
 public:
  virtual ~Reader() = default;

  virtual void read(const Line& line) = 0;
  virtual void finish() {}
};

using Readers = std::vector<std::unique_ptr<Reader>>;

void add_tensorflow_readers(Readers& readers, ImportResult& imported);
void add_pytorch_readers(Readers& readers, ImportResult& imported);
void add_xla_reader(Readers& readers, ImportResult& imported);
void add_frontend_reader(Readers& readers, ImportResult& imported);
void add_transformer_engine_reader(Readers& readers, ImportResult& imported);
void add_plan_reader(Readers& readers, ImportResult& imported);
/// `--batch` files are looked for in `folder`; with none they are not read.
void add_benchdnn_reader(Readers& readers, ImportResult& imported,
                         const std::optional<std::filesystem::path>& folder);
void add_case_line_reader(Readers& readers, ImportResult& imported);

}  // namespace dnnfuzz::paste
