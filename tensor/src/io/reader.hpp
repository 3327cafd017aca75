#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <optional>

#include "io/descriptor.hpp"

namespace tapegrad {

/// How a file stores the elements of a tensor.
struct StoredType {
  enum class Kind { boolean, unsigned_integer, signed_integer, floating, brain_float };
  Kind kind;
  int64_t size;
  bool big_endian = false;

  static StoredType of(DType dtype);
  /// The dtype that holds its values.
  DType dtype() const;
  bool operator==(const StoredType&) const = default;
};

/// Reads a file, or bytes in memory, from front to back. Nothing is allocated for bytes that the
/// source claims but does not have.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);
  Reader(std::string_view bytes, std::string_view name);

  uint64_t remaining() const { return remaining_; }
  std::string read_text(uint64_t count, std::string_view what);
  uint64_t read_little_endian(int bytes, std::string_view what);
  Tensor read_tensor(const Shape& shape, StoredType type, std::string_view what);

  /// The bytes that a tensor takes in the file. Throws if the shape is impossible.
  uint64_t stored_size(const Shape& shape, StoredType type, std::string_view what) const;
  /// Throws unless `count` more bytes follow.
  void require(uint64_t count, std::string_view what) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  /// If set, the CRC-32 that each later read extends.
  std::optional<uint32_t> checksum;

 private:
  void read(void* out, uint64_t count);

  std::string name_;
  Descriptor file_;
  const char* memory_ = nullptr;
  uint64_t remaining_ = 0;
};

uint32_t extend_checksum(uint32_t checksum, std::string_view bytes);

/// The elements of a row-major tensor.
std::string_view bytes_of(const Tensor& x);

}  // namespace tapegrad
