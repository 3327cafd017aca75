#include "common/format_1.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace digits::format_1 {
namespace {

template <class T>
uLong add_to_checksum(uLong checksum, const Tensor& values) {
  const std::vector<T> elements = values.to_vector<T>();
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(elements.data()),
                 elements.size() * sizeof(T));
}

bool has_only_zeros_and_ones(const data::Dataset& samples) {
  for (int64_t i = 0; i < samples.size(); ++i) {
    const Tensor image = samples.stored(std::array{i}).inputs;
    if (image.dtype() != DType::u8 || std::ranges::max(image.to_vector<uint8_t>()) > 1) {
      return false;
    }
  }
  return true;
}

}  // namespace

data::Splits load_as_given(const std::string& source, DataOptions options) {
  options.transposed = false;
  options.like.pixel_range = {0, 255};
  data::Splits given = digits::load_as_given(source, options);
  if (!has_only_zeros_and_ones(given.train)) return given;
  options.like.pixel_range = {0, 1};
  return digits::load_as_given(source, options);
}

std::optional<data::Splits> find_data(const std::string& fingerprint, const data::Splits& given) {
  int64_t size = 0;
  std::from_chars(fingerprint.data(), fingerprint.data() + fingerprint.size(), size);
  if (size <= 0 || fingerprint_of(given.train.first(size)) != fingerprint) return std::nullopt;
  return data::Splits{given.train.first(size), given.test};
}

std::string fingerprint_of(const data::Dataset& samples) {
  std::vector<int64_t> spread;
  for (int64_t i = 0; i < samples.size(); i += 1 + samples.size() / 64) spread.push_back(i);
  const uLong labels = add_to_checksum<int64_t>(0, samples.targets());
  return fmt::format("{}-{:08x}", samples.size(),
                     add_to_checksum<float>(labels, samples.batch(spread).inputs));
}

}  // namespace digits::format_1
