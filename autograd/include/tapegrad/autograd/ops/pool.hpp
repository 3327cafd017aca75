#pragma once

#include <tapegrad/tensor/size2d.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <optional>

// Inputs are [N, C, L] or [N, C, H, W], with or without the batch axis.
namespace tapegrad {

template <class Size>
struct MaxPoolOptions {
  OptionsNeedNames need_names{};
  std::optional<Size> stride{};  ///< the kernel size unless given
  Size padding = 0;
  Size dilation = 1;
  bool ceil_mode = false;  ///< keep a last window that overhangs the edge
};

template <class Size>
struct AvgPoolOptions {
  OptionsNeedNames need_names{};
  std::optional<Size> stride{};  ///< the kernel size unless given
  Size padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;  ///< whether padding counts towards the divisor
};

/// NaN wins. Among equal elements the first gets the gradient.
Tensor max_pool1d(const Tensor& x, Integer kernel_size,
                  const MaxPoolOptions<Integer>& options = {});
Tensor max_pool2d(const Tensor& x, Size2d kernel_size, const MaxPoolOptions<Size2d>& options = {});

Tensor avg_pool1d(const Tensor& x, Integer kernel_size,
                  const AvgPoolOptions<Integer>& options = {});
Tensor avg_pool2d(const Tensor& x, Size2d kernel_size, const AvgPoolOptions<Size2d>& options = {});

/// Averages over windows that are chosen to give `output_size`.
Tensor adaptive_avg_pool1d(const Tensor& x, Integer output_size);
Tensor adaptive_avg_pool2d(const Tensor& x, Size2d output_size);

enum class Interpolation { nearest, bilinear };

/// Give either `size` or `scale_factor`.
struct InterpolateOptions {
  OptionsNeedNames need_names{};
  std::optional<Size2d> size{};
  std::optional<double> scale_factor{};
  Interpolation mode = Interpolation::nearest;
  bool align_corners = false;  ///< bilinear only: match the corner pixels' centres, not their edges
};

/// Resizes images [N, C, H, W].
Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

}  // namespace tapegrad
