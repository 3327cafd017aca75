#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/batch_group_norm.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "cpu/conv/images.hpp"
#include "cpu/norm/channel_passes.hpp"
#include "cpu/reduce/conditioning.hpp"

// What lies between the passes over x is a few numbers a channel, and is worked out in f64.
namespace tapegrad::kernels {
namespace {

constexpr std::string_view op = "batch_group_norm";

struct Grouping : cpu::ChannelRows {
  Grouping(const Tensor& x, int64_t set_count, int64_t groups)
      : ChannelRows{set_count, 0, x.size(1)}, groups(groups) {
    require_floating(op, x);
    if (groups < 1 || channels < 1 || channels % groups != 0 || (sets != 1 && sets != x.size(0)))
      fail(op, "statistics [{}, {}] do not fit input {}", sets, groups, x.shape());
    rows = x.numel() / channels / std::max<int64_t>(sets, 1);
    planar = sets == x.size(0) && rows > 1 && x.is_contiguous();
    per_group = channels / groups;
    count = static_cast<double>(std::max<int64_t>(rows * per_group, 1));
  }

  Tensor packed(const Tensor& x) const { return planar ? contiguous(x) : channels_last(x); }

  int64_t groups, per_group;
  double count;  // of the elements behind one mean
};

std::vector<double> per_channel(const Tensor& values, const Tensor& x, double absent) {
  if (!values.defined()) return std::vector<double>(x.size(1), absent);
  cpu::require_layout(op, values, {x.size(1)}, x.dtype());
  return values.to_vector<double>();
}

// Whether the passes themselves must run in f64, because the squares of x do not suit f32.
bool needs_f64(const Tensor& x, const ChannelMoments& moments, double eps) {
  const auto suits_f32 = [eps](double variance) {
    return cpu::is_in_safe_range<float>(variance + eps);
  };
  return x.dtype() == DType::f32 &&
         !std::ranges::all_of(moments.variance.to_vector<double>(), suits_f32);
}

Tensor as_f64(const Tensor& x) { return x.defined() ? cast(x, DType::f64) : x; }

// The operands of `scale_channels`, for each set and channel, as far as the moments give them.
struct Factors {
  Factors(const Grouping& shape, const ChannelMoments& moments, double eps)
      : storage(Tensor::uninitialized({4, shape.sets, shape.channels}, DType::f64)),
        centre(cpu::output<double>(storage)),
        of_x(centre + shape.sets * shape.channels),
        constant(of_x + shape.sets * shape.channels),
        of_g(constant + shape.sets * shape.channels) {
    for (const Tensor* moment : {&moments.mean, &moments.variance})
      cpu::require_layout(op, *moment, {shape.sets, shape.groups}, DType::f64);
    const auto means = moments.mean.to_vector<double>();
    const auto variances = moments.variance.to_vector<double>();
    for (int64_t i = 0; i < std::ssize(means); ++i) {
      const double inverse_deviation = 1 / std::sqrt(variances[i] + eps);
      for (int64_t c = i * shape.per_group; c < (i + 1) * shape.per_group; ++c) {
        centre[c] = means[i];
        of_x[c] = of_g[c] = inverse_deviation;
        constant[c] = 0;
      }
    }
  }

  /// How far the mean lies from the centre that the passes see, which is rounded to their dtype.
  double rounding(int64_t i, DType dtype) const {
    return dtype == DType::f32 ? centre[i] - static_cast<float>(centre[i]) : 0;
  }

  /// In `dtype`. The constant makes up for the rounding of the centre.
  Tensor finish(DType dtype) const {
    for (int64_t i = 0; i < of_x - centre; ++i) constant[i] -= rounding(i, dtype) * of_x[i];
    return cast(storage, dtype);
  }

