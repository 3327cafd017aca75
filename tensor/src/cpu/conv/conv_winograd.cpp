#include "cpu/conv/correlation.hpp"
#include "cpu/conv/winograd_tile.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/conv/conv_winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/conv/conv_panels-inl.hpp"
#include "cpu/conv/conv_tile-inl.hpp"
#include "cpu/conv/winograd-inl.hpp"

// Threads take blocks of Winograd tiles. They transform the inputs into points, do one matrix
// product for each point, and transform the results back, all in their own caches. Channels come in
// whole vectors.
HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t vector = lanes<float>, widest = FilterPanels<float>::widest;

// One matrix for each point. The gap between them spreads them over the cache's sets.
struct PointMatrices {
  PointMatrices(Scratch& scratch, int64_t size)
      : stride(size + 16), data(scratch.reserve<float>(points * stride)) {}
  float* operator[](int point) const { return data + point * stride; }

  int64_t stride;
  float* data;
};

thread_local Scratch input_scratch, output_scratch, weight_scratch;

class WinogradTransforms {
 public:
  WinogradTransforms(const Correlation& c, int64_t block)
      : x(c.x),
        y(c.y),
        count(y.count * WinogradTile::count_in({y.height, y.width})),
        block(block),
        padding_(c.window.rows.padding, c.window.columns.padding),
        zeros_(std::max(x.channels, y.channels)) {}

  // Where a channel of a block's first tile lies in each matrix of input points.
  int64_t offset_of(int64_t channel) const {
    return channel / winograd_channels * block * winograd_channels + channel % winograd_channels;
  }

  HWY_NOINLINE void read_inputs(Range tiles, Range channels, PointMatrices to) const {
    const Images<const float> images = x;
    WinogradTile tile({y.height, y.width}, tiles.begin);
    for (int64_t t = 0; t < tiles.size(); ++t, tile.advance()) {
      const auto pixels = tile.pixels<4>(images, padding_, zeros_.data());
      for (uint64_t i = 0; i < static_cast<uint64_t>(channels.size()); i += vector) {
        float* const out = to.data + offset_of(i) + t * winograd_channels;
        transform_square<InputsToPoints>(
            [&](int pixel) { return load(pixels[pixel] + channels.begin + i); },
            [&](int point, Vec<float> value) { store(value, out + point * to.stride); });
      }
    }
  }

  HWY_NOINLINE void read_outputs(Range tiles, Panel panel, PointMatrices to) const {
    const Images<float> images = y;
    WinogradTile tile({y.height, y.width}, tiles.begin);
    for (int64_t t = 0; t < tiles.size(); ++t, tile.advance()) {
      const auto pixels = tile.pixels<2>(images, 0, const_cast<float*>(zeros_.data()));
      for (int64_t i = 0; i < panel.width; i += vector) {
        float* const out = to.data + t * panel.width + i;
        transform_square<OutputsToPoints>(
            [&](int pixel) { return load(pixels[pixel] + panel.first_channel + i); },
            [&](int point, Vec<float> value) { store(value, out + point * to.stride); });
      }
    }
  }

  HWY_NOINLINE void write_outputs(Range tiles, Panel panel, PointMatrices from,
                                  const float* bias) const {
    float discarded[widest];
    Images<float> images = y;
    images.data += panel.first_channel;
    WinogradTile tile({y.height, y.width}, tiles.begin);
    for (int64_t t = 0; t < tiles.size(); ++t, tile.advance()) {
      const auto pixels = tile.pixels<2>(images, 0, +discarded);
      for (int64_t i = 0; i < panel.width; i += vector) {
        const float* const in = from.data + t * panel.width + i;
        const Vec<float> added = load(bias + i);
        transform_square<PointsToOutputs>(
            [&](int point) { return load(in + point * from.stride); },
            [&](int pixel, Vec<float> value) { store(value + added, pixels[pixel] + i); });
      }
    }
  }

