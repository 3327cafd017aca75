#include <tapegrad/tensor/npy.hpp>
#include <tapegrad/tensor/reader.hpp>
#include <tapegrad/tensor/weights.hpp>

#include <nlohmann/json.hpp>

#include <set>

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view zip_signature = "PK\3\4";
constexpr uint64_t longest_index = 16 << 20;

// The names of the tensors in each shard.
std::map<std::string, std::set<std::string>> read_index(io::Reader& index) try {
  if (index.remaining() > longest_index)
    index.refuse(fmt::format("an index may have at most {} bytes", longest_index));
  const std::string text = index.read_up_to(index.remaining());
  index.refuse_if_known_format(text);
  const auto shard_of =
      nlohmann::json::parse(text).at("weight_map").get<std::map<std::string, std::string>>();
  std::map<std::string, std::set<std::string>> shards;
  for (const auto& [name, shard] : shard_of) {
    if (fs::path(shard).has_parent_path())
      index.refuse(fmt::format("its shard {:?} is not in the same folder", shard));
    shards[shard].insert(name);
  }
  return shards;
} catch (const nlohmann::json::exception& error) {
  index.refuse(fmt::format("it is not an index of sharded safetensors: {:.200}", error.what()));
}

TensorFile load_shards(const fs::path& path) {
  io::Reader index = io::Reader::of_file("load", path, path.string());
  TensorFile whole;
  for (auto& entry : read_index(index)) {
    const std::string& shard_name = entry.first;
    std::set<std::string>& expected = entry.second;
    TensorFile shard = load_safetensors(path.parent_path() / shard_name);
    const auto tick_off = [&](const std::string& name) {
      if (expected.erase(name) == 0)
        index.refuse(fmt::format("it does not list {:?} in {}, which holds it", name, shard_name));
    };
    for (const NamedTensor& named : shard.tensors) tick_off(named.name);
    for (const auto& [name, type] : shard.unsupported) tick_off(name);
    if (!expected.empty())
      index.refuse(fmt::format("{:?} is missing from {}", *expected.begin(), shard_name));
    std::ranges::move(shard.tensors, std::back_inserter(whole.tensors));
    whole.metadata.merge(shard.metadata);
    whole.unsupported.merge(shard.unsupported);
  }
  return whole;
}

fs::path weights_in(const fs::path& folder) {
  for (const char* name : {"model.safetensors", "model.safetensors.index.json"}) {
    std::error_code unreadable;
    if (fs::exists(folder / name, unreadable)) return folder / name;
  }
  fail("load", "{}: it is a folder without model.safetensors or model.safetensors.index.json",
       folder.string());
}

}  // namespace

TensorFile load_weights(const fs::path& path) {
  std::error_code left_for_reading_to_report;
  const fs::path file =
      fs::is_directory(path, left_for_reading_to_report) ? weights_in(path) : path;
  const std::string start = io::Reader::of_file("load", file, file.string()).read_up_to(4);
  if (start.starts_with(zip_signature)) return {load_npz(file)};
  return file.extension() == ".json" ? load_shards(file) : load_safetensors(file);
}

TensorFile parse_weights(std::string_view bytes, std::string_view name) {
  if (bytes.starts_with(zip_signature)) return {parse_npz(bytes, name)};
  return parse_safetensors(bytes, name);
}

}  // namespace tapegrad
