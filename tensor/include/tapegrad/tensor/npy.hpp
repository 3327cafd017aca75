#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <filesystem>

namespace tapegrad {

/// Writes NumPy's .npy format, atomically and durably.
void save_npy(const Tensor& x, const std::filesystem::path& path);

/// Reads versions 1 to 3, in either byte order and in C or Fortran order. float16 becomes f32, and
/// integer types but uint8 become i64.
Tensor load_npy(const std::filesystem::path& path);
/// The same for bytes in memory; errors call them `name`.
Tensor parse_npy(std::string_view bytes, std::string_view name);

/// The arrays that `numpy.savez` or `savez_compressed` wrote, in their order.
NamedTensors load_npz(const std::filesystem::path& path);
/// The same for bytes in memory; errors call them `name`.
NamedTensors parse_npz(std::string_view bytes, std::string_view name);

}  // namespace tapegrad
