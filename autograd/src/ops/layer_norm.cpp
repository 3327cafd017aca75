#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/layer_norm.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/kernels/layer_norm.hpp>
#include <tapegrad/tensor/kernels/squares.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>
#include <limits>

#include "ops/fused.hpp"

namespace tapegrad {
namespace {

using kernels::RowNorm;

Tensor definition(const RowNorm& norm) {
  const double root_eps = std::sqrt(norm.eps);
  const auto [origin, unit] = kernels::rescaling(norm.x, 1, norm.centers, root_eps);
  Tensor x = (norm.x - origin) / unit;
  if (norm.centers) x -= mean(x, 1, true);
  Tensor y = x * rsqrt(mean(square(x), 1, true) + square(root_eps / unit));
  if (norm.weight.defined()) y *= norm.weight;
  return norm.bias.defined() ? y + norm.bias : y;
}

Tensor normalize_rows(std::string_view op, const RowNorm& norm) {
  kernels::NormalizedRows result = kernels::row_norm(norm);
  return record_fused(
      {op, {{"eps", norm.eps}}}, std::move(result.y), {norm.x, norm.weight, norm.bias},
      [norm, statistics = result.statistics](const Backward& backward) {
        const auto [x, weight, bias] =
            kernels::row_norm_backward(norm, statistics, backward.gradient);
        return std::vector{x, weight, bias};
      },
      [eps = norm.eps, centers = norm.centers](const std::vector<Tensor>& in) {
        return definition({in[0], in[1], in[2], eps, centers});
      });
}

// `norm` holds tensors in the caller's shapes.
Tensor normalize(std::string_view op, const Shape& shape, const RowNorm& norm) {
  const Tensor& x = norm.x;
  require_floating(op, x);
  const int leading = x.dim() - shape.size();
  if (shape.empty() || leading < 0 || x.shape().subrange(leading, x.dim()) != shape) {
    fail(op, "input {} does not end in the normalized shape {}", x.shape(), shape);
  }
  if (!(norm.eps >= 0)) fail(op, "eps must not be negative, but is {}", norm.eps);
  const auto as_row = [&](std::string_view name, const Tensor& parameter) {
    if (!parameter.defined()) return parameter;
    require_same_dtype(op, x, parameter);
    if (parameter.shape() != shape) {
      fail(op, "{} {} does not match the normalized shape {}", name, parameter.shape(), shape);
    }
    return parameter.dim() == 1 ? parameter : flatten(parameter);
  };
  const Tensor rows = reshape(x, {x.shape().subrange(0, leading).numel(), shape.numel()});
  return reshape(normalize_rows(op, {rows, as_row("weight", norm.weight), as_row("bias", norm.bias),
                                     norm.eps, norm.centers}),
                 x.shape());
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps) {
  return normalize("layer_norm", normalized_shape, {x, weight, bias, eps, true});
}

Tensor rms_norm(const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                std::optional<double> eps) {
  require_floating("rms_norm", x);
  const double machine_epsilon = with_floating_type(
      x.dtype(), []<class T>() -> double { return std::numeric_limits<T>::epsilon(); });
  return normalize("rms_norm", normalized_shape,
                   {x, weight, {}, eps.value_or(machine_epsilon), false});
}

}  // namespace tapegrad
