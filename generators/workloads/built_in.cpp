#include "generators/workloads/built_in.h"

#include <fmt/core.h>

#include <map>

#include "reference/core/errors.h"
#include "reference/core/op.h"
#include "reference/ops/parse.h"
#include "reference/ops/spellings.h"

namespace dnnfuzz {
namespace {

constexpr int64_t largest_batch = 1'000'000;
constexpr std::string_view llama = "llama-8b";

/// Each is captured in f16. Its first line is its title, and its second has its defaults.
const std::map<std::string, std::string>& files() {
  static const std::map<std::string, std::string> texts{
#include "workloads.inc"
  };
  return texts;
}

/// Gives a served model the sizes that vary from call to call. A length starts at 2, since PyTorch
/// keeps a single key from cuDNN.
std::string with_ranges(std::string line, const std::string& workload, int64_t batch) {
  using Changes = std::vector<std::pair<std::string, std::string>>;
  const auto all_batches = std::pair(fmt::format(" n={} ", batch), fmt::format(" n=1..{} ", batch));
  const std::map<std::string, Changes> changes{
      {"llama-8b-decode", {all_batches, {" keys=4096 ", " keys=2..4096 "}}},
      {"llama-8b-prefill",
       {all_batches, {" queries=4096 keys=4096 ", " queries=2..4096 keys=$queries "}}},
      {"whisper",
       {{" queries=448 keys=448 ", " queries=2..448 keys=$queries "},
        {" queries=448 ", " queries=2..448 "}}}};
  for (const auto& [fixed, ranged] :
       changes.contains(workload) ? changes.at(workload) : Changes{}) {
    if (const size_t at = line.find(fixed); at != std::string::npos)
      line.replace(at, fixed.size(), ranged);
  }
  return line;
}

std::string text_of(const BuiltInWorkload& workload, const WorkloadSettings& settings,
                    const std::string& prefix) {
  const int64_t captured = workload.defaults.batch.value_or(1);
  const int64_t batch = settings.batch.value_or(captured);
  const std::string type = settings.type.empty() ? workload.defaults.type : settings.type;
  std::string text = fmt::format("# {}; batch {}, {}\n", workload.title, batch, type);
  for_each_line(files().at(workload.name), workload.name, [&](const CorpusLine& line) {
    if (!line.subject) {
      if (line.comment.starts_with("not ")) text += fmt::format("# {}\n", line.comment);
      return;
    }
    const Case subject =
        with_settings(*line.subject, {captured, line.subject->word("type")}, {batch, type});
    if (goes_to_cudnn(subject)) {
      text += fmt::format("{}  # {}{}\n", with_ranges(subject.line(), workload.name, batch), prefix,
                          line.comment);
    } else {
      text += fmt::format("# not cuDNN: {}{}: PyTorch has its own kernel for it in {}\n", prefix,
                          line.comment, type);
    }
  });
  return text;
}

}  // namespace

bool goes_to_cudnn(const Case& subject) {
  return subject.word("type") != subject.op().traits().withheld_type;
}

Case with_settings(Case subject, const WorkloadSettings& captured, const WorkloadSettings& wanted) {
  if (!wanted.type.empty() && subject.word("type") == captured.type)
    subject.set("type", wanted.type);
  if (!wanted.batch || !subject.has("n")) return subject.normalize();
  const int64_t batch = captured.batch.value_or(1);
  // Instance norm reaches cuDNN as a batch of one, with the samples among its channels.
  const bool is_in_channels =
      subject.integer("n") % batch != 0 && subject.op().traits().kind == LayerKind::batch_norm;
  const char* field = is_in_channels ? "c" : "n";
  if (subject.integer(field) % batch == 0)
    subject.set(field, saturating_multiply(subject.integer(field) / batch, *wanted.batch));
  return subject.normalize();
}

void WorkloadSettings::apply(std::string_view text) {
  for (const std::string& setting : split(lower_case(text), ',')) {
    const size_t equals = std::min(setting.find('='), setting.size());
    const std::string value(trim(setting.substr(std::min(equals + 1, setting.size()))));
    if (find_word("setting", trim(setting.substr(0, equals)), {"batch", "type"}) == 1) {
      const Words types{"f16", "bf16", "f32"};
      type = types[find_word("type", type_spelled(value), types)];
      continue;
    }
    batch = parse_integer(value);
    if (!batch || *batch < 1 || *batch > largest_batch)
      throw InputError(fmt::format("a batch is a whole number from 1 to {}, not {}", largest_batch,
                                   excerpt(value)));
  }
}

std::vector<BuiltInWorkload> built_in_workloads() {
  std::vector<BuiltInWorkload> all;
  for (const auto& [name, text] : files()) {
    const Words lines = split(text, '\n');
    all.push_back({name, lines.at(0).substr(2), {}});
    all.back().defaults.apply(lines.at(1).substr(lines.at(1).find(':') + 1));
  }
  return all;
}

Words built_in_names() {
  Words names{std::string(llama)};
  for (const auto& entry : files()) names.push_back(entry.first);
  std::ranges::sort(names);
  return names;
}

std::string built_in_text(const std::string& name, const WorkloadSettings& settings) {
  std::string text;
  for (const BuiltInWorkload& workload : built_in_workloads()) {
    if (workload.name == name) text += text_of(workload, settings, "");
    if (name == llama && workload.name.starts_with(name))
      text += text_of(workload, settings, workload.name.substr(name.size() + 1) + "/");
  }
  return text;
}

}  // namespace dnnfuzz
