#include "reference/ops/meanings.h"

namespace dnnfuzz {

const Meanings& shared_meanings() {
  static const Meanings meanings{
      {"api", "the cuDNN API that is called"},
      {"type", "the data type"},
      {"compute", "the compute type; f32, but f64 for f64 and i32 for i8"},
      {"math", "the math type; in the graph API, fma leaves out tensor-core engines"},
      {"layout", "the memory layout"},
      {"align", "every pointer's alignment in bytes, and no greater"},
      {"n", "the batch size"},
      {"c", "channels"},
      {"in", "the input's spatial size"},
      {"out", "the output's spatial size; by default the formula's"},
      {"pad", "the padding before each axis"},
      {"pad_end", "the padding after it; by default the same"},
      {"stride", "the window's step"},
      {"dims", "the dimensions"},
      {"steps", "the longest sequence"},
      {"lengths", "each sequence's length; the list repeats"},
      {"epsilon", "what is added to the variance"},
      {"nan", "NaN is asked to propagate"},
      {"inplace", "the output takes an input's buffer"},
      {"block", "elements that share an E8M0 scale; 32 is MXFP8"},
      {"scales",
       "operands and FP8 results have scale factors; on by default for FP8 without block"},
      {"amax", "the result's largest magnitude is an output"},
      {"alpha", "the factor on the result"},
      {"beta", "the factor on the output's earlier contents"},
      {"data", "the kind of input values"},
      {"seed", "the seed of those values"},
      {"replicas", "the batch is also split this many ways, and the results compared"},
      {"relayout", "the other layout also runs, and the results are compared"},
      {"datasets", "sets of data that the same plans run on"},
      {"engine",
       "all; first; a legacy algorithm; an engine index, with knobs as in 22,tile_size:2; or a "
       "oneDNN implementation"},
      {"heuristic", "whose offers are tried; all also tries every engine by index"},
      {"compile", "plans that compile at run time are built"},
      {"knobs", "further knob settings, drawn from the engines' ranges"},
      {"unchecked", "calls go on after a refused one"},
      {"stream", "it also runs on a stream of its own, or in a CUDA graph"},
      {"launches", "launches that must each give the same result"},
      {"threads", "threads that run it at once, with a handle each"},
      {"cycles", "cycles of making and destroying it, in each stretch of a leak check"},
      {"reload", "the plan is saved as JSON and loaded again"}};
  return meanings;
}

const std::string& meaning_of(const Op& op, const std::string& field) {
  const Meanings& own = op.traits().meanings;
  return (own.contains(field) ? own : shared_meanings()).at(field);
}

}  // namespace dnnfuzz
