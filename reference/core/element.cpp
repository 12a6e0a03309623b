#include "reference/core/element.h"

#include <cuda_fp8.h>

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstring>

namespace dnnfuzz {
namespace {

struct TypeFacts {
  int64_t size;
  Precision precision;
  std::string_view cpp_name;
};

constexpr std::array<TypeFacts, 10> traits{{
    {4, {24, 0x1.fffffep127, 0x1p-126}, "float"},
    {2, {11, 65504, 0x1p-14}, "Half"},
    {2, {8, 0x1.fep127, 0x1p-126}, "Bfloat16"},
    {8, {53, 0x1.fffffffffffffp1023, 0x1p-1022}, "double"},
    {1, {7, 127, 1}, "int8_t"},
    {1, {4, 448, 0x1p-6, true}, "__nv_fp8_e4m3"},
    {1, {3, 57344, 0x1p-14, true}, "__nv_fp8_e5m2"},
    {1, {1, 0x1p127, 0x1p-127}, "__nv_fp8_e8m0"},
    {4, {31, 0x1p31 - 1, 1}, "int32_t"},
    {8, {63, 0x1p63, 1}, "int64_t"},
}};

/// E8M0 is a bare exponent, with this bias. CUDA has a type for it only from 12.8.
constexpr int exponent_bias = 127;

const TypeFacts& facts_of_type(ElementType type) { return traits.at(static_cast<size_t>(type)); }

template <class Stored>
Stored load(const std::byte* from) {
  Stored value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class Stored>
void store(std::byte* to, Stored value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace

double Precision::step() const { return (is_fp8 ? 1 : 2) / exact_limit(); }

double Precision::exact_limit() const {
  return static_cast<double>(uint64_t{1} << static_cast<unsigned>(digits));
}

bool Precision::holds(double value) const {
  if (value == 0) return true;
  int exponent = 0;
  const double significand = std::frexp(value, &exponent) * exact_limit();
  return std::abs(value) >= smallest_normal && std::abs(value) <= largest &&
         significand == std::floor(significand);
}

Precision narrowest(const Precision& left, const Precision& right) {
  return {std::min(left.digits, right.digits), std::min(left.largest, right.largest),
          std::max(left.smallest_normal, right.smallest_normal), left.is_fp8 || right.is_fp8};
}

/// Hopper's tensor cores keep about 14 bits of a sum of FP8 products (DeepSeek-V3 Technical Report,
/// section 3.3.2), and no engine's notes say so.
Precision product_sum_precision(const Precision& operand, const Precision& accumulator) {
  constexpr int kept_digits = 14;
  Precision format = accumulator;
  if (operand.is_fp8) format.digits = std::min(format.digits, kept_digits);
  return format;
}

const Words& element_type_names() {
  static const Words names{"f32", "f16", "bf16", "f64", "i8", "e4m3", "e5m2"};
  return names;
}

ElementType element_type(std::string_view name) {
  if (name == "i32") return ElementType::i32;
  if (name == "i64") return ElementType::i64;
  return static_cast<ElementType>(find_word("type", name, element_type_names()));
}

int64_t size_of(ElementType type) { return facts_of_type(type).size; }

Precision precision_of(ElementType type) { return facts_of_type(type).precision; }

std::string_view cpp_name(ElementType type) { return facts_of_type(type).cpp_name; }

double load_element(ElementType type, const std::byte* from) {
  switch (type) {
    case ElementType::f32: return load<float>(from);
    case ElementType::f16: return static_cast<float>(load<Eigen::half>(from));
    case ElementType::bf16: return static_cast<float>(load<Eigen::bfloat16>(from));
    case ElementType::f64: return load<double>(from);
    case ElementType::e4m3: return static_cast<double>(load<__nv_fp8_e4m3>(from));
    case ElementType::e5m2: return static_cast<double>(load<__nv_fp8_e5m2>(from));
    case ElementType::e8m0: return std::ldexp(1, load<uint8_t>(from) - exponent_bias);
    case ElementType::i32: return load<int32_t>(from);
    case ElementType::i64: return static_cast<double>(load<int64_t>(from));
    case ElementType::i8: break;
  }
  return load<int8_t>(from);
}

void store_element(ElementType type, std::byte* to, double value) {
  switch (type) {
    case ElementType::f32: store(to, static_cast<float>(value)); break;
    case ElementType::f16: store(to, Eigen::half(static_cast<float>(value))); break;
    case ElementType::bf16: store(to, Eigen::bfloat16(static_cast<float>(value))); break;
    case ElementType::f64: store(to, value); break;
    case ElementType::e4m3: store(to, __nv_fp8_e4m3(value)); break;
    case ElementType::e5m2: store(to, __nv_fp8_e5m2(value)); break;
    case ElementType::e8m0:
      store(to, static_cast<uint8_t>(std::ilogb(value) + exponent_bias));
      break;
    case ElementType::i64: store(to, static_cast<int64_t>(value)); break;
    case ElementType::i32:
      store(to,
            static_cast<int32_t>(std::fmax(-0x1p31, std::fmin(0x1p31 - 1, std::nearbyint(value)))));
      break;
    case ElementType::i8:
      store(to, static_cast<int8_t>(std::fmax(-128, std::fmin(127, std::nearbyint(value)))));
      break;
  }
}

double round_to(ElementType type, double value) {
  std::array<std::byte, sizeof(double)> bytes{};
  store_element(type, bytes.data(), value);
  return load_element(type, bytes.data());
}

}  // namespace dnnfuzz
