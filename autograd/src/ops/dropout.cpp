#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/shard.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/dropout.hpp>
#include <tapegrad/tensor/kernels/views.hpp>

#include "ops/pointwise.hpp"

namespace tapegrad {
namespace {

// The shard's part of the mask that the whole batch would get.
Tensor mask_of_shard(const Tensor& x, int axis, double p, RandomStream stream,
                     const BatchShard& shard) {
  const int64_t runs = x.shape().subrange(0, axis).numel(), length = x.numel() / runs;
  if (x.size(axis) % shard.samples != 0) {
    return kernels::dropout_mask(x.shape(), x.dtype(), p, stream.fork(shard.first));
  }
  const auto run = [&](int64_t i) {
    const int64_t first = (i * shard.whole + shard.first) * (length / shard.samples);
    return kernels::dropout_mask_part(first, length, x.dtype(), p, stream);
  };
  if (runs == 1) return kernels::reshape(run(0), x.shape());
  const Tensor mask = Tensor::uninitialized({runs, length}, x.dtype());
  for (int64_t i = 0; i < runs; ++i) kernels::copy_into(kernels::select(mask, 0, i), run(i));
  return kernels::reshape(mask, x.shape());
}

Tensor draw_mask(const Tensor& x, Axis batch_axis, double p) {
  const RandomStream stream = next_random_stream();
  const BatchShard* shard = current_shard();
  if (shard == nullptr || x.dim() == 0 || x.numel() == 0) {
    return kernels::dropout_mask(x.shape(), x.dtype(), p, stream);
  }
  return mask_of_shard(x, resolve_axis("dropout", batch_axis, x.shape()), p, stream, *shard);
}

}  // namespace

Tensor dropout_with_batch_axis(const Tensor& x, Axis batch_axis, double p, bool training) {
  if (!(p >= 0 && p <= 1)) fail("dropout", "p must be between 0 and 1, not {}", p);
  if (!training || p == 0) return x;
  static constexpr Pointwise op{"dropout", kernels::Binary::mul, Pointwise::b, {[](const At& at) {
                                  return times(at.g, at.b);
                                }}};
  return op(x, draw_mask(x, batch_axis, p));
}

Tensor dropout(const Tensor& x, double p, bool training) {
  return dropout_with_batch_axis(x, 0, p, training);
}

}  // namespace tapegrad
