#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace tapegrad::data {

/// An IDX file, gzipped or not. Bytes give u8, other integers i64, and floats f32 or f64.
Tensor load_idx(const std::filesystem::path& path);
/// The same from the bytes of such a file.
Tensor parse_idx(std::string_view bytes);

/// A folder of IDX images and labels named like MNIST's, as Fashion-MNIST and KMNIST also are.
/// Batches are f32 [N, 1, H, W] in 0..1 and i64 [N]. `test` is empty if the folder has no such
/// part.
Splits load_mnist(const std::filesystem::path& folder);

}  // namespace tapegrad::data
