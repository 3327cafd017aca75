#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace tapegrad::data {

using Path = std::filesystem::path;

/// What a folder holds, in order of name and without hidden entries such as .DS_Store.
struct Listing {
  std::vector<Path> files, folders;
};
Listing list_folder(std::string_view op, const Path& folder);

/// A file's name in lower case, without a last ".gz".
std::string plain_name(const Path& path);

/// Formats that cannot be read count too: they are refused by name, rather than left out unsaid.
bool is_picture_file(const Path& file);

/// `folder` if it holds IDX files, or else the one below it that does, as torchvision's MNIST/raw.
std::optional<Path> find_idx_folder(const Path& folder);

}  // namespace tapegrad::data
