#include <tapegrad/data/idx.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "classes.hpp"
#include "folders.hpp"
#include "images/sources.hpp"
#include "naming_file.hpp"
#include "text.hpp"

namespace tapegrad::data {
namespace {

constexpr std::string_view op = "load_mnist";

// The usual name of an IDX file, with dashes and "test"; nothing if it is some other file.
std::string idx_name(const Path& file) {
  std::string name = plain_name(file);
  const std::string extension = Path(name).extension().string();
  const bool is_idx = extension.empty() ? contains(name, "-idx") || contains(name, "_idx")
                                        : extension.starts_with(".idx") || extension == ".ubyte";
  if (!is_idx) return {};
  std::ranges::replace_if(
      name, [](char letter) { return letter == '.' || letter == '_'; }, '-');
  if (const size_t at = name.find("t10k"); at != std::string::npos) name.replace(at, 4, "test");
  return name;
}

bool holds_idx_files(const Path& folder) {
  std::error_code missing;
  return is_directory(folder, missing) &&
         std::ranges::any_of(list_folder(op, folder).files,
                             [](const Path& file) { return !idx_name(file).empty(); });
}

// Copies of one file, packed or of another element type, are fine. Different data sets are not.
std::optional<Path> find_file(const Listing& listing, const std::string& role) {
  const auto without_type = [](const Path& file) {
    const std::string name = idx_name(file);
    return name.substr(0, name.rfind("-idx"));
  };
  std::optional<Path> found;
  for (const Path& file : listing.files) {
    if (!contains(idx_name(file), role)) continue;
    if (!found) found = file;
    if (without_type(file) != without_type(*found)) {
      fail(op, "both {} and {} could be the {}; keep one data set in a folder", found->string(),
           file.string(), role);
    }
  }
  return found;
}

// One part's files as they are stored. Its images are undefined if the folder has no such part.
struct Part {
  Path image_file;
  Tensor images;
  ClassLabels labels;
};

Part read_part(const Path& folder, const std::string& part) {
  const Listing listing = list_folder(op, folder);
  const std::optional<Path> image_file = find_file(listing, part + "-images");
  const std::optional<Path> label_file = find_file(listing, part + "-labels");
  if (!image_file && !label_file && part == "test") return {};
  if (!image_file || !label_file) {
    fail(op, "{} has no {}-{}-ubyte, gzipped or not", folder.string(),
         part == "test" ? "t10k" : part, image_file ? "labels-idx1" : "images-idx3");
  }
  Part stored{*image_file, load_idx(*image_file),
              naming_file(*label_file, [&] { return labels_in(op, load_idx(*label_file)); })};
  if (stored.images.size(0) != stored.labels.size()) {
    fail(op, "{} has {} images, but {} has {} labels", image_file->string(), stored.images.size(0),
         label_file->filename().string(), stored.labels.size());
  }
  return stored;
}

Dataset as_dataset(const Part& part, PixelOptions options) {
  if (!part.images.defined()) return {};
  if (!options.transposed) options.transposed = is_emnist(part.image_file);
  const Images images =
      naming_file(part.image_file, [&] { return as_images(op, part.images, options); });
  return part.labels.with_inputs(images.pixels, {.pixel_range = images.range});
}

}  // namespace

std::optional<Path> find_idx_folder(const Path& folder) {
  for (const Path& usual : {folder, folder / "raw", folder / "MNIST" / "raw"}) {
    if (holds_idx_files(usual)) return usual;
  }
  std::vector<Path> others = list_folder(op, folder).folders;
  std::erase_if(others, [](const Path& other) { return !holds_idx_files(other / "raw"); });
  if (others.size() > 1)
    fail(op, "{} holds several data sets; name one, such as {}", folder.string(),
         others[0].string());
  return others.empty() ? std::nullopt : std::optional(others[0] / "raw");
}

Splits load_idx_folder(const Path& folder, PixelOptions options) {
  std::array<Part, 2> parts;
  parallel_for(2, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) parts[i] = read_part(folder, i == 0 ? "train" : "test");
  });
  const Dataset train = as_dataset(parts[0], options);
  options.training_range = train.input_format().pixel_range;
  return with_common_classes(op, train, as_dataset(parts[1], options));
}

Splits load_mnist(const Path& folder) {
  return load_idx_folder(find_idx_folder(folder).value_or(folder), {});
}

}  // namespace tapegrad::data
