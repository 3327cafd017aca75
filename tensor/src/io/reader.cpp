#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/reader.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "io/bytes.hpp"
#include "io/descriptor.hpp"

namespace tapegrad::io {

struct Reader::Source {
  Descriptor file;
  const char* memory = nullptr;  // if there is no file
  uint64_t offset = 0, size = 0;
};

struct Reader::Inflater {
  z_stream stream{};
  bool is_gzip = false;
  bool after_member = false;  // gzip files may be joined end to end, and padded with zeros
  uint64_t most_bytes_left = 0;
  std::array<char, 1 << 16> packed{};
};

void Reader::Close::operator()(Source* source) const { delete source; }

void Reader::Close::operator()(Inflater* inflater) const {
  inflateEnd(&inflater->stream);
  delete inflater;
}

Reader::Reader(std::string_view op, std::string name) : op_(op), name_(std::move(name)) {}

Reader Reader::of_file(std::string_view op, const std::filesystem::path& path, std::string name) {
  Reader reader(op, std::move(name));
  reader.source_.reset(
      new Source{Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))});
  const Descriptor& file = reader.source_->file;
  struct stat status {};
  if (!file.is_open() || fstat(file.number(), &status) != 0) reader.refuse(last_system_error());
  if (!S_ISREG(status.st_mode))
    reader.refuse(S_ISDIR(status.st_mode) ? "it is a folder, not a file"
                                          : "it is not a regular file");
  reader.source_->size = status.st_size;
  return reader;
}

Reader Reader::of_bytes(std::string_view op, std::string_view bytes, std::string name) {
  Reader reader(op, std::move(name));
  reader.source_.reset(new Source{Descriptor(), bytes.data(), 0, bytes.size()});
  return reader;
}

void Reader::inflate_if_gzipped() {
  const bool is_gzip = read_up_to(2) == "\x1f\x8b";
  source_->offset = 0;
  if (is_gzip) start_inflating(true);
}

void Reader::inflate() { start_inflating(false); }

