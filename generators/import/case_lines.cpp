// Case lines themselves, so that a corpus can be imported again and a finding explained.
#include "generators/import/reader.h"
#include "generators/import/regex.h"
#include "reference/ops/parse.h"
#include "reference/ops/table.h"

namespace dnnfuzz::paste {
namespace {

std::string case_source() {
  Words names;
  for (const Op* op : all_ops()) names.push_back(RE2::QuoteMeta(op->name()));
  return R"((?i)^(?:[\w-]+:? +)?['`]?((?:)" + join(names, "|") +
         R"()(?: +[\w.]+=[\w.,:+-]+)+)['`]? *(?:#|$))";
}

class CaseLineReader : public Reader {
 public:
  explicit CaseLineReader(ImportResult& imported) : imported_(imported) {}

  void read(const Line& line) override {
    static const Regex pattern(case_source());
    if (trim(line.text).starts_with('#') || !pattern.is_in(line.body)) return;
    const Place place{"case lines", line.number};
    imported_.attempt(place,
                      [&] { imported_.add_run(place, parse_case(pattern.find(line.body).at(1))); });
  }

 private:
  ImportResult& imported_;
};

}  // namespace

void add_case_line_reader(Readers& readers, ImportResult& imported) {
  readers.push_back(std::make_unique<CaseLineReader>(imported));
}

}  // namespace dnnfuzz::paste
