#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <filesystem>
#include <optional>
#include <string>

// What the library's own file formats are read with.
namespace tapegrad::io {

/// How a file stores the elements of a tensor.
struct StoredType {
  enum class Kind {
    boolean,
    unsigned_integer,
    signed_integer,
    floating,  ///< IEEE 754, and the 8-bit E5M2 that follows its rules
    brain_float,
    e4m3,
    e8m0,
  };
  Kind kind;
  int64_t size;
  bool big_endian = false;

  static StoredType of(DType dtype);
  /// The dtype that holds its values.
  DType dtype() const;
  bool operator==(const StoredType&) const = default;
};

/// Reads a file, or bytes in memory, from front to back, and inflates them if asked to. Nothing is
/// allocated for bytes that the source claims but cannot have. Errors come from `op`, and start
/// with `name` if there is one.
class Reader {
 public:
  static Reader of_file(std::string_view op, const std::filesystem::path& path,
                        std::string name = {});
  static Reader of_bytes(std::string_view op, std::string_view bytes, std::string name = {});

  /// Both come before the first read. `inflate` is for the bare deflate stream of a zip entry.
  void inflate_if_gzipped();
  void inflate();

  /// The bytes that are left; for compressed ones, the most that they can inflate to.
  uint64_t remaining() const;
  /// Fills `out`, or as much of it as there is left, and returns that count.
  size_t read_some(std::span<char> out);
  std::string read_up_to(uint64_t count);

  // These throw, naming `what`, if the source ends too soon.
  void require(uint64_t count, std::string_view what) const;
  std::string read_text(uint64_t count, std::string_view what);
  uint64_t read_little_endian(int bytes, std::string_view what);
  Tensor read_tensor(const Shape& shape, StoredType type, std::string_view what);
  /// The bytes that a tensor takes in the file. Throws if the shape is impossible.
  uint64_t stored_size(const Shape& shape, StoredType type, std::string_view what) const;

  [[noreturn]] void refuse(std::string_view cause) const;
  /// Throws if `start` is empty, or begins a kind of file that is often given in error.
  void refuse_if_known_format(std::string_view start) const;

  /// If set, the CRC-32 that each later read extends.
  std::optional<uint32_t> checksum;

 private:
  struct Source;
  struct Inflater;
  Reader(std::string_view op, std::string name);
  void start_inflating(bool is_gzip);
  void read_exactly(std::span<char> out, std::string_view what);
  size_t read_stored(std::span<char> out);
  size_t read_inflated(std::span<char> out);

  struct Close {
    void operator()(Source* source) const;
    void operator()(Inflater* inflater) const;
  };
  std::string_view op_;
  std::string name_;
  std::unique_ptr<Source, Close> source_;
  std::unique_ptr<Inflater, Close> inflater_;
};

}  // namespace tapegrad::io
