#include "suites/harness/triage/ticket_facts.h"

#include <fmt/core.h>

#include "reference/core/errors.h"
#include "reference/core/files.h"
#include "reference/core/frameworks.h"
#include "reference/core/practical.h"
#include "reference/ops/parse.h"
#include "reports/view/text/build_script.h"
#include "reports/view/text/local_paths.h"
#include "reports/view/ticket/log_excerpt.h"
#include "reports/view/ticket/pytorch_script.h"
#include "suites/cudnn/locate.h"
#include "suites/cudnn/versions.h"
#include "suites/harness/triage/logged_run.h"
#include "suites/harness/version/version.h"

namespace dnnfuzz {
namespace {

constexpr size_t most_older_builds = 3;

/// An earlier example with this signature may have left the file.
void write_or_remove(const std::filesystem::path& path, const std::string& text) {
  if (text.empty()) {
    std::filesystem::remove(path);
  } else {
    write_file(path, text);
  }
}

double soft_timeout_for(const Finding& finding) {
  return finding.signature.verdict == Verdict::hang ? soft_timeout_seconds : 0;
}

/// A leak check makes the same calls hundreds of times, which would take a minute to log.
Words lines_to_log(const Finding& finding) {
  Words lines = finding.lines();
  for (std::string& line : lines) {
    if (Case subject = parse_case(line); subject.uses("cycles"))
      line = subject.set("cycles", int64_t{1}).line();
  }
  return lines;
}

Words versions_of(const Environment& environment, const Words& libraries) {
  Words versions{
      environment.title + (environment.cuda_major > 0
                               ? fmt::format(", built for CUDA {}", environment.cuda_major)
                               : ""),
      "driver: " + (environment.driver.empty() ? "none" : environment.driver),
      join({cudnn::distribution_name(), cudnn::kernel_name(), cudnn::c_library_name()}, ", "),
      "dnnfuzz " + own_version()};
  const Words wanted{"libcu", "libnv", "libstdc++", "libz.",
                     environment.target == TargetKind::onednn ? "libdnnl" : "libdnnfuzz"};
  for (const std::filesystem::path library : libraries) {
    if (std::ranges::any_of(wanted, [&](const std::string& start) {
          return library.filename().string().starts_with(start);
        }))
      versions.push_back(cudnn::release_of(library));
  }
  return versions;
}

/// The first answer that is no pass, in as many tries as the fault needs.
std::optional<Result> answer_of(WorkerProcess& worker, const Finding& finding) {
  std::optional<Result> result = worker.run(finding.lines(), soft_timeout_for(finding));
  for (int64_t tries = 1;
       tries < finding.tries_needed() && result && result->verdict == Verdict::pass; ++tries)
    result = worker.run(finding.lines(), soft_timeout_for(finding));
  return result;
}

/// A build that has no engine for a legal case, or lacks its form, has not got it right.
bool is_right(const Result& result) {
  return response_of(result) == Response::accepted || result.verdict == Verdict::refused;
}

std::string compared_build(const TicketRequest& request, const Environment& build,
                           const Finding& finding) {
  WorkerProcess worker(request.worker, request.stop);
  worker.options().setup.request.library = build.library;
  const std::optional<Result> result = worker.run(finding.lines(), soft_timeout_for(finding));
  if (result && is_right(*result))
    return build.title + ", which it was compared with. No release between the two was tried.";
  return fmt::format("Not known. It was compared with {}, which gives this case no result{}.",
                     build.title, result ? " (" + name_of(result->verdict) + ")" : "");
}

/// Nothing is fetched for this, so only the builds that the cache has are tried.
std::string last_good_of(const TicketRequest& request, const Finding& finding) {
  if (request.good_build) return compared_build(request, *request.good_build, finding);
  if (request.environment.target != TargetKind::cudnn) return "";
  Words failing;
  for (const cudnn::CachedBuild& build :
       request.is_late ? std::vector<cudnn::CachedBuild>{} : cudnn::cached_builds()) {
    if (build.version >= request.environment.version || failing.size() == most_older_builds)
      continue;
    WorkerProcess worker(request.worker, request.stop);
    worker.options().setup.request.library = build.library;
    try {
      const std::string title = worker.environment().title;
      const std::optional<Result> result = answer_of(worker, finding);
      if (!result) break;
      const bool has_fault = is_finding(result->verdict) || result->is_deferred();
      if (has_fault) failing.push_back(title);
      if (!has_fault && is_right(*result))
        return fmt::format("{} ({}), of the builds at hand.{}", title, name_of(result->verdict),
                           failing.empty() ? "" : " It also fails on " + join(failing, ", ") + ".");
    } catch (const EnvironmentError&) {
      continue;  // it cannot reach this tier or this GPU
    }
  }
  return failing.empty() ? "Not known, as no older build was tried or could answer. dnnfuzz bisect "
                           "tries any releases."
                         : "Not known. It also fails on " + join(failing, ", ") + ".";
}

std::string offer_of(const TicketRequest& request, const Finding& finding) {
  const Case subject = parse_case(finding.line);
  if (request.environment.target == TargetKind::onednn) return "";
  if (finding.tier == Tier::descriptor) return "No engine is involved.";
  if (!subject.has("heuristic") || subject.is_legacy())
    return "The legacy API has no engines. Any caller may choose this algorithm.";
  const std::optional<std::string> engine = subject.named_engine();
  if (!engine && !goes_past_offers(subject))
    return fmt::format("Yes. The case asks only heuristic {}{}.",
                       upper_case(join(heuristics_asked_by(subject), ", then ")),
                       engine_search_of(subject) != nullptr ? ", as a framework does" : "");
  if (!engine)
    return "The fault is not in one engine. The case asks every heuristic, and then each engine by "
           "its index.";
  WorkerProcess worker(request.worker, request.stop);
  worker.options().settings.plan_only();
  std::string other_knobs;
  for (const char* heuristic : {"a", "fallback", "b"}) {
    // Without compiling, the offers are still listed.
    const std::string line = Case(subject)
                                 .reset("engine")
                                 .reset("knobs")
                                 .set("heuristic", heuristic)
                                 .set("compile", int64_t{0})
                                 .normalize()
                                 .line();
    for (const EngineResult& offer :
         worker.run({line}, soft_timeout_for(finding)).value_or(Result{}).engines) {
      if (offer.name == *engine)
        return fmt::format("Yes. Heuristic {} offers engine {} for this case.",
                           upper_case(heuristic), *engine);
      if (engine_family(offer.name) == engine_family(*engine) && other_knobs.empty())
        other_knobs = fmt::format("Yes, with other knobs. Heuristic {} offers {} for this case.",
                                  upper_case(heuristic), offer.name);
    }
  }
  if (!other_knobs.empty()) return other_knobs;
  return finding.is_practical
             ? "No heuristic was seen to offer it for the shrunk case. One may for the original."
             : "No heuristic was seen to offer it. This case reaches the engine by its index.";
}

std::string write_pytorch(const std::filesystem::path& folder, const Finding& finding) {
  const PyTorchScript shrunk = pytorch_script(parse_case(finding.line));
  const PyTorchScript script =
      shrunk.text.empty() ? pytorch_script(parse_case(finding.original)) : shrunk;
  write_or_remove(folder / "repro.py", script.text);
  if (script.text.empty())
    return fmt::format("There is no PyTorch script, because {}.", shrunk.why_not);
  return fmt::format(
      "repro.py has the {} case as a PyTorch script. It has not been run. PyTorch chooses the "
      "engine itself and may pick "
      "another one, so the script may pass where repro.cpp fails.",
      shrunk.text.empty() ? "original" : "same");
}

}  // namespace

TicketFacts gather_ticket(const TicketRequest& request, const Finding& finding) {
  const Environment& environment = request.environment;
  const bool is_cudnn = environment.target != TargetKind::onednn;
  const bool does_not_compile =
      finding.signature.what.find("COMPILATION_FAILED") != std::string::npos;
  const LoggedRun logged = run_logged(request.worker, request.stop, lines_to_log(finding),
                                      LogLevel::calls, soft_timeout_for(finding), does_not_compile);
  const std::string log = without_folders(logged.log);
  write_or_remove(request.folder / "cudnn.log", log);
  write_or_remove(request.folder / "nvrtc.log", without_folders(logged.compiler_log));
  return {environment,
          versions_of(environment, logged.libraries),
          last_good_of(request, finding),
          offer_of(request, finding),
          !logged.log.empty(),
          build_script(environment, finding.tier),
          is_cudnn ? write_pytorch(request.folder, finding) : "",
          request.good_build,
          failing_part(log, finding.signature),
          compiler_errors(without_folders(logged.compiler_log))};
}

void write_ticket(const std::filesystem::path& folder, const std::string& readme,
                  const TicketFacts& facts) {
  write_or_remove(folder / "build.sh", facts.build_script);
  write_file(folder / "README.md", readme);
}

}  // namespace dnnfuzz
