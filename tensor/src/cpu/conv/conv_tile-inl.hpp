// The inner loops of a dense convolution: filling a patch, and multiplying it in register tiles.
#if defined(TAPEGRAD_CPU_CONV_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_CONV_TILE_INL
#undef TAPEGRAD_CPU_CONV_TILE_INL
#else
#define TAPEGRAD_CPU_CONV_TILE_INL
#endif

#include <array>
#include <utility>

#include "cpu/conv/conv_patch.hpp"
#include "cpu/simd/register_tile-inl.hpp"
#include "cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

/// The pixels that `multiply_strip` takes at once.
constexpr int strip_vectors = HWY_TARGET == HWY_AVX2 ? 3 : 4;
template <class T>
constexpr int64_t strip_pixels = strip_vectors* lanes<T>;

/// This thread's copy of some channels of x, followed by a plane of ones.
template <class T>
class Patch {
 public:
  Patch(const PatchPlan& plan, const Images<const T>& x, int64_t channels)
      : plan_(plan), x_(x), channels_(channels) {
    thread_local Scratch scratch;
    const int64_t ones = plan.plane_stride + strip_pixels<T>;  // the last strip reads on
    data_ = scratch.reserve<T>(channels * plan.plane_stride + ones);
    std::fill_n(data_ + channels * plan.plane_stride, ones, T{1});
  }

  const T* data() const { return data_; }

  void fill(const PixelBlock& block, int64_t first_channel) {
    // Blocks at the same place in their images have their padding in the same place.
    if (const std::pair place(block.row, block.column); place != cleared_for_) {
      std::fill_n(data_, channels_ * plan_.plane_stride, T{0});
      cleared_for_ = place;
    }
    const PatchAxis &rows = plan_.rows, &columns = plan_.columns;
    for (int64_t row_run = 0; row_run < rows.runs; ++row_run) {
      const int64_t top = rows.window.source(block.row, row_run);
      const Range down = steps_within({0, x_.height}, top, rows.window.stride, rows.run_length);
      for (int64_t run = 0; run < columns.runs; ++run) {
        const int64_t left = columns.window.source(block.column, run), step = columns.window.stride;
        const Range across = steps_within({0, x_.width}, left, step, columns.run_length);
        for (int64_t i = down.begin; i < down.end && across.size() > 0; ++i) {
          copy_pixels(x_.at(block.image, top + i * rows.window.stride, left + across.begin * step,
                            first_channel),
                      step * x_.column_stride, across.size(),
                      data_ + (row_run * rows.run_length + i) * columns.length() +
                          run * columns.run_length + across.begin);
        }
      }
    }
  }

 private:
  void copy_pixels(const T* from, int64_t step, int64_t count, T* to) const {
    const int64_t plane_stride = plan_.plane_stride, channel_stride = x_.channel_stride;
    if (channel_stride == 1 && 4 * channels_ > lanes<T>)
      return transpose(from, step, to, plane_stride, count, channels_);
    for (int64_t left = channels_; left > 0; --left, from += channel_stride, to += plane_stride) {
      if (step == 1) {
        for_each_vector<T>(count, [&](auto at) { at.store(at.load(from), to); });
      } else {
        for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
      }
    }
  }

  const PatchPlan& plan_;
  const Images<const T>& x_;
  int64_t channels_;
  T* data_;
  std::pair<int64_t, int64_t> cleared_for_{-1, -1};
};

/// out[r] = addend[r] + Σₖ patch[row_offsets[r] + depth_offsets[k]] · panel[k], for rows of one
/// or two whole vectors. Those of `panel` are packed.
template <class T>
struct PatchProduct {
  const T* patch;
  const int64_t* row_offsets;  ///< read only if the rows are taps; others are evenly spaced
  const int64_t* depth_offsets;
  int64_t depth;
  const T* panel;
  const T* addend;
  int64_t addend_stride;
  T* out;
  int64_t out_stride;
};

