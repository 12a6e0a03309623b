// A tensor as a library is told of it, and ways to walk its elements.
#pragma once

#include <functional>
#include <string>

#include "reference/core/element.h"

namespace dnnfuzz {

enum class Role : uint8_t { input, output };

/// What an input's values must be like for its op to mean something.
enum class Domain : uint8_t {
  any,
  wide,  ///< from near zero to where activations saturate
  positive,
  nonzero,
  derived,  ///< what the forward pass gave; the op's formula works it out
};

/// When an output's earlier contents take part in the result.
enum class Prior : uint8_t { by_beta, never, always };

/// Dropout's mask, as an output. The library draws it, and the other outputs are judged by it.
struct ReportedMask {
  double drop_rate = 0;
  double rate_step = 1.0 / 256;  ///< a kernel may round the rate to a multiple of this
  bool is_whole = true;          ///< false where a kernel may pass over a part
  bool is_scaled = false;        ///< it holds the kept values themselves, so only its zeros tell
};

struct Tensor {
  std::string name;
  Role role = Role::input;
  ElementType type = ElementType::f32;
  Extents dims;
  Extents strides;
  int64_t offset = 0;  ///< elements between the aligned address and the first element
  int64_t align = 16;  ///< bytes
  std::optional<size_t> batch_axis{};  ///< along it lie samples that do not affect each other
  bool is_filter = false;
  bool is_statistic = false;  ///< of a normalization, in f32 or f64
  Domain domain = Domain::any;
  Prior prior = Prior::by_beta;
  double factor = 1;            ///< on every drawn value
  std::vector<double> given{};  ///< values that the case itself fixes; they repeat
  /// In place of those, for a table that does not repeat. It may be too long to hold for every
  /// case.
  std::function<double(int64_t index)> table{};
  int64_t table_period = largest_int64;  ///< of one that does
  /// A scale, a table or the like, which follows from the case and has no fields of its own.
  bool is_auxiliary = false;
  /// Nothing is demanded of the elements that the op's formula passes over.
  bool has_gaps = false;
  bool is_nondeterministic = false;  ///< also in an engine that repeats its other outputs
  std::optional<ReportedMask> reported{};
  /// The earlier tensor whose buffer holds this one too. With equal offsets, the op works in place.
  std::string shares{};

  [[nodiscard]] int64_t elements() const { return product(dims); }
  /// Elements from the first to the last, gaps counted.
  [[nodiscard]] int64_t span() const;
  [[nodiscard]] int64_t bytes() const { return saturating_multiply(span(), size_of(type)); }
  /// Bytes from the aligned address to the end.
  [[nodiscard]] int64_t footprint() const {
    return saturating_add(bytes(), offset * size_of(type));
  }

  /// The alignment that is left once the offset is applied.
  [[nodiscard]] int64_t pointer_alignment() const;
  /// True when each axis steps over all the axes inside it, so no two elements share an address.
  [[nodiscard]] bool is_nested() const;
  /// Stricter, and what cuDNN takes for not overlapping: each axis also steps over the gap that
  /// would follow the last element of the axis inside it.
  [[nodiscard]] bool is_slice_of_packed() const;
  /// The address, in elements, of the element with this row-major index.
  [[nodiscard]] int64_t offset_of(int64_t index) const;
};

using Tensors = std::vector<Tensor>;

std::optional<size_t> find_tensor(const Tensors& tensors, std::string_view name);
/// For a tensor that must be there.
size_t place_of(const Tensors& tensors, std::string_view name);
/// Packed in row-major order.
Tensor auxiliary(std::string name, ElementType type, Extents dims, Role role = Role::input);
/// What an engine may keep an intermediate value in: a format that is no better than that of any
/// operand. None goes below 16 bits unless the graph says so.
Precision storage_precision(const Tensors& tensors);

/// Axes from outermost to innermost, for "nchw" or "nhwc" at any rank, attention's "bhsd" and
/// "bshd", or a sequence's "tnc" and "ntc".
std::vector<size_t> axis_order(std::string_view layout, size_t rank);
Extents packed_strides(const Extents& dims, const std::vector<size_t>& order);
Extents packed_strides(const Extents& dims, std::string_view layout = "nchw");

/// Elements at equal steps in both address and row-major index.
struct Stretch {
  int64_t offset;
  int64_t index;
  int64_t count;
  int64_t offset_step;
  int64_t index_step;
};

/// Visits the elements of a nested tensor whose addresses lie in [begin, end).
void for_each_stretch(const Tensor& tensor, int64_t begin, int64_t end,
                      const std::function<void(const Stretch&)>& visit);

Extents coordinates_of(int64_t index, const Extents& dims);
/// Steps row-major coordinates; false after the last.
bool advance(Extents& coordinates, const Extents& dims);

}  // namespace dnnfuzz
