#include "suites/harness/execute/buffer.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace dnnfuzz {
namespace {

constexpr int64_t guard_bytes = 2048;
constexpr int64_t allocation_alignment = 256;
constexpr int64_t chunk_bytes = int64_t{16} << 20;

void check_alignment(const Tensor& tensor) {
  if (tensor.align < size_of(tensor.type) || !std::has_single_bit(to_size(tensor.align)))
    throw Skipped{"no pointer of this type can have this alignment"};
  if (tensor.align > allocation_alignment)
    throw Skipped{"devices promise no alignment above 256 bytes"};
}

/// Comparing a range with itself, one byte on, lets memcmp do the scanning.
bool is_all_poison(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes.front() == poison &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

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

std::string pattern_source(const Contents& contents) {
  std::string text;
  for (size_t place = 0; place < contents.values.size(); ++place)
    text += (place == 0 ? "" : ", ") + real_source(contents.values[place]);
  return text;
}

}  // namespace

int64_t Buffer::footprint(const Tensor& tensor) {
  return saturating_add(tensor.bytes(), tensor.offset * size_of(tensor.type));
}

Buffer::Buffer(const ExecutionContext& context, Tensor tensor, Contents contents,
               int64_t first_index)
    : device_(context.target.device()),
      calls_(context.calls),
      tensor_(std::move(tensor)),
      contents_(std::move(contents)),
      first_index_(first_index) {
  place(context);
  const size_t element = to_size(size_of(tensor_.type));
  encoded_.resize(contents_.values.size() * element);
  for (size_t at = 0; at < contents_.values.size(); ++at)
    store_element(tensor_.type, &encoded_[at * element], contents_.values[at]);
  if (calls_.is_recording()) {
    variable_ = calls_.define(
        fmt::format("Tensor<{}>", cpp_name(tensor_.type)), tensor_.name,
        fmt::format("({{(char*){} + {}, /*bytes*/ {}, /*guard*/ {}}}, /*dims*/ {{{}}}, /*strides*/ "
                    "{{{}}}, /*data*/ {{{}}}, /*first index*/ {}{})",
                    mention(allocation_->variable), window_, size_, lead_, join(tensor_.dims, ", "),
                    join(tensor_.strides, ", "), pattern_source(contents_), first_index_,
                    tensor_.is_nested() ? "" : ", /*overlaps*/ true"));
  }
  calls_.unrecorded([&] { reset(); });
}

/// Unfenced, the pointer has the case's alignment and no more, since a kernel may rely on more.
void Buffer::place(const ExecutionContext& context) {
  check_alignment(tensor_);
  const Fence fence = context.settings.fence;
  const int64_t offset = tensor_.offset * size_of(tensor_.type);
  const int64_t before =
      fence == Fence::start ? 0 : guard_bytes + tensor_.align % allocation_alignment;
  const int64_t body = offset + tensor_.bytes();
  size_ = before + (fence == Fence::end ? round_up(body, tensor_.align) : body + guard_bytes);
  lead_ = before + offset;
  calls_.observer().hold(size_);
  allocation_ = device_.allocate(size_, fence != Fence::none);
  if (!allocation_) throw Skipped{device_is_full};
  if (fence == Fence::end) window_ = allocation_->bytes - size_;
}

Pointer Buffer::pointer() const {
  return {to_pointer(allocation_->address + to_size(window_ + lead_)), source() + ".data()"};
}

void Buffer::for_each_chunk(const std::function<void(int64_t, std::span<std::byte>)>& visit) {
  for (int64_t start = 0; start < size_; start += chunk_bytes) {
    chunk_.resize(to_size(std::min(chunk_bytes, size_ - start)));
    device_.read(allocation_->address + to_size(window_ + start), chunk_);
    visit(start, chunk_);
  }
}

/// An overlapping tensor has no gaps, and its data goes by address: it is walked as one long row.
void Buffer::for_each_stretch_in(
    int64_t start, std::span<std::byte> chunk,
    const std::function<void(const Stretch&, std::byte*)>& visit) const {
  const int64_t element = size_of(tensor_.type);
  const int64_t begin = (start - lead_) / element;
  const Tensor row{.name = "", .dims = {tensor_.span()}, .strides = {1}};
  for_each_stretch(tensor_.is_nested() ? tensor_ : row, begin, begin + std::ssize(chunk) / element,
                   [&](const Stretch& stretch) {
                     visit(stretch, &chunk[to_size((stretch.offset - begin) * element)]);
                   });
}

void Buffer::render(int64_t start, std::span<std::byte> chunk) const {
  std::memset(chunk.data(), std::to_integer<int>(poison), chunk.size());
  if (encoded_.empty()) return;
  const int64_t element = size_of(tensor_.type);
  const auto copy =
      std::array{copy_stretch<1>, copy_stretch<2>, copy_stretch<4>, copy_stretch<8>}.at(
          to_size(std::countr_zero(to_size(element))));
  for_each_stretch_in(start, chunk, [&](const Stretch& stretch, std::byte* first) {
    copy(stretch, first, encoded_, stretch.index + first_index_);
  });
}

/// A tensor of one chunk is rendered once for all engines.
std::span<const std::byte> Buffer::image(int64_t start, size_t size) {
  if (image_start_ != start) {
    image_.resize(size);
    render(start, image_);
    image_start_ = start;
  }
  return image_;
}

void Buffer::reset() {
  calls_.statement([&] { return source() + ".reset();"; });
  const uint64_t address = allocation_->address + to_size(window_);
  if (encoded_.empty()) {
    device_.fill(address, size_, poison);
    return;
  }
  for (int64_t start = 0; start < size_; start += chunk_bytes)
    device_.write(address + to_size(start),
                  image(start, to_size(std::min(chunk_bytes, size_ - start))));
}

void Buffer::overwrite(std::byte value) {
  device_.fill(allocation_->address + to_size(window_ + lead_), tensor_.bytes(), value);
}

Defect Buffer::damage_at(int64_t byte, std::string_view check) {
  const int64_t from_first = byte - lead_;
  std::string where = tensor_.role == Role::input ? "into the input" : "into a stride gap of";
  if (from_first < 0) where = "before";
  if (from_first >= tensor_.bytes()) where = "past";
  calls_.statement([&] { return fmt::format("{}.{}();", source(), check); });
  const std::string what = fmt::format("write {} {}", where, tensor_.name);
  return {Verdict::memory, what,
          fmt::format("a {}, at byte {} from its pointer; it spans {} bytes", what, from_first,
                      tensor_.bytes()),
          calls_.last_step()};
}

std::optional<Defect> Buffer::check_unchanged() {
  std::optional<Defect> defect;
  for_each_chunk([&](int64_t start, std::span<std::byte> chunk) {
    const std::span<const std::byte> wanted = image(start, chunk.size());
    if (defect || std::memcmp(chunk.data(), wanted.data(), chunk.size()) == 0) return;
    defect = damage_at(start + (std::ranges::mismatch(chunk, wanted).in1 - chunk.begin()),
                       "expect_unchanged");
  });
  return defect;
}

std::optional<Defect> Buffer::find_stray(int64_t start, std::span<const std::byte> chunk) {
  if (is_all_poison(chunk)) return std::nullopt;
  const auto stray = std::ranges::find_if(chunk, [](std::byte byte) { return byte != poison; });
  return damage_at(start + (stray - chunk.begin()), "expect_guards_intact");
}

std::optional<Defect> Buffer::check_guards() {
  for (const auto& [start, end] :
       {std::pair{int64_t{0}, lead_}, std::pair{lead_ + tensor_.bytes(), size_}}) {
    if (start == end) continue;
    chunk_.resize(to_size(end - start));
    device_.read(allocation_->address + to_size(window_ + start), chunk_);
    if (auto defect = find_stray(start, chunk_)) return defect;
  }
  return std::nullopt;
}

/// Reads the elements and puts poison in their place, so that whatever else is left was a stray
/// write.
void Buffer::take_elements(int64_t start, std::span<std::byte> chunk, bool keeps_values) {
  const size_t element = to_size(size_of(tensor_.type));
  for_each_stretch_in(start, chunk, [&](const Stretch& stretch, std::byte* first) {
    for (int64_t at = 0; at < stretch.count; ++at) {
      std::byte* bytes = first + to_size(at * stretch.offset_step) * element;
      const int64_t index = stretch.index + at * stretch.index_step;
      const double value = load_element(tensor_.type, bytes);
      if (keeps_values) readout_.values[to_size(index)] = value;
      const uint64_t key = scramble(to_size(index + first_index_));
      readout_.digest.values += scramble(key + std::bit_cast<uint64_t>(value + 0.0));
      if (value == 0 && std::signbit(value)) readout_.digest.negative_zeros += key;
      if (std::isnan(value) && !readout_.unwritten && is_all_poison({bytes, element}))
        readout_.unwritten = index;
      if (stretch.offset_step > 1) std::memset(bytes, std::to_integer<int>(poison), element);
    }
    if (stretch.offset_step == 1)
      std::memset(first, std::to_integer<int>(poison), to_size(stretch.count) * element);
  });
}

std::optional<Defect> Buffer::read_output(const Extents& samples) {
  std::optional<Defect> defect;
  const int64_t element = size_of(tensor_.type);
  for_each_chunk([&](int64_t start, std::span<std::byte> chunk) {
    // On exact data nearly every engine gives the same bytes, which need not be decoded again.
    if (size_ <= chunk_bytes && last_output_.size() == chunk.size() &&
        std::memcmp(chunk.data(), last_output_.data(), chunk.size()) == 0)
      return;
    if (size_ <= chunk_bytes) last_output_.assign(chunk.begin(), chunk.end());
    if (start == 0)
      readout_ = {Dense(samples.empty() ? to_size(tensor_.elements()) : samples.size()), {}, {}};
    for (size_t place = 0; place < samples.size(); ++place) {
      const int64_t byte = lead_ + tensor_.offset_of(samples[place]) * element - start;
      if (byte >= 0 && byte < std::ssize(chunk))
        readout_.values[place] = load_element(tensor_.type, &chunk[to_size(byte)]);
    }
    take_elements(start, chunk, samples.empty());
    if (!defect) defect = find_stray(start, chunk);
  });
  if (defect) last_output_.clear();
  return defect;
}

}  // namespace dnnfuzz
