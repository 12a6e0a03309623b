#include "suites/harness/execute/tensor_view.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "reference/core/checksum.h"

namespace dnnfuzz {
namespace {

template <size_t size>
void copy_stretch(const Stretch& stretch, std::byte* to, std::span<const std::byte> contents,
                  int64_t key) {
  const size_t period = contents.size() / size;
  const size_t step = to_size(stretch.index_step) % period;
  size_t place = to_size(key) % period;
  if (stretch.offset_step == 1 && stretch.index_step == 1) {
    for (size_t done = 0; done < to_size(stretch.count); place = 0) {
      const size_t count = std::min(period - place, to_size(stretch.count) - done);
      std::memcpy(to + done * size, &contents[place * size], count * size);
      done += count;
    }
    return;
  }
  for (int64_t at = 0; at < stretch.count; ++at) {
    std::memcpy(to + to_size(at * stretch.offset_step) * size, &contents[place * size], size);
    place += step;
    if (place >= period) place -= period;
  }
}

template <size_t size>
Bits load_bits(const std::byte* from) {
  Bits bits = 0;
  std::memcpy(&bits, from, size);
  return bits;
}

/// Picks among functions for elements of 1, 2, 4 and 8 bytes.
template <class Function>
Function by_width(int64_t bytes, const std::array<Function, 4>& functions) {
  return functions.at(to_size(std::countr_zero(to_size(bytes))));
}

std::string layout_source(const Tensor& tensor) {
  return fmt::format("strided(/*dims*/ {{{}}}, /*strides*/ {{{}}})", join(tensor.dims, ", "),
                     join(tensor.strides, ", "));
}

}  // namespace

/// Comparing a range with itself, one byte on, lets memcmp do the scanning.
bool is_all_poison(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes.front() == poison &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

TensorView::TensorView(Tensor tensor, size_t place, Contents contents, int64_t first_index)
    : tensor_(std::move(tensor)),
      place_(place),
      contents_(std::move(contents)),
      first_index_(first_index) {
  const size_t element = to_size(size_of(tensor_.type));
  encoded_.resize(contents_.values.size() * element);
  for (size_t at = 0; at < contents_.values.size(); ++at)
    store_element(tensor_.type, &encoded_[at * element], contents_.values[at]);
}

void TensorView::locate(uint64_t buffer_address, int64_t first_byte, Calls& calls,
                        int64_t buffer_variable) {
  first_byte_ = first_byte;
  address_ = buffer_address + to_size(first_byte);
  if (!calls.is_recording()) return;
  Words data;
  for (const double value : contents_.values) data.push_back(real_source(value));
  variable_ = calls.define(
      fmt::format("Tensor<{}>", cpp_name(tensor_.type)), tensor_.name,
      fmt::format(
          "({}, /*first byte*/ {}, {}, {}, /*data*/ {{{}}}, /*first index*/ {}{})",
          mention(buffer_variable, true), first_byte, layout_source(tensor_),
          is_output() ? "OUTPUT" : "INPUT", join(data, ", "), first_index_,
          tensor_.is_nested() ? "" : fmt::format(", /*overlaps within*/ {}", tensor_.span())));
}

/// An overlapping tensor has no gaps, and its data goes by address: it is walked as one long row.
void TensorView::for_each_stretch_in(
    const Chunk& chunk, const std::function<void(const Stretch&, std::byte*)>& visit) const {
  const int64_t element = size_of(tensor_.type);
  const int64_t begin = (chunk.start - first_byte_) / element;
  const Tensor row{.name = "", .dims = {tensor_.span()}, .strides = {1}};
  for_each_stretch(tensor_.is_nested() ? tensor_ : row, begin,
                   begin + std::ssize(chunk.bytes) / element, [&](const Stretch& stretch) {
                     visit(stretch, &chunk.bytes[to_size((stretch.offset - begin) * element)]);
                   });
}

void TensorView::write_contents(const Chunk& chunk) const {
  if (!has_contents()) return;
  const auto copy = by_width(size_of(tensor_.type), std::array{copy_stretch<1>, copy_stretch<2>,
                                                               copy_stretch<4>, copy_stretch<8>});
  for_each_stretch_in(chunk, [&](const Stretch& stretch, std::byte* first) {
    copy(stretch, first, encoded_, stretch.index + first_index_);
  });
}

void TensorView::write_poison(const Chunk& chunk) const {
  const int64_t element = size_of(tensor_.type);
  for_each_stretch_in(chunk, [&](const Stretch& stretch, std::byte* first) {
    const int64_t together = stretch.offset_step == 1 ? stretch.count : 1;
    for (int64_t at = 0; at < stretch.count; at += together)
      std::fill_n(first + at * stretch.offset_step * element, together * element, poison);
  });
}

template <size_t size>
void TensorView::read_stretch(const Stretch& stretch, const std::byte* first) {
  const Bits sign_bit = sign_bit_of(tensor_.type);
  const Bits poisoned = sign_bit | (sign_bit - 1);
  const size_t step = to_size(stretch.offset_step) * size;
  const auto for_each = [&](auto visit) {
    const std::byte* bytes = first;
    for (int64_t left = stretch.count, index = stretch.index; left > 0;
         --left, index += stretch.index_step, bytes += step)
      visit(index, bytes);
  };
  Digest digest = readout_.digest;
  for_each([&](int64_t index, const std::byte* bytes) {
    const Bits bits = load_bits<size>(bytes);
    const bool is_negative_zero = bits == sign_bit && bits != 0;
    const Bits term = digest_term(index + first_index_, is_negative_zero ? 0 : bits);
    digest.values += term;
    digest.negative_zeros += is_negative_zero ? term : 0;
    if (bits == poisoned) readout_.unwritten = std::min(index, readout_.unwritten.value_or(index));
  });
  readout_.digest = digest;
  if (readout_.is_whole) {
    for_each([&](int64_t index, const std::byte* bytes) {
      readout_.values[to_size(index)] = load_element(tensor_.type, bytes);
    });
  }
  if (checksum_.range.end == 0) return;
  const Bits* weights = weight_table().data();
  const Bits ratio = tabled_weight(weights, stretch.index_step);
  const ChecksumTask task = checksum_;
  Bits weight = tabled_weight(weights, stretch.index);
  Bits sum = 0;
  for_each([&](int64_t index, const std::byte* bytes) {
    if (index >= task.range.first && index < task.range.end)
      sum += whole_number(load_bits<size>(bytes), sign_bit, task) * weight;
    weight *= ratio;
  });
  readout_.checksum += sum;
}

void TensorView::ask_for_checksum(const IndexRange& range, int unit_exponent) {
  const Precision format = precision_of(tensor_.type);
  checksum_ = {range, 0, -unit_exponent};
  if (is_integer(tensor_.type)) return;
  checksum_.fraction_bits = format.digits - 1;
  checksum_.least_exponent += std::ilogb(format.smallest_normal) - checksum_.fraction_bits;
}

bool TensorView::scan(const Chunk& chunk, const ValueVisitor& visit) const {
  const int64_t element = size_of(tensor_.type);
  bool goes_on = true;
  for_each_stretch_in(chunk, [&](const Stretch& stretch, const std::byte* first) {
    for (int64_t at = 0; goes_on && at < stretch.count; ++at)
      goes_on = visit(stretch.index + at * stretch.index_step,
                      load_element(tensor_.type, first + at * stretch.offset_step * element));
  });
  return goes_on;
}

void TensorView::read(const Chunk& chunk, const Extents& samples) {
  const int64_t element = size_of(tensor_.type);
  if (chunk.start == 0) {
    readout_ = {Dense(samples.empty() ? to_size(tensor_.elements()) : samples.size()),
                {},
                {},
                0,
                samples.empty()};
  }
  for (size_t place = 0; place < samples.size(); ++place) {
    const int64_t byte = first_byte_ + tensor_.offset_of(samples[place]) * element - chunk.start;
    if (byte >= 0 && byte < std::ssize(chunk.bytes))
      readout_.values[place] = load_element(tensor_.type, &chunk.bytes[to_size(byte)]);
  }
  const auto read =
      by_width(element, std::array{&TensorView::read_stretch<1>, &TensorView::read_stretch<2>,
                                   &TensorView::read_stretch<4>, &TensorView::read_stretch<8>});
  for_each_stretch_in(chunk, std::bind_front(read, this));
}

}  // namespace dnnfuzz
