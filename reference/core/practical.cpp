#include "reference/core/practical.h"

#include <map>

#include "reference/core/op.h"

namespace dnnfuzz {
namespace {

// Each limit is somewhat past the largest that a published model or a public report has.
constexpr size_t most_spatial_axes = 3;
constexpr int64_t most_taps = int64_t{1} << 18;
constexpr int64_t most_dilated_taps = 1024;
constexpr int64_t widest_free_stride = 32;  // a longer one must not pass its window
constexpr int64_t widest_free_pad = 128;    // likewise
constexpr int64_t widest_dilation = 128;
constexpr int64_t widest_audio_dilation = 8192;
constexpr int64_t sparsest_slice = int64_t{1} << 17;
constexpr int64_t largest_stride = int64_t{1} << 36;
constexpr int64_t largest_batch = int64_t{1} << 28;  // the points of a cloud are a batch
constexpr int64_t most_channels = int64_t{1} << 22;
constexpr double most_work = 1e17;  // attention over a million tokens

bool has_practical_windows(const Case& subject) {
  const Traits& traits = subject.op().traits();
  if (traits.window.empty()) return true;
  const Extents in = subject.extents("in");
  const Extents window = window_of(subject);
  const Extents dilation =
      subject.has("dilation") ? subject.extents("dilation") : Extents(in.size(), 1);
  // Frameworks pass a 1-D layer as an image of one row.
  const bool is_audio = std::ranges::count_if(window, [](int64_t size) { return size > 1; }) <= 1;
  for (size_t axis = 0; axis < in.size(); ++axis) {
    const int64_t reach = saturating_multiply(window[axis], dilation[axis]);
    const int64_t stride = subject.extents("stride")[axis];
    const auto [least_pad, most_pad] =
        std::minmax({subject.extents("pad")[axis], subject.extents("pad_end")[axis]});
    if (std::min({window[axis], stride, dilation[axis]}) < 1 || least_pad < 0 ||
        dilation[axis] > (is_audio ? widest_audio_dilation : widest_dilation) ||
        (dilation[axis] > 1 && window[axis] > most_dilated_taps) ||
        stride > std::max(widest_free_stride, window[axis]) ||
        most_pad > std::max(widest_free_pad, reach) ||
        reach > saturating_add(saturating_multiply(in[axis], 2), 2 * widest_audio_dilation))
      return false;
  }
  const bool is_global_pooling = !traits.is_convolution() && window == in &&
                                 !subject.is_set("pad") && !subject.is_set("pad_end");
  return product(window) <= most_taps || is_global_pooling;
}

bool has_practical_counts(const Case& subject) {
  const auto is_within = [&](const char* name, int64_t most) {
    return !subject.has(name) || subject.integer(name) <= most;
  };
  return is_within("n", largest_batch) && is_within("c", most_channels) &&
         is_within("k", most_channels) && is_within("heads", most_channels);
}

/// A view of the first token of a long cache is the sparsest tensor that models have. The stride of
/// an axis of size 1 addresses nothing, and frameworks leave there whatever a larger tensor had.
bool has_practical_strides(const Tensor& tensor) {
  return tensor.span() / sparsest_slice <= tensor.elements() &&
         std::ranges::max(tensor.strides) <= largest_stride;
}

bool is_empty(const Tensor& tensor) { return std::ranges::count(tensor.dims, 0) > 0; }

}  // namespace

int64_t footprint_of(const Case& subject) {
  std::map<std::string, int64_t> buffers;
  for (const Tensor& tensor : subject.op().tensors(subject)) {
    int64_t& bytes = buffers[tensor.shares.empty() ? tensor.name : tensor.shares];
    bytes = std::max(bytes, tensor.footprint());
  }
  int64_t total = 0;
  for (const auto& [owner, bytes] : buffers) total = saturating_add(total, bytes);
  return total;
}

bool is_practical(const Case& subject, int64_t gpu_bytes) {
  const Tensors tensors = subject.op().tensors(subject);
  const auto is_negative = [](const Tensor& tensor) {
    return any_below(tensor.dims, 0) || any_below(tensor.strides, 0);
  };
  if (subject.flag("unchecked") || subject.spatial_rank() > most_spatial_axes ||
      std::ranges::any_of(tensors, is_negative) || !has_practical_windows(subject) ||
      !has_practical_counts(subject))
    return false;
  // Frameworks pass an empty tensor on, and nothing else that is illegal.
  if (std::ranges::any_of(tensors, is_empty)) {
    return std::ranges::all_of(tensors, [&](const Tensor& tensor) {
      return std::ranges::max(tensor.dims) <= largest_int32 &&
             std::ranges::max(tensor.strides) <= largest_int32 && tensor.bytes() <= gpu_bytes;
    });
  }
  return expectation_of(subject).is_legal() && footprint_of(subject) <= gpu_bytes &&
         std::ranges::all_of(tensors, has_practical_strides) &&
         (subject.op().oracle() == nullptr || subject.op().oracle()->work(subject) <= most_work);
}

bool goes_past_offers(const Case& subject) {
  return subject.has("heuristic") && !subject.is_legacy() &&
         (!subject.is_set("heuristic") || subject.named_engine() || subject.is_set("knobs"));
}

}  // namespace dnnfuzz
