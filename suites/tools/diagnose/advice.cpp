#include "suites/tools/diagnose/advice.h"

#include <fmt/core.h>

#include <map>

#include "reference/core/op.h"

namespace dnnfuzz::diagnose {
namespace {

constexpr const char* enlarge_input =
    "Feed larger inputs (resize or pad them to the size that the network was made for), or remove "
    "a stride or a pooling layer.";

std::vector<Advice> advise_on_empty(const Tensor& tensor) {
  const std::string dims = join(tensor.dims);
  if (tensor.is_filter) {
    return {{fmt::format("The layer's weights, {}, are empty.", dims),
             "Look for a channel count or a kernel size that was worked out as 0."}};
  }
  std::vector<Advice> all;
  if (tensor.dims[0] == 0) {
    all.push_back(
        {fmt::format("An empty batch: the tensor {} has no samples. Usually the last batch "
                     "of an epoch was split over several GPUs, and one got nothing.",
                     dims),
         "Drop the last batch (drop_remainder or drop_last), or make the number of samples "
         "a multiple of the batch size. Where a step may select nothing, as in a detector, "
         "skip the layer when it does."});
  }
  if (tensor.dims.size() > 1 && tensor.dims[1] == 0) {
    all.push_back(
        {fmt::format("The tensor {} has no channels: a layer has 0 filters, or a slice or "
                     "split of the channels is empty.",
                     dims),
         "Look for a channel count that rounds down to 0, and check channels first against "
         "channels last."});
  }
  if (tensor.dims.size() > 2 && std::count(tensor.dims.begin() + 2, tensor.dims.end(), 0) > 0) {
    all.push_back({fmt::format("The input is too small for the network's strides and pooling: by "
                               "this layer the feature map has shrunk to nothing ({}).",
                               dims),
                   enlarge_input});
  }
  if (any_below(tensor.dims, 0)) {
    all.push_back(
        {fmt::format("The tensor {} has a negative size: a window is larger than its input, "
                     "a size was left at -1, or one overflowed 32 bits.",
                     dims),
         "Print the shapes layer by layer, and mend the first that goes wrong."});
  }
  return all;
}

Advice advise_on_window(const Case& subject) {
  const std::string& name = subject.op().traits().window;
  const auto text = [&](std::string_view field) { return join(subject.extents(field)); };
  const bool is_dilated = subject.has("dilation") && subject.is_set("dilation");
  return {fmt::format("The input is too small for the network's strides and pooling: by this layer "
                      "it is {}, and with padding {} the {} {}{} does not fit into it.",
                      text("in"), text("pad"), name, text(name),
                      is_dilated ? ", dilated by " + text("dilation") + "," : ""),
          enlarge_input};
}

Advice advise_on_size(const Tensors& tensors) {
  const Tensor& largest = *std::ranges::max_element(tensors, {}, &Tensor::span);
  return {fmt::format("The tensor {} spans {} elements, and this call takes fewer than 2^31.",
                      join(largest.dims), largest.span()),
          "Split the batch or tile the image, so that each call stays below that."};
}

/// By the ending of the rule's id, since the ops name their like rules alike.
const std::map<std::string_view, Advice>& by_ending() {
  static const std::map<std::string_view, Advice> table{
      {"groups-divide-c",
       {"The input channels are no multiple of the number of groups.",
        "Choose groups that divide both the input and the output channels."}},
      {"groups-divide-k",
       {"The output channels are no multiple of the number of groups.",
        "Choose groups that divide both the input and the output channels."}},
      {"groups-positive", {"The number of groups is below 1.", "An ordinary convolution has 1."}},
      {"stride-positive",
       {"A stride is 0 or negative.", "A layer that skips nothing has stride 1."}},
      {"dilation-positive",
       {"A dilation is 0 or negative. oneDNN counts it from 0, and cuDNN from 1.",
        "Give an ordinary filter a dilation of 1."}},
      {"pad-not-negative",
       {"The padding is negative, which cuDNN does not take for cropping.",
        "Crop the input first, and give a padding of 0."}},
      {"by-formula",
       {"The output's size is not the one that the input, window, padding and stride "
        "give. Frameworks differ on SAME padding and on rounding.",
        "Use 1 + (in + padding - dilation * (window - 1) - 1) / stride, rounded down."}},
      {"strides-not-negative",
       {"A tensor is a reversed view, with a negative stride.",
        "Make a contiguous copy of it first."}},
      {"stride-zero",
       {"A tensor is an expanded view, with a stride of 0.",
        "Make a contiguous copy of it first."}},
      {"no-overlap",
       {"A tensor is a view whose elements share memory.", "Make a contiguous copy of it first."}},
      {"axes-apart",
       {"A tensor is a view whose axes cuDNN takes to overlap.",
        "Make a contiguous copy of it first."}},
      {"filter-packed",
       {"The weights are a view with gaps.", "Make a contiguous copy of them first."}},
      {"element-aligned",
       {"A pointer is not aligned for its type, as after an offset in bytes.",
        "Copy the tensor into memory of its own."}},
      {"rank-at-most-8", {"A tensor has more than 8 axes.", "Merge neighbouring axes first."}},
      {"rank-at-least-3", {"A tensor has fewer than 3 axes.", "Add axes of size 1, up to 4."}},
      {"low-rank", {"A tensor has fewer than 3 axes.", "Add axes of size 1, up to 4."}},
      {"two-or-three-axes",
       {"The convolution has more than 3 spatial axes.",
        "Build it from a loop over 3-D convolutions."}},
      {"documented-types",
       {"cuDNN does not promise this pairing of data type and compute type.",
        "Compute in f32, or in f64 for f64 data."}},
      {"bf16-exists", {"bf16 came with cuDNN 8.1.", "Update cuDNN, or use f16."}},
  };
  return table;
}

}  // namespace

std::vector<Advice> advise(const Rule& rule, const Case& subject) {
  const Tensors tensors = subject.op().tensors(subject);
  if (rule.id.ends_with("dims-positive")) {
    for (const Tensor& tensor : tensors) {
      if (any_below(tensor.dims, 1)) return advise_on_empty(tensor);
    }
  }
  if (rule.id.ends_with("filter-fits") || rule.id.ends_with("window-fits"))
    return {advise_on_window(subject)};
  if (rule.id.ends_with("two-giga-elements")) return {advise_on_size(tensors)};
  for (const auto& [ending, advice] : by_ending()) {
    if (rule.id.ends_with(ending)) return {advice};
  }
  return {{rule.demand == Demand::illegal ? "The arguments break this rule of cuDNN's."
                                          : "The arguments lie outside what cuDNN promises.",
           "Change the layer so that the rule holds, or run it without cuDNN."}};
}

}  // namespace dnnfuzz::diagnose
