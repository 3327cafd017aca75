// The weights of a dense convolution, and their gradients, in the layout of the register tiles.
#if defined(TAPEGRAD_CPU_CONV_PANELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPEGRAD_CPU_CONV_PANELS_INL
#undef TAPEGRAD_CPU_CONV_PANELS_INL
#else
#define TAPEGRAD_CPU_CONV_PANELS_INL
#endif

#include <tapegrad/tensor/threads.hpp>

#include "cpu/conv/correlation.hpp"
#include "cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {

constexpr int64_t products_per_element = 12;  // cost as much as one element of a simple pass

/// Up to two vectors of output channels, from one group.
struct Panel {
  int64_t group, first_channel, channels;
  int64_t vectors, width;  // rounded up
};

/// Weights, or their gradients, as tiles want them. Each panel has a row for each input channel and
/// tap, and a last one for the bias.
template <class T>
struct FilterPanels {
  static constexpr int64_t widest = 2 * lanes<T>;

  explicit FilterPanels(const Correlation& c)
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
Tensor pack_filters(const FilterPanels<T>& panels, const Tensor& filters, const Tensor& bias) {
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

/// The weight's and the bias's gradient in panels, once for each run of the `items` that y is cut
/// into.
template <class T>
class PartialSums {
 public:
  PartialSums(const Correlation& c, int64_t items)
      : panels(c),
        runs(count_partial_sums(c, items)),
        items_(items),
        products_(c.y.numel() * panels.depth),
        storage_(Tensor::uninitialized({runs, panels.count, panels.stride}, c.x.dtype())),
        data_(output<T>(storage_)) {}

  Range items_of(int64_t run) const { return {items_ * run / runs, items_ * (run + 1) / runs}; }
  T* of(int64_t run, int64_t panel) const {
    return data_ + (run * panels.count + panel) * panels.stride;
  }
  /// For a parallel_for that does all the work in so many parts.
  int64_t grain(int64_t parts) const { return grain_for(products_ / products_per_element / parts); }

  void add_up_into(const kernels::ConvGradients& gradients) const {
    T *const weight = output<T>(gradients.weight), *const bias = output<T>(gradients.bias);
    parallel_for(panels.count, grain_for(runs * panels.stride), [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) add_up_panel(number, weight, bias);
    });
  }

  const FilterPanels<T> panels;
  const int64_t runs;

 private:
  void add_up_panel(int64_t number, T* weight, T* bias) const {
    const Panel panel = panels[number];
    const int64_t depth = panels.depth;
    T* const total = of(0, number);
    for (int64_t run = 1; run < runs; ++run) {
      const T* const part = of(run, number);
      for_each_vector<T>((depth + 1) * panel.width,
                         [&](auto at) { at.store(at.load(total) + at.load(part), total); });
    }
    transpose(total, panel.width, weight + panel.first_channel * depth, depth, depth,
              panel.channels);
    std::copy_n(total + depth * panel.width, panel.channels, bias + panel.first_channel);
  }

  int64_t items_, products_;
  Tensor storage_;
  T* data_;
};

}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
