#pragma once

#include <filesystem>
#include <string>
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
bool is_image_file(const Path& file);

/// EMNIST's files, as IDX or as CSV, hold their images transposed.
inline bool is_emnist(const Path& file) { return plain_name(file).starts_with("emnist"); }

}  // namespace tapegrad::data
