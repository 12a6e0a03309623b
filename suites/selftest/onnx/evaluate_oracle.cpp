// Lets another program ask the oracle. A question is a case line, a line for each input with its
// name and values, and an empty line. The answer has such a line for each output, and an empty one.
// A table, scale or mask that the question leaves out has the case's own values, and is answered
// too.
#include <fmt/format.h>

#include <iostream>

#include "reference/core/data.h"
#include "reference/core/op.h"
#include "reference/ops/parse.h"

namespace dnnfuzz {
namespace {

void print(const Tensor& tensor, const Dense& values) {
  std::cout << fmt::format("{} {}\n", tensor.name, fmt::join(values, " "));
}

void fill_auxiliaries(const Case& subject, const Tensors& tensors, std::vector<Dense>& values) {
  if (std::ranges::none_of(tensors, &Tensor::is_auxiliary)) return;
  const Data data = make_data(subject, tensors);
  const ElementReader read = make_reader(tensors, data);
  for (size_t place = 0; place < tensors.size(); ++place) {
    const Tensor& tensor = tensors[place];
    if (!tensor.is_auxiliary || !values[place].empty()) continue;
    for (int64_t index = 0; index < tensor.elements(); ++index)
      values[place].push_back(read(place, index));
    if (tensor.role == Role::input) print(tensor, values[place]);
  }
}

void answer(const Case& subject) {
  const Tensors tensors = subject.op().tensors(subject);
  std::vector<Dense> values(tensors.size());
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    const Words words = split(line, ' ');
    Dense& given = values[place_of(tensors, words.front())];
    for (const std::string& word : std::span(words).subspan(1)) given.push_back(std::stod(word));
  }
  fill_auxiliaries(subject, tensors, values);
  subject.op().oracle()->evaluate(subject, values);
  for (size_t place = 0; place < tensors.size(); ++place) {
    if (tensors[place].role == Role::output) print(tensors[place], values[place]);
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
