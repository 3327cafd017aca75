#include "common/digit_style.hpp"

#include <tapegrad/autograd.hpp>

#include <algorithm>
#include <cmath>

namespace digits {
namespace {

constexpr int64_t mnist_digit = 20, mnist_frame = 28, most_images_measured = 200;

struct Extent {
  int64_t begin = 0, end = 0;
};

/// The rows (axis 1) or columns (axis 2) of a light-on-dark image [1, H, W] that span its ink.
Extent ink_along(const Tensor& image, int axis) {
  const std::vector<float> peaks = amax(image, 3 - axis).to_vector<float>();
  Extent ink;
  for (int64_t i = 0; i < std::ssize(peaks); ++i) {
    if (peaks[i] > 0.25F) ink = {ink.end == 0 ? i : ink.begin, i + 1};
  }
  return ink;
}

double share_with_ink(const Tensor& image, int axis) {
  const Extent ink = ink_along(image, axis);
  return static_cast<double>(ink.end - ink.begin) / static_cast<double>(image.size(axis));
}

}  // namespace

DigitStyle measure_style(const data::Dataset& samples) {
  std::vector<int64_t> spread;
  for (int64_t i = 0; i < samples.size(); i += 1 + samples.size() / most_images_measured) {
    spread.push_back(i);
  }
  Tensor images = mean(samples.batch(spread).inputs, 1, true);
  const bool dark_ink = mean(images).item<double>() > 0.5;
  if (dark_ink) images = 1 - images;
  std::vector<double> shares;
  for (int64_t i = 0; i < images.size(0); ++i) {
    shares.push_back(std::max(share_with_ink(images[i], 1), share_with_ink(images[i], 2)));
  }
  std::ranges::sort(shares);
  const double usual = std::max(shares[shares.size() / 2], 1.0 * mnist_digit / mnist_frame);
  return {std::llround(mnist_digit / usual), dark_ink};
}

Tensor restyle(const Tensor& digit, const DigitStyle& style) {
  const int64_t frame = std::clamp(style.frame, mnist_digit, mnist_frame);
  Tensor framed = digit;
  for (const int axis : {1, 2}) {
    const Extent ink = ink_along(digit, axis);
    const int64_t first =
        std::clamp<int64_t>((ink.begin + ink.end - frame) / 2, 0, mnist_frame - frame);
    framed = narrow(framed, axis, first, frame);
  }
  return style.dark_ink ? 1 - framed : framed;
}

}  // namespace digits
