#include "io/reader.hpp"

#include <tapegrad/tensor/print.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <bit>
#include <cstring>
#include <utility>

#include "core/layout.hpp"
#include "cpu/elementwise/generate.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = StoredType::Kind;

float from_half(uint64_t bits) {
  // Placed in a float's fields, the exponent is 112 too small, for subnormal halves as well.
  const auto magnitude = static_cast<uint32_t>(bits & 0x7fff) << 13;
  const bool is_finite = (bits & 0x7c00) != 0x7c00;
  const float value = is_finite ? std::bit_cast<float>(magnitude) * 0x1p112F
                                : std::bit_cast<float>(magnitude | 0x7f800000U);
  return (bits & 0x8000) != 0 ? -value : value;
}

template <class T>
T decode(const char* bytes, StoredType type) {
  uint64_t bits = 0;
  for (int64_t i = 0; i < type.size; ++i) {
    bits = bits << 8 | static_cast<uint8_t>(bytes[type.big_endian ? i : type.size - 1 - i]);
  }
  if constexpr (std::is_same_v<T, double>) return std::bit_cast<double>(bits);
  if constexpr (std::is_same_v<T, float>) {
    if (type.kind == Kind::floating && type.size == 2) return from_half(bits);
    return std::bit_cast<float>(static_cast<uint32_t>(type.size == 2 ? bits << 16 : bits));
  }
  const int64_t unused_bits = type.kind == Kind::signed_integer ? 64 - 8 * type.size : 0;
  return static_cast<T>(static_cast<int64_t>(bits << unused_bits) >> unused_bits);
}

}  // namespace

StoredType StoredType::of(DType dtype) {
  constexpr std::array kinds{Kind::boolean, Kind::unsigned_integer, Kind::signed_integer,
                             Kind::floating, Kind::floating};
  return {kinds.at(static_cast<size_t>(dtype)), size_of(dtype)};
}

DType StoredType::dtype() const {
  if (kind == Kind::boolean) return DType::boolean;
  if (kind >= Kind::floating) return size == 8 ? DType::f64 : DType::f32;
  return kind == Kind::unsigned_integer && size == 1 ? DType::u8 : DType::i64;
}

Reader::Reader(const std::filesystem::path& path)
    : name_(path.string()), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) fail_on_file("load", path);
  if (!S_ISREG(status.st_mode))
    refuse(S_ISDIR(status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
  remaining_ = status.st_size;
}

Reader::Reader(std::string_view bytes, std::string_view name)
    : name_(name), memory_(bytes.data()), remaining_(bytes.size()) {}

void Reader::refuse(std::string_view cause) const { fail("load", "{}: {}", name_, cause); }

void Reader::require(uint64_t count, std::string_view what) const {
  if (count > remaining_)
    refuse(fmt::format("it is cut short: {} needs {} bytes, and {} are left", what, count,
                       remaining_));
}

void Reader::read(void* out, uint64_t count) {
  if (count == 0) return;
  auto* const bytes = static_cast<char*>(out);
  if (memory_ != nullptr) std::memcpy(bytes, std::exchange(memory_, memory_ + count), count);
  for (uint64_t done = 0; file_.is_open() && done < count;) {
    const ssize_t got = ::read(file_.number(), bytes + done, count - done);
    if (got == 0) refuse("it shrank while it was being read");
    if (got < 0 && errno != EINTR) fail_on_file("load", name_);
    done += std::max<ssize_t>(got, 0);
  }
  remaining_ -= count;
  if (checksum) checksum = extend_checksum(*checksum, {bytes, count});
}

std::string Reader::read_text(uint64_t count, std::string_view what) {
  require(count, what);
  std::string text(count, '\0');
  read(text.data(), count);
  return text;
}

uint64_t Reader::read_little_endian(int bytes, std::string_view what) {
  return decode<int64_t>(read_text(bytes, what).data(), {Kind::unsigned_integer, bytes});
}

uint64_t Reader::stored_size(const Shape& shape, StoredType type, std::string_view what) const {
  int64_t bytes = type.size;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      refuse(fmt::format("{} has the impossible shape {}", what, shape));
    }
  }
  return shape.numel() * type.size;
}

Tensor Reader::read_tensor(const Shape& shape, StoredType type, std::string_view what) {
  const uint64_t size = stored_size(shape, type, what);
  require(size, what);
  // A bool may be stored as any byte, so it is decoded too.
  if (type == StoredType::of(type.dtype()) && type.kind != Kind::boolean) {
    Tensor result = Tensor::uninitialized(shape, type.dtype());
    read(cpu::output<std::byte>(result), size);
    return result;
  }
  const std::string stored = read_text(size, what);
  Tensor result =
      cpu::generate(shape, type.dtype(), [bytes = stored.data(), type]<class T>(int64_t i) {
        return decode<T>(bytes + i * type.size, type);
      });
  if (type.kind == Kind::unsigned_integer && type.size == 8 &&
      std::ranges::any_of(result.data<int64_t>(), [](int64_t value) { return value < 0; })) {
    refuse(fmt::format("{} holds a number too large for i64", what));
  }
  return result;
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

}  // namespace tapegrad
