#include <tapegrad/tensor/threads.hpp>

#include <numeric>

#include "cpu/conv/conv_patch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/conv/conv_dense.cpp"
#include <hwy/foreach_target.h>

#include "cpu/conv/conv_panels-inl.hpp"
#include "cpu/conv/conv_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Tiles write whole vectors, so a panel that ends within one goes through a buffer.
template <class T>
void multiply_ragged(PatchProduct<T> p, int64_t pixels, const Panel& panel) {
  T buffer[most_tile_rows(TileRows::pixels, 1) * FilterPanels<T>::widest];
  const auto copy_pixels = [&](const T* from, int64_t from_stride, T* to, int64_t to_stride) {
    for (int64_t i = 0; i < pixels; ++i, from += from_stride, to += to_stride)
      for_each_vector<T>(panel.channels, [&](auto at) { at.store(at.load(from), to); });
  };
  T* const out = std::exchange(p.out, buffer);
  const int64_t out_stride = std::exchange(p.out_stride, panel.width);
  if (p.addend == out) {
    std::fill_n(buffer, pixels * panel.width, T{0});
    copy_pixels(out, out_stride, buffer, panel.width);
    p.addend = buffer;
    p.addend_stride = panel.width;
  }
  patch_tile<T, TileRows::pixels>(pixels, panel.vectors)(p);
  copy_pixels(buffer, panel.width, out, out_stride);
}

// Strips run on from one row of the patch to the next, and what falls between the rows is dropped.
template <class T>
void multiply_narrow_block(const PatchPlan& plan, const T* patch, const PixelBlock& block,
                           const Panel& panel, const T* weights, int64_t depth,
                           const Images<T>& y) {
  thread_local Scratch scratch;
  const int64_t pitch = plan.columns.length();
  const int64_t length = round_up((block.height - 1) * pitch + block.width, strip_pixels<T>);
  T* const planes = scratch.reserve<T>(panel.channels * length);
  for (int64_t start = 0; start < length; start += strip_pixels<T>) {
    strips<T>[panel.channels - 1]({patch + start, nullptr, plan.tap_offsets.data(), depth, weights,
                                   weights + depth * panel.width, 0, planes + start, length});
  }
  for (int64_t row = 0; row < block.height; ++row) {
    for (int64_t channel = 0; channel < panel.channels; ++channel) {
      const T* const from = planes + channel * length + row * pitch;
      T* const to =
          y.at(block.image, block.row + row, block.column) + panel.first_channel + channel;
      for (int64_t i = 0; i < block.width; ++i) to[i * y.column_stride] = from[i];
    }
  }
}

// One panel of channels, in one block of y.
template <class T>
void multiply_block(const PatchPlan& plan, const T* patch, const PixelBlock& block,
                    const Panel& panel, const T* weights, int64_t depth, const Images<T>& y) {
  const bool is_narrow = 2 * panel.channels * plan.columns.length() <= lanes<T> * block.width;
  if (is_narrow && panel.channels <= std::ssize(strips<T>))
    return multiply_narrow_block(plan, patch, block, panel, weights, depth, y);

  constexpr int64_t most_depth = 1152;  // keeps the weights in cache, and the sums short
  const int64_t depth_step = even_piece(depth, most_depth);
  const int64_t step = even_piece(block.width, most_tile_rows(TileRows::pixels, panel.vectors));
  PatchProduct<T> p{};
  p.out_stride = y.column_stride;
  int64_t k = 0;
  do {
    p.depth_offsets = plan.tap_offsets.data() + k;
    p.depth = std::min(depth_step, depth - k);
    p.panel = weights + k * panel.width;
    p.addend_stride = k == 0 ? 0 : p.out_stride;
    for (int64_t row = 0; row < block.height; ++row) {
      T* const line = y.at(block.image, block.row + row, block.column) + panel.first_channel;
      for (int64_t column = 0; column < block.width; column += step) {
        const int64_t pixels = std::min(step, block.width - column);
        p.patch = patch + row * plan.columns.length() + column;
        p.out = line + column * p.out_stride;
        p.addend = k == 0 ? weights + depth * panel.width : p.out;
        if (panel.channels == panel.width) {
          patch_tile<T, TileRows::pixels>(pixels, panel.vectors)(p);
        } else {
          multiply_ragged(p, pixels, panel);
        }
      }
    }
    k += depth_step;
  } while (k < depth);
}

template <class T>
void correlate(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  const Images<const T> x(c.x);
  const Images<T> y(c.y);
  const int64_t inputs = c.inputs_per_group();
  const PatchPlan plan(c, inputs);
  const FilterPanels<T> panels(c);
  const Tensor packed = pack_filters(panels, filters, bias);
  const T* weights = input<T>(packed);

  const int64_t products = plan.rows.outputs * plan.columns.outputs * panels.stride;
  parallel_for(plan.block_count() * panels.count, grain_for(products / products_per_element),
               [&](int64_t begin, int64_t end) {
                 Patch<T> patch(plan, x, inputs);
                 for (int64_t task = begin; task < end; ++task) {
                   const PixelBlock block = plan.block(task / panels.count);
                   const int64_t number = task % panels.count;
                   const Panel panel = panels[number];
                   if (task == begin || number % panels.per_group == 0)
                     patch.fill(block, panel.group * inputs);
                   multiply_block(plan, patch.data(), block, panel,
                                  weights + number * panels.stride, panels.depth, y);
                 }
               });
}

