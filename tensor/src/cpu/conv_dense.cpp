#include <tapegrad/tensor/threads.hpp>

#include <numeric>

#include "cpu/conv_patch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/conv_dense.cpp"
#include <hwy/foreach_target.h>

#include "cpu/conv_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t products_per_element = 12;  // cost as much as one element of a simple pass

// Up to two vectors of output channels, from one group.
struct Panel {
  int64_t group, first_channel, channels;
  int64_t vectors, width;  // rounded up
};

// Weights, or their gradients, as tiles want them. Each panel has a row for each input channel and
// tap, and a last one for the bias.
template <class T>
struct Panels {
  static constexpr int64_t widest = 2 * lanes<T>;

  explicit Panels(const Correlation& c)
      : outputs(c.outputs_per_group()),
        per_group(ceil_div(outputs, widest)),
        count(c.groups * per_group),
        depth(c.inputs_per_group() * c.window.taps()),
        stride((depth + 1) * std::min(widest, round_up(outputs, lanes<T>))) {}

  Panel operator[](int64_t number) const {
    const int64_t group = number / per_group, first = number % per_group * widest;
    const int64_t channels = std::min(widest, outputs - first);
    const int64_t vectors = ceil_div(channels, lanes<T>);
    return {group, group * outputs + first, channels, vectors, vectors * lanes<T>};
  }

  int64_t outputs, per_group, count, depth, stride;
};

template <class T>
void pack_panel(const Panel& panel, const T* filters, const Shape& shape, const Strides& strides,
                const T* bias, T* out) {
  const int64_t depth = shape[2] * shape[3] * shape[4];
  const T* first = filters + panel.group * strides[0] + panel.first_channel % shape[1] * strides[1];
  const int64_t unset = panel.channels == panel.width ? depth : 0;
  std::fill(out + unset * panel.width, out + (depth + 1) * panel.width, T{0});
  if (bias != nullptr)
    std::copy_n(bias + panel.first_channel, panel.channels, out + depth * panel.width);

  const StridedLoop<1> taps(shape.subrange(2, 5), {strides.subrange(2, 5)});
  const int64_t between_filters = strides[1];
  taps.for_each_run(0, depth, [&](const auto& offsets, int64_t count) {
    const T* from = first + offsets[0];
    if (count == depth && taps.step(0) == 1)
      return transpose(from, between_filters, out, panel.width, panel.channels, count);
    for (; count > 0; --count, from += taps.step(0), out += panel.width) {
      for (int64_t i = 0; i < panel.channels; ++i) out[i] = from[i * between_filters];
    }
  });
}

template <class T>
Tensor pack_filters(const Panels<T>& panels, const Tensor& filters, const Tensor& bias) {
  Tensor packed = Tensor::uninitialized({panels.count, panels.stride}, filters.dtype());
  const T* weights = input<T>(filters);
  const T* added = bias.defined() ? input<T>(bias) : nullptr;
  T* out = output<T>(packed);
  parallel_for(panels.count, grain_for(2 * panels.stride), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      pack_panel(panels[i], weights, filters.shape(), filters.strides(), added,
                 out + i * panels.stride);
    }
  });
  return packed;
}

