#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/init.hpp>
#include <tapegrad/tensor/kernels/views.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>

#include <cmath>

namespace tapegrad::nn::init {
namespace {

void require_weight(std::string_view op, const Tensor& weight) {
  require_floating(op, weight);
  if (weight.dim() < 2) fail(op, "needs a weight with at least two axes, not {}", weight.shape());
}

// At least 1, so that an empty weight needs no case of its own.
double fan(std::string_view op, const Tensor& weight, Fan mode) {
  require_weight(op, weight);
  Shape shape = weight.shape();
  shape.erase(mode == Fan::in ? 0 : 1);
  return static_cast<double>(std::max<int64_t>(shape.numel(), 1));
}

double xavier_std(std::string_view op, const Tensor& weight, double gain) {
  return std::abs(gain) * std::sqrt(2 / (fan(op, weight, Fan::in) + fan(op, weight, Fan::out)));
}

double kaiming_std(std::string_view op, const Tensor& weight, KaimingOptions options) {
  const double slope = options.negative_slope;
  return std::sqrt(2 / ((1 + slope * slope) * fan(op, weight, options.mode)));
}

void uniform_with_std(const Tensor& x, double std) {
  const double bound = std::sqrt(3.0) * std;
  uniform(x, -bound, bound);
}

// Gram-Schmidt in place, by halves so that the work is in matrix products. Of normal rows it makes
// a uniformly distributed frame.
void orthonormalize_rows(const Tensor& rows) {
  const int64_t count = rows.size(0);
  if (count == 1) return assign(rows, rows / sqrt(sum(square(rows))));
  const Tensor upper = kernels::slice(rows, 0, 0, count / 2);
  const Tensor lower = kernels::slice(rows, 0, count / 2, count);
  orthonormalize_rows(upper);
  assign(lower, lower - matmul(linear(lower, upper), upper));
  orthonormalize_rows(lower);
}

}  // namespace

void constant(const Writable& x, double value) { assign(x, value); }
void zeros(const Writable& x) { constant(x, 0); }
void ones(const Writable& x) { constant(x, 1); }

void uniform(const Writable& x, double low, double high) {
  require_floating("init::uniform", x);
  if (!(low <= high) || !std::isfinite(high - low))
    fail("init::uniform", "from {} to {} is not a finite range", low, high);
  assign(x, rand(x.shape(), x.dtype()) * (high - low) + low);
}

void normal(const Writable& x, double mean, double std) {
  require_floating("init::normal", x);
  if (!(std >= 0) || !std::isfinite(mean + std))
    fail("init::normal", "mean {} and std {} must be finite, and std at least 0", mean, std);
  assign(x, randn(x.shape(), x.dtype()) * std + mean);
}

void xavier_uniform(const Writable& weight, double gain) {
  uniform_with_std(weight, xavier_std("init::xavier_uniform", weight, gain));
}

void xavier_normal(const Writable& weight, double gain) {
  normal(weight, 0, xavier_std("init::xavier_normal", weight, gain));
}

void kaiming_uniform(const Writable& weight, KaimingOptions options) {
  uniform_with_std(weight, kaiming_std("init::kaiming_uniform", weight, options));
}

void kaiming_normal(const Writable& weight, KaimingOptions options) {
  normal(weight, 0, kaiming_std("init::kaiming_normal", weight, options));
}

void orthogonal(const Writable& weight, double gain) {
  require_weight("init::orthogonal", weight);
  if (weight.numel() == 0) return;
  const int64_t rows = weight.size(0), columns = weight.numel() / rows;
  const Tensor frame = randn({std::min(rows, columns), std::max(rows, columns)}, DType::f64);
  orthonormalize_rows(frame);
  orthonormalize_rows(frame);  // removes the rounding that nearly dependent rows magnified
  assign(weight, reshape(rows > columns ? transpose(frame, 0, 1) : frame, weight.shape()) * gain);
}

}  // namespace tapegrad::nn::init
