#include "byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tapegrad::data {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

void ByteStream::Close::operator()(std::FILE* file) const { std::fclose(file); }

void ByteStream::Close::operator()(z_stream* inflater) const {
  inflateEnd(inflater);
  delete inflater;
}

uint64_t size_of_file(std::string_view op, const std::filesystem::path& path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) fail(op, "{}", error.message());
  return size;
}

ByteStream ByteStream::of_file(std::string_view op, const std::filesystem::path& path) {
  const uint64_t size = size_of_file(op, path);
  return {op, std::fopen(path.c_str(), "rb"), size};
}

ByteStream ByteStream::of_bytes(std::string_view op, std::string_view bytes) {
  if (bytes.empty()) fail(op, "the file is empty");
  return {op, fmemopen(const_cast<char*>(bytes.data()), bytes.size(), "rb"), bytes.size()};
}

ByteStream::ByteStream(std::string_view op, std::FILE* file, uint64_t size)
    : op_(op), file_(file), stored_size_(size) {
  if (!file_) fail(op, "{}", last_system_error());
  if (size == 0) fail(op, "the file is empty");
  const std::array start{std::fgetc(file), std::fgetc(file)};
  const bool gzipped = start == std::array{0x1f, 0x8b};
  if (std::fseek(file, 0, SEEK_SET) != 0) fail(op, "{}", last_system_error());
  if (!gzipped) return;
  constexpr int gzip_with_any_window = 16 + MAX_WBITS;
  inflater_.reset(new z_stream{});
  if (inflateInit2(inflater_.get(), gzip_with_any_window) != Z_OK) fail(op, "out of memory");
  packed_.resize(1 << 16);
}

uint64_t ByteStream::size_bound() const {
  constexpr uint64_t best_deflate_ratio = 1032;
  return inflater_ ? stored_size_ * best_deflate_ratio : stored_size_;
}

size_t ByteStream::read(std::span<char> out) {
  if (out.empty()) return 0;
  return inflater_ ? read_inflated(out) : read_stored(out);
}

size_t ByteStream::read_stored(std::span<char> out) {
  if (std::feof(file_.get())) return 0;
  const size_t count = std::fread(out.data(), 1, out.size(), file_.get());
  if (std::ferror(file_.get())) fail(op_, "{}", last_system_error());
  return count;
}

size_t ByteStream::read_inflated(std::span<char> out) {
  z_stream& stream = *inflater_;
  size_t done = 0;
  while (done < out.size()) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream.avail_in = static_cast<uInt>(read_stored(packed_));
    }
    if (stream.avail_in == 0 && between_members_) break;
    const auto room = static_cast<uInt>(std::min<size_t>(out.size() - done, 1 << 30));
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + done);
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    done += room - stream.avail_out;
    between_members_ = status == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      fail(op_, "the gzip data is cut short");
    } else if (status != Z_OK) {
      fail(op_, "the gzip data is damaged: {}", stream.msg ? stream.msg : zError(status));
    }
  }
  return done;
}

}  // namespace tapegrad::data
