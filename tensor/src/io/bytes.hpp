#pragma once

#include <tapegrad/tensor/reader.hpp>

namespace tapegrad::io {

/// The CRC-32 of what `checksum` covers, followed by `bytes`.
uint32_t extend_checksum(uint32_t checksum, std::string_view bytes);

/// The elements of a row-major tensor.
std::string_view bytes_of(const Tensor& x);

/// A tensor of `type.dtype()` from its stored elements.
Tensor decode_elements(std::string_view stored, const Shape& shape, StoredType type);

/// A whole number of up to eight bytes.
uint64_t little_endian(std::string_view bytes);

}  // namespace tapegrad::io
