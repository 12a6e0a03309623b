// Declares the verbs of `dnnfuzz`.

#include "suites/tools/cli/command_line.h"

namespace dnnfuzz::cli {
namespace {

using enum Group;

Verb& with_cases(Verb& verb) {
  return verb.positional("case", "A case line, a file of them, or - for standard input");
}

Verb& with_campaign(Verb& verb) {
  return verb.take(
      {device, budget, drawing, corpus, workload, effort, triage, Group::known, share, campaign});
}

Verb& add(Verbs& verbs, Verb verb) { return verbs.emplace_back(std::move(verb)); }

void add_testing_verbs(Verbs& verbs) {
  const std::set<Group> where{target, library, device, budget};
  with_campaign(add(verbs, {"run", run, "Fuzz, then confirm, shrink and write up what was found",
                            "--op 'conv.*' --gpu h100 --time 2m"}))
      .take({target, library, record})
      .take(&Options::steer)
      .take(&Options::verbose);
  add(verbs, {"merge", merge, "Join the shards of a run into one run", "shard-* --out whole"})
      .positional("shards", "Their folders, in any order")
      .take(&Options::fail_on)
      .take(&Options::out)
      .take(&Options::verbose);
  add(verbs, {"generate", generate, "Print case lines", "--op 'conv.*' --seed 1 --cases 10"})
      .take({drawing, corpus})
      .take(&Options::for_gpu)
      .take(&Options::memory)
      .take(&Options::work)
      .take(&Options::json, "One JSON object for each case");
  with_cases(add(verbs, {"replay", replay, "Run given cases and judge them",
                         "'conv.fwd type=f16 n=2 c=8 k=16 in=14x14 filter=3'"}))
      .take(where)
      .take({record})
      .take(&Options::json, "One JSON object for each case");
  add(verbs,
      {"rejudge", rejudge_recording,
       "Judge a recording with today's rules and bounds; loads no library", "night.jsonl.gz"})
      .one_positional("recording", "As given to --record")
      .take(&Options::json, "One JSON object for each case");
  with_cases(add(verbs, {"minimize", minimize, "Shrink a failing case and write its repro",
                         "--out repro case.txt"}))
      .take(where)
      .take(&Options::time, "Stop shrinking after this long (10m)")
      .take(&Options::out);
  add(verbs, {"bench", bench, "Time the library's choice and its best engine",
              "--workload resnet50 --old 9.19"})
      .positional("case", "A case line, a file of them, or - for standard input", false)
      .take(where)
      .take({workload})
      .take(&Options::old_build,
            "Also time this earlier build, and say why a case changed its engine")
      .take(&Options::json, "Print Google Benchmark's JSON")
      .take(&Options::repetitions)
      .take(&Options::out);
}

void add_comparing_verbs(Verbs& verbs) {
  with_campaign(
      add(verbs, {"qualify", qualify, "Say whether to take a new build, or which of several",
                  "--old torch==2.11 --new 9.20..latest --gpu a100,h100,b200 --workload llama-8b"})
          .take(&Options::old_build)
          .require(&Options::new_build))
      .take(&Options::gpu, "Plan for each of these profiles, such as a100,h100")
      .take(&Options::regressions)
      .take({workspace, timing})
      .take(&Options::timed_cases)
      .take(&Options::force)
      .take(&Options::verbose)
      .take(&Options::json, "Print summary.json");
  add(verbs, {"diff", diff, "Compare two stored runs", "last-night tonight"})
      .positional("runs", "The folders of the old run and of the new")
      .take(&Options::regressions)
      .take({Group::known, workspace})
      .take(&Options::out,
            "Also load both libraries, shrink each regression and write a report here")
      .take(&Options::triage_time, "How long to shrink, with --out (1m)")
      .take(&Options::force)
      .take(&Options::verbose)
      .take(&Options::json);
  with_cases(add(verbs, {"bisect", bisect, "Name the builds at which a case's behaviour changes",
                         "case.txt --cudnn 9.18 --cudnn 9.19"}))
      .require(&Options::builds)
      .take(&Options::regressions)
      .take({device, budget, workspace})
      .take(&Options::save_errata)
      .take(&Options::json);
  with_cases(add(verbs, {"support", support, "Say which engines take a case, or why none does",
                         "'attention.fwd type=bf16 queries=512 keys=512 depth=256' --gpu a100,h100 "
                         "--cudnn 9.19 --cudnn latest"}))
      .take(&Options::builds, "A version or a path; may be repeated (the cuDNN that is installed)")
      .take(&Options::gpu, "Each of these profiles, such as a100,h100 (the live GPU, or else h100)")
      .take(&Options::device)
      .take(&Options::timeout)
      .take(&Options::known, "Your own advisories, beside the built-in ones")
      .take(&Options::save_errata)
      .take(&Options::json);
}

void add_reporting_verbs(Verbs& verbs) {
  add(verbs, {"report", report, "Print the report of a run, a qualification or a night",
              "tonight --format junit"})
      .one_positional("folder", "As given to --out")
      .take(&Options::format);
  add(verbs, {"known", cli::known, "Replay the example of each known issue", "--known team.toml"})
      .take(&Options::known, "Check this list in place of the default one")
      .take(&Options::verbose, "Print every entry of the default list")
      .take({target, library, device, budget});
  add(verbs, {"accept", accept, "Add findings or regressions to your list of known issues",
              "tonight 1 --known team.toml --reason 'ticket 4711'"})
      .positional(
          "findings",
          "A run's, a qualification's or a night's folder, and then numbers, signatures or 'all'")
      .require(&Options::known, "The list; it is made if need be")
      .require(&Options::reason);
}

void add_diagnosing_verbs(Verbs& verbs) {
  const std::string file = "A log or a pasted error, or - for standard input";
  add(verbs, {"import", import_cases,
              "Print the cases in cuDNN's API log, a framework's error or a benchdnn file",
              "api.log > shapes.txt"})
      .one_positional("file", file)
      .take(&Options::engines)
      .take(&Options::repeat)
      .take(&Options::json, "One JSON object for each call that ran, and for each problem");
  with_cases(add(verbs, {"export", export_case, "Print a PyTorch script that runs a case",
                         "'conv.fwd type=f16 n=2 c=8 k=16 in=14x14 filter=3' > repro.py"}));
  add(verbs, {"workloads", list_workloads, "List the built-in workloads, or print the cases of one",
              "resnet50 --batch 32 --type bf16"})
      .one_positional("name", "A built-in workload", false)
      .take(&Options::batch)
      .take(&Options::type);
  add(verbs, {"inspect", inspect, "Name a model's empty and largest layers, and starved GPUs",
              "my_model.txt --gpu l4 --batch 256 --gpus 4 --samples 50177"})
      .one_positional("workload", "A file, or a built-in workload")
      .take(&Options::gpu, "The profile that the layers must fit (h100)")
      .take(&Options::batch, "The samples of a step, over all GPUs")
      .take(&Options::gpus, "How many GPUs share each batch (1)")
      .take(&Options::samples)
      .take(&Options::type)
      .take(&Options::json);
  add(verbs, {"profile", print_profile, "Print a GPU's profile", "h100"})
      .one_positional("name", "As for --gpu");
  add(verbs, {"explain", explain_paste,
              "Name the cause of a pasted failure and its cure, and try it here", "traceback.txt"})
      .one_positional("file", file)
      .take({library, device, budget, Group::known});
  add(verbs, {"doctor", doctor, "Check this machine's cuDNN, driver and GPU",
              "--cudnn ~/venv --save-profile gpu.json"})
      .take(&Options::json, "One JSON object with every check")
      .take(&Options::save_json)
      .take(&Options::save_profile)
      .take({library, device});
}

void add_nightly_verb(Verbs& verbs) {
  Verb& verb =
      add(verbs, {"nightly", run_nightly,
                  "Check this machine, test, fuzz, time, and compare with the last good night",
                  "--out /var/lib/dnnfuzz --time 2h --known team.toml"});
  verb.take(&Options::out, "The same folder every night (dnnfuzz-nightly)")
      .take(&Options::time, "How long the night takes; a new fault's triage may add to it (1h)")
      .take(&Options::triage_time, "How long each step shrinks, as in run")
      .take(&Options::jobs, "The campaign's workers, as in run")
      .take(&Options::fail_on,
            "new (on no list), practical (and a user could meet it), unseen (nor on an earlier "
            "night), any or never")
      .take(&Options::steer, "Steer the campaign, and carry its cases from night to night")
      .take(&Options::corpus, "Your own cases, which every night replays and compares")
      .take(&Options::no_gpu);
  for (const auto member :
       {&Options::gpus, &Options::keep, &Options::conformance, &Options::timings,
        &Options::fixed_cases, &Options::memory, &Options::work, &Options::fence, &Options::notify})
    verb.take(member);
  verb.take({library, device, drawing, workload, Group::known, share, record});
}

}  // namespace

Verbs all_verbs() {
  Verbs verbs;
  for (const auto add_some : {add_testing_verbs, add_comparing_verbs, add_reporting_verbs,
                              add_diagnosing_verbs, add_nightly_verb})
    add_some(verbs);
  return verbs;
}

}  // namespace dnnfuzz::cli
