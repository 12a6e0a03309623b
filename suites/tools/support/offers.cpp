#include "suites/tools/support/offers.h"

#include "reference/core/frameworks.h"
#include "reference/ops/parse.h"
#include "reports/view/text/errata.h"

namespace dnnfuzz {
namespace {

void find_among_offers(const Build& build, EngineChange& change) {
  const EngineSearch& search = likely_search_of(parse_case(change.line));
  for (const std::string& heuristic : search.order()) {
    // Without compiling, the offers are still listed.
    Case subject = parse_case(with_heuristic(change.line, heuristic));
    if (subject.has("compile") && !subject.is_legacy()) subject.set("compile", int64_t{0});
    for (const EngineResult& engine :
         plan_alone(build.worker, subject.normalize().line()).engines) {
      if (engine.state == EngineState::declined ||
          (search.avoids_down_conversion &&
           engine.notes.find("down_convert_inputs") != std::string::npos) ||
          (search.avoids_nondeterminism &&
           engine.notes.find("nondeterministic") != std::string::npos))
        continue;
      if (engine_family(engine.name) == engine_family(change.old_engine)) {
        change.still_offered = engine.name;
        return;
      }
      const std::optional<int64_t> index = parse_integer(engine_family(engine.name));
      if (index && std::ranges::count(change.blocked, *index) == 0)
        change.blocked.push_back(*index);
    }
  }
  change.blocked.clear();
}

}  // namespace

std::string with_heuristic(const std::string& line, const std::string& heuristic) {
  Case subject = parse_case(line);
  if (!subject.has("heuristic") || subject.is_legacy() || subject.named_engine()) return line;
  return subject.set("heuristic", heuristic).normalize().line();
}

Result plan_alone(const WorkerOptions& options, const std::string& line) {
  WorkerProcess worker(options);
  worker.options().setup.request.tier =
      std::min(options.setup.request.tier.value_or(Tier::plan), Tier::plan);
  return worker.run({line}).value();
}

std::optional<EngineChange> engine_change(const Build& before, const Build& after,
                                          const std::string& line) {
  const std::string asked = with_heuristic(line, likely_search_of(parse_case(line)).name);
  const Result old_choice = plan_alone(before.worker, asked);
  const Result new_choice = plan_alone(after.worker, asked);
  if (old_choice.engines_planned == 0 || new_choice.engines_planned == 0 ||
      engine_family(old_choice.first_engine) == engine_family(new_choice.first_engine))
    return std::nullopt;
  EngineChange change{line,
                      after.environment.gpu,
                      before.environment.title,
                      after.environment.title,
                      old_choice.first_engine,
                      new_choice.first_engine};
  change.environment = after.environment;
  find_among_offers(after, change);
  Case subject = parse_case(line);
  if (subject.op().traits().is_convolution() && !subject.is_legacy())
    change.operation = frontend_name_of(new_choice.operations);
  change.still_builds =
      plan_alone(after.worker, subject.set("engine", change.old_engine).normalize().line())
          .engines_planned > 0;
  return change;
}

}  // namespace dnnfuzz