// The weight's gradient is summed in parts: a run of blocks, and a slice of one group's inputs.
template <class T>
class DenseWeightGradient {
 public:
  explicit DenseWeightGradient(const Correlation& c)
      : x_(c.x),
        y_(c.y),
        groups_(c.groups),
        inputs_(c.inputs_per_group()),
        taps_(c.window.taps()),
        slice_(std::min(inputs_, round_up(ceil_div(least_slice_rows, taps_), 16))),
        plan_(c, slice_),
        sums_(c, plan_.block_count()) {}

  void sum_into(const kernels::ConvGradients& gradients) const {
    const int64_t slices = ceil_div(inputs_, slice_), parts = sums_.runs * groups_ * slices;
    parallel_for(parts, sums_.grain(parts), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        sum_part(i / slices / groups_, i / slices % groups_, i % slices * slice_);
    });
    sums_.add_up_into(gradients);
  }

 private:
  static constexpr int64_t least_slice_rows = 256;  // amortise the packing of y

  void sum_part(int64_t run, int64_t group, int64_t first_input) const {
    const int64_t inputs = std::min(slice_, inputs_ - first_input);
    // The last slice takes in the patch's plane of ones, whose products are the bias's gradient.
    const int64_t rows = inputs * taps_ + (first_input + inputs == inputs_ ? 1 : 0);
    const Range blocks = sums_.items_of(run);
    const FilterPanels<T>& panels = sums_.panels;
    Patch<T> patch(plan_, x_, inputs);
    std::vector<int64_t> pixels;
    for (int64_t b = blocks.begin; b < blocks.end; ++b) {
      const PixelBlock block = plan_.block(b);
      patch.fill(block, group * inputs_ + first_input);
      if (b == blocks.begin || plan_.block_count() > y_.count) list_pixels(block, pixels);
      for (int64_t i = group * panels.per_group; i < (group + 1) * panels.per_group; ++i) {
        const Panel panel = panels[i];
        T* const sums = sums_.of(run, i) + first_input * taps_ * panel.width;
        if (b == blocks.begin) std::fill_n(sums, rows * panel.width, T{0});
        const T* const y = packed_y(block, panel);
        const int64_t step = even_piece(rows, most_tile_rows(TileRows::taps, panel.vectors));
        for (int64_t row = 0; row < rows; row += step) {
          T* const out = sums + row * panel.width;
          patch_tile<T, TileRows::taps>(std::min(step, rows - row), panel.vectors)(
              {patch.data(), plan_.tap_offsets.data() + row, pixels.data(), std::ssize(pixels), y,
               out, panel.width, out, panel.width});
        }
      }
    }
  }

  void list_pixels(const PixelBlock& block, std::vector<int64_t>& offsets) const {
    offsets.resize(block.height * block.width);
    for (int64_t row = 0; row < block.height; ++row) {
      const auto line = offsets.begin() + row * block.width;
      std::iota(line, line + block.width, row * plan_.columns.length());
    }
  }

  const T* packed_y(const PixelBlock& block, const Panel& panel) const {
    const T* const corner = y_.at(block.image, block.row, block.column) + panel.first_channel;
    if (panel.channels == y_.channels && panel.width == y_.channels && block.width == y_.width)
      return corner;
    thread_local Scratch scratch;
    T* const packed = scratch.reserve<T>(block.height * block.width * panel.width);
    T* to = packed;
    for (int64_t row = 0; row < block.height; ++row) {
      const T* from = corner + row * y_.row_stride;
      for (int64_t i = 0; i < block.width; ++i, from += y_.column_stride, to += panel.width)
        for_each_vector<T>(panel.channels, [&](auto at) { store(at.load(from), to + at.index); });
    }
    return packed;
  }

  Images<const T> x_, y_;
  int64_t groups_, inputs_, taps_, slice_;
  PatchPlan plan_;
  PartialSums<T> sums_;
};

void correlate_panels(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  with_floating_type(c.x.dtype(), [&]<class T>() { correlate<T>(c, filters, bias); });
}

void panel_weight_gradient(const Correlation& c, const kernels::ConvGradients& gradients) {
  with_floating_type(c.x.dtype(),
                     [&]<class T>() { DenseWeightGradient<T>(c).sum_into(gradients); });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(correlate_panels);
HWY_EXPORT(panel_weight_gradient);

void correlate_dense(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  HWY_DYNAMIC_DISPATCH(correlate_panels)(c, filters, bias);
}

void weight_gradient_dense(const Correlation& c, const kernels::ConvGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(panel_weight_gradient)(c, gradients);
}

}  // namespace tapegrad::cpu
#endif