  Tensor storage;
  double *centre, *of_x, *constant, *of_g;
};

// Σ g and Σ g·(x - c) for each channel of one set.
struct Totals {
  explicit Totals(int64_t channels) : first(channels), second(channels) {}
  void clear() {
    std::ranges::fill(first, 0);
    std::ranges::fill(second, 0);
  }
  std::vector<double> first, second;
};

// Adds up the blocks of a set, with each sum moved from its own centre to one for its group.
void total_about(const std::vector<double>& centres, const Grouping& shape, const double* blocks,
                 Totals& totals) {
  const int64_t channels = shape.channels;
  totals.clear();
  for (int64_t row = 0; row < shape.rows; row += shape.block_rows(), blocks += 3 * channels) {
    const auto rows = static_cast<double>(std::min(shape.block_rows(), shape.rows - row));
    for (int64_t c = 0; c < channels; ++c) {
      const double shift = blocks[c] - centres[c], sum = blocks[channels + c];
      totals.first[c] += sum + rows * shift;
      totals.second[c] += blocks[2 * channels + c] + shift * (2 * sum + rows * shift);
    }
  }
}

void total(const Grouping& shape, const double* blocks, Totals& totals) {
  const int64_t channels = shape.channels;
  totals.clear();
  for (int64_t left = shape.blocks(); left > 0; --left, blocks += 3 * channels) {
    for (int64_t c = 0; c < channels; ++c) {
      totals.first[c] += blocks[channels + c];
      totals.second[c] += blocks[2 * channels + c];
    }
  }
}

}  // namespace

ChannelMoments channel_moments(const Tensor& x, int64_t groups, bool per_sample, double eps) {
  const Grouping shape(x, per_sample ? x.size(0) : 1, groups);
  const Tensor sums = cast(cpu::sum_channel_blocks(shape, shape.packed(x), {}, {}), DType::f64);
  ChannelMoments moments{Tensor::uninitialized({shape.sets, groups}, DType::f64),
                         Tensor::uninitialized({shape.sets, groups}, DType::f64)};
  double *mean = cpu::output<double>(moments.mean),
         *variance = cpu::output<double>(moments.variance);
  std::vector<double> centres(shape.channels);
  Totals totals(shape.channels);
  for (int64_t set = 0; set < shape.sets; ++set) {
    const double* blocks = cpu::input<double>(sums) + set * shape.blocks() * 3 * shape.channels;
    for (int64_t first = 0; first < shape.channels && shape.rows > 0; first += shape.per_group)
      std::fill_n(&centres[first], shape.per_group, blocks[first]);
    total_about(centres, shape, blocks, totals);
    for (int64_t first = 0; first < shape.channels; first += shape.per_group) {
      double shift = 0, square = 0;
      for (int64_t c = first; c < first + shape.per_group; ++c) {
        shift += totals.first[c];
        square += totals.second[c];
      }
      shift /= shape.count;
      *mean++ = centres[first] + shift;
      *variance++ = std::isinf(square) ? NAN : std::max(square / shape.count - shift * shift, 0.0);
    }
  }
  return needs_f64(x, moments, eps) ? channel_moments(as_f64(x), groups, per_sample, eps) : moments;
}

Tensor batch_group_norm(const Tensor& x, const ChannelMoments& moments, double eps,
                        const Tensor& weight, const Tensor& bias) {
  if (needs_f64(x, moments, eps))
    return cast(batch_group_norm(as_f64(x), moments, eps, as_f64(weight), as_f64(bias)), x.dtype());
  const Grouping shape(x, moments.mean.size(0), moments.mean.size(1));
  const auto weights = per_channel(weight, x, 1), biases = per_channel(bias, x, 0);
  const Factors factors(shape, moments, eps);
  for (int64_t start = 0; start < shape.sets * shape.channels; start += shape.channels) {
    for (int64_t c = 0; c < shape.channels; ++c) {
      factors.of_x[start + c] *= weights[c];
      factors.constant[start + c] = biases[c];
    }
  }
  return cpu::scale_channels(shape, shape.packed(x), {}, factors.finish(x.dtype()));
}

// With r = 1/√(variance + eps), x̂ = (x - mean)·r and h = g·weight, the gradient of x is
// r·(h - mean(h) - x̂·mean(h·x̂)).
BatchGroupNormGradients batch_group_norm_backward(const Tensor& g, const Tensor& x,
                                                  const ChannelMoments& moments, double eps,
                                                  const Tensor& weight, bool through_moments) {
  if (needs_f64(x, moments, eps)) {
    const BatchGroupNormGradients wide = batch_group_norm_backward(
        as_f64(g), as_f64(x), moments, eps, as_f64(weight), through_moments);
    return {cast(wide.x, x.dtype()), cast(wide.weight, x.dtype()), cast(wide.bias, x.dtype())};
  }
  const Grouping shape(x, moments.mean.size(0), moments.mean.size(1));
  cpu::require_layout(op, g, x.shape(), x.dtype());
  const Tensor packed_x = shape.packed(x), packed_g = shape.packed(g);
  const auto weights = per_channel(weight, x, 1);
  const Factors factors(shape, moments, eps);
  const Tensor centres = factors.storage.view({shape.sets, shape.channels}, {shape.channels, 1});
  const Tensor sums = cast(
      cpu::sum_channel_blocks(shape, packed_x, packed_g, cast(centres, x.dtype())), DType::f64);

  std::vector<double> of_weight(shape.channels), of_bias(shape.channels);
  Totals totals(shape.channels);
  for (int64_t set = 0; set < shape.sets; ++set) {
    const int64_t start = set * shape.channels;
    total(shape, cpu::input<double>(sums) + start * shape.blocks() * 3, totals);
    for (int64_t first = 0; first < shape.channels; first += shape.per_group) {
      const double r = factors.of_g[start + first];
      double sum_h = 0, sum_hx = 0;
      for (int64_t c = first; c < first + shape.per_group; ++c) {
        totals.second[c] -= factors.rounding(start + c, x.dtype()) * totals.first[c];
        of_bias[c] += totals.first[c];
        of_weight[c] += totals.second[c] * r;
        sum_h += weights[c] * totals.first[c];
        sum_hx += weights[c] * totals.second[c];
      }
      for (int64_t c = first; c < first + shape.per_group; ++c) {
        if (through_moments) {
          factors.of_g[start + c] = r * weights[c];
          factors.constant[start + c] = -r * sum_h / shape.count;
          factors.of_x[start + c] = -r * sum_hx / shape.count * r * r;
        } else {
          factors.centre[start + c] = 0;
          factors.of_x[start + c] = r * weights[c];
        }
      }
    }
  }
  // With fixed moments the pass scales g alone: a factor of 0 would turn an infinite x into NaN.
  const Tensor finished = factors.finish(x.dtype());
  return {through_moments ? cpu::scale_channels(shape, packed_x, packed_g, finished)
                          : cpu::scale_channels(shape, packed_g, {}, finished),
          tensor(of_weight, x.dtype()), tensor(of_bias, x.dtype())};
}

}  // namespace tapegrad::kernels
