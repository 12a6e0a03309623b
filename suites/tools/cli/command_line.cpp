#include "suites/tools/cli/command_line.h"

namespace dnnfuzz::cli {

Verb& Verb::option(std::string name, std::string& value, std::string kind, std::string help) {
  parameters.push_back({std::move(name), &value, std::move(kind), std::move(help)});
  return *this;
}

Verb& Verb::option(std::string name, Words& values, std::string kind, std::string help) {
  parameters.push_back({std::move(name), &values, std::move(kind), std::move(help)});
  return *this;
}

Verb& Verb::flag(std::string name, bool& value, std::string help) {
  parameters.push_back({std::move(name), &value, "", std::move(help)});
  return *this;
}

Verb& Verb::positional(std::string name, Words& values, std::string help) {
  return option(std::move(name), values, "TEXT", std::move(help)).required();
}

Verb& Verb::required() {
  parameters.back().is_required = true;
  return *this;
}

Verb& Verb::without(std::string_view name) {
  std::erase_if(parameters, [&](const Parameter& parameter) { return parameter.name == name; });
  return *this;
}

Verb& Verb::target_options() {
  option("--target", options.target, "NAME", "cudnn (the default) or onednn");
  option("--cudnn", options.cudnn, "LIB",
         "A library file, its folder, or a prefix such as a virtual environment");
  option("--gpu", options.gpu, "PROFILE",
         "Plan for this GPU: " + join(cudnn::built_in_profiles(), ", ") + ", or a JSON file");
  option("--device", options.device, "N", "Use only this live GPU");
  option("--tier", options.tier, "LIST",
         "descriptor, plan, execute; exit 3 if one cannot run (default: all that can)");
  option("--timeout", options.timeout, "TIME", "A call that takes longer is a hang (30s)");
  option("--memory", options.memory, "SIZE",
         "Cases with larger tensors are not executed (32M; for your own, the free memory)");
  option("--work", options.work, "N", "Cases with more multiply-adds are not executed (by target)");
  option("--fence", options.fence, "SIDE", "Put each buffer's start or end against unmapped pages");
  return flag("--memory-pressure", options.memory_pressure,
              "Also run each case with the device's memory taken");
}

Verb& Verb::drawing_options() {
  option("--op", options.op, "GLOB", "Which ops, such as 'conv.*' (all)");
  option("--seed", options.seed, "N", "Decides the cases");
  option("--cases", options.cases, "N", "How many, over all shards");
  option("--sizes", options.sizes, "LIST", "tiny, small, network, extreme (all)");
  option("--corpus", options.corpus, "FILE",
         "These cases; with --cases or --time, mutations of them follow");
  return option("--shard", options.shard, "I/N", "Every Nth case, from the Ith; I counts from 0");
}

Verb& Verb::share_option() {
  return option("--least-share", options.least_share, "PERCENT",
                "Exit 3 if fewer of the cases reach the deepest tier (20%)");
}

Verb& Verb::out_option() {
  return option("--out", options.out, "DIR", "A new or empty folder (under dnnfuzz-runs/)");
}

Verb& CommandLine::add_verb(std::string name, Verb::Action action, std::string help,
                            std::string example) {
  verbs_.push_back(
      {options, std::move(name), std::move(action), std::move(help), std::move(example)});
  return verbs_.back();
}

Verb& CommandLine::add_case_verb(std::string name, Verb::Action action, std::string help,
                                 std::string example) {
  return add_verb(std::move(name), std::move(action), std::move(help), std::move(example))
      .positional("case", options.subject, "A case line, a file of them, or - for standard input")
      .target_options();
}

}  // namespace dnnfuzz::cli
