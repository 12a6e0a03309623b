// The JSON that cuDNN writes for an execution plan. Its nodes become the log's operations.
#include <map>

#include "generators/import/call.h"
#include "generators/import/json_text.h"
#include "generators/import/match.h"
#include "reference/core/errors.h"

namespace dnnfuzz::paste {
namespace {

using Names = std::map<std::string, std::string>;

void add_tensor(Call& call, const std::string& name, const Json& tensors, const Json& reference) {
  const auto tensor = std::find_if(tensors.begin(), tensors.end(), [&](const Json& each) {
    return member(each, "name") == reference;
  });
  if (tensor == tensors.end())
    throw InputError("the JSON lacks the tensor " + excerpt(text_of(reference)));
  static const Names keys{
      {"name", "uid"},           {"dataType", "type"},       {"dim", "dimA"},
      {"stride", "strideA"},     {"isVirtual", "isVirtual"}, {"ptrAlignment", "alignmentInBytes"},
      {"vectCount", "vectCount"}};
  call.tensors.push_back(name);
  for (const auto& [theirs, ours] : keys) {
    if (tensor->contains(theirs))
      call.values.emplace_back(join(Words{name, ours}, "."), text_of(tensor->at(theirs)));
  }
}

/// Pooling's sizes are fractions, as pairs. The log has "3/1".
std::string logged(const Json& value) {
  if (!value.is_array() || value.empty() || !value.front().is_array()) return text_of(value);
  Words fractions;
  for (const Json& pair : value) fractions.push_back(pair.at(0).dump() + "/" + pair.at(1).dump());
  return join(fractions, ",");
}

/// The log's keys for each of a node's, by the start of the operation's name.
const std::multimap<std::string, std::string>& keys_of(const std::string& operation) {
  static const std::map<std::string, std::multimap<std::string, std::string>> keys{
      {"CONVOLUTION",
       {{"mode", "convolution.mode"},
        {"mathPrec", "convolution.computeType"},
        {"pad", "convolution.lowerPadA"},
        {"pad", "convolution.upperPadA"},
        {"pad_lower", "convolution.lowerPadA"},
        {"pad_upper", "convolution.upperPadA"},
        {"stride", "convolution.strideA"},
        {"dilation", "convolution.dilationA"},
        {"alpha", "alpha"},
        {"beta", "beta"}}},
      {"MATMUL", {{"mathPrec", "matmul.mathPrec"}}},
      {"POINTWISE",
       {{"pointwiseMode", "pointwise.mode"},
        {"alpha1", "alpha1"},
        {"alpha2", "alpha2"},
        {"lowerClip", "pointwise.ReluLowerClip"},
        {"upperClip", "pointwise.ReluUpperClip"},
        {"lowerClipSlope", "pointwise.ReluLowerClipSlope"}}},
      {"REDUCTION", {{"reductionOp", "reduction.reduceOp"}}},
      {"RESAMPLE",
       {{"mode", "resample.mode"},
        {"windowDim", "resample.windowDimA"},
        {"stride", "resample.strideA"},
        {"prePad", "resample.prePaddingA"},
        {"postPad", "resample.postPaddingA"},
        {"nanOpt", "resample.nanOpt"}}},
      {"SDPA", {{"dropoutProbability", "dropoutProbability"}}},
      {"DIAGONAL", {}},
      {"SOFTMAX", {}},
      {"RESHAPE", {}}};
  const auto found = keys.find(operation.substr(0, operation.find('_')));
  if (found == keys.end())
    throw InputError("no case is read from a plan with the operation " + excerpt(operation));
  return found->second;
}

Call operation_of(const Json& node, const Json& tensors) {
  static const Regex affixes("^CUDNN_BACKEND_OPERATION_|_DESCRIPTOR$");
  static const Names roles{{"X", "x"},
                           {"W", "w"},
                           {"Y", "y"},
                           {"B", "b"},
                           {"T", "t"},
                           {"dX", "dx"},
                           {"dW", "dw"},
                           {"dY", "dy"},
                           {"Q", "q"},
                           {"K", "k"},
                           {"V", "v"},
                           {"O", "o"},
                           {"seqLenQ", "seqLenQ"},
                           {"seqLenKV", "seqLenKV"},
                           {"cuSeqLenQ", "cuSeqLenQ"},
                           {"cuSeqLenKV", "cuSeqLenKV"},
                           {"blockMask", "blockMask"},
                           {"stats", "stats"},
                           {"pageTableK", "pageTableK"},
                           {"pageTableV", "pageTableV"},
                           {"dropoutSeed", "dropoutSeed"},
                           {"matA", "a"},
                           {"matB", "b"},
                           {"matC", "c"}};
  // The log follows each enumerator with its number, which is read only for these.
  static const Names numbers{{"CUDNN_RESAMPLE_AVGPOOL", "2"},
                             {"CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING", "2"},
                             {"CUDNN_RESAMPLE_MAXPOOL", "3"},
                             {"CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING", "4"}};
  Call call{text_of(member(node, "operation"))};
  affixes.replace_all(call.name, "");
  for (const auto& [theirs, ours] : keys_of(call.name)) {
    if (!node.contains(theirs)) continue;
    std::string value = logged(node[theirs]);
    if (value.starts_with("CUDNN_"))
      value += " (" + (numbers.contains(value) ? numbers.at(value) : "0") + ")";
    call.values.emplace_back(ours, value);
  }
  for (const auto& [theirs, ours] : roles) {
    // The operands of attention's softmax are listed nowhere.
    if (node.contains(theirs) && call.name != "SOFTMAX")
      add_tensor(call, ours + "Desc", tensors, node[theirs]);
  }
  // The newer operations name their tensors as the log does.
  for (const auto& [key, reference] : node.items()) {
    if (key.ends_with("Desc")) add_tensor(call, key, tensors, reference);
  }
  return call;
}

/// Unified attention holds its steps on the scores, and its softmax. The log lists them after it.
void add_operations(Graph& graph, const Json& node, const Json& tensors) {
  graph.push_back(operation_of(node, tensors));
  if (node.contains("subgraph")) {
    const Json& steps = node["subgraph"];
    for (const char* list : {"nodes", "tensors"}) check_size(member(steps, list));
    for (const Json& step : steps["nodes"]) graph.push_back(operation_of(step, steps["tensors"]));
  }
  if (node.contains("softmax")) graph.push_back(operation_of(node["softmax"], tensors));
}

/// What follows the graph may hold megabytes of compiled kernels, and is often cut off.
void read_plan(const Match& match, ImportResult& imported) {
  static const Regex engine(R"re("engineId"\s*:\s*(\d+)\D)re");
  read_first_object(match.text.substr(match.text.find('{')), [&](const Json& json) {
    for (const char* list : {"nodes", "tensors"}) check_size(member(json, list));
    Graph graph;
    for (const Json& node : json["nodes"]) add_operations(graph, node, json["tensors"]);
    if (graph.empty()) throw InputError("the graph has no nodes");
    CaseBuilder builder = read_graph(graph);
    builder.engine = engine.group(match.text).value_or("");
    imported.add_run(match.place, builder);
  });
}

}  // namespace

void add_plan_reader(Readers& readers, ImportResult& imported) {
  static const Regex graph(R"re("operationGraph"\s*:\s*\{)re");
  readers.push_back(std::make_unique<MatchReader>(
      MatchFormat{"cuDNN's plan", graph, "operationGraph", "\"ptrAlignment\"",
                  "the JSON lacks its start, with the operationGraph", 50'000, "", read_plan},
      imported));
}

}  // namespace dnnfuzz::paste
