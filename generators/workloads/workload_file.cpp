#include "generators/workloads/workload_file.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "generators/import/regex.h"
#include "reference/core/errors.h"
#include "reference/core/frameworks.h"
#include "reference/core/op.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

constexpr int64_t most_calls = 1'000'000;

/// A name that is one JSON string is that string. Any other stands as it is.
std::string unquoted(std::string_view text) {
  const auto name = nlohmann::json::parse(text.starts_with('"') ? text : "", nullptr, false);
  return name.is_string() ? name.get<std::string>() : std::string(text);
}

/// With its name and its count alone.
Layer layer_of(const CorpusLine& line) {
  // "7 x 7 stem" and "3x3 conv" are names.
  static const paste::Regex count_and_name(R"(^(\d+) ?(?:x|X|×) (\D.*|\S+)$)");
  if (line.comment.empty()) return {fmt::format("line {}", line.number), ""};
  const auto found = count_and_name.find(line.comment);
  if (found.empty()) return {unquoted(line.comment), ""};
  const int64_t count = parse_integer(found[1]).value_or(0);
  if (count < 1 || count > most_calls)
    throw InputError(
        fmt::format("a layer's count is from 1 to {}, not {}", most_calls, excerpt(found[1])));
  return {unquoted(found[2]), "", count};
}

Case as_planned_by(const std::string& search, Case subject) {
  if (!subject.has("heuristic") || subject.is_legacy() || subject.is_set("heuristic") ||
      subject.named_engine())
    return subject;
  subject.set("heuristic", search);
  // Frameworks differ only in convolutions, and models share their other cases.
  return subject.set("heuristic", likely_search_of(subject).name).normalize();
}

/// cudnn-frontend takes the unified operation wherever its own release and cuDNN's have it.
bool has_other_form(const Case& subject) {
  return subject.op().traits().kind == LayerKind::attention && !is_gradient(subject) &&
         !subject.is_set("form") && !subject.named_engine();
}

Case in_other_form(Case subject) { return subject.set("form", "unified").normalize(); }

RangedLine in_other_form(RangedLine ranges) {
  ranges.adjust = [adjust = ranges.adjust](const Case& subject) {
    return in_other_form(adjust(subject));
  };
  return ranges;
}

void read_remark(std::string_view comment, Workload& workload) {
  static const paste::Regex remark(
      R"((?i)^[# ]*not[ _-]+(captured|imported|read to its end|cudnn)\b *:? *("(?:[^"\\]|\\.)*"|[^:]*):? *(.*))");
  const auto found = remark.find(comment);
  if (found.empty()) return;
  (lower_case(found[1]) == "cudnn" ? workload.not_cudnn : workload.not_captured)
      .push_back({unquoted(found[2]), std::string(found[3])});
}

bool has_range_of_batches(const RangedLine& ranges) {
  const Case largest = ranges.at(ranges.largest());
  return largest.has("n") && std::ranges::any_of(ranges.usual_points(), [&](const Extents& point) {
           return ranges.at(point).integer("n") != largest.integer("n");
         });
}

class WorkloadReader {
 public:
  WorkloadReader(const std::string& name, const WorkloadSettings& settings,
                 const AddPoints& add_points)
      : workload{name}, settings_(settings), add_points_(add_points) {}

  void read(const CorpusLine& line) {
    if (!line.subject) {
      read_framework(line.comment);
      return read_remark(line.comment, workload);
    }
    if (!captured_.batch) note_first(*line.subject);
    Layer layer = layer_of(line);
    const Case largest = as_planned_by(search_, with_settings(*line.subject, captured_, settings_));
    if (search_ == "framework" && largest.word("type") != line.subject->word("type") &&
        !goes_to_cudnn(largest))
      return workload.not_cudnn.push_back(
          {layer.name, "PyTorch has its own kernel for it in " + largest.word("type")});
    if (!line.ranges) return add(layer, largest);
    RangedLine ranges = *line.ranges;
    if (settings_.batch && has_range_of_batches(ranges))
      throw InputError("--batch does not go with a range of batches; change the range");
    ranges.adjust = [captured = captured_, settings = settings_,
                     search = search_](const Case& subject) {
      return as_planned_by(search, with_settings(subject, captured, settings));
    };
    layer.range_size = ranges.size();
    layer.ranges = std::make_shared<RangedLine>(ranges);
    for (const Extents& point : points_of(ranges)) {
      layer.point = point;
      layer.sizes = ranges.text_of(point);
      add(layer, ranges.at(point));
      layer.count = 0;
    }
  }

  Workload workload;

 private:
  void read_framework(std::string_view comment) {
    static const paste::Regex remark(R"((?i)^[# ]*framework *[:=] *(\S*) *$)");
    const auto found = remark.find(comment);
    if (found.empty()) return;
    const std::string search = search_name_of(lower_case(found[1]));
    if (captured_.batch && !has_framework_ && search != search_)
      throw InputError("the framework must be named above the first case");
    search_ = search;
    has_framework_ = true;
  }

  void note_first(const Case& subject) {
    captured_ = {subject.has("n") ? std::max<int64_t>(1, subject.integer("n")) : 1,
                 subject.word("type")};
  }

  /// A model repeats its layers, and a search of the ranges takes some milliseconds.
  const std::vector<Extents>& points_of(const RangedLine& ranges) {
    std::vector<Extents> points = ranges.usual_points();
    std::string key;
    for (const Extents& point : points) key += ranges.at(point).line();
    const auto [entry, is_new] = points_.try_emplace(key, points);
    if (!is_new || !add_points_) return entry->second;
    add_points_(ranges, entry->second);
    if (has_other_form(ranges.at(points.front())))
      add_points_(in_other_form(ranges), entry->second);
    return entry->second;
  }

  void add(Layer layer, const Case& subject) {
    layer.line = subject.line();
    const auto [entry, is_new] =
        places_.try_emplace({layer.name, layer.line}, workload.layers.size());
    if (is_new) workload.layers.push_back(layer);
    if (!is_new) workload.layers[entry->second].count += layer.count;
    workload.layers[entry->second].is_other_form &= layer.is_other_form;
    if (!has_other_form(subject)) return;
    layer.count = 0;
    layer.is_other_form = true;
    if (layer.ranges) layer.ranges = std::make_shared<RangedLine>(in_other_form(*layer.ranges));
    add(layer, in_other_form(subject));
  }

  const WorkloadSettings& settings_;
  const AddPoints& add_points_;
  WorkloadSettings captured_;
  std::string search_ = search_name_of("pytorch");
  bool has_framework_ = false;
  std::map<std::pair<std::string, std::string>, size_t> places_;
  std::map<std::string, std::vector<Extents>> points_;
};

}  // namespace

Workload parse_workload(std::string_view text, const std::string& name, const std::string& source,
                        const WorkloadSettings& settings, const AddPoints& add_points) {
  WorkloadReader reader(name, settings, add_points);
  for_each_line(text, source, [&](const CorpusLine& line) { reader.read(line); });
  const Workload& workload = reader.workload;
  if (!workload.layers.empty()) return workload;
  const auto& others = workload.not_captured.empty() ? workload.not_cudnn : workload.not_captured;
  throw InputError(source + ": it holds no case" +
                   (others.empty() ? ""
                                   : fmt::format("; for {}, {}", excerpt(others.front().name),
                                                 others.front().reason)));
}

}  // namespace dnnfuzz
