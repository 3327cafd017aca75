#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/pointwise.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

using kernels::Binary;
using kernels::Comparison;
using kernels::Ternary;
using Keeps = Pointwise::Keeps;

constexpr Pointwise equal{"eq", Comparison::equal};
constexpr Pointwise not_equal{"ne", Comparison::not_equal};
constexpr Pointwise less{"lt", Comparison::less};
constexpr Pointwise less_equal{"le", Comparison::less_equal};
constexpr Pointwise both{"logical_and", Comparison::both};
constexpr Pointwise either{"logical_or", Comparison::either};

// The kernel takes bytes beside any dtype, so a mask or an image is never widened, and a number
// such as 300 never wraps around to fit one.
Tensor compare(const Pointwise& comparison, const Operand& left, const Operand& right) {
  const DType dtype = result_type(left, right);
  const auto comparable = [dtype](const Operand& x) {
    return x.as(size_of(x.dtype()) == 1 || size_of(dtype) == 1 ? x.dtype() : dtype);
  };
  return comparison(comparable(left), comparable(right));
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

// The part of `g` for the operand that gives the result if `a` exceeds `b`.
Tensor winners_share(const Tensor& g, const Tensor& a, const Tensor& b) {
  static constexpr Pointwise op{"maximum_backward",
                                Ternary::maximum_backward,
                                Keeps::b | Keeps::c,
                                {[](const At& at) { return winners_share(at.g, at.b, at.c); }}};
  return op(g, a, b);
}

constexpr Pointwise larger{"maximum",
                           Binary::maximum,
                           Keeps::a | Keeps::b,
                           {[](const At& at) { return winners_share(at.g, at.a, at.b); },
                            [](const At& at) { return winners_share(at.g, at.b, at.a); }}};
constexpr Pointwise smaller{"minimum",
                            Binary::minimum,
                            Keeps::a | Keeps::b,
                            {[](const At& at) { return winners_share(at.g, at.b, at.a); },
                             [](const At& at) { return winners_share(at.g, at.a, at.b); }}};

Tensor where_less(const Tensor& g, const Tensor& a, const Tensor& b) {
  static constexpr Pointwise op{"clamp_backward",
                                Ternary::where_less,
                                Keeps::b | Keeps::c,
                                {[](const At& at) { return where_less(at.g, at.b, at.c); }}};
  return op(g, a, b);
}

// On a bound that is a number, `x` gets no gradient; with a tensor it shares it.
Tensor clamp_one_side(const Pointwise& by_number, const Pointwise& by_tensor, const Tensor& input,
                      const Operand& limit) {
  const auto [x, bound] = promote_saturating(input, limit);
  broadcast_shapes("clamp", x.shape(), bound.shape());
  return limit.is_number() ? by_number(x, bound) : by_tensor(x, bound);
}

}  // namespace

Tensor operator==(const Operand& a, const Operand& b) { return compare(equal, a, b); }
Tensor operator!=(const Operand& a, const Operand& b) { return compare(not_equal, a, b); }
Tensor operator<(const Operand& a, const Operand& b) { return compare(less, a, b); }
Tensor operator<=(const Operand& a, const Operand& b) { return compare(less_equal, a, b); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }

Tensor logical_and(const Tensor& a, const Tensor& b) { return compare(both, a, b); }
Tensor logical_or(const Tensor& a, const Tensor& b) { return compare(either, a, b); }
Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return to(a, DType::boolean) != to(b, DType::boolean);
}
Tensor logical_not(const Tensor& x) { return x == false; }

Tensor where(const Tensor& condition, const Operand& if_true, const Operand& if_false) {
  static constexpr Pointwise op{"where",
                                kernels::Where{},
                                Keeps::a,
                                {nullptr, [](const At& at) { return where(at.a, at.g, 0); },
                                 [](const At& at) { return where(at.a, 0, at.g); }}};
  const auto [a, b] = promote(if_true, if_false);
  return op(condition, a, b);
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
  return smaller(a, b);
}

Tensor maximum(const Operand& left, const Operand& right) {
  const auto [a, b] = promote_saturating(left, right);
  return larger(a, b);
}

Tensor clamp(const Tensor& x, const Operand& low, const Operand& high) {
  const auto is_plain = [](const Operand& bound) {
    return bound.is_number() && !std::isnan(bound.number().as<double>());
  };
  if (!is_floating(x.dtype()) || !is_plain(low) || !is_plain(high)) {
    return clamp_max(clamp_min(x, low), high);
  }
  static constexpr Pointwise op{
      "clamp", Ternary::clamp, Keeps::a | Keeps::b | Keeps::c, {[](const At& at) {
        return fuse([](auto g, auto in, auto least, auto most) {
          return where_less(where_less(g, least, in), in, most);
        })(at.g, at.a, at.b, at.c);
      }}};
  return op(x, low.as(x.dtype()), high.as(x.dtype()));
}

Tensor clamp_min(const Tensor& x, const Operand& low) {
  static constexpr Pointwise op{"clamp_min",
                                Binary::maximum,
                                Keeps::a | Keeps::b,
                                {[](const At& at) { return where_less(at.g, at.b, at.a); }}};
  return clamp_one_side(op, larger, x, low);
}

Tensor clamp_max(const Tensor& x, const Operand& high) {
  static constexpr Pointwise op{"clamp_max",
                                Binary::minimum,
                                Keeps::a | Keeps::b,
                                {[](const At& at) { return where_less(at.g, at.a, at.b); }}};
  return clamp_one_side(op, smaller, x, high);
}

Tensor min(const Tensor& a, const Tensor& b) { return minimum(a, b); }
Tensor max(const Tensor& a, const Tensor& b) { return maximum(a, b); }
Tensor clamp(const Tensor& x, const Tensor& low, const Tensor& high) {
  return clamp(x, Operand(low), Operand(high));
}

}  // namespace tapegrad
