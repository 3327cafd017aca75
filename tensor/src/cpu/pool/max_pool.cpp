#include <tapegrad/tensor/kernels/pool.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "cpu/pool/window_walk.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pool/max_pool.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

using kernels::PoolChoices;

// The chosen taps for a row of outputs: bytes where those suffice for f32, and else T. Each pixel
// has room for whole vectors.
template <class T>
class ChosenTaps {
 public:
  explicit ChosenTaps(const Tensor& taps)
      : data_(output<std::byte>(taps)),
        are_bytes_(taps.dtype() == DType::u8),
        pitch_(taps.shape()[2]),
        line_bytes_(taps.strides()[0] * size_of(taps.dtype())) {}

  ChosenTaps line(int64_t number) const {
    ChosenTaps moved = *this;
    moved.data_ += number * line_bytes_;
    return moved;
  }

  HWY_INLINE Vec<T> get(int64_t column, int64_t channel) const {
    const int64_t index = column * pitch_ + channel;
    if constexpr (std::is_same_v<T, float>) {
      if (are_bytes_) {
        const auto bytes = hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(data_) + index);
        return hn::ConvertTo(Tag<T>(), hn::PromoteTo(Integers(), bytes));
      }
    }
    return load(reinterpret_cast<const T*>(data_) + index);
  }

  HWY_INLINE void set(int64_t column, int64_t channel, Vec<T> labels) const {
    const int64_t index = column * pitch_ + channel;
    if constexpr (std::is_same_v<T, float>) {
      if (are_bytes_) {
        const auto bytes = hn::DemoteTo(Bytes(), hn::ConvertTo(Integers(), labels.raw));
        return hn::StoreU(bytes, Bytes(), reinterpret_cast<uint8_t*>(data_) + index);
      }
    }
    store(labels, reinterpret_cast<T*>(data_) + index);
  }

 private:
  using Bytes = hn::Rebind<uint8_t, Tag<float>>;
  using Integers = hn::Rebind<int32_t, Tag<float>>;

  std::byte* data_;
  bool are_bytes_;
  int64_t pitch_, line_bytes_;
};

// `pixels` adjacent windows at once, which hide each other's latency.
template <int pixels, class T>
HWY_INLINE void choose_in_pixels(Windows<T> windows, int64_t column, const T* image,
                                 int64_t channels, T* line, ChosenTaps<T> chosen) {
  const int64_t origin = windows.origin(column);
  for_each_vector<T>(channels, [&](auto at) {
    Vec<T> largest[pixels], labels[pixels];
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) {
      largest[i] = at.load(image + (origin + windows.taps[0].offset + i * windows.step));
      labels[i] = windows.taps[0].label;
    }
    for (const Tap<T>& tap : windows.taps.subspan(1)) {
#pragma GCC unroll 4
      for (int i = 0; i < pixels; ++i) {
        const Vec<T> x = at.load(image + (origin + tap.offset + i * windows.step));
        const Mask<T> wins = hn::Or(x > largest[i], is_nan(x));
        largest[i] = select(wins, x, largest[i]);
        labels[i] = select(wins, Vec<T>(tap.label), labels[i]);
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < pixels; ++i) {
      at.store(largest[i], line + (column + i) * channels);
      chosen.set(column + i, at.index, labels[i]);
    }
  });
}

template <class T>
void choose_largest(Windows<T> windows, const T* image, int64_t channels, T* line,
                    ChosenTaps<T> chosen) {
  int64_t column = windows.columns.begin;
  if (windows.taps.empty()) {  // dilation can step over the whole image
    std::fill_n(line + column * channels, windows.columns.size() * channels, -infinity<T>);
    return;
  }
  for (; column + 4 <= windows.columns.end; column += 4)
    choose_in_pixels<4>(windows, column, image, channels, line, chosen);
  for (; column < windows.columns.end; ++column)
    choose_in_pixels<1>(windows, column, image, channels, line, chosen);
}

template <class T>
void read_chosen(Windows<T> windows, const T* image, int64_t channels, T* line,
                 ChosenTaps<T> chosen) {
  for (int64_t column = windows.columns.begin; column < windows.columns.end; ++column) {
    const int64_t origin = windows.origin(column);
    for_each_vector<T>(channels, [&](auto at) {
      const Vec<T> label = chosen.get(column, at.index);
      Vec<T> found = 0;
      for (const Tap<T>& tap : windows.taps)
        found = select(label == tap.label, at.load(image + (origin + tap.offset)), found);
      at.store(found, line + column * channels);
    });
  }
}

template <bool adds, class T>
void write_chosen(Windows<T> windows, T* image, int64_t channels, const T* line,
                  ChosenTaps<T> chosen) {
  for (int64_t column = windows.columns.begin; column < windows.columns.end; ++column) {
    const int64_t origin = windows.origin(column);
    for_each_vector<T>(channels, [&](auto at) {
      const Vec<T> label = chosen.get(column, at.index), y = at.load(line + column * channels);
      for (const Tap<T>& tap : windows.taps) {
        T* const x = image + (origin + tap.offset);
        const Vec<T> share = select(label == tap.label, y, 0);
        at.store(adds ? at.load(x) + share : share, x);
      }
    });
  }
}

