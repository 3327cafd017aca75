#pragma once

#include <tapegrad/data/dataset.hpp>

#include <string>
#include <string_view>

namespace digits {

using namespace tapegrad;

/// In hexadecimal.
std::string sha256(std::string_view bytes);

/// Eight characters for each image, in order, by which it is known again in any file and under any
/// label: the first 48 bits, in base64, of the SHA-256 digest of its pixels as bytes.
std::string image_digests(const data::Dataset& samples);

struct ImageMatch {
  data::Dataset unknown;  ///< the samples whose images are not among the digests, in order
  int64_t missing = 0;    ///< how many of the digests no sample has
};

ImageMatch match_images(const data::Dataset& samples, std::string_view digests);

/// Text that changes with any pixel, label or class name of either part.
std::string fingerprint_of(const data::Splits& parts);

}  // namespace digits
