#include "io/bytes.hpp"

#include <zlib.h>

#include <bit>
#include <cmath>

#include "core/layout.hpp"
#include "cpu/elementwise/generate.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::io {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = StoredType::Kind;

// A float with a short exponent. No step has a subnormal f32, which flush-to-zero would lose.
template <int exponent_bits, int fraction_bits>
float finite_magnitude(uint32_t bits) {
  constexpr int bias = (1 << (exponent_bits - 1)) - 1;
  constexpr float least = 1.F / (1 << (bias - 1 + fraction_bits));
  if (bits >> fraction_bits == 0) return static_cast<float>(bits) * least;
  return std::bit_cast<float>((bits << (23 - fraction_bits)) + ((127 - bias) << 23));
}

float from_half(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7fff;
  const float value = magnitude < 0x7c00 ? finite_magnitude<5, 10>(magnitude)
                                         : std::bit_cast<float>(magnitude << 13 | 0x7f800000U);
  return (bits & 0x8000) != 0 ? -value : value;
}

float decode_float(uint32_t bits, StoredType type) {
  if (type.size == 4) return std::bit_cast<float>(bits);
  if (type.kind == Kind::brain_float) return std::bit_cast<float>(bits << 16);
  if (type.kind == Kind::floating) return from_half(type.size == 1 ? bits << 8 : bits);
  if (type.kind == Kind::e8m0)  // a power of two alone
    return bits == 0xff ? NAN : std::bit_cast<float>(bits == 0 ? 1U << 22 : bits << 23);
  const float value = (bits & 0x7f) == 0x7f ? NAN : finite_magnitude<4, 3>(bits & 0x7f);
  return (bits & 0x80) != 0 ? -value : value;
}

template <class T>
T decode(const char* bytes, StoredType type) {
  uint64_t bits = 0;
  for (int64_t i = 0; i < type.size; ++i) {
    bits = bits << 8 | static_cast<uint8_t>(bytes[type.big_endian ? i : type.size - 1 - i]);
  }
  if constexpr (std::is_same_v<T, double>) return std::bit_cast<double>(bits);
  if constexpr (std::is_same_v<T, float>) return decode_float(static_cast<uint32_t>(bits), type);
  const int64_t unused_bits = type.kind == Kind::signed_integer ? 64 - 8 * type.size : 0;
  return static_cast<T>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
}

}  // namespace

StoredType StoredType::of(DType dtype) {
  if (is_floating(dtype)) return {Kind::floating, size_of(dtype)};
  if (dtype == DType::boolean) return {Kind::boolean, 1};
  return {dtype == DType::u8 ? Kind::unsigned_integer : Kind::signed_integer, size_of(dtype)};
}

DType StoredType::dtype() const {
  if (kind == Kind::boolean) return DType::boolean;
  if (kind == Kind::unsigned_integer) return size == 1 ? DType::u8 : DType::i64;
  if (kind == Kind::signed_integer) return DType::i64;
  return size == 8 ? DType::f64 : DType::f32;
}

Tensor decode_elements(std::string_view stored, const Shape& shape, StoredType type) {
  return cpu::generate(shape, type.dtype(), [bytes = stored.data(), type]<class T>(int64_t i) {
    return decode<T>(bytes + i * type.size, type);
  });
}

uint64_t little_endian(std::string_view bytes) {
  return decode<int64_t>(bytes.data(), {Kind::unsigned_integer, std::ssize(bytes)});
}

uint32_t extend_checksum(uint32_t checksum, std::string_view bytes) {
  constexpr int64_t piece_size = 32 << 10;
  const auto piece = [&](int64_t i) { return bytes.substr(i * piece_size, piece_size); };
  std::vector<uLong> checksums(ceil_div(std::ssize(bytes), piece_size));
  parallel_for(std::ssize(checksums), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      checksums[i] = crc32_z(0, reinterpret_cast<const Bytef*>(piece(i).data()), piece(i).size());
  });
  for (int64_t i = 0; i < std::ssize(checksums); ++i)
    checksum = crc32_combine(checksum, checksums[i], std::ssize(piece(i)));
  return checksum;
}

std::string_view bytes_of(const Tensor& x) {
  return {cpu::input<char>(x), static_cast<size_t>(x.numel() * size_of(x.dtype()))};
}

}  // namespace tapegrad::io
