#pragma once

#include <tapegrad/data/load.hpp>

#include "folders.hpp"
#include "images/pixels.hpp"

// The layouts that `load` chooses among, tables apart.
namespace tapegrad::data {

/// `folder` if it holds IDX files, or else the one below it that does, as torchvision's MNIST/raw.
std::optional<Path> find_idx_folder(const Path& folder);
Splits load_idx_folder(const Path& folder, PixelOptions options);

/// Arrays named as in Keras's mnist.npz: x_train, y_train, and perhaps x_test and y_test.
Splits load_npz_images(const Path& file, PixelOptions options);

/// A folder for each class, with or without train/ and test/. Nothing if there are no images.
/// Without `options`, the images are read on demand, in colour and at their own size.
std::optional<Splits> load_class_folders(const Path& folder,
                                         const std::optional<PictureOptions>& options);

}  // namespace tapegrad::data
