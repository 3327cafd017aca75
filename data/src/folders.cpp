#include "folders.hpp"

#include <tapegrad/tensor/error.hpp>

#include <algorithm>
#include <array>

#include "text.hpp"

namespace tapegrad::data {

Listing list_folder(std::string_view op, const Path& folder) {
  Listing listing;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    std::error_code broken_link;
    const std::filesystem::file_status status = entry->status(broken_link);
    if (is_directory(status)) listing.folders.push_back(entry->path());
    // A broken link counts, so that reading it is an error rather than a sample less.
    if (is_regular_file(status) || broken_link) listing.files.push_back(entry->path());
  }
  if (error) fail(op, "cannot open the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(listing.files);
  std::ranges::sort(listing.folders);
  return listing;
}

bool is_image_file(const Path& file) {
  static constexpr std::array extensions{".png", ".jpg",  ".jpeg", ".jfif", ".bmp",  ".gif",
                                         ".pgm", ".ppm",  ".pbm",  ".pnm",  ".heic", ".heif",
                                         ".tif", ".tiff", ".webp", ".avif", ".jxl"};
  return std::ranges::count(extensions, lower_case(file.extension().string())) != 0;
}

std::string plain_name(const Path& path) {
  std::string name = lower_case(path.filename().string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name;
}

}  // namespace tapegrad::data
