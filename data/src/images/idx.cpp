#include <tapegrad/data/idx.hpp>
#include <tapegrad/tensor/print.hpp>

#include <bit>

#include "byte_stream.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load_idx";

template <class T>
T from_big_endian(std::array<char, sizeof(T)> bytes) {
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

Shape read_shape(ByteStream& stream, int rank) {
  if (rank < 1 || rank > max_rank) fail(op, "it has {} axes; 1 to {} are allowed", rank, max_rank);
  Shape shape;
  for (int axis = 0; axis < rank; ++axis) {
    std::array<char, 4> size{};
    if (stream.read(size) < size.size()) fail(op, "the header is cut short");
    shape.push_back(from_big_endian<uint32_t>(size));
  }
  return shape;
}

[[noreturn]] void fail_as_cut_short(const Shape& shape) {
  fail(op, "it is cut short: there is too little data for the shape in its header, {}", shape);
}

template <class Stored, class T>
void read_converting(ByteStream& stream, std::span<T> elements, const Shape& shape) {
  std::vector<std::array<char, sizeof(Stored)>> piece;
  for (size_t done = 0; done < elements.size(); done += piece.size()) {
    piece.resize(std::min<size_t>(elements.size() - done, 1 << 14));
    const std::span bytes(reinterpret_cast<char*>(piece.data()), piece.size() * sizeof(Stored));
    if (stream.read(bytes) < bytes.size()) fail_as_cut_short(shape);
    std::ranges::transform(piece, &elements[done], from_big_endian<Stored>);
  }
}

template <class Stored, Element T>
Tensor read_elements(ByteStream& stream, const Shape& shape) {
  double claimed_bytes = sizeof(Stored);  // in floating point, where it cannot overflow
  for (const int64_t size : shape) claimed_bytes *= static_cast<double>(size);
  if (claimed_bytes > static_cast<double>(stream.size_bound())) fail_as_cut_short(shape);

  Tensor result = Tensor::uninitialized(shape, dtype_of<T>());
  const std::span<T> elements = result.mutable_data<T>();
  if constexpr (std::is_same_v<Stored, uint8_t>) {
    const std::span bytes(reinterpret_cast<char*>(elements.data()), elements.size());
    if (stream.read(bytes) < bytes.size()) fail_as_cut_short(shape);
  } else {
    read_converting<Stored>(stream, elements, shape);
  }
  // Reading on also makes gzip test its checksum.
  if (char extra = 0; stream.read({&extra, 1}) != 0)
    fail(op, "there is more data than the shape in its header, {}, accounts for", shape);
  return result;
}

Tensor read_idx(ByteStream stream) {
  std::array<char, 4> magic{};
  if (stream.read(magic) < magic.size() || magic[0] != 0 || magic[1] != 0)
    fail(op, "it is not an IDX file");
  const Shape shape = read_shape(stream, static_cast<uint8_t>(magic[3]));
  switch (const int type = static_cast<uint8_t>(magic[2])) {
    case 0x08: return read_elements<uint8_t, uint8_t>(stream, shape);
    case 0x09: return read_elements<int8_t, int64_t>(stream, shape);
    case 0x0B: return read_elements<int16_t, int64_t>(stream, shape);
    case 0x0C: return read_elements<int32_t, int64_t>(stream, shape);
    case 0x0D: return read_elements<float, float>(stream, shape);
    case 0x0E: return read_elements<double, double>(stream, shape);
    default: fail(op, "IDX has no element type {:#04x}", type);
  }
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
  return naming_file(path, [&] { return read_idx(ByteStream::of_file(op, path)); });
}

Tensor parse_idx(std::string_view bytes) { return read_idx(ByteStream::of_bytes(op, bytes)); }

}  // namespace tapegrad::data
