#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/safetensors.hpp>

#include <nlohmann/json.hpp>

#include "io/reader.hpp"

namespace tapegrad {
namespace {

using Json = nlohmann::json;
using Kind = StoredType::Kind;

constexpr uint64_t longest_header = 16 << 20;
constexpr int64_t most_json_containers = 1 << 20;
const char* const metadata_key = "__metadata__";
const char* const version_key = "tapegrad.version";
const char* const checksum_key = "tapegrad.crc32";
const char* const format_version = "1";

// The checksum covers the header, with its own digits as zeros, and the data. Another program
// that saves the file again may keep the metadata but not this white space, so a checksum binds
// only a header that has one of these two marks. Damage to one leaves the other.
constexpr std::string_view opening_mark = "{\t\"__metadata__\":{\"tapegrad.crc32\":\"";
constexpr std::string_view closing_mark = "\t\t";
constexpr std::string_view blank_checksum = "00000000";

struct TypeName {
  std::string_view name;
  StoredType type;
};
constexpr std::array<TypeName, 13> type_names{{
    {"BOOL", {Kind::boolean, 1}},
    {"U8", {Kind::unsigned_integer, 1}},
    {"U16", {Kind::unsigned_integer, 2}},
    {"U32", {Kind::unsigned_integer, 4}},
    {"U64", {Kind::unsigned_integer, 8}},
    {"I8", {Kind::signed_integer, 1}},
    {"I16", {Kind::signed_integer, 2}},
    {"I32", {Kind::signed_integer, 4}},
    {"I64", {Kind::signed_integer, 8}},
    {"F16", {Kind::floating, 2}},
    {"F32", {Kind::floating, 4}},
    {"F64", {Kind::floating, 8}},
    {"BF16", {Kind::brain_float, 2}},
}};

std::string format_header(const NamedTensors& tensors, Metadata metadata) {
  Json entries = Json::object();
  uint64_t offset = 0;
  for (const auto& [name, x] : tensors) {
    if (name == metadata_key || entries.contains(name))
      fail("save", "the name \"{}\" is taken", name);
    const uint64_t begin = std::exchange(offset, offset + bytes_of(x).size());
    entries[name] = {
        {"dtype", std::ranges::find(type_names, StoredType::of(x.dtype()), &TypeName::type)->name},
        {"shape", std::vector(x.shape().begin(), x.shape().end())},
        {"data_offsets", {begin, offset}}};
  }
  metadata.erase(checksum_key);
  metadata[version_key] = format_version;
  std::string header =
      fmt::format("{}{}\",{}{}{}", opening_mark, blank_checksum, Json(metadata).dump().substr(1),
                  tensors.empty() ? "" : ",", entries.dump().substr(1));
  header.append(7 - (header.size() + closing_mark.size() + 7) % 8, ' ').append(closing_mark);
  if (header.size() > longest_header)
    fail("save", "names and metadata take more than the {} bytes allowed", longest_header);
  return header;
}

struct Entry {
  std::string name;
  StoredType type;
  Shape shape;
  uint64_t begin, end;
};

Entry parse_entry(const Reader& reader, const std::string& name, const Json& fields) {
  const auto whole_numbers = [&](const char* key, size_t fewest, size_t most) {
    const Json& list = fields.at(key);
    if (!list.is_array() || list.size() < fewest || list.size() > most ||
        !std::all_of(list.begin(), list.end(),
                     [](const Json& item) { return item.is_number_unsigned(); })) {
      reader.refuse(
          fmt::format("the {} of \"{}\" must be {} to {} whole numbers", key, name, fewest, most));
    }
    return list.get<std::vector<uint64_t>>();
  };
  const auto type_name = fields.at("dtype").get<std::string>();
  const auto* known = std::ranges::find(type_names, type_name, &TypeName::name);
  if (known == type_names.end())
    reader.refuse(
        fmt::format("\"{}\" has the unsupported type {}; save it as F32", name, type_name));
  const std::vector<uint64_t> offsets = whole_numbers("data_offsets", 2, 2);
  return {name, known->type, whole_numbers("shape", 0, max_rank), offsets[0], offsets[1]};
}

// The tensors in the order of their data, which they must cover exactly.
std::vector<Entry> parse_entries(const Reader& reader, const Json& header) {
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() != metadata_key)
      entries.push_back(parse_entry(reader, item.key(), item.value()));
  }
  std::ranges::stable_sort(entries, {},
                           [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  uint64_t covered = 0;
  for (const Entry& entry : entries) {
    const uint64_t size = reader.stored_size(entry.shape, entry.type, entry.name);
    if (entry.begin != covered || entry.end != covered + size) {
      reader.refuse(fmt::format("the offsets of \"{}\" do not fit its shape {} and place",
                                entry.name, entry.shape));
    }
    covered = entry.end;
    reader.require(covered, "the data");
  }
  if (covered != reader.remaining())
    reader.refuse(fmt::format("{} stray bytes follow the data", reader.remaining() - covered));
  return entries;
}

std::string read_header(Reader& reader) {
  const std::string_view advice =
      "it is not a safetensors file; from PyTorch, write one with safetensors.torch.save_file";
  if (reader.remaining() < 10) reader.refuse(reader.remaining() == 0 ? "it is empty" : advice);
  const uint64_t length = reader.read_little_endian(8, "the header's length");
  if (length == 0 || reader.read_text(1, "the header") != "{") reader.refuse(advice);
  if (length > longest_header)
    reader.refuse(
        fmt::format("its header claims {} bytes, and the limit is {}", length, longest_header));
  std::string header = reader.read_text(length - 1, "the header").insert(0, 1, '{');
  if (std::ranges::count(header, '[') + std::ranges::count(header, '{') > most_json_containers) {
    reader.refuse("its header has too many entries");
  }
  return header;
}

TensorFile read_safetensors(Reader&& reader) try {
  std::string text = read_header(reader);
  const Json header = Json::parse(text);
  TensorFile file;
  if (header.contains(metadata_key) && !header[metadata_key].is_null())
    header[metadata_key].get_to(file.metadata);
  const auto version = file.metadata.extract(version_key);
  const auto claimed = file.metadata.extract(checksum_key);
  if (version && version.mapped() != format_version) {
    reader.refuse(
        fmt::format("it has format version {}, and this tapegrad reads {}; use a newer one",
                    version.mapped(), format_version));
  }
  if (text.starts_with(opening_mark) || text.ends_with(closing_mark)) {
    text.replace(std::min(opening_mark.size(), text.size()), blank_checksum.size(), blank_checksum);
    reader.checksum = extend_checksum(0, text);
  }
  for (const Entry& entry : parse_entries(reader, header)) {
    file.tensors.push_back({entry.name, reader.read_tensor(entry.shape, entry.type, entry.name)});
  }
  if (reader.checksum &&
      (!claimed || claimed.mapped() != fmt::format("{:08x}", *reader.checksum))) {
    reader.refuse("it is damaged: its checksum does not match");
  }
  return file;
} catch (const Json::exception& error) {
  reader.refuse(fmt::format("its header is damaged: {:.200}", error.what()));
}

}  // namespace

const Tensor* TensorFile::find(std::string_view name) const {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &found->tensor;
}

void save_safetensors(const TensorFile& contents, const std::filesystem::path& path) try {
  NamedTensors tensors = contents.tensors;
  for (NamedTensor& named : tensors) named.tensor = kernels::contiguous(named.tensor);
  // With the widest elements first, every tensor is aligned for readers that map the file.
  std::ranges::stable_sort(tensors, std::greater(),
                           [](const NamedTensor& named) { return size_of(named.tensor.dtype()); });

  std::string header = format_header(tensors, contents.metadata);
  const uint64_t length = header.size();
  std::vector<std::string_view> pieces{{reinterpret_cast<const char*>(&length), sizeof length},
                                       header};
  uint32_t checksum = extend_checksum(0, header);
  for (const NamedTensor& named : tensors)
    checksum = extend_checksum(checksum, pieces.emplace_back(bytes_of(named.tensor)));
  fmt::format_to(&header[opening_mark.size()], "{:08x}", checksum);
  write_file(path, pieces);
} catch (const Json::type_error&) {
  fail("save", "{}: names and metadata must be UTF-8", path.string());
}

TensorFile load_safetensors(const std::filesystem::path& path) {
  return read_safetensors(Reader(path));
}

TensorFile parse_safetensors(std::string_view bytes, std::string_view name) {
  return read_safetensors(Reader(bytes, name));
}

}  // namespace tapegrad