/// Pixels are summed over taps to give y, and taps over pixels to give the weight's gradient.
/// Winograd tiles lie `winograd_channels` apart, and take no addend.
enum class TileRows { pixels, taps, winograd_tiles };
constexpr int winograd_channels = 16;

/// Tall tiles keep even a single vector of channels busy. The sums must fit in the vector
/// registers, and a pointer for each tap in the general ones.
constexpr int most_tile_rows(TileRows kind, int64_t vectors) {
  if (HWY_TARGET == HWY_SCALAR) return 3;
  if (HWY_TARGET == HWY_AVX2 && vectors == 2) return 6;
  return kind == TileRows::taps || HWY_TARGET == HWY_AVX2 ? 10 : 14;
}

template <class T, TileRows kind, int rows, int vectors>
HWY_NOINLINE HWY_FLATTEN void multiply_patch_tile(const PatchProduct<T>& p) {
  constexpr int spacing = kind == TileRows::winograd_tiles ? winograd_channels : 1;
  RegisterTile<T, rows, vectors> sums;
  const T* starts[rows];
#pragma GCC unroll 14
  for (int r = 0; r < rows; ++r)
    starts[r] = p.patch + (kind == TileRows::taps ? p.row_offsets[r] : 0);

  const T* panel = p.panel;
  for (const int64_t offset : std::span(p.depth_offsets, p.depth)) {
    const T* const first = starts[0] + offset;
    sums.add_outer_product(
        [&](int r) { return kind == TileRows::taps ? starts[r][offset] : first[r * spacing]; },
        [&](int v) HWY_ATTR { return load(panel + v * lanes<T>); });
    panel += vectors * lanes<T>;
  }

  const PatchProduct<T> q = p;  // a copy that the stores cannot alias
  sums.for_each([&](Vec<T>& sum, int r, int v) HWY_ATTR {
    if constexpr (kind != TileRows::winograd_tiles)
      sum = sum + load(q.addend + r * q.addend_stride + v * lanes<T>);
    store(sum, q.out + r * q.out_stride + v * lanes<T>);
  });
}

/// The same product for too few channels to fill a vector: here vectors run over a strip of
/// adjacent pixels, and `out` has a row for each channel. The rows of `panel` are one vector wide.
template <class T, int channels>
HWY_FLATTEN void multiply_strip(const PatchProduct<T>& p) {
  RegisterTile<T, channels, strip_vectors> sums;
  sums.for_each([&](Vec<T>& sum, int channel, int /*vector*/)
                    HWY_ATTR { sum = p.addend[channel]; });
  for (int64_t k = 0; k < p.depth; ++k) {
    const T* const pixels = p.patch + p.depth_offsets[k];
    sums.add_outer_product([&](int channel) { return p.panel[k * lanes<T> + channel]; },
                           [&](int v) HWY_ATTR { return load(pixels + v * lanes<T>); });
  }
  sums.for_each([&](const Vec<T>& sum, int channel, int v)
                    HWY_ATTR { store(sum, p.out + channel * p.out_stride + v * lanes<T>); });
}

template <class T>
using PatchTile = void (*)(const PatchProduct<T>&);

template <class T, TileRows kind, int vectors, int... i>
constexpr std::array<PatchTile<T>, sizeof...(i)> list_patch_tiles(
    std::integer_sequence<int, i...> /*all*/) {
  return {multiply_patch_tile<T, kind, i + 1, vectors>...};
}
template <class T, TileRows kind, int vectors>
constexpr auto patch_tiles = list_patch_tiles<T, kind, vectors>(
    std::make_integer_sequence<int, most_tile_rows(kind, vectors)>());

template <class T, TileRows kind>
PatchTile<T> patch_tile(int64_t rows, int64_t vectors) {
  return vectors == 1 ? patch_tiles<T, kind, 1>[rows - 1] : patch_tiles<T, kind, 2>[rows - 1];
}

template <class T>
constexpr std::array<PatchTile<T>, 4> strips{multiply_strip<T, 1>, multiply_strip<T, 2>,
                                             multiply_strip<T, 3>, multiply_strip<T, 4>};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
