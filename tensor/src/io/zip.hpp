#pragma once

#include <tapegrad/tensor/reader.hpp>

namespace tapegrad::io {

struct ZipEntry {
  std::string_view name;
  std::string_view stored;
  bool is_deflated;
  uint32_t checksum;  ///< the CRC-32 of the contents
};

/// The files of a zip archive, Zip64 included, as views into it. `errors` reports what is wrong.
std::vector<ZipEntry> list_zip(std::string_view archive, const Reader& errors);

}  // namespace tapegrad::io