// Tiles write whole vectors, so a panel that ends within one goes through a buffer.
template <class T>
void multiply_ragged(PatchProduct<T> p, int64_t pixels, const Panel& panel) {
  T buffer[most_tile_rows(TileRows::pixels, 1) * Panels<T>::widest];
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

// One panel of channels, in one block of y.
template <class T>
void multiply_block(const PatchPlan& plan, const T* patch, const PixelBlock& block,
                    const Panel& panel, const T* weights, int64_t depth, const Images<T>& y) {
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
  const Panels<T> panels(c);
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
class ProductSummer {
 public:
  explicit ProductSummer(const Correlation& c)
      : x_(c.x),
        y_(c.y),
        groups_(c.groups),
        inputs_(c.inputs_per_group()),
        taps_(c.window.taps()),
        slice_(std::min(inputs_, round_up(ceil_div(least_slice_rows, taps_), 16))),
        plan_(c, slice_),
        panels_(c),
        runs_(count_partial_sums(c, plan_.block_count())),
        storage_(Tensor::uninitialized({runs_, panels_.count, panels_.stride}, c.x.dtype())),
        sums_(output<T>(storage_)) {}

  void sum_into(T* weight, T* bias) const {
    const int64_t slices = ceil_div(inputs_, slice_), parts = runs_ * groups_ * slices;
    const int64_t products = y_.lines() * y_.width * panels_.count * panels_.stride / parts;
    parallel_for(parts, grain_for(products / products_per_element),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t i = begin; i < end; ++i)
                     sum_part(i / slices / groups_, i / slices % groups_, i % slices * slice_);
                 });
    parallel_for(panels_.count, grain_for(runs_ * panels_.stride), [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) finish_panel(number, weight, bias);
    });
  }

 private:
  static constexpr int64_t least_slice_rows = 256;  // repay the packing of y

  T* sums_of(int64_t run, int64_t panel) const {
    return sums_ + (run * panels_.count + panel) * panels_.stride;
  }

  void sum_part(int64_t run, int64_t group, int64_t first_input) const {
    const int64_t inputs = std::min(slice_, inputs_ - first_input);
    // The last slice takes in the patch's plane of ones, whose products are the bias's gradient.
    const int64_t rows = inputs * taps_ + (first_input + inputs == inputs_ ? 1 : 0);
    const int64_t first = plan_.block_count() * run / runs_;
    Patch<T> patch(plan_, x_, inputs);
    std::vector<int64_t> pixels;
    for (int64_t b = first; b < plan_.block_count() * (run + 1) / runs_; ++b) {
      const PixelBlock block = plan_.block(b);
      patch.fill(block, group * inputs_ + first_input);
      if (b == first || plan_.block_count() > y_.count) list_pixels(block, pixels);
      for (int64_t i = group * panels_.per_group; i < (group + 1) * panels_.per_group; ++i) {
        const Panel panel = panels_[i];
        T* const sums = sums_of(run, i) + first_input * taps_ * panel.width;
        if (b == first) std::fill_n(sums, rows * panel.width, T{0});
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

  void finish_panel(int64_t number, T* weight, T* bias) const {
    const Panel panel = panels_[number];
    const int64_t depth = panels_.depth;
    T* const total = sums_of(0, number);
    for (int64_t run = 1; run < runs_; ++run) {
      const T* const part = sums_of(run, number);
      for_each_vector<T>((depth + 1) * panel.width,
                         [&](auto at) { at.store(at.load(total) + at.load(part), total); });
    }
    transpose(total, panel.width, weight + panel.first_channel * depth, depth, depth,
              panel.channels);
    std::copy_n(total + depth * panel.width, panel.channels, bias + panel.first_channel);
  }

  Images<const T> x_, y_;
  int64_t groups_, inputs_, taps_, slice_;
  PatchPlan plan_;
  Panels<T> panels_;
  int64_t runs_;
  Tensor storage_;
  T* sums_;
};

void correlate_panels(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  with_floating_type(c.x.dtype(), [&]<class T>() { correlate<T>(c, filters, bias); });
}

void sum_panel_products(const Correlation& c, const kernels::ConvGradients& gradients) {
  with_floating_type(c.x.dtype(), [&]<class T>() {
    ProductSummer<T>(c).sum_into(output<T>(gradients.weight), output<T>(gradients.bias));
  });
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(correlate_panels);
HWY_EXPORT(sum_panel_products);

void correlate_dense(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  HWY_DYNAMIC_DISPATCH(correlate_panels)(c, filters, bias);
}

void sum_products_dense(const Correlation& c, const kernels::ConvGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(sum_panel_products)(c, gradients);
}

}  // namespace tapegrad::cpu
#endif
