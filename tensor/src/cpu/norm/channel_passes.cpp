#include "cpu/norm/channel_passes.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "cpu/conv/images.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/norm/channel_passes.cpp"
#include <hwy/foreach_target.h>

#include "cpu/reduce/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// A vector of channels stays in registers for this many rows, while memory is still read in order.
constexpr int64_t strip_rows = 8;

template <bool has_g, class T>
void sum_block(const T* x, const T* g, const T* centre, int64_t rows, int64_t channels, T* out) {
  T *const firsts = out + channels, *const seconds = firsts + channels;
  std::copy_n(centre, channels, out);
  std::fill_n(firsts, 2 * channels, T{0});
  for (int64_t row = 0; row < rows; row += strip_rows) {
    const int64_t end = std::min(rows, row + strip_rows) * channels;
    for_each_vector<T>(channels, [&](auto at) {
      const Vec<T> c = at.load(centre);
      Vec<T> first = 0, second = 0;
      for (int64_t i = row * channels; i < end; i += channels) {
        const Vec<T> centred = at.load(x + i) - c, factor = has_g ? at.load(g + i) : centred;
        first = first + factor;
        second = fma(factor, centred, second);
      }
      at.store(at.load(firsts) + first, firsts);
      at.store(at.load(seconds) + second, seconds);
    });
  }
}

// The same where each channel is a packed run, `plane` after the one before.
template <class T>
void sum_planar_block(const T* x, const T* g, const T* centres, int64_t rows, int64_t channels,
                      int64_t plane, T* out) {
  for (int64_t c = 0; c < channels; ++c) {
    const T* run = x + c * plane;
    const T centre = out[c] = g == nullptr ? *run : centres[c];
    const auto centred = [&](auto at) { return at.load(run) - centre; };
    const auto factor = [&](auto at) {
      return g == nullptr ? centred(at) : at.load(g + c * plane);
    };
    out[channels + c] = fold<Sum, T>(rows, factor);
    out[2 * channels + c] = fold<Sum, T>(rows, [&](auto at) { return factor(at) * centred(at); });
  }
}

template <class T>
void scale_planes(const ChannelRows& shape, const T* x, const T* g, const T* factors, T* out) {
  const int64_t planes = shape.sets * shape.channels;
  parallel_for(planes, grain_for(shape.rows), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const Vec<T> c = factors[plane], a = factors[planes + plane], b = factors[2 * planes + plane],
                   d = factors[3 * planes + plane];
      const int64_t i = plane * shape.rows;
      for_each_vector<T>(shape.rows, [&](auto at) {
        at.store(fma(at.load(x + i) - c, a, g != nullptr ? fma(at.load(g + i), d, b) : b), out + i);
      });
    }
  });
}

template <bool has_g, class T>
void scale_rows(const T* x, const T* g, const T* factors, int64_t between_factors, Range rows,
                int64_t channels, T* out) {
  for (int64_t row = rows.begin; row < rows.end; row += strip_rows) {
    const int64_t end = std::min(rows.end, row + strip_rows) * channels;
    for_each_vector<T>(channels, [&](auto at) {
      const Vec<T> c = at.load(factors), a = at.load(factors + between_factors),
                   b = at.load(factors + 2 * between_factors),
                   d = at.load(factors + 3 * between_factors);
      for (int64_t i = row * channels; i < end; i += channels)
        at.store(fma(at.load(x + i) - c, a, has_g ? fma(at.load(g + i), d, b) : b), out + i);
    });
  }
}

template <class T>
void sum_blocks(const ChannelRows& shape, const T* x, const T* g, const T* centres, T* out) {
  const int64_t channels = shape.channels, blocks = shape.blocks(), height = shape.block_rows();
  const int64_t grain = grain_for(std::min(height, shape.rows) * channels);
  parallel_for(shape.sets * blocks, grain, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t set = block / blocks, row = block % blocks * height;
      const int64_t start = (set * shape.rows + row) * channels;
      const int64_t rows = std::min(height, shape.rows - row);
      T* const sums = out + block * 3 * channels;
      if (shape.planar) {
        const int64_t first = set * shape.rows * channels + row;
        sum_planar_block(x + first, g == nullptr ? g : g + first,
                         g == nullptr ? g : centres + set * channels, rows, channels, shape.rows,
                         sums);
      } else if (g == nullptr) {
        sum_block<false>(x + start, g, x + start, rows, channels, sums);
      } else {
        sum_block<true>(x + start, g + start, centres + set * channels, rows, channels, sums);
      }
    }
  });
}

template <class T>
void scale_sets(const ChannelRows& shape, const T* x, const T* g, const T* factors, T* out) {
  if (shape.planar) return scale_planes(shape, x, g, factors, out);
  const auto scale = g == nullptr ? scale_rows<false, T> : scale_rows<true, T>;
  const int64_t channels = shape.channels;
  parallel_for(shape.sets * shape.rows, grain_for(channels), [&](int64_t begin, int64_t end) {
    for (int64_t set = begin / shape.rows; set * shape.rows < end; ++set) {
      const Range rows{std::max(begin, set * shape.rows), std::min(end, (set + 1) * shape.rows)};
      scale(x, g, factors + set * channels, shape.sets * channels, rows, channels, out);
    }
  });
}

template <class T>
const T* optional_input(const Tensor& x) {
  return x.defined() ? input<T>(x) : nullptr;
}

Tensor sum_all_blocks(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                      const Tensor& centres) {
  Tensor sums = Tensor::uninitialized({shape.sets, shape.blocks(), 3, shape.channels}, x.dtype());
  with_floating_type(x.dtype(), [&]<class T>() {
    sum_blocks(shape, input<T>(x), optional_input<T>(g), optional_input<T>(centres),
               output<T>(sums));
  });
  return sums;
}

Tensor scale_all_sets(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                      const Tensor& factors) {
  Tensor y = Tensor::uninitialized(x.shape(), x.strides(), x.dtype());
  with_floating_type(x.dtype(), [&]<class T>() {
    scale_sets(shape, input<T>(x), optional_input<T>(g), input<T>(factors), output<T>(y));
  });
  return y;
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(sum_all_blocks);
HWY_EXPORT(scale_all_sets);

Tensor sum_channel_blocks(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                          const Tensor& centres) {
  return HWY_DYNAMIC_DISPATCH(sum_all_blocks)(shape, x, g, centres);
}

Tensor scale_channels(const ChannelRows& shape, const Tensor& x, const Tensor& g,
                      const Tensor& factors) {
  return HWY_DYNAMIC_DISPATCH(scale_all_sets)(shape, x, g, factors);
}

}  // namespace tapegrad::cpu
#endif
