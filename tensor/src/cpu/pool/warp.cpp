#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/images.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "cpu/pool/spline_axis.hpp"
#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool/warp.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vec<float>;
using Places = hn::Vec<Tag<int32_t>>;

struct Neighbours {
  Floats top_left, top_right, bottom_left, bottom_right;
};

// One channel of an image inside a frame of zeros, so that no read needs a test of its own.
template <class Pixel>
class FramedPlane {
 public:
  static constexpr bool is_bytes = std::is_same_v<Pixel, uint8_t>;
  static constexpr float scale = is_bytes ? 1.f / 255 : 1.f;

  FramedPlane(int64_t height, int64_t width)
      : height_(height),
        width_(width),
        pixels_((height + 3) * pitch() + 1 + lanes<float>),
        squares_(is_bytes ? (height + 2) * pitch() + lanes<float> : 0) {}

  int64_t pitch() const { return width_ + 2; }

  void assign(const Pixel* plane) {
    for (int64_t y = 0; y < height_; ++y)
      std::copy_n(plane + y * width_, width_, &pixels_[(y + 1) * pitch() + 1]);
    if constexpr (is_bytes) pack_squares();
  }

  HWY_INLINE Neighbours around(Places top_left) const {
    if constexpr (is_bytes) {
      const Places square = hn::GatherIndex(Tag<int32_t>(), squares_.data(), top_left);
      return {byte<0>(square), byte<1>(square), byte<2>(square), byte<3>(square)};
    } else {
      const float *top = pixels_.data(), *bottom = top + pitch();
      const Tag<float> tag;
      return {hn::GatherIndex(tag, top, top_left), hn::GatherIndex(tag, top + 1, top_left),
              hn::GatherIndex(tag, bottom, top_left), hn::GatherIndex(tag, bottom + 1, top_left)};
    }
  }

 private:
  // Gathers are slow. With each 2x2 square of bytes in one word, one does the work of four.
  void pack_squares() {
    const uint8_t *top = pixels_.data(), *bottom = top + pitch();
    int32_t* squares = squares_.data();
    const int64_t count = (height_ + 2) * pitch();
    for (int64_t i = 0; i < count; i += lanes<float>) {
      const Places square = hn::Or(hn::Or(as_byte<0>(top + i), as_byte<1>(top + i + 1)),
                                   hn::Or(as_byte<2>(bottom + i), as_byte<3>(bottom + i + 1)));
      hn::StoreU(square, Tag<int32_t>(), squares + i);
    }
  }
  template <int place>
  static HWY_INLINE Places as_byte(const uint8_t* from) {
    const hn::Rebind<uint8_t, Tag<int32_t>> bytes;
    return hn::ShiftLeft<8 * place>(hn::PromoteTo(Tag<int32_t>(), hn::LoadU(bytes, from)));
  }
  template <int place>
  static HWY_INLINE Floats byte(Places words) {
    const Places low_byte = hn::Set(Tag<int32_t>(), 255);
    return hn::ConvertTo(Tag<float>(), hn::And(hn::ShiftRight<8 * place>(words), low_byte));
  }

  int64_t height_, width_;
  std::vector<Pixel> pixels_;
  std::vector<int32_t> squares_;
};

// The pixel at or before a coordinate, and how far past that pixel it lies.
struct Coordinate {
  Places whole;
  Floats fraction;
};

// Anything outside, NaN too, lands on the frame.
HWY_INLINE Coordinate within_frame(Floats coordinate, Floats last) {
  const Floats inside = hn::Min(hn::IfThenElseZero(coordinate > 0, coordinate.raw), last.raw);
  const Places whole = hn::ConvertTo(Tag<int32_t>(), inside.raw);
  return {whole, inside - Floats(hn::ConvertTo(Tag<float>(), whole))};
}

HWY_INLINE Floats blend(Floats from, Floats to, Floats share) {
  return fma(to - from, share, from);
}

// Works down strips one vector wide: the spline is evaluated across once a strip, then down.
template <class Pixel>
class WarpKernel {
 public:
  WarpKernel(int64_t height, int64_t width, int64_t points)
      : height_(height),
        width_(width),
        points_(points),
        down_(spline_axis(height, points)),
        across_(points * width + lanes<float>),
        strip_(2 * points * lanes<float>),
        plane_(height, width) {
    const std::vector<SplineTaps> taps = spline_axis(width, points);
    for (int64_t x = 0; x < width; ++x) {
      for (int k = 0; k < 4; ++k) across_[(taps[x].first + k) * width + x] = taps[x].weights[k];
    }
  }

