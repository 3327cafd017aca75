#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/batch_group_norm.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "cpu/conv/images.hpp"
#include "cpu/norm/channel_passes.hpp"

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

ChannelMoments channel_moments(const Tensor& x, int64_t groups, bool per_sample) {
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
      *variance++ = std::max(square / shape.count - shift * shift, 0.0);
    }
  }
  return moments;
}

Tensor batch_group_norm(const Tensor& x, const ChannelMoments& moments, double eps,
                        const Tensor& weight, const Tensor& bias) {
  const Grouping shape(x, moments.mean.size(0), moments.mean.size(1));
  const auto weights = per_channel(weight, x, 1), biases = per_channel(bias, x, 0);
  const Factors factors(shape, moments, eps);
  for (int64_t start = 0; start < shape.sets * shape.channels; start += shape.channels) {
    for (int64_t c = 0; c < shape.channels; ++c) {
      factors.of_x[start + c] *= weights[c];
      factors.constant[start + c] = biases[c];
    }
  }
  return cpu::scale_channels(shape, shape.packed(x), {}, cast(factors.storage, x.dtype()));
}

// With r = 1/√(variance + eps), x̂ = (x - mean)·r and h = g·weight, the gradient of x is
// r·(h - mean(h) - x̂·mean(h·x̂)).
BatchGroupNormGradients batch_group_norm_backward(const Tensor& g, const Tensor& x,
                                                  const ChannelMoments& moments, double eps,
                                                  const Tensor& weight, bool through_moments) {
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
  const double share = through_moments ? 1 / shape.count : 0;
  for (int64_t set = 0; set < shape.sets; ++set) {
    const int64_t start = set * shape.channels;
    total(shape, cpu::input<double>(sums) + start * shape.blocks() * 3, totals);
    for (int64_t first = 0; first < shape.channels; first += shape.per_group) {
      const double r = factors.of_g[start + first];
      double sum_h = 0, sum_hx = 0;
      for (int64_t c = first; c < first + shape.per_group; ++c) {
        of_bias[c] += totals.first[c];
        of_weight[c] += totals.second[c] * r;
        sum_h += weights[c] * totals.first[c];
        sum_hx += weights[c] * totals.second[c];
      }
      for (int64_t c = first; c < first + shape.per_group; ++c) {
        factors.of_g[start + c] = r * weights[c];
        factors.constant[start + c] = -r * sum_h * share;
        factors.of_x[start + c] = -r * r * r * sum_hx * share;
      }
    }
  }
  return {cpu::scale_channels(shape, packed_x, packed_g, cast(factors.storage, x.dtype())),
          tensor(of_weight, x.dtype()), tensor(of_bias, x.dtype())};
}

}  // namespace tapegrad::kernels
