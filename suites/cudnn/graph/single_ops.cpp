// Graphs of one pointwise operation or reduction.
#include "suites/cudnn/graph/builder.h"

namespace dnnfuzz::cudnn {
namespace {

class GraphPointwise : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  void describe() override {
    std::vector<Edge> inputs{given("x")};
    if (has("b")) inputs.push_back(given("b"));
    apply(subject.word("mode"), inputs, given("y"));
  }
};

class GraphReduce : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  void describe() override {
    const Edge x = given("x");
    reduce(subject.word("mode"), x, given("y"));
    graph.is_deterministic = false;  // cudnn_graph.h has an attribute to ask for that
  }
};

}  // namespace

std::unique_ptr<Problem> open_graph_pointwise(const Case& subject, Context& context,
                                              Outcome& outcome) {
  return std::make_unique<GraphPointwise>(subject, context, outcome);
}

std::unique_ptr<Problem> open_graph_reduce(const Case& subject, Context& context,
                                           Outcome& outcome) {
  return std::make_unique<GraphReduce>(subject, context, outcome);
}

}  // namespace dnnfuzz::cudnn
