#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/indexing.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include <numeric>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

namespace tapegrad::kernels {

using cpu::input;
using cpu::output;

Tensor true_positions(const Tensor& mask) {
  if (mask.dtype() != DType::boolean) fail("index", "a mask must be bool, not {}", mask.dtype());
  const Tensor packed = contiguous(mask);
  const auto* holds = input<uint8_t>(packed);
  constexpr int64_t block = 16384;
  const int64_t count = mask.numel(), blocks = ceil_div(count, block);

  std::vector<int64_t> starts(blocks + 1);
  parallel_for(blocks, grain_for(block), [&](int64_t begin, int64_t end) {
    for (int64_t b = begin; b < end; ++b)
      starts[b + 1] =
          std::accumulate(holds + b * block, holds + std::min((b + 1) * block, count), 0);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  Tensor result = Tensor::uninitialized({starts.back()}, DType::i64);
  auto* out = output<int64_t>(result);
  parallel_for(blocks, grain_for(block), [&](int64_t begin, int64_t end) {
    // Every position is written, and the next overwrites it unless it holds: no branch to
    // mispredict.
    const int64_t last = starts[end];
    for (int64_t i = begin * block, next = starts[begin]; next < last; next += holds[i++])
      out[next] = i;
  });
  return result;
}

Tensor true_coordinates(const Tensor& mask) {
  const Tensor positions = true_positions(mask);
  const int rank = mask.dim();
  Tensor result = Tensor::uninitialized({positions.numel(), rank}, DType::i64);
  if (result.numel() == 0) return result;
  const auto* in = input<int64_t>(positions);
  auto* out = output<int64_t>(result);
  const int64_t* sizes = mask.shape().begin();
  parallel_for(positions.numel(), grain_for(4 * int64_t{rank}), [=](int64_t begin, int64_t end) {
    // One row at a time, since its leading coordinates take divisions to find.
    const int last = rank - 1;
    for (int64_t first = begin, next = begin; first < end; first = next) {
      int64_t row = in[first] / sizes[last];
      const int64_t row_start = row * sizes[last], row_end = row_start + sizes[last];
      for (; next < end && in[next] < row_end; ++next)
        out[next * rank + last] = in[next] - row_start;
      for (int axis = last - 1; axis >= 0; row /= sizes[axis--]) {
        const int64_t coordinate = row % sizes[axis];
        for (int64_t i = first; i < next; ++i) out[i * rank + axis] = coordinate;
      }
    }
  });
  return result;
}

}  // namespace tapegrad::kernels
