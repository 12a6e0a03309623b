// Lets another program ask the oracle. A question is a case line, a line for each input with its
// name and values, and an empty line. The answer has such a line for each output, and an empty one.
#include <fmt/format.h>

#include <iostream>

#include "reference/core/op.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

void answer(const Case& subject) {
  const Tensors tensors = subject.op().tensors(subject);
  std::vector<Dense> values(tensors.size());
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    const Words words = split(line, ' ');
    Dense& given = values[place_of(tensors, words.front())];
    for (const std::string& word : std::span(words).subspan(1)) given.push_back(std::stod(word));
  }
  subject.op().oracle()->evaluate(subject, values);
  for (size_t place = 0; place < tensors.size(); ++place) {
    if (tensors[place].role == Role::output)
      std::cout << fmt::format("{} {}\n", tensors[place].name, fmt::join(values[place], " "));
  }
  std::cout << '\n' << std::flush;
}

}  // namespace
}  // namespace dnnfuzz

int main() {
  try {
    for (std::string line; std::getline(std::cin, line);)
      dnnfuzz::answer(dnnfuzz::parse_case(line));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
