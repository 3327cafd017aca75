#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/compare.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/matmul.hpp>
#include <tapegrad/autograd/ops/products.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/geometry.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

#include "ops/fused.hpp"
#include "ops/promote.hpp"

namespace tapegrad {
namespace {

// Below, `a` is [batch, n, d] and `b` is [batch, m, d].
//
// Euclidean distances come quickest from |a|² + |b|² - 2a·b, a matrix product, but that cancels
// where two points are much closer to each other than to the origin. Those pairs are computed from
// their differences instead, as all pairs are for other norms.

bool uses_products(const Tensor& a, const Tensor& b, double p) {
  constexpr int64_t least_pairs = 1024;
  return p == 2 && a.size(1) * b.size(1) * a.size(0) >= least_pairs;
}

// |a|² as [batch, n, 1], and |b|² as [batch, 1, m].
std::pair<Tensor, Tensor> squared_lengths(const Tensor& a, const Tensor& b) {
  return {sum(square(a), 2, true), unsqueeze(sum(square(b), 2), 1)};
}

// Whether the product loses at most four bits of a squared distance. False for NaN and overflow.
Tensor is_far(const Tensor& squared_distance, const Tensor& lengths) {
  return squared_distance > lengths * 0.0625;
}

// NaN for the pairs that are not far.
Tensor far_distances(const Tensor& a, const Tensor& b) {
  const auto finish = fuse([](auto product, auto of_a, auto of_b) {
    const Tensor lengths = of_a + of_b, squared = lengths - 2 * product;
    return where(is_far(squared, lengths), sqrt(abs(squared)), NAN);
  });
  const auto [of_a, of_b] = squared_lengths(a, b);
  return contiguous(finish(matmul(a, transpose(b, 1, 2)), of_a, of_b));
}

std::vector<Tensor> gradients_of_points(const Backward& backward, const Tensor& distances,
                                        const Tensor& a, const Tensor& b, double p) {
  Tensor near = backward.gradient, far;
  if (uses_products(a, b, p)) {
    const auto divide_up = fuse([](auto g, auto distance, auto of_a, auto of_b) {
      const Tensor by_product = is_far(square(distance), of_a + of_b);
      return std::tuple(where(by_product, 0, g), where(by_product, g / distance, 0));
    });
    const auto [of_a, of_b] = squared_lengths(a, b);
    std::tie(near, far) = divide_up(backward.gradient, distances, of_a, of_b);
  }
  const auto gradient = [&](const Tensor& points, const Tensor& others, int axis) {
    const auto by_points = [axis](const Tensor& pairs) { return transpose(pairs, 1, axis); };
    Tensor direct =
        kernels::distances_backward(by_points(near), by_points(distances), points, others, p);
    if (!far.defined()) return direct;
    return direct + points * sum(by_points(far), 2, true) - matmul(by_points(far), others);
  };
  return {backward.wanted[0] ? gradient(a, b, 1) : Tensor(),
          backward.wanted[1] ? gradient(b, a, 2) : Tensor()};
}

Tensor batched_distances(const Tensor& a, const Tensor& b, double p) {
  const Tensor distances = uses_products(a, b, p)
                               ? far_distances(detach(a), detach(b))
                               : full({a.size(0), a.size(1), b.size(1)}, NAN, a.dtype());
  kernels::fill_in_distances(distances, a, b, p);
  return record_fused(
      {"cdist", {{"p", p}}}, distances, {a, b},
      [=](const Backward& backward) { return gradients_of_points(backward, distances, a, b, p); },
      [p](const std::vector<Tensor>& in) {
        return norm(unsqueeze(in[0], 2) - unsqueeze(in[1], 1), p, 3);
      });
}

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

}  // namespace

Tensor cdist(const Tensor& first, const Tensor& second, double p) {
  if (first.dim() < 2 || second.dim() < 2 || first.size(-1) != second.size(-1)) {
    fail("cdist", "{} and {} need two axes or more, and rows of one length", first.shape(),
         second.shape());
  }
  if (!(p >= 0)) fail("cdist", "p must be 0 or more, not {}", p);
  const auto [a, b] = promote(first, second);
  require_floating("cdist", a);
  const Shape batch =
      broadcast_shapes("cdist", a.shape().subrange(0, -2), b.shape().subrange(0, -2));
  const auto stacked = [&](const Tensor& x) {
    const int64_t rows = x.size(-2), columns = x.size(-1);
    return reshape(expand(x, with_matrix(batch, rows, columns)), {batch.numel(), rows, columns});
  };
  return reshape(batched_distances(stacked(a), stacked(b), p),
                 with_matrix(batch, a.size(-2), b.size(-2)));
}

}  // namespace tapegrad
