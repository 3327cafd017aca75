#include <tapegrad/data/idx.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/reader.hpp>

#include "naming_file.hpp"

namespace tapegrad::data {
namespace {

using Kind = io::StoredType::Kind;

constexpr std::string_view op = "load_idx";

io::StoredType element_type(int code) {
  switch (code) {
    case 0x08: return {Kind::unsigned_integer, 1};
    case 0x09: return {Kind::signed_integer, 1};
    case 0x0B: return {Kind::signed_integer, 2, true};
    case 0x0C: return {Kind::signed_integer, 4, true};
    case 0x0D: return {Kind::floating, 4, true};
    case 0x0E: return {Kind::floating, 8, true};
    default: fail(op, "IDX has no element type {:#04x}", code);
  }
}

Tensor read_idx(io::Reader reader) {
  reader.inflate_if_gzipped();
  const std::string magic = reader.read_up_to(4);
  if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0) {
    reader.refuse_if_known_format(magic + reader.read_up_to(64));
    fail(op, "it is not an IDX file");
  }
  const int rank = static_cast<uint8_t>(magic[3]);
  if (rank < 1 || rank > max_rank) fail(op, "it has {} axes; 1 to {} are allowed", rank, max_rank);
  const Shape shape = reader.read_tensor({rank}, {Kind::unsigned_integer, 4, true}, "the header")
                          .to_vector<int64_t>();
  Tensor result =
      reader.read_tensor(shape, element_type(static_cast<uint8_t>(magic[2])), "the data");
  // Reading on also makes gzip test its checksum.
  if (!reader.read_up_to(1).empty())
    fail(op, "there is more data than the shape in its header, {}, accounts for", shape);
  return result;
}

}  // namespace

Tensor load_idx(const std::filesystem::path& path) {
  return naming_file(path, [&] { return read_idx(io::Reader::of_file(op, path)); });
}

Tensor parse_idx(std::string_view bytes) { return read_idx(io::Reader::of_bytes(op, bytes)); }

}  // namespace tapegrad::data
