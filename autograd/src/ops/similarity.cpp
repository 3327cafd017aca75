#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/similarity.hpp>
#include <tapegrad/autograd/ops/views.hpp>

#include "ops/arguments.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

Tensor bounded_norm(std::string_view op, const Tensor& x, double p, Axis axis, double eps) {
  require_floating(op, x);
  return clamp_min(norm(x, p, axis_of(op, axis, x), true), eps);
}

}  // namespace

Tensor normalize(const Tensor& x, double p, Axis axis, double eps) {
  return x / bounded_norm("normalize", x, p, axis, eps);
}

Tensor cosine_similarity(const Tensor& a, const Tensor& b, Axis axis, double eps) {
  constexpr std::string_view op = "cosine_similarity";
  const Shape shape = broadcast_shapes(op, a.shape(), b.shape());
  const auto [first, second] = promote(a, b);
  const Tensor x = expand(first, shape), y = expand(second, shape);
  // Dividing before multiplying keeps huge and tiny vectors in range.
  const auto products =
      fuse([](auto u, auto v, auto u_norm, auto v_norm) { return u / u_norm * (v / v_norm); });
  return sum(products(x, y, bounded_norm(op, x, 2, axis, eps), bounded_norm(op, y, 2, axis, eps)),
             axis_of(op, axis, x));
}

}  // namespace tapegrad