template <class T>
void pool(const Images<const T>& x, const Images<T>& y, const PoolChoices& choices, bool chooses) {
  const auto pool_windows = chooses ? choose_largest<T> : read_chosen<T>;
  const ChosenTaps<T> chosen(choices.taps);
  const int64_t grain = grain_for(y.width * y.channels * choices.window.taps());
  parallel_for(y.lines(), grain, [&](int64_t begin, int64_t end) {
    WindowWalk<T> walk(choices.window, x.channels, x.width, y.width);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t image = line / y.height, row = line % y.height;
      walk.along_row(row, {0, x.height}, [&](Windows<T> windows) {
        pool_windows(windows, x.at(image, 0), x.channels, y.at(image, row), chosen.line(line));
      });
    }
  });
}

bool covers_each_input_once(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  return axis.stride == axis.size && axis.dilation == 1 && axis.source(outputs, 0) >= inputs;
}

// Each thread owns rows of x, and visits the windows that reach them.
template <class T>
void unpool(const Images<const T>& y, const Images<T>& x, const PoolChoices& choices) {
  const WindowAxis& axis = choices.window.rows;
  const bool adds = !covers_each_input_once(axis, x.height, y.height) ||
                    !covers_each_input_once(choices.window.columns, x.width, y.width);
  const auto unpool_windows = adds ? write_chosen<true, T> : write_chosen<false, T>;
  const ChosenTaps<T> chosen(choices.taps);
  parallel_for(x.lines(), grain_for(x.width * x.channels), [&](int64_t begin, int64_t end) {
    WindowWalk<T> walk(choices.window, x.channels, x.width, y.width);
    for (int64_t image = begin / x.height; image * x.height < end; ++image) {
      const Range owned{std::max<int64_t>(begin - image * x.height, 0),
                        std::min(end - image * x.height, x.height)};
      if (adds) std::fill(x.at(image, owned.begin), x.at(image, owned.end), T{0});
      const Range rows = steps_within({owned.begin - axis.extent() + 1, owned.end}, -axis.padding,
                                      axis.stride, y.height);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        walk.along_row(row, owned, [&](Windows<T> windows) {
          unpool_windows(windows, x.at(image, 0), x.channels, y.at(image, row),
                         chosen.line(image * y.height + row));
        });
      }
    }
  });
}

Tensor pool_images(const Tensor& x, const PoolChoices& choices, bool chooses) {
  Tensor y = uninitialized_channels_last(choices.output, x.dtype());
  if (y.numel() == 0) return y;
  with_floating_type(x.dtype(),
                     [&]<class T>() { pool(Images<const T>(x), Images<T>(y), choices, chooses); });
  return y;
}

Tensor unpool_images(const Tensor& y, const PoolChoices& choices) {
  Tensor x = uninitialized_channels_last(choices.input, y.dtype());
  if (x.numel() == 0) return x;
  with_floating_type(y.dtype(),
                     [&]<class T>() { unpool(Images<const T>(y), Images<T>(x), choices); });
  return x;
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(pool_images);
HWY_EXPORT(unpool_images);
}  // namespace tapegrad::cpu

namespace tapegrad::kernels {

using namespace cpu;

MaxPooled max_pool(const Tensor& x, const Window& window, Size2d output_size) {
  constexpr int64_t most_taps = 1 << 24;  // that f32 can count
  constexpr int64_t widest_vector = 16;
  require_layout("max_pool", x, {x.size(0), x.size(1), x.size(2), x.size(3)}, x.dtype());
  if (window.taps() > most_taps)
    fail("max_pool", "a window may hold at most 2^24 elements, not {}", window.taps());
  const Shape output{x.size(0), x.size(1), output_size.height, output_size.width};
  const Shape taps{Shape{output[0], output[2]}.numel(), output[3],
                   round_up(output[1], widest_vector)};
  const bool fits_bytes = x.dtype() == DType::f32 && window.taps() <= 256;
  const PoolChoices choices{window, x.shape(), output, x.dtype(),
                            Tensor::uninitialized(taps, fits_bytes ? DType::u8 : x.dtype())};
  return {HWY_DYNAMIC_DISPATCH(pool_images)(channels_last(x), choices, true), choices};
}

Tensor gather_chosen(const Tensor& x, const PoolChoices& choices) {
  require_layout("max_pool", x, choices.input, choices.dtype);
  return HWY_DYNAMIC_DISPATCH(pool_images)(channels_last(x), choices, false);
}

Tensor scatter_to_chosen(const Tensor& y, const PoolChoices& choices) {
  require_layout("max_pool", y, choices.output, choices.dtype);
  return HWY_DYNAMIC_DISPATCH(unpool_images)(channels_last(y), choices);
}

}  // namespace tapegrad::kernels
#endif