  void warp(const Pixel* plane, const float* offsets, float* out) {
    plane_.assign(plane);
    for_each_vector<float>(width_, [&](auto at) {
      evaluate_across(offsets, at.index);
      sample_strip(at, out);
    });
  }

 private:
  HWY_INLINE void evaluate_across(const float* offsets, int64_t left) {
    for (int64_t row = 0; row < 2 * points_; ++row) {
      Floats sum = 0;
      for (int64_t i = 0; i < points_; ++i)
        sum = fma(load(&across_[i * width_ + left]), offsets[row * points_ + i], sum);
      store(sum, &strip_[row * lanes<float>]);
    }
  }

  static HWY_INLINE Floats add_offset(Floats start, const float* strip, const SplineTaps& taps) {
    const float* rows = strip + taps.first * lanes<float>;
    for (int k = 0; k < 4; ++k) start = fma(load(rows + k * lanes<float>), taps.weights[k], start);
    return start;
  }

  template <class At>
  HWY_INLINE void sample_strip(At at, float* HWY_RESTRICT out) const {
    const float *x_strip = strip_.data(), *y_strip = x_strip + points_ * lanes<float>;
    const Places pitch = hn::Set(Tag<int32_t>(), static_cast<int32_t>(plane_.pitch()));
    const Floats right_frame = width_ + 1, bottom_frame = height_ + 1;
    const Floats columns = hn::Iota(Tag<float>(), static_cast<float>(at.index + 1));
    Floats row = 0;
    for (const SplineTaps& taps : down_) {
      row = row + 1;
      const Coordinate x = within_frame(add_offset(columns, x_strip, taps), right_frame);
      const Coordinate y = within_frame(add_offset(row, y_strip, taps), bottom_frame);
      const Neighbours near = plane_.around(hn::Add(hn::Mul(y.whole, pitch), x.whole));
      const Floats top = blend(near.top_left, near.top_right, x.fraction);
      const Floats bottom = blend(near.bottom_left, near.bottom_right, x.fraction);
      at.store(blend(top, bottom, y.fraction) * FramedPlane<Pixel>::scale, out);
      out += width_;
    }
  }

  int64_t height_, width_, points_;
  std::vector<SplineTaps> down_;
  std::vector<float> across_;  // [points, width]: each control point's weight in each column
  std::vector<float> strip_;   // [2, points, lanes]
  FramedPlane<Pixel> plane_;
};

template <class Pixel>
void warp_planes(const Tensor& images, const Tensor& offsets, float* out) {
  const Shape& shape = images.shape();
  const int64_t channels = shape[1], area = shape[2] * shape[3], points = offsets.shape().back();
  const Pixel* in = input<Pixel>(images);
  const float* grids = input<float>(offsets);
  parallel_for(shape[0] * channels, grain_for(6 * area), [&](int64_t begin, int64_t end) {
    WarpKernel<Pixel> kernel(shape[2], shape[3], points);
    for (int64_t i = begin; i < end; ++i)
      kernel.warp(in + i * area, grids + i / channels * 2 * points * points, out + i * area);
  });
}

void warp_any(const Tensor& images, const Tensor& offsets, float* out) {
  if (images.dtype() == DType::u8) return warp_planes<uint8_t>(images, offsets, out);
  warp_planes<float>(images, offsets, out);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(warp_any);
}

namespace tapegrad::kernels {

using namespace cpu;

Tensor warp_images(const Tensor& images, const Tensor& offsets) {
  constexpr std::string_view op = "warp_images";
  constexpr int64_t longest_side = 1 << 15;  // keeps places within 32 bits
  const Shape& shape = images.shape();
  if (images.dim() != 4 || (images.dtype() != DType::u8 && images.dtype() != DType::f32) ||
      std::max(shape[2], shape[3]) > longest_side) {
    fail(op, "images must be u8 or f32 [N, C, H, W], at most {} pixels a side, not {} {}",
         longest_side, images.dtype(), shape);
  }
  const int64_t points = offsets.dim() == 4 ? offsets.shape().back() : 0;
  if (points < 4 || offsets.dtype() != DType::f32 ||
      offsets.shape() != Shape{shape[0], 2, points, points}) {
    fail(op, "offsets must be f32 [{}, 2, G, G] with G at least 4, not {} {}", shape[0],
         offsets.dtype(), offsets.shape());
  }
  Tensor result = Tensor::uninitialized(shape, DType::f32);
  if (result.numel() == 0) return result;
  HWY_DYNAMIC_DISPATCH(warp_any)(contiguous(images), contiguous(offsets), output<float>(result));
  return result;
}

}  // namespace tapegrad::kernels
#endif
