#include "suites/cudnn/graph/engine_choice.h"

#include <fmt/core.h>

#include <bit>

#include "reference/core/errors.h"

namespace dnnfuzz::cudnn {
namespace {

const Words& knob_names() {
  static const Words names = [] {
    Words all;
    for (int knob = 0; knob < CUDNN_KNOB_TYPE_COUNTS; ++knob)
      all.push_back(
          lower_case(short_name(static_cast<cudnnBackendKnobType_t>(knob), "CUDNN_KNOB_TYPE_")));
    return all;
  }();
  return names;
}

int64_t parse_part(const std::string& part, const std::string& text) {
  const auto number = parse_integer(part);
  if (!number)
    throw InputError(fmt::format(
        "a graph engine is an index and its knobs, such as 22,tile_size:2, not {}", excerpt(text)));
  return *number;
}

}  // namespace

EngineChoice EngineChoice::parse(const std::string& text) {
  const Words parts = split(text, ',');
  EngineChoice choice{parse_part(parts.front(), text)};
  for (const std::string& part : std::span(parts).subspan(1)) {
    const size_t colon = part.find(':');
    const std::string name = part.substr(0, colon);
    // A library newer than our headers has knobs that we know by number alone.
    const int64_t knob = parse_integer(name)
                             ? parse_part(name, text)
                             : static_cast<int64_t>(find_word("knob", name, knob_names()));
    choice.knobs.emplace_back(
        static_cast<cudnnBackendKnobType_t>(knob),
        parse_part(colon == std::string::npos ? "" : part.substr(colon + 1), text));
  }
  return choice;
}

int64_t drawn_knob_value(const KnobRange& range, uint64_t noise) {
  constexpr uint64_t even_steps = 64;
  const int64_t stride = std::max<int64_t>(1, range.stride);
  uint64_t steps =
      to_size(saturate(std::max<Wide>(0, Wide{range.most} - range.least)) / stride) + 1;
  if (steps > even_steps)
    steps = std::max(uint64_t{2}, steps >> (scramble(noise) % std::bit_width(steps)));
  return range.least + static_cast<int64_t>(noise % steps) * stride;
}

std::string EngineChoice::text() const {
  std::string result = std::to_string(index);
  for (const auto& [knob, value] : knobs) {
    const auto number = static_cast<size_t>(knob);
    result += fmt::format(
        ",{}:{}", number < knob_names().size() ? knob_names()[number] : std::to_string(number),
        value);
  }
  return result;
}

}  // namespace dnnfuzz::cudnn
