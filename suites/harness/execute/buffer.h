// One tensor in device memory, between guard bands. It is written and read a chunk at a time, so
// the host's memory does not grow with the tensor.
#pragma once

#include "reference/core/data.h"
#include "suites/harness/execute/settings.h"

namespace dnnfuzz {

/// All ones: NaN in every floating-point type, and not the NaN that arithmetic makes.
inline constexpr std::byte poison{0xFF};

/// A sum over elements that depends on their indexes and values but on no layout or order.
struct Digest {
  uint64_t values = 0;
  uint64_t negative_zeros = 0;

  bool operator==(const Digest&) const = default;
};

/// What an output holds.
struct Readout {
  Dense values;  ///< row-major, or at the samples
  Digest digest;
  std::optional<int64_t> unwritten;  ///< the index of an element that still holds the poison
};

class Buffer {
 public:
  /// Device memory that a tensor takes, guards aside.
  static int64_t footprint(const Tensor& tensor);

  /// Throws Skipped when the device is full. `first_index` is where a share starts in the whole.
  Buffer(const ExecutionContext& context, Tensor tensor, Contents contents,
         int64_t first_index = 0);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] Pointer pointer() const;
  [[nodiscard]] std::string source() const { return mention(variable_); }

  /// Its contents in the elements, and poison everywhere else.
  void reset();
  /// For diagnosis only: repros do not follow this.
  void overwrite(std::byte value);

  /// Each gives the first byte that must not have changed and did, as a defect.
  std::optional<Defect> check_unchanged();
  std::optional<Defect> check_guards();
  /// `samples` are sorted row-major indexes; with none, every element is read.
  std::optional<Defect> read_output(const Extents& samples);
  [[nodiscard]] const Readout& readout() const { return readout_; }

 private:
  using Bytes = std::vector<std::byte>;

  void place(const ExecutionContext& context);
  void for_each_chunk(const std::function<void(int64_t start, std::span<std::byte>)>& visit);
  void for_each_stretch_in(int64_t start, std::span<std::byte> chunk,
                           const std::function<void(const Stretch&, std::byte*)>& visit) const;
  void render(int64_t start, std::span<std::byte> chunk) const;
  std::span<const std::byte> image(int64_t start, size_t size);
  void take_elements(int64_t start, std::span<std::byte> chunk, bool keeps_values);
  std::optional<Defect> find_stray(int64_t start, std::span<const std::byte> chunk);
  Defect damage_at(int64_t byte, std::string_view check);

  Device& device_;
  Calls& calls_;
  Tensor tensor_;
  Contents contents_;
  Bytes encoded_;  ///< the contents in the tensor's type
  int64_t first_index_;
  std::unique_ptr<Allocation> allocation_;
  int64_t window_ = 0;  ///< where in the allocation our bytes start
  int64_t size_ = 0;
  int64_t lead_ = 0;  ///< bytes before the first element
  int64_t variable_ = -1;
  Bytes chunk_;
  Bytes image_;
  int64_t image_start_ = -1;
  Bytes last_output_;
  Readout readout_;
};

}  // namespace dnnfuzz