  const Images<const float> x;
  const Images<float> y;
  const int64_t count, block;  // of tiles

 private:
  Size2d padding_;
  std::vector<float> zeros_;
};

// [panel, point, input, width], from packed panels.
Tensor weights_to_points(const FilterPanels<float>& panels, const float* packed, int64_t inputs) {
  Tensor result = Tensor::uninitialized({panels.count, points * inputs * widest}, DType::f32);
  float* const all = output<float>(result);
  parallel_for(panels.count, grain_for(4 * panels.stride), [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const int64_t width = panels[number].width;
      for (int64_t i = 0; i < inputs * width; i += vector) {
        const float* in = packed + number * panels.stride + i / width * 9 * width + i % width;
        float* const out = all + number * points * inputs * widest + i;
        transform_square<WeightsToPoints>(
            [&](int tap) { return load(in + tap * width); },
            [&](int point, Vec<float> value) { store(value, out + point * inputs * width); });
      }
    }
  });
  return result;
}

template <TileRows kind, int rows>
PatchTile<float> register_tile_for(const Panel& panel) {
  return panel.vectors == 1 ? multiply_patch_tile<float, kind, rows, 1>
                            : multiply_patch_tile<float, kind, rows, 2>;
}

void correlate_tiles(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  constexpr int rows = most_tile_rows(TileRows::winograd_tiles, 2);
  const FilterPanels<float> panels(c);
  const int64_t inputs = c.inputs_per_group();
  // Weights that outgrow the cache must be fetched for more tiles at a time.
  const WinogradTransforms tiles(c, round_up(inputs * panels.outputs > 64 * 128 ? 28 : 12, rows));
  const Tensor packed = pack_filters(panels, filters, bias);
  const float* const biases = input<float>(packed);
  const Tensor transformed = weights_to_points(panels, biases, inputs);
  const float* const weights = input<float>(transformed);
  std::vector<int64_t> offsets(inputs);
  for (int64_t i = 0; i < inputs; ++i) offsets[i] = tiles.offset_of(i);

  const int64_t tasks = ceil_div(tiles.count, tiles.block) * panels.count;
  const int64_t products = tiles.block * points * inputs * panels[0].width;
  parallel_for(tasks, grain_for(products / products_per_element), [&](int64_t begin, int64_t end) {
    const PointMatrices x(input_scratch, tiles.block * inputs);
    const PointMatrices y(output_scratch, tiles.block * panels[0].width);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task / panels.count * tiles.block, number = task % panels.count;
      const Range block{first, std::min(first + tiles.block, tiles.count)};
      if (task == begin || number == 0) tiles.read_inputs(block, {0, inputs}, x);
      const Panel panel = panels[number];
      const auto multiply = register_tile_for<TileRows::winograd_tiles, rows>(panel);
      const float* w = weights + number * points * inputs * widest;
      for (int point = 0; point < points; ++point, w += inputs * panel.width) {
        for (int64_t t = 0; t < block.size(); t += rows) {
          multiply({x[point] + t * winograd_channels, nullptr, offsets.data(), inputs, w, nullptr,
                    0, y[point] + t * panel.width, panel.width});
        }
      }
      tiles.write_outputs(block, panel, y,
                          biases + number * panels.stride + panels.depth * panel.width);
    }
  });
}

// The gradient of the weight's points is a product over tiles, for one slice of the inputs at a
// time.
class WinogradWeightGradient {
 public:
  explicit WinogradWeightGradient(const Correlation& c)
      : tiles_(c, block), sums_(c, ceil_div(tiles_.count, block)) {
    for (int64_t t = 0; t < block; ++t) offsets_[t] = t * winograd_channels;
  }

