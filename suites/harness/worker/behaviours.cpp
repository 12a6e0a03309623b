#include "suites/harness/worker/behaviours.h"

#include <cctype>

#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

constexpr size_t longest_reason = 160;

/// An engine's message starts with its knobs, and goes on from the cause through each caller.
std::string_view cause_in(std::string_view message) {
  constexpr std::string_view mark = "Reason: ";
  if (const size_t start = message.find(mark); start != std::string_view::npos)
    message.remove_prefix(start + mark.size());
  return message.substr(0, message.find('\n'));
}

}  // namespace

std::string without_numbers(std::string_view reason) {
  std::string text;
  for (const char letter : reason) {
    // Some reasons hold an address.
    if (text.ends_with('#') && std::isxdigit(static_cast<unsigned char>(letter)) != 0) continue;
    if (std::isdigit(static_cast<unsigned char>(letter)) == 0) {
      text += letter;
      continue;
    }
    // A list of numbers is one, whatever its length and signs.
    const size_t last = text.find_last_not_of(" ,x-.");
    if (last != std::string::npos && text[last] == '#') text.resize(last);
    if (text.ends_with('-')) text.pop_back();
    text += '#';
  }
  return text.substr(0, longest_reason);
}

Words behaviours_of(const Case& subject, const Outcome& outcome) {
  const std::string scope = subject.op().name() + " " + subject.word("api") + " ";
  Words names;
  const auto add = [&](const std::string& kind, const std::string& what) {
    names.push_back(kind + scope + what);
  };
  const auto add_refusal = [&](const std::optional<Refusal>& refusal) {
    if (!refusal) return;
    add("status ", refusal->call + " " + refusal->status);
    if (!refusal->reason.empty()) add("reason ", without_numbers(cause_in(refusal->reason)));
  };
  add_refusal(outcome.refusal);
  for (const EngineOutcome& engine : outcome.engines) {
    add_refusal(engine.refusal);
    if (!engine.was_planned) continue;
    const std::string family = engine_family(engine.name);
    add("engine ", family);
    if (family != engine.name) add("knobs ", engine.name);
  }
  return names;
}

}  // namespace dnnfuzz
