#pragma once

#include <tapegrad/tensor/error.hpp>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

struct z_stream_s;

namespace tapegrad::data {

/// The contents of a file or of bytes in memory, piece by piece, and inflated if gzipped.
/// Its errors come from `op`.
class ByteStream {
 public:
  static ByteStream of_file(std::string_view op, const std::filesystem::path& path);
  static ByteStream of_bytes(std::string_view op, std::string_view bytes);

  /// Fills `out`, or as much of it as there is left, and returns that count.
  size_t read(std::span<char> out);
  /// The contents cannot be longer than this.
  uint64_t size_bound() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const;
    void operator()(z_stream_s* inflater) const;
  };
  ByteStream(std::string_view op, std::FILE* file, uint64_t size);
  size_t read_stored(std::span<char> out);
  size_t read_inflated(std::span<char> out);

  std::string_view op_;
  std::unique_ptr<std::FILE, Close> file_;
  uint64_t stored_size_;
  std::unique_ptr<z_stream_s, Close> inflater_;
  std::vector<char> packed_;
  bool between_members_ = false;  // gzip files may be joined end to end
};

/// Throws from `op` if `path` is not a file.
uint64_t size_of_file(std::string_view op, const std::filesystem::path& path);

/// The result of `body`. An Error from it gains the file's name: `op (path): cause`.
template <class Body>
auto naming_file(const std::filesystem::path& path, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.name_layer(path.string());
    throw;
  }
}

}  // namespace tapegrad::data