void Reader::start_inflating(bool is_gzip) {
  constexpr uint64_t best_deflate_ratio = 1032;
  inflater_.reset(
      new Inflater{.is_gzip = is_gzip, .most_bytes_left = source_->size * best_deflate_ratio});
  if (inflateInit2(&inflater_->stream, is_gzip ? 16 + MAX_WBITS : -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
}

uint64_t Reader::remaining() const {
  return inflater_ ? inflater_->most_bytes_left : source_->size - source_->offset;
}

size_t Reader::read_stored(std::span<char> out) {
  Source& source = *source_;
  const size_t count = std::min<uint64_t>(out.size(), source.size - source.offset);
  if (source.memory != nullptr) std::copy_n(source.memory + source.offset, count, out.data());
  for (size_t done = 0; source.file.is_open() && done < count;) {
    const ssize_t got = pread(source.file.number(), out.data() + done, count - done,
                              static_cast<off_t>(source.offset + done));
    if (got == 0) refuse("it shrank while it was being read");
    if (got < 0 && errno != EINTR) refuse(last_system_error());
    done += std::max<ssize_t>(got, 0);
  }
  source.offset += count;
  return count;
}

size_t Reader::read_inflated(std::span<char> out) {
  Inflater& inflater = *inflater_;
  z_stream& stream = inflater.stream;
  size_t done = 0;
  while (done < out.size()) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(inflater.packed.data());
      stream.avail_in = static_cast<uInt>(read_stored(inflater.packed));
    }
    if (inflater.after_member) {
      if (stream.avail_in == 0 || !inflater.is_gzip) break;
      for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
      if (stream.avail_in == 0) continue;
    }
    const auto room = static_cast<uInt>(std::min<size_t>(out.size() - done, 1 << 30));
    stream.next_out = reinterpret_cast<Bytef*>(out.data() + done);
    stream.avail_out = room;
    const int status = ::inflate(&stream, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    done += room - stream.avail_out;
    inflater.after_member = status == Z_STREAM_END;
    if (inflater.after_member) {
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      refuse("the compressed data is cut short");
    } else if (status != Z_OK) {
      refuse(fmt::format("the compressed data is damaged: {}",
                         stream.msg ? stream.msg : zError(status)));
    }
  }
  inflater.most_bytes_left -= std::min<uint64_t>(done, inflater.most_bytes_left);
  return done;
}

size_t Reader::read_some(std::span<char> out) {
  const size_t count = inflater_ ? read_inflated(out) : read_stored(out);
  if (checksum) checksum = extend_checksum(*checksum, {out.data(), count});
  return count;
}

std::string Reader::read_up_to(uint64_t count) {
  std::string text(count, '\0');
  text.resize(read_some(text));
  return text;
}

void Reader::require(uint64_t count, std::string_view what) const {
  if (count <= remaining()) return;
  refuse(fmt::format("it is cut short: {} needs {} bytes, and {}{} are left", what, count,
                     inflater_ ? "at most " : "", remaining()));
}

void Reader::read_exactly(std::span<char> out, std::string_view what) {
  if (const size_t count = read_some(out); count < out.size())
    refuse(fmt::format("it is cut short: {} needs {} bytes, and {} are left", what, out.size(),
                       count));
}

std::string Reader::read_text(uint64_t count, std::string_view what) {
  require(count, what);
  std::string text(count, '\0');
  read_exactly(text, what);
  return text;
}

uint64_t Reader::read_little_endian(int bytes, std::string_view what) {
  return little_endian(read_text(bytes, what));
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
  const bool is_native = type == StoredType::of(type.dtype()) && type.dtype() != DType::boolean;
  Tensor stored = is_native ? Tensor::uninitialized(shape, type.dtype())
                            : Tensor::uninitialized({static_cast<int64_t>(size)}, DType::u8);
  read_exactly({static_cast<char*>(stored.mutable_address()), size}, what);
  if (is_native) return stored;
  Tensor result = decode_elements(bytes_of(stored), shape, type);
  if (type.kind == StoredType::Kind::unsigned_integer && type.size == 8 &&
      std::ranges::any_of(result.data<int64_t>(), [](int64_t value) { return value < 0; })) {
    refuse(fmt::format("{} holds a number too large for i64", what));
  }
  return result;
}

void Reader::refuse(std::string_view cause) const {
  fail(op_, "{}{}{}", name_, name_.empty() ? "" : ": ", cause);
}

void Reader::refuse_if_known_format(std::string_view start) const {
  static constexpr std::pair<std::string_view, std::string_view> formats[] = {
      {"version https://git-lfs", "a Git LFS pointer, not the file itself; run `git lfs pull`"},
      {"<!DOCTYPE html", "a web page; download the file itself, not the page that shows it"},
      {"<!doctype html", "a web page; download the file itself, not the page that shows it"},
      {"\x93NUMPY",
       "a .npy file of one array, which load_npy reads; for a data set, save images "
       "and labels with numpy.savez as x_train and y_train"},
      {"PK\3\4", "a zip archive; unpack it, read a .npz with load_npz, or save a workbook as CSV"},
      {"PAR1\x15", "a Parquet file; save it as CSV"},
      {"\x89HDF", "an HDF5 file; save its arrays with numpy.savez"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
      {"MATLAB 5.0", "a MATLAB file; save its arrays with numpy.savez"},
      {"\3757zXZ", "compressed with xz; unpack it"},
      {"BZh9", "compressed with bzip2; unpack it"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it"},
  };
  if (start.empty()) refuse("the file is empty");
  start.remove_prefix(std::min(start.find_first_not_of("\r\n"), start.size()));
  for (const auto& [signature, description] : formats) {
    if (start.starts_with(signature)) refuse(fmt::format("it is {}", description));
  }
}

}  // namespace tapegrad::io
