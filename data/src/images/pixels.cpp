#include "images/pixels.hpp"

#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/kernels/reduce.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tapegrad::data {
namespace {

Tensor with_image_axes(std::string_view op, const Tensor& pixels) {
  const Shape& shape = pixels.shape();
  if (pixels.dim() == 2) {
    const int64_t side = std::llround(std::sqrt(shape[1]));
    if (side * side != shape[1])
      fail(op, "{} pixels make no square image; MNIST's have 784", shape[1]);
    return kernels::reshape(pixels, {shape[0], 1, side, side});
  }
  if (pixels.dim() == 3) return kernels::unsqueeze(pixels, 1);
  if (pixels.dim() != 4) fail(op, "its shape, {}, is not that of images", shape);
  const bool channels_last = shape[3] <= 4 && shape[1] > 4;
  return channels_last ? kernels::permute(pixels, {0, 3, 1, 2}) : pixels;
}

constexpr PixelRange unit_range{0, 1}, byte_range{0, 255}, centred_range{-1, 1};

std::pair<double, double> extremes(const Tensor& pixels) {
  if (pixels.dtype() == DType::u8) {  // the usual case, in one pass
    uint8_t least = 255, most = 0;
    for (const uint8_t pixel : pixels.data<uint8_t>()) {
      least = std::min(least, pixel);
      most = std::max(most, pixel);
    }
    return {least, most};
  }
  const auto extreme = [&](kernels::Reducer which) {
    return kernels::reduce(which, pixels, Axes::all(pixels.dim())).item<double>();
  };
  return {extreme(kernels::Reducer::min), extreme(kernels::Reducer::max)};
}

// What decides the range of a file's pixels.
class PixelSurvey {
 public:
  PixelSurvey(std::string_view op, const Tensor& pixels) : op_(op), pixels_(pixels) {
    std::tie(least_, most_) = extremes(pixels);
    if (!std::isfinite(least_) || !std::isfinite(most_))
      refuse(std::isfinite(most_) ? least_ : most_, "which is no brightness");
    are_whole_ =
        !is_floating(pixels.dtype()) || count([](float x) { return x != std::floor(x); }) == 0;
  }

  bool are_bytes() const { return are_whole_ && lie_in(byte_range); }

  PixelRange choose(const PixelOptions& options) const {
    if (options.range) return checked(*options.range);
    if (!options.training_range) return own_range();
    // The same images are commonly passed around both as bytes and as fractions.
    const PixelRange training = *options.training_range;
    if (training.high >= 2 && (!are_whole_ || (training == byte_range && most_ == 1))) {
      if (lie_in(unit_range)) return unit_range;
      if (fill(centred_range)) return centred_range;
    }
    if (fill(byte_range) && training.high * 2 < most_) return byte_range;
    return checked(training);
  }

 private:
  bool lie_in(PixelRange range) const { return least_ >= range.low && most_ <= range.high; }
  bool fill(PixelRange range) const {
    return lie_in(range) && 2 * (most_ - std::min(least_, 0.0)) > range.high - range.low;
  }

  template <class Test>
  int64_t count(const Test& test) const {
    const Tensor values = kernels::cast(pixels_, DType::f32);
    return std::ranges::count_if(values.data<float>(), test);
  }

  [[noreturn]] void refuse(double pixel, std::string_view cause) const {
    const std::vector<double> values = pixels_.to_vector<double>();
    const auto found =
        std::ranges::find_if(values, [&](double x) { return x == pixel || std::isnan(x); });
    fail(op_, "image {} has the pixel {:g}, {}",
         (found - values.begin()) / (pixels_.numel() / pixels_.size(0)) + 1, pixel, cause);
  }

  // A test set may well reach a little further than the training set did.
  PixelRange checked(PixelRange range) const {
    const double margin = (range.high - range.low) / 4;
    if (!(margin > 0 && std::isfinite(margin)))
      fail(op_, "pixel_range must run from low to high, not {}..{}", range.low, range.high);
    if (lie_in({range.low - margin, range.high + margin})) return range;
    refuse(most_ > range.high + margin ? most_ : least_,
           fmt::format("far outside the range {:g}..{:g}; rescale the file, or give its "
                       "`pixel_range`",
                       range.low, range.high));
  }

  PixelRange own_range() const {
    if (lie_in(unit_range)) return unit_range;
    constexpr int64_t smallest_real_image = 7 * 7;
    if (!are_whole_ && !lie_in(centred_range) && !fill(byte_range) &&
        pixels_.numel() < smallest_real_image * pixels_.size(0)) {
      fail(op_,
           "its {} numbers a sample, from {:g} to {:g}, look like a table's and not like "
           "pixels; if they are pixels, give their `pixel_range`",
           pixels_.numel() / pixels_.size(0), least_, most_);
    }
    if (fill(byte_range)) return byte_range;
    if (fill(centred_range)) return centred_range;
    // One mistyped cell must not set the scale of all the others.
    const int64_t few = count([](float x) { return x != 0; }) / 200;
    constexpr std::string_view stray =
        "far from nearly all others; correct it, or give the `pixel_range`";
    if (least_ < 0 && count([](float x) { return x < 0; }) <= few) refuse(least_, stray);
    const PixelRange range{std::min(least_, 0.0), most_ > least_ ? most_ : std::max(most_, 0.0)};
    if (least_ >= 0 && count([&](float x) { return 2 * x > most_; }) <= few) refuse(most_, stray);
    return range;
  }

  std::string_view op_;
  Tensor pixels_;
  double least_ = 0, most_ = 0;
  bool are_whole_ = true;
};

Tensor scaled(const Tensor& pixels, PixelRange range) {
  Tensor values = kernels::cast(pixels, DType::f32);
  if (range == unit_range) return values;
  values = kernels::map(kernels::Binary::sub, values, full({}, range.low, DType::f32));
  return kernels::map(kernels::Binary::div, values, full({}, range.high - range.low, DType::f32));
}

}  // namespace

Images as_images(std::string_view op, const Tensor& pixels, const PixelOptions& options) {
  if (pixels.numel() == 0) fail(op, "it holds no images: its shape is {}", pixels.shape());
  Tensor images = with_image_axes(op, pixels);
  const PixelSurvey survey(op, pixels);
  const PixelRange range = survey.choose(options);
  if (options.transposed.value_or(false)) images = kernels::transpose(images, 2, 3);
  const bool stay_bytes = range == byte_range && survey.are_bytes();
  return {stay_bytes ? kernels::cast(images, DType::u8) : scaled(images, range), range};
}

}  // namespace tapegrad::data
