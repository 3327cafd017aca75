#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/npy.hpp>

#include <fmt/ranges.h>

#include <charconv>

#include "io/bytes.hpp"
#include "io/zip.hpp"

namespace tapegrad {
namespace {

using io::Reader;
using io::StoredType;
using Kind = StoredType::Kind;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::string_view kind_letters = "buif";
constexpr std::array kinds{Kind::boolean, Kind::unsigned_integer, Kind::signed_integer,
                           Kind::floating};
constexpr uint64_t longest_header = 1 << 16;

// A header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class Header {
 public:
  Header(const Reader& reader, std::string text) : reader_(reader), text_(std::move(text)) {
    std::erase_if(text_, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
    std::ranges::replace(text_, '"', '\'');
  }

  /// Nothing for text, objects and whatever else no dtype holds.
  std::optional<StoredType> find_type() const {
    const std::string_view code = value_of("descr");
    if (code.size() >= 5 && code[0] == '\'' && code[4] == '\'' &&
        std::string_view("<>|=").find(code[1]) != std::string_view::npos) {
      const size_t kind = kind_letters.find(code[2]);
      const std::string_view sizes = code[2] == 'b' ? "1" : code[2] == 'f' ? "248" : "1248";
      if (kind != std::string_view::npos && sizes.find(code[3]) != std::string_view::npos) {
        return StoredType{kinds[kind], code[3] - '0', code[1] == '>'};
      }
    }
    return std::nullopt;
  }

  StoredType type() const {
    if (const std::optional<StoredType> found = find_type()) return *found;
    const std::string_view code = value_of("descr");
    reader_.refuse(fmt::format(
        "its elements of type {:.24} are not real numbers or bools; convert them with astype",
        code.substr(0, code.find(','))));
  }

  bool is_fortran_order() const {
    const std::string_view flag = value_of("fortran_order");
    if (!flag.starts_with("True") && !flag.starts_with("False"))
      reader_.refuse("its fortran_order is neither True nor False");
    return flag.starts_with("True");
  }

  Shape shape() const {
    std::string_view rest = value_of("shape");
    const auto skip = [&](char c) { return rest.starts_with(c) && (rest.remove_prefix(1), true); };
    Shape shape;
    for (bool expects_size = skip('('); !skip(')'); expects_size = skip(',')) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
      if (!expects_size || error != std::errc())
        reader_.refuse("its shape is not a tuple of whole numbers");
      if (shape.size() == max_rank)
        reader_.refuse(fmt::format("it has more than {} axes", max_rank));
      shape.push_back(size);
      rest.remove_prefix(end - rest.data());
      skip('L');  // as Python 2 wrote long integers
    }
    return shape;
  }

 private:
  // The text from the key's value on.
  std::string_view value_of(std::string_view key) const {
    const std::string label = fmt::format("'{}':", key);
    const size_t start = text_.find(label);
    if (start == std::string::npos) reader_.refuse(fmt::format("its header has no {}", key));
    return std::string_view(text_).substr(start + label.size());
  }

  const Reader& reader_;
  std::string text_;
};

Header read_header(Reader& reader) {
  if (const std::string start = reader.read_up_to(magic.size()); start != magic) {
    reader.refuse_if_known_format(start + reader.read_up_to(64));
    reader.refuse("it is not a .npy file");
  }
  const uint64_t version = reader.read_little_endian(2, "the version") & 0xff;
  if (version < 1 || version > 3)
    reader.refuse(fmt::format("it has version {}, and 1 to 3 are known", version));
  const uint64_t length = reader.read_little_endian(version == 1 ? 2 : 4, "the header's length");
  if (length > longest_header)
    reader.refuse(
        fmt::format("its header claims {} bytes, and the limit is {}", length, longest_header));

  return {reader, reader.read_text(length, "the header")};
}

Tensor read_array(Reader& reader, const Header& header) {
  Shape shape = header.shape();
  if (!header.is_fortran_order()) return reader.read_tensor(shape, header.type(), "the array");
  Axes reversed = Axes::all(shape.size());
  std::ranges::reverse(reversed);
  std::ranges::reverse(shape);
  return kernels::contiguous(
      kernels::permute(reader.read_tensor(shape, header.type(), "the array"), reversed));
}

}  // namespace

void save_npy(const Tensor& x, const std::filesystem::path& path) {
  const StoredType type = StoredType::of(x.dtype());
  std::string header = fmt::format(
      "{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
      type.size == 1 ? '|' : '<', kind_letters[std::ranges::find(kinds, type.kind) - kinds.begin()],
      type.size, fmt::join(x.shape().begin(), x.shape().end(), ", "), x.dim() == 1 ? "," : "");
  // The data starts on a multiple of 64 bytes.
  const size_t preamble = magic.size() + 4;
  header.append(63 - (preamble + header.size()) % 64, ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(header.size() & 0xff),
                                       static_cast<char>(header.size() >> 8)};
  const Tensor packed = kernels::contiguous(x);
  write_file(path, std::array<std::string_view, 4>{magic, version_and_length, header,
                                                   io::bytes_of(packed)});
}

Tensor load_npy(const std::filesystem::path& path) {
  Reader reader = Reader::of_file("load", path, path.string());
  return read_array(reader, read_header(reader));
}

Tensor parse_npy(std::string_view bytes, std::string_view name) {
  Reader reader = Reader::of_bytes("load", bytes, std::string(name));
  return read_array(reader, read_header(reader));
}

NamedTensors load_npz(const std::filesystem::path& path) {
  return parse_npz(read_file(path), path.string());
}

NamedTensors parse_npz(std::string_view bytes, std::string_view name) {
  const Reader archive = Reader::of_bytes("load", bytes, std::string(name));
  if (!bytes.starts_with("PK")) {
    archive.refuse_if_known_format(bytes);
    archive.refuse("it is not a .npz file");
  }
  NamedTensors arrays;
  for (const io::ZipEntry& entry : io::list_zip(bytes, archive)) {
    if (entry.name.ends_with("data.pkl"))
      archive.refuse("torch.save wrote it; write the weights with safetensors.torch.save_file");
    Reader reader = Reader::of_bytes("load", entry.stored, fmt::format("{}, {}", name, entry.name));
    if (entry.is_deflated) reader.inflate();
    reader.checksum = 0;
    const Header header = read_header(reader);
    if (!header.find_type()) {
      log_warning(fmt::format("{}: {:?} holds no real numbers or bools, and is left out", name,
                              entry.name));
      continue;
    }
    const Tensor array = read_array(reader, header);
    if (!reader.read_up_to(1).empty() || reader.checksum != entry.checksum)
      reader.refuse("it is damaged: its checksum does not match");
    arrays.push_back({std::string(entry.name.substr(0, entry.name.rfind(".npy"))), array});
  }
  return arrays;
}

}  // namespace tapegrad
