#include "suites/harness/worker/serve.h"
#include "suites/tools/cli/command_line.h"
#include "suites/tools/cli/guarded.h"

int main(int count, char** arguments) {
  using namespace dnnfuzz;
  return static_cast<int>(cli::guarded([&] {
    if (count == 2 && std::string_view(arguments[1]) == worker_argument) serve();
    return cli::execute(cli::all_verbs(), {arguments, arguments + count});
  }));
}
