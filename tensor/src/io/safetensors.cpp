#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/safetensors.hpp>

#include <nlohmann/json.hpp>

#include "io/bytes.hpp"

namespace tapegrad {
namespace {

using io::bytes_of;
using io::extend_checksum;
using io::Reader;
using io::StoredType;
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
constexpr std::string_view opening_mark = R"({ "__metadata__":{"tapegrad.crc32":")";
constexpr std::string_view version_mark = R"("tapegrad.version" :)";
constexpr std::string_view blank_checksum = "00000000";
// Hugging Face's loaders want this entry. It stands before the version unless the caller gave it.
constexpr std::string_view format_entry = R"("format":"pt",)";

bool is_bound_by_checksum(std::string_view header) {
  // The first release marked its headers with tabs instead.
  return header.starts_with(opening_mark) || header.find(version_mark) != std::string_view::npos ||
         header.starts_with("{\t" + std::string(opening_mark.substr(2))) ||
         header.ends_with("\t\t");
}

struct TypeName {
  std::string_view name;
  StoredType type;
};
constexpr std::array<TypeName, 16> type_names{{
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
    {"F8_E5M2", {Kind::floating, 1}},
    {"F8_E4M3", {Kind::e4m3, 1}},
    {"F8_E8M0", {Kind::e8m0, 1}},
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
  metadata.erase(version_key);
  std::string header =
      fmt::format(R"({}{}",{}{}"{}"{}{}{}{})", opening_mark, blank_checksum,
                  metadata.contains("format") ? "" : format_entry, version_mark, format_version,
                  metadata.empty() ? "" : ",", Json(metadata).dump().substr(1),
                  tensors.empty() ? "" : ",", entries.dump().substr(1));
  header.append(7 - (header.size() + 7) % 8, ' ');
  if (header.size() > longest_header)
    fail("save", "names and metadata take more than the {} bytes allowed", longest_header);
  return header;
}

struct Entry {
  std::string name, type_name;
  std::optional<StoredType> type;  // unless no dtype holds it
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
  const std::vector<uint64_t> offsets = whole_numbers("data_offsets", 2, 2);
  return {name,
          type_name,
          known == type_names.end() ? std::nullopt : std::optional(known->type),
          whole_numbers("shape", 0, max_rank),
          offsets[0],
          offsets[1]};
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
    const uint64_t size = entry.type ? reader.stored_size(entry.shape, *entry.type, entry.name)
                                     : entry.end - entry.begin;
    if (entry.begin != covered || entry.end < covered || entry.end != covered + size) {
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
  const std::string start = reader.read_up_to(9);
  const uint64_t length = io::little_endian(std::string_view(start).substr(0, 8));
  if (start.size() < 9 || start[8] != '{' || length == 0) {
    // torch.save writes a zip archive.
    if (!start.starts_with("PK")) reader.refuse_if_known_format(start + reader.read_up_to(64));
    reader.refuse(
        "it is not a safetensors file; from PyTorch, write one with safetensors.torch.save_file");
  }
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
  if (text.find(std::string(format_entry).append(version_mark)) != std::string::npos)
    file.metadata.erase("format");
  if (is_bound_by_checksum(text)) {
    text.replace(std::min(opening_mark.size(), text.size()), blank_checksum.size(), blank_checksum);
    reader.checksum = extend_checksum(0, text);
  }
  for (const Entry& entry : parse_entries(reader, header)) {
    if (entry.type) {
      file.tensors.push_back(
          {entry.name, reader.read_tensor(entry.shape, *entry.type, entry.name)});
    } else {
      reader.read_text(entry.end - entry.begin, entry.name);
      file.unsupported[entry.name] = entry.type_name;
    }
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
  if (const auto entry = unsupported.find(std::string(name)); entry != unsupported.end())
    fail("load", "\"{}\" has the unsupported type {}; save it as F32", name, entry->second);
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &found->tensor;
}

void save_safetensors(const TensorFile& contents, const std::filesystem::path& path) try {
  if (!contents.unsupported.empty()) {
    fail("save", "{}: \"{}\" was not read, and would be lost; clear `unsupported` to leave it out",
         path.string(), contents.unsupported.begin()->first);
  }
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
  return read_safetensors(Reader::of_file("load", path, path.string()));
}

TensorFile parse_safetensors(std::string_view bytes, std::string_view name) {
  return read_safetensors(Reader::of_bytes("load", bytes, std::string(name)));
}

}  // namespace tapegrad
