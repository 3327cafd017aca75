#include <tapegrad/autograd/fuse.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/join.hpp>
#include <tapegrad/autograd/ops/math.hpp>
#include <tapegrad/autograd/ops/rotary.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/print.hpp>

#include <cmath>

namespace tapegrad {
namespace {

constexpr std::string_view op = "rotary_embedding";

Tensor frequencies_of(int64_t pairs, const RotaryOptions& options) {
  if (const Tensor& given = options.frequencies; given.defined()) {
    if (given.shape() != Shape{pairs})
      fail(op, "frequencies {} must be [{}]", given.shape(), pairs);
    return to(given, DType::f64);
  }
  if (!(options.base > 0)) fail(op, "base must be positive, not {}", options.base);
  return exp(arange(pairs, DType::f64) * (-std::log(options.base) / static_cast<double>(pairs)));
}

}  // namespace

Tensor rotary_embedding(const Tensor& x, const Tensor& positions, const RotaryOptions& options) {
  require_floating(op, x);
  if (x.dim() < 2 || x.size(-1) % 2 != 0)
    fail(op, "input {} must be [..., L, E] with an even E", x.shape());
  // Fewer axes would let a batch's positions line up with the heads.
  const Shape rows = x.shape().subrange(0, x.dim() - 1);
  if ((positions.dim() != 1 && positions.dim() != x.dim() - 1) ||
      !broadcasts_to(positions.shape(), rows) || positions.size(-1) != x.size(-2)) {
    fail(op,
         "positions {} do not fit the input {}, which is read as [..., L, E]. They must be [{}], "
         "or {} with 1 for any axis that shares them, such as the heads",
         positions.shape(), x.shape(), x.size(-2), rows);
  }

  // In f32, the angles of late positions would have few digits left.
  const int64_t pairs = x.size(-1) / 2;
  const Tensor angles = unsqueeze(to(positions, DType::f64), -1) * frequencies_of(pairs, options);

  const int pair_axis = options.interleaved ? -1 : -2;
  Shape paired = rows;
  paired.push_back(options.interleaved ? pairs : 2);
  paired.push_back(options.interleaved ? 2 : pairs);
  const std::vector<Tensor> parts = unbind(reshape(x, paired), pair_axis);
  const auto rotate = fuse([](auto a, auto b, auto cosine, auto sine) {
    return std::tuple(a * cosine - b * sine, a * sine + b * cosine);
  });
  const auto [first, second] =
      rotate(parts[0], parts[1], to(cos(angles), x.dtype()), to(sin(angles), x.dtype()));
  return reshape(stack({first, second}, pair_axis), x.shape());
}

}  // namespace tapegrad
