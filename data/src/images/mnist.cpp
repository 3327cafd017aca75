#include <tapegrad/data/idx.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "byte_stream.hpp"
#include "classes.hpp"
#include "folders.hpp"
#include "images/pixels.hpp"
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

// Copies of one file, packed and unpacked, are fine. Different data sets in one folder are not.
std::optional<Path> find_file(const Listing& listing, const std::string& role) {
  std::optional<Path> found;
  for (const Path& file : listing.files) {
    if (!contains(idx_name(file), role)) continue;
    if (!found) found = file;
    if (idx_name(file) != idx_name(*found)) {
      fail(op, "both {} and {} could be the {}; keep one data set in a folder", found->string(),
           file.string(), role);
    }
  }
  return found;
}

ClassLabels read_labels(const Path& file) {
  const Tensor numbers = load_idx(file);
  if (numbers.numel() != numbers.size(0))
    fail(op, "its shape, {}, is not that of labels", numbers.shape());
  ClassLabels labels;
  for (const double label : numbers.to_vector<double>()) {
    if (!is_whole(label)) fail(op, "the label {} is not a whole number", label);
    labels.add(label);
  }
  return labels;
}

Dataset read_part(const Path& folder, const std::string& part) {
  const Listing listing = list_folder(op, folder);
  const std::optional<Path> image_file = find_file(listing, part + "-images");
  const std::optional<Path> label_file = find_file(listing, part + "-labels");
  if (!image_file && !label_file && part == "test") return {};
  if (!image_file || !label_file) {
    fail(op, "{} has no {}-{}-ubyte, gzipped or not", folder.string(),
         part == "test" ? "t10k" : part, image_file ? "labels-idx1" : "images-idx3");
  }
  const ClassLabels labels = naming_file(*label_file, [&] { return read_labels(*label_file); });
  return naming_file(*image_file, [&] {
    const Tensor images = as_images(op, load_idx(*image_file));
    if (images.size(0) != labels.size()) {
      fail(op, "it has {} images, but {} has {} labels", images.size(0),
           label_file->filename().string(), labels.size());
    }
    return labels.with_inputs(images);
  });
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

Splits load_mnist(const Path& folder) {
  const Path found = find_idx_folder(folder).value_or(folder);
  std::array<Dataset, 2> parts;
  parallel_for(2, 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) parts[i] = read_part(found, i == 0 ? "train" : "test");
  });
  return with_common_classes(op, parts[0], parts[1]);
}

}  // namespace tapegrad::data
