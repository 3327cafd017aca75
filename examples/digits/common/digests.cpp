#include "common/digests.hpp"

#include <tapegrad/tensor/threads.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace digits {
namespace {

// By chance, one of 10,000 test images matches one of 60,000 others in two of a million data sets.
constexpr size_t digest_bytes = 6, digest_characters = 8;
constexpr int64_t block_size = 256;

std::array<unsigned char, SHA256_DIGEST_LENGTH> digest_of(const void* bytes, size_t size) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(static_cast<const unsigned char*>(bytes), size, digest.data());
  return digest;
}

template <class T>
std::string sha256_of(const Tensor& values) {
  const std::vector<T> elements = values.to_vector<T>();
  return sha256({reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)});
}

int64_t block_count(const data::Dataset& samples) {
  return (samples.size() + block_size - 1) / block_size;
}

void for_each_block(const data::Dataset& samples,
                    const std::function<void(int64_t block, const data::Batch& stored)>& visit) {
  parallel_for(block_count(samples), 1, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      std::vector<int64_t> indices(std::min(block_size, samples.size() - block * block_size));
      std::iota(indices.begin(), indices.end(), block * block_size);
      visit(block, samples.stored(indices));
    }
  });
}

// An image has one digest, whether its file made it u8 or f32.
std::vector<uint8_t> pixel_bytes(const Tensor& images) {
  if (images.dtype() == DType::u8) return images.to_vector<uint8_t>();
  std::vector<uint8_t> bytes;
  for (const float pixel : images.to_vector<float>()) {
    bytes.push_back(convert<uint8_t>(pixel * 255 + 0.5F));
  }
  return bytes;
}

void write_digests(const Tensor& images, char* out) {
  const std::vector<uint8_t> pixels = pixel_bytes(images);
  const size_t size = pixels.size() / images.size(0);
  for (size_t start = 0; start < pixels.size(); start += size) {
    std::array<unsigned char, digest_characters + 1> text{};
    EVP_EncodeBlock(text.data(), digest_of(&pixels[start], size).data(), digest_bytes);
    out = std::copy_n(text.begin(), digest_characters, out);
  }
}

std::vector<std::string_view> one_by_one(std::string_view digests) {
  std::vector<std::string_view> list;
  for (size_t start = 0; start < digests.size(); start += digest_characters) {
    list.push_back(digests.substr(start, digest_characters));
  }
  return list;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(digest_of(bytes.data(), bytes.size()), ""));
}

std::string image_digests(const data::Dataset& samples) {
  std::string digests(samples.size() * digest_characters, ' ');
  for_each_block(samples, [&](int64_t block, const data::Batch& stored) {
    write_digests(stored.inputs, &digests[block * block_size * digest_characters]);
  });
  return digests;
}

ImageMatch match_images(const data::Dataset& samples, std::string_view digests) {
  std::vector<std::string_view> known = one_by_one(digests);
  std::ranges::sort(known);
  const std::string own_digests = image_digests(samples);
  std::vector<std::string_view> own = one_by_one(own_digests);
  std::vector<int64_t> unknown;
  for (int64_t i = 0; i < samples.size(); ++i) {
    if (!std::ranges::binary_search(known, own[i])) unknown.push_back(i);
  }
  std::ranges::sort(own);
  const auto is_missing = [&](std::string_view one) {
    return !std::ranges::binary_search(own, one);
  };
  return {samples.subset(std::move(unknown)), std::ranges::count_if(known, is_missing)};
}

std::string fingerprint_of(const data::Splits& parts) {
  std::string text = fmt::format("{}", parts.train.class_names());
  for (const data::Dataset& samples : {parts.train, parts.test}) {
    std::vector<std::string> blocks(block_count(samples));
    for_each_block(samples, [&](int64_t block, const data::Batch& stored) {
      blocks[block] = (stored.inputs.dtype() == DType::u8 ? sha256_of<uint8_t>(stored.inputs)
                                                          : sha256_of<float>(stored.inputs)) +
                      sha256_of<int64_t>(stored.targets);
    });
    text += fmt::format("{}", blocks);
  }
  return sha256(text);
}

}  // namespace digits
