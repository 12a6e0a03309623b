// What cuDNN promises of how attention's tensors are stored. "Frontend" is the checks of
// cudnn-frontend 1.35.1.
#include <bit>

#include "reference/ops/attention.h"
#include "reference/ops/attention_storage.h"

namespace dnnfuzz {
namespace {

bool is_ragged(const Shapes& shapes, std::string_view tensor) {
  return storage_of(shapes.subject, tensor) == Storage::ragged;
}

bool any_stored_as(const Shapes& shapes, Storage storage,
                   const std::function<bool(const Tensor&)>& is_such) {
  return (shapes.subject.flag("ragged") || shapes.subject.uses("page")) &&
         std::ranges::any_of(shapes.tensors, [&](const Tensor& tensor) {
           return holds_sequences(tensor) && storage_of(shapes.subject, tensor.name) == storage &&
                  is_such(tensor);
         });
}

bool has_own_dims(const Shapes& shapes) {
  const auto is_set = [&](const Tensor& tensor) {
    return shapes.subject.uses(tensor.name + ".dims");
  };
  return any_stored_as(shapes, Storage::ragged, is_set) ||
         any_stored_as(shapes, Storage::paged, is_set);
}

bool has_unstated_address(const Shapes& shapes) {
  const auto largest =
      static_cast<int64_t>(shapes.subject.is_set("offsets") ? largest_int32 : 1LL << 53);
  return any_stored_as(shapes, Storage::ragged,
                       [&](const Tensor& tensor) {
                         return saturating_multiply(tensor.dims[2], tensor.strides[2]) > largest;
                       }) ||
         any_stored_as(shapes, Storage::paged,
                       [](const Tensor& tensor) { return !fits_int32(tensor.dims[0]); });
}

/// The statistics may also keep the tokens of a head together, as PyTorch's do.
bool has_odd_order(const Shapes& shapes) {
  return any_stored_as(shapes, Storage::ragged, [&](const Tensor& tensor) {
    const Extents& strides = tensor.strides;
    const bool is_token_major = strides[2] >= saturating_multiply(tensor.dims[1], strides[1]) &&
                                strides[1] >= tensor.dims[3];
    if (strides[3] != 1) return true;
    if (tensor.is_statistic) return !is_token_major && strides[2] != 1;
    return !is_token_major || strides[2] % (16 / size_of(tensor.type)) != 0;
  });
}

bool is_row_major(const Tensor& tensor) {
  const Extents packed = packed_strides(tensor.dims);
  for (size_t axis = 0; axis < packed.size(); ++axis) {
    if (tensor.dims[axis] > 1 && tensor.strides[axis] != packed[axis]) return false;
  }
  return true;
}

}  // namespace

const Checks& attention_storage_rules() {
  using enum Demand;
  static const Checks rows{
      {{"attention.packed-stats", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: before 9.26 the gradient reads the statistics as packed, whatever their strides",
        0, 92599},
       [](const Shapes& shapes) {
         return is_gradient(shapes.subject) && !is_row_major(shapes["stats"]) &&
                storage_of(shapes.subject, "stats") == Storage::padded;
       }},
      {{"attention.stored-dims", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "a ragged or paged tensor takes its sizes from the lengths and the pages"},
       [](const Shapes& shapes) { return has_own_dims(shapes); }},
      {{"attention.tables-fit", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "offsets and page numbers are data on the device, which no call can check"},
       [](const Shapes& shapes) { return has_unstated_address(shapes); }},
      {{"attention.token-major", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend guide: ragged tensors are in the THD layout, with aligned tokens"},
       [](const Shapes& shapes) { return has_odd_order(shapes); }},
      {{"attention.ragged-from-hopper", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: before 9.18.1, ragged tensors take Hopper or later", 0, 91800, on_gpus({7, 8})},
       [](const Shapes& shapes) { return shapes.subject.flag("ragged"); }},
      {{"attention.pages-from-9-5", Api::graph, inexpressible, Allowed::either, Tier::descriptor,
        "frontend: paged caches came with 9.5", 0, 90499},
       [](const Shapes& shapes) { return shapes.subject.uses("page"); }},
      {{"attention.pages-without-ragged", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: before 9.7, paged caches do not go with ragged tensors", 0, 90699},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.uses("page") && subject.flag("ragged");
       }},
      {{"attention.page-power-of-two", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend guide: the size of a page is a power of 2"},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.uses("page") && !std::has_single_bit(to_size(subject.integer("page")));
       }},
      {{"attention.ragged-gradient-on-ampere", Api::graph, unsupported, Allowed::either, Tier::plan,
        "frontend: on compute capabilities 8 and 12, a ragged gradient has padded statistics and "
        "is not deterministic",
        91801, newest_version, on_gpus({8, 12})},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return is_gradient(subject) && subject.flag("ragged") &&
                (is_ragged(shapes, "stats") || subject.flag("deterministic"));
       }},
      {{"attention.ragged-without-bias-gradient", Api::graph, unsupported, Allowed::either,
        Tier::plan, "frontend: on Blackwell, ragged tensors do not go with the bias's gradient", 0,
        newest_version, on_gpus({10})},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return attention.is_ragged && attention.has_bias_gradient;
       }},
      {{"attention.ragged-sink-gradient", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: before 9.26, the gradient reads out of bounds with ragged tensors and a sink", 0,
        92599},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return is_gradient(subject) && subject.flag("ragged") && subject.flag("sink");
       }},
      {{"attention.sink-gradient-ragged-stats", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: from 9.26 to 9.29, the sink's gradient is wrong for ragged queries with padded "
        "statistics",
        92600, 92999},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return is_gradient(subject) && subject.flag("sink") && is_ragged(shapes, "q") &&
                !is_ragged(shapes, "stats");
       }},
      {{"attention.totals-in-sixteens", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: token totals are dropped unless the depths are multiples of 16"},
       [](const Shapes& shapes) {
         const Attention attention(shapes.subject);
         return shapes.subject.flag("totals") && attention.is_ragged &&
                (attention.depth % 16 != 0 || attention.value_depth % 16 != 0);
       }},
      {{"attention.totals-from-hopper", Api::graph, excluded, Allowed::either, Tier::plan,
        "frontend: token totals are dropped on compute capabilities 8 and 12", 91801,
        newest_version, on_gpus({8, 12})},
       [](const Shapes& shapes) {
         const Case& subject = shapes.subject;
         return subject.flag("totals") && subject.flag("ragged");
       }},
  };
  return rows;
}

}  // namespace dnnfuzz
