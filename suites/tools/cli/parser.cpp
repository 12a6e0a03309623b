// Parses the arguments against the declared verbs, with CLI11.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "reference/core/errors.h"
#include "reference/ops/table.h"
#include "suites/harness/version/version.h"
#include "suites/tools/cli/command_line.h"
#include "suites/tools/cli/field_help.h"

namespace dnnfuzz::cli {
namespace {

std::string heading_of(Group group) {
  using enum Group;
  switch (group) {
    case target:
    case library:
    case device: return "Where cases run";
    case budget: return "Limits and extra checks";
    case drawing:
    case corpus:
    case workload: return "Which cases";
    case effort:
    case triage: return "Time and workers";
    case known:
    case share:
    case record:
    case campaign: return "Verdict and results";
    case workspace:
    case timing: return "Thresholds";
    case none: break;
  }
  return "Options";
}

void add_option(CLI::App& command, const Option& declared, Options& options) {
  if (const auto* flag = std::get_if<bool Options::*>(&declared.member)) {
    command.add_flag(declared.name, options.**flag, declared.help)
        ->group(heading_of(declared.group));
    return;
  }
  const auto* list = std::get_if<Words Options::*>(&declared.member);
  CLI::Option* option =
      list == nullptr
          ? command.add_option(declared.name,
                               options.*std::get<std::string Options::*>(declared.member),
                               declared.help)
          : command.add_option(declared.name, options.**list, declared.help);
  option->type_name(declared.kind)
      ->required(declared.is_required)
      ->group(heading_of(declared.group));
  if (!declared.name.starts_with('-')) return;
  if (list != nullptr) option->allow_extra_args(false);
  // An empty value, as from an unset shell variable, must not pass for an absent option.
  option->check([](const std::string& text) { return text.empty() ? "the value is empty" : ""; });
}

void refuse_extras(const CLI::App& command) {
  const Words extras = command.remaining();
  if (extras.empty()) return;
  const bool is_option = extras.front().starts_with('-');
  if (!is_option && command.get_parent() != nullptr)
    throw InputError(fmt::format("{} takes no argument {}; a glob needs quotes", command.get_name(),
                                 excerpt(extras.front())));
  Words valid;
  for (const CLI::Option* option :
       is_option ? command.get_options() : std::vector<const CLI::Option*>{})
    valid.push_back(option->get_name());
  for (const CLI::App* verb :
       is_option ? std::vector<const CLI::App*>{} : command.get_subcommands({}))
    valid.push_back(verb->get_name());
  throw InputError(unknown_word(is_option ? "option" : "command",
                                extras.front().substr(0, extras.front().find('=')), valid));
}

void refuse_to_overwrite_input(const Verb& verb, const Options& options) {
  static const Words kinds_of_file{"TEXT", "FILE", "NAME|FILE", "PROFILE", "LIB"};
  for (const Option& output : verb.options) {
    if (!output.name.starts_with("--save-") && output.group != Group::record) continue;
    const std::string written = join(values_of(options, output), "");
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(written, ignored)) continue;
    for (const Option& input : verb.options) {
      if (&input == &output || std::ranges::count(kinds_of_file, input.kind) == 0) continue;
      for (const std::string& path : values_of(options, input)) {
        if (std::filesystem::equivalent(written, path == "-" ? "/dev/stdin" : path, ignored))
          throw InputError(
              fmt::format("{}: {} is also given as {}; name another file", output.name, written,
                          input.name.starts_with('-') ? input.name : "the " + input.name));
      }
    }
  }
}

/// For reports. The command of --notify is left out, since a webhook's address is a secret.
std::string command_line_of(const Words& arguments) {
  Words shown;
  for (const std::string& argument : arguments) {
    const bool follows_notify = !shown.empty() && shown.back() == "--notify";
    shown.push_back(follows_notify ? "..." : shell_quote(argument));
    if (argument.starts_with("--notify=")) shown.back() = "--notify=...";
  }
  return join(shown, " ");
}

}  // namespace

Exit execute(const Verbs& verbs, const Words& arguments) {
  Options options;
  options.program = arguments.front();
  options.command_line = command_line_of(arguments);
  CLI::App app{"Property-based fuzzing and conformance testing of cuDNN", "dnnfuzz"};
  app.set_version_flag("--version", "dnnfuzz " + own_version());
  Words ops;
  for (const Op* op : all_ops()) ops.push_back(op->name());
  app.footer(
      fmt::format("Ops: {}\n\n`dnnfuzz COMMAND --help` lists a command's options, and `dnnfuzz "
                  "--help OP` an op's fields.",
                  join(ops, ", ")));
  app.allow_extras();
  // Otherwise a folder that is called like a verb, such as "run", would be taken for one.
  app.require_subcommand(0, 1);
  for (const Verb& verb : verbs) {
    CLI::App& command = *app.add_subcommand(verb.name, verb.help);
    command.footer(fmt::format("Example: dnnfuzz {} {}", verb.name, verb.example));
    for (const Option& option : verb.options) add_option(command, option, options);
    // Further ones still reach the verb, which can say what to do instead.
    if (!verb.single.empty()) command.get_option(verb.single)->expected(1)->take_all();
  }
  try {
    app.parse(Words(arguments.rbegin(), arguments.rend() - 1));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw InputError(fmt::format("{}; see --help", error.what()));
    if (!print_fields_of(arguments)) app.exit(error);
    return Exit::clean;
  }
  refuse_extras(app);
  if (app.get_subcommands().empty()) throw InputError("a command is needed\n" + app.help());
  const CLI::App& command = *app.get_subcommands().front();
  refuse_extras(command);
  const Verb& verb = *std::ranges::find(verbs, command.get_name(), &Verb::name);
  refuse_to_overwrite_input(verb, options);
  return verb.action(options);
}

}  // namespace dnnfuzz::cli
