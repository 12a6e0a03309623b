// Declares verbs and their options as plain data, so that one file alone includes CLI11.
#pragma once

#include <deque>

#include "suites/tools/cli/commands.h"

namespace dnnfuzz::cli {

struct Parameter {
  std::string name;  ///< "--out"; without the dashes it is a positional argument
  std::variant<std::string*, Words*, bool*> value;
  std::string kind;  ///< what the help calls its value
  std::string help;
  bool is_required = false;
};

/// The variables that it is given must live until the action has run.
struct Verb {
  using Action = std::function<Exit(const Options&)>;

  Verb& option(std::string name, std::string& value, std::string kind, std::string help);
  /// One value each time that it is given.
  Verb& option(std::string name, Words& values, std::string kind, std::string help);
  Verb& flag(std::string name, bool& value, std::string help);
  /// Takes all remaining arguments, and at least one.
  Verb& positional(std::string name, Words& values, std::string help);
  /// Marks the parameter that was added last.
  Verb& required();
  Verb& without(std::string_view name);

  /// `--target`, `--cudnn`, `--gpu` and the others that say where cases run.
  Verb& target_options();
  Verb& drawing_options();
  Verb& share_option();
  Verb& out_option();

  Options& options;
  std::string name;
  Action action;
  std::string help;
  std::string example;  ///< what follows the verb
  std::vector<Parameter> parameters{};
};

class CommandLine {
 public:
  Verb& add_verb(std::string name, Verb::Action action, std::string help, std::string example);
  /// With `Options::subject` as its argument, and the target options.
  Verb& add_case_verb(std::string name, Verb::Action action, std::string help, std::string example);

  /// Parses the arguments and runs their verb. Throws InputError, and whatever the verb throws.
  Exit execute(const Words& arguments);

  Options options;

 private:
  std::deque<Verb> verbs_;
};

}  // namespace dnnfuzz::cli
