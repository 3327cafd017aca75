#include <tapegrad/tensor/threads.hpp>

#include "cpu/conv/correlation.hpp"
#include "cpu/pool/window_walk.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/conv/conv_depthwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

// Each channel has a filter of its own, so vectors run over the channels of x and y alike. Weights
// and their gradients are held as a row of channels for each tap, and a last one for the bias.
HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

template <class T>
Tensor pack_taps(const Tensor& filters, const Tensor& bias) {
  const Shape& shape = filters.shape();
  const Strides& strides = filters.strides();
  const int64_t channels = shape[0];
  Tensor packed = Tensor::uninitialized({shape[3] * shape[4] + 1, channels}, filters.dtype());
  T* out = output<T>(packed);
  for (int64_t i = 0; i < shape[3]; ++i) {
    for (int64_t j = 0; j < shape[4]; ++j) {
      const T* tap = input<T>(filters) + i * strides[3] + j * strides[4];
      for (int64_t channel = 0; channel < channels; ++channel) *out++ = tap[channel * strides[0]];
    }
  }
  bias.defined() ? std::copy_n(input<T>(bias), channels, out) : std::fill_n(out, channels, T{0});
  return packed;
}

// `pixels` adjacent windows at once, which share their weights and hide each other's latency.
template <int pixels, class T>
HWY_INLINE void filter_pixels(Windows<T> windows, int64_t column, const T* image, const T* weights,
                              const T* bias, int64_t channels, T* out, int64_t out_stride) {
  const int64_t origin = windows.origin(column);
  for_each_vector<T>(channels, [&](auto at) {
    Vec<T> sums[pixels];
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) sums[i] = at.load(bias);
    for (const Tap<T>& tap : windows.taps) {
      const Vec<T> weight = at.load(weights + tap.number * channels);
      const T* x = image + (origin + tap.offset);
#pragma GCC unroll 4
      for (int i = 0; i < pixels; ++i)
        sums[i] = fma(at.load(x + i * windows.step), weight, sums[i]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) at.store(sums[i], out + (column + i) * out_stride);
  });
}

template <class T>
void filter_windows(Windows<T> windows, const T* image, const T* weights, const T* bias,
                    int64_t channels, T* out, int64_t out_stride) {
  int64_t column = windows.columns.begin;
  for (; column + 4 <= windows.columns.end; column += 4)
    filter_pixels<4>(windows, column, image, weights, bias, channels, out, out_stride);
  for (; column < windows.columns.end; ++column)
    filter_pixels<1>(windows, column, image, weights, bias, channels, out, out_stride);
}

template <int pixels, class T>
HWY_INLINE void add_pixel_products(Windows<T> windows, int64_t column, const T* image,
                                   const T* line, int64_t channels, T* sums, T* bias) {
  const int64_t origin = windows.origin(column);
  for_each_vector<T>(channels, [&](auto at) {
    Vec<T> y[pixels], total = 0;
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) {
      y[i] = at.load(line + (column + i) * channels);
      total = total + y[i];
    }
    at.store(at.load(bias) + total, bias);
    for (const Tap<T>& tap : windows.taps) {
      const T* x = image + (origin + tap.offset);
      T* const row = sums + tap.number * channels;
      Vec<T> sum = 0;
#pragma GCC unroll 4
      for (int i = 0; i < pixels; ++i) sum = fma(at.load(x + i * windows.step), y[i], sum);
      at.store(at.load(row) + sum, row);
    }
  });
}

template <class T>
void add_window_products(Windows<T> windows, const T* image, const T* line, int64_t channels,
                         T* sums, T* bias) {
  int64_t column = windows.columns.begin;
  for (; column + 4 <= windows.columns.end; column += 4)
    add_pixel_products<4>(windows, column, image, line, channels, sums, bias);
  for (; column < windows.columns.end; ++column)
    add_pixel_products<1>(windows, column, image, line, channels, sums, bias);
}

template <class T>
void correlate(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  const Images<const T> x(c.x);
  const Images<T> y(c.y);
  const int64_t channels = x.channels, taps = c.window.taps();
  const Tensor packed = pack_taps<T>(filters, bias);
  const T* weights = input<T>(packed);
  parallel_for(y.lines(), grain_for(y.width * channels * taps / 2),
               [&](int64_t begin, int64_t end) {
                 WindowWalk<T> walk(c.window, channels, x.width, y.width);
                 for (int64_t line = begin; line < end; ++line) {
                   const int64_t image = line / y.height, row = line % y.height;
                   walk.along_row(row, {0, x.height}, [&](Windows<T> windows) {
                     filter_windows(windows, x.at(image, 0), weights, weights + taps * channels,
                                    channels, y.at(image, row), y.column_stride);
                   });
                 }
               });
}

template <class T>
void weight_gradient(const Correlation& c, T* weight, T* bias) {
  const Images<const T> x(c.x), y(c.y);
  const int64_t channels = x.channels, taps = c.window.taps();
  const int64_t runs = count_partial_sums(c, y.lines());
  const int64_t size = round_up((taps + 1) * channels, 16);  // threads share no cache line
  const Tensor storage = Tensor::uninitialized({runs, size}, c.x.dtype());
  T* const total = output<T>(storage);
  parallel_for(runs, grain_for(c.y.numel() / runs * taps / 2), [&](int64_t begin, int64_t end) {
    WindowWalk<T> walk(c.window, channels, x.width, y.width);
    for (int64_t run = begin; run < end; ++run) {
      T* const sums = total + run * size;
      std::fill_n(sums, size, T{0});
      for (int64_t line = y.lines() * run / runs; line < y.lines() * (run + 1) / runs; ++line) {
        const int64_t image = line / y.height, row = line % y.height;
        walk.along_row(row, {0, x.height}, [&](Windows<T> windows) {
          add_window_products(windows, x.at(image, 0), y.at(image, row), channels, sums,
                              sums + taps * channels);
        });
      }
    }
  });
  for (const T* part = total + size; part < total + runs * size; part += size)
    for_each_vector<T>(size, [&](auto at) { at.store(at.load(total) + at.load(part), total); });
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap) *weight++ = total[tap * channels + channel];
  }
  std::copy_n(total + taps * channels, channels, bias);
}

void correlate_channels(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  with_floating_type(c.x.dtype(), [&]<class T>() { correlate<T>(c, filters, bias); });
}

void channel_weight_gradient(const Correlation& c, const kernels::ConvGradients& gradients) {
  with_floating_type(c.x.dtype(), [&]<class T>() {
    weight_gradient(c, output<T>(gradients.weight), output<T>(gradients.bias));
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(correlate_channels);
HWY_EXPORT(channel_weight_gradient);

void correlate_depthwise(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  HWY_DYNAMIC_DISPATCH(correlate_channels)(c, filters, bias);
}

void weight_gradient_depthwise(const Correlation& c, const kernels::ConvGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(channel_weight_gradient)(c, gradients);
}

}  // namespace tapegrad::cpu
#endif
