#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cfloat>
#include <cmath>

#include "ops/pointwise.hpp"

// Finds and replaces NaN and infinities, and compares within a tolerance.
namespace tapegrad {

Tensor isnan(const Tensor& x) { return x != x; }

Tensor isinf(const Tensor& x) {
  return fuse([](auto in) { return abs(in) == HUGE_VAL; })(x);
}

Tensor isfinite(const Tensor& x) {
  return fuse([](auto in) { return abs(in) < HUGE_VAL; })(x);
}

Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> posinf,
                  std::optional<double> neginf) {
  if (!is_floating(x.dtype())) return conversion(x.dtype())(x);
  const double largest = x.dtype() == DType::f32 ? double{FLT_MAX} : DBL_MAX;
  static constexpr Pointwise op{"nan_to_num",
                                kernels::Ternary::nan_to_num,
                                Pointwise::a,
                                {[](const At& at) { return where(isfinite(at.a), at.g, 0); }}};
  const double high = posinf.value_or(largest), low = neginf.value_or(-largest);
  const Tensor finite = op(x, full({}, nan, x.dtype()), full({}, high, x.dtype()));
  return low == -high ? finite : where(x == -HUGE_VAL, low, finite);
}

Tensor isclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  if (!(rtol >= 0 && atol >= 0))
    fail("isclose", "rtol {} and atol {} must not be negative", rtol, atol);
  broadcast_shapes("isclose", a.shape(), b.shape());
  // The difference of integers could wrap around.
  const DType dtype = is_floating(result_type(a, b)) ? result_type(a, b) : DType::f64;
  const auto formula = fuse([&](auto x, auto y) {
    const Tensor reference = to(y, dtype), error = abs(to(x, dtype) - reference);
    const Tensor within = logical_and(error <= atol + rtol * abs(reference), error < HUGE_VAL);
    const Tensor close = logical_or(x == y, within);
    return equal_nan ? logical_or(close, logical_and(isnan(x), isnan(y))) : close;
  });
  return formula(a, b);
}

bool allclose(const Tensor& a, const Tensor& b, double rtol, double atol, bool equal_nan) {
  return all(isclose(a, b, rtol, atol, equal_nan)).item<bool>();
}

}  // namespace tapegrad
