#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace tapegrad::data {

/// How the images of a folder become inputs of one shape.
struct PictureOptions {
  int height = 28;
  int width = 28;
  bool colour = false;  ///< three channels, rather than one
  /// Replaces the three above: from an image to an input, u8 or f32 in 0..1. It is called on
  /// several threads at once.
  std::function<Tensor(const Tensor& image)> prepare{};
};

/// A folder that holds a folder of images for each class, subfolders included. Other files are
/// passed over.
Dataset load_pictures(const std::filesystem::path& folder, const PictureOptions& options = {});

struct ImageFolderOptions {
  double test_fraction = 0.2;  ///< held out if the data has no test part; 0 holds out nothing
  uint64_t seed = 0;           ///< decides which
};

/// Folders of images for each class, with or without train/ and test/. An image is read when a
/// batch needs it, as u8 [3, height, width] at its own size; `map_inputs` brings them to one size.
Splits load_image_folders(const std::filesystem::path& folder,
                          const ImageFolderOptions& options = {});

struct LoadOptions {
  double test_fraction = 0.2;  ///< held out if the data has no test part; 0 holds out nothing
  uint64_t seed = 0;           ///< decides which
  std::string label{};         ///< the heading of a CSV file's label column, if not a usual one
  PictureOptions pictures{};
  // These mean what they do in CsvOptions. The last three also apply to IDX and .npz files.
  std::optional<int> label_column{};
  std::optional<char> separator{};
  std::optional<bool> header{};
  std::optional<PixelRange> pixel_range{};
  std::optional<bool> transposed{};
  InputFormat like{};
};

/// Labelled images [N, C, H, W] from whatever `path` is: a folder of IDX files, a .npz file, a CSV
/// file of pixels, a folder with a train and a test CSV file, or folders of images, with or
/// without train/ and test/. Both parts have the same `class_names`.
Splits load(const std::filesystem::path& path, const LoadOptions& options = {});

}  // namespace tapegrad::data
