#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/record.hpp>
#include <tapegrad/tensor/kernels/elementwise.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Comparison;
using kernels::Ternary;

// The kernel takes bytes beside any dtype, so a mask or an image is never widened, and a number
// such as 300 never wraps around to fit one.
Tensor compare(Comparison function, const Operand& left, const Operand& right) {
  const DType dtype = result_type(left, right);
  const auto comparable = [dtype](const Operand& x) {
    return x.as(size_of(x.dtype()) == 1 || size_of(dtype) == 1 ? x.dtype() : dtype);
  };
  return kernels::map(function, comparable(left), comparable(right));
}

// `promote`, except that a number beyond the range of u8 stops at its end and does not wrap around.
std::pair<Tensor, Tensor> promote_saturating(const Operand& left, const Operand& right) {
  const DType dtype = result_type(left, right);
  const auto promoted = [dtype](const Operand& x) {
    const bool narrows = dtype == DType::u8 && x.dtype() == DType::i64;
    return narrows ? to(clamp(x.as(DType::i64), 0, 255), dtype) : x.as(dtype);
  };
  return {promoted(left), promoted(right)};
}

// The part of `g` for the operand that gives the result if `larger` exceeds `smaller`.
Tensor winners_share(const Tensor& g, const Tensor& larger, const Tensor& smaller) {
  return record("maximum_backward", map(Ternary::maximum_backward, g, larger, smaller),
                wrt(g, [=](const Tensor& h) { return winners_share(h, larger, smaller); }));
}

Tensor extreme(Binary function, const Tensor& a, const Tensor& b) {
  const auto share_of = [function](const Tensor& own, const Tensor& other) {
    return [=](const Tensor& g) {
      return function == Binary::maximum ? winners_share(g, own, other)
                                         : winners_share(g, other, own);
    };
  };
  return record(name(function), map(function, a, b), wrt(a, share_of(a, b)),
                wrt(b, share_of(b, a)));
}

Tensor where_less(const Tensor& g, const Tensor& a, const Tensor& b) {
  return record("clamp_backward", map(Ternary::where_less, g, a, b),
                wrt(g, [a, b](const Tensor& h) { return where_less(h, a, b); }));
}

// On a bound that is a number, `x` gets no gradient; with a tensor it shares it.
Tensor clamp_one_side(Binary function, const Tensor& input, const Operand& limit) {
  const auto [x, bound] = promote_saturating(input, limit);
  broadcast_shapes("clamp", x.shape(), bound.shape());
  const auto inside = [function, x = x, bound = bound](const Tensor& g) {
    return function == Binary::maximum ? where_less(g, bound, x) : where_less(g, x, bound);
  };
  return limit.is_number() ? record("clamp", map(function, x, bound), wrt(x, inside))
                           : extreme(function, x, bound);
}

}  // namespace

Tensor operator==(const Operand& a, const Operand& b) { return compare(Comparison::equal, a, b); }
Tensor operator!=(const Operand& a, const Operand& b) {
  return compare(Comparison::not_equal, a, b);
}
Tensor operator<(const Operand& a, const Operand& b) { return compare(Comparison::less, a, b); }
Tensor operator<=(const Operand& a, const Operand& b) {
  return compare(Comparison::less_equal, a, b);
}
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }

Tensor logical_and(const Tensor& a, const Tensor& b) { return compare(Comparison::both, a, b); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return compare(Comparison::either, a, b); }
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return to(a, DType::boolean) != to(b, DType::boolean);
}
Tensor logical_not(const Tensor& x) { return x == false; }

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  const auto [a, b] = promote(if_true, if_false);
  return record("where", kernels::where(condition, a, b),
                wrt(a, [condition](const Tensor& g) { return where(condition, g, 0); }),
                wrt(b, [condition](const Tensor& g) { return where(condition, 0, g); }));
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  const Tensor filler = value.as(x.dtype());
  if (mask.dtype() != DType::boolean || !broadcasts_to(mask.shape(), x.shape())) {
    fail("masked_fill", "the mask must be bool and broadcast to {}, but is {} {}", x.shape(),
         mask.dtype(), mask.shape());
  }
  if (filler.dim() != 0)
    fail("masked_fill", "the value {} must be one number; use where()", filler.shape());
  return where(mask, filler, x);
}

Tensor minimum(const Operand& left, const Operand& right) {
  const auto [a, b] = promote_saturating(left, right);
  return extreme(Binary::minimum, a, b);
}

Tensor maximum(const Operand& left, const Operand& right) {
  const auto [a, b] = promote_saturating(left, right);
  return extreme(Binary::maximum, a, b);
}

Tensor clamp(const Tensor& x, const Operand& low, const Operand& high) {
  const auto is_plain = [](const Operand& bound) {
    return bound.is_number() && !std::isnan(bound.number().as<double>());
  };
  if (!is_floating(x.dtype()) || !is_plain(low) || !is_plain(high)) {
    return clamp_max(clamp_min(x, low), high);
  }
  const Tensor least = low.as(x.dtype()), most = high.as(x.dtype());
  return record("clamp", map(Ternary::clamp, x, least, most), wrt(x, [=](const Tensor& g) {
                  return where_less(where_less(g, least, x), x, most);
                }));
}

Tensor clamp_min(const Tensor& x, const Operand& low) {
  return clamp_one_side(Binary::maximum, x, low);
}
Tensor clamp_max(const Tensor& x, const Operand& high) {
  return clamp_one_side(Binary::minimum, x, high);
}

Tensor min(const Tensor& a, const Tensor& b) { return minimum(a, b); }
Tensor max(const Tensor& a, const Tensor& b) { return maximum(a, b); }
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return clamp(x, Operand(low), Operand(high));
}

}  // namespace tapegrad