  void sum_into(const kernels::ConvGradients& gradients) const {
    const int64_t inputs = tiles_.x.channels, slices = ceil_div(inputs, slice);
    const int64_t parts = sums_.runs * slices;
    parallel_for(parts, sums_.grain(parts), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        sum_part(i / slices, {i % slices * slice, std::min((i % slices + 1) * slice, inputs)});
    });
    sums_.add_up_into(gradients);
  }

 private:
  static constexpr int64_t block = 32, slice = 32;
  static constexpr int rows = most_tile_rows(TileRows::pixels, 2) >= 8 ? 8 : 4;
  static constexpr int sum_of_pixels = 5;  // this point of y's tile, which the bias needs

  void sum_part(int64_t run, Range inputs) const {
    const FilterPanels<float>& panels = sums_.panels;
    const PointMatrices x(input_scratch, block * inputs.size());
    const PointMatrices y(output_scratch, block * panels[0].width);
    const PointMatrices w(weight_scratch, inputs.size() * panels.outputs);
    std::fill_n(w.data, points * w.stride, 0.F);
    const Range blocks = sums_.items_of(run);
    for (int64_t b = blocks.begin; b < blocks.end; ++b) {
      const Range tiles{b * block, std::min((b + 1) * block, tiles_.count)};
      tiles_.read_inputs(tiles, inputs, x);
      for (int64_t number = 0; number < panels.count; ++number) {
        const Panel panel = panels[number];
        tiles_.read_outputs(tiles, panel, y);
        add_products(x, y, tiles.size(), inputs.size(), panel, w);
        if (inputs.begin == 0) {
          add_rows(y[sum_of_pixels], tiles.size(), panel.width, b == blocks.begin,
                   sums_.of(run, number) + panels.depth * panel.width);
        }
      }
    }
    for (int64_t number = 0; number < panels.count; ++number)
      write_weights(w, inputs, panels[number], sums_.of(run, number));
  }

  void add_products(PointMatrices x, PointMatrices y, int64_t tiles, int64_t inputs,
                    const Panel& panel, PointMatrices w) const {
    const auto multiply = register_tile_for<TileRows::pixels, rows>(panel);
    for (int point = 0; point < points; ++point) {
      for (int64_t i = 0; i < inputs; i += rows) {
        float* const out = w[point] + panel.first_channel * inputs + i * panel.width;
        multiply({x[point] + tiles_.offset_of(i), nullptr, offsets_.data(), tiles, y[point], out,
                  panel.width, out, panel.width});
      }
    }
  }

  static void add_rows(const float* matrix, int64_t count, int64_t width, bool starts,
                       float* total) {
    for (int64_t i = 0; i < width; i += vector) {
      Vec<float> sum = 0;
      for (int64_t row = 0; row < count; ++row) sum = sum + load(matrix + row * width + i);
      store(starts ? sum : sum + load(total + i), total + i);
    }
  }

  static void write_weights(PointMatrices w, Range inputs, const Panel& panel, float* sums) {
    const int64_t width = panel.width;
    for (int64_t i = 0; i < inputs.size() * width; i += vector) {
      const float* const in = w.data + panel.first_channel * inputs.size() + i;
      float* const out = sums + (inputs.begin + i / width) * 9 * width + i % width;
      transform_square<PointsToWeights>(
          [&](int point) { return load(in + point * w.stride); },
          [&](int tap, Vec<float> value) { store(value, out + tap * width); });
    }
  }

  WinogradTransforms tiles_;
  PartialSums<float> sums_;
  std::array<int64_t, block> offsets_{};
};

void tile_weight_gradient(const Correlation& c, const kernels::ConvGradients& gradients) {
  WinogradWeightGradient(c).sum_into(gradients);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(correlate_tiles);
HWY_EXPORT(tile_weight_gradient);

void correlate_winograd(const Correlation& c, const Tensor& filters, const Tensor& bias) {
  HWY_DYNAMIC_DISPATCH(correlate_tiles)(c, filters, bias);
}

void weight_gradient_winograd(const Correlation& c, const kernels::ConvGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(tile_weight_gradient)(c, gradients);
}

}  // namespace tapegrad::cpu
#endif
