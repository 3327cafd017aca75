#include <tapegrad/tensor/kernels/dropout.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/random.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/random/draw_source.hpp"
#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/random/random_fill.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/trigonometry-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Element i of a tensor depends on the stream and on i alone, whichever thread makes its block.
constexpr int64_t block_size = 512;

void fill_uniform(RandomStream stream, int64_t block, double* out) {
  for (int64_t i = 0; i < block_size; ++i) out[i] = stream.uniform(block * block_size + i);
}

// Each 64 random bits make two floats.
void fill_uniform(RandomStream stream, int64_t block, float* out) {
  constexpr int64_t half = block_size / 2;
  for (int64_t i = 0; i < half; ++i) {
    const uint64_t bits = stream.bits(block * half + i);
    out[i] = static_cast<float>(static_cast<int32_t>(bits >> 40)) * 0x1p-24F;
    out[half + i] = static_cast<float>(static_cast<int32_t>(bits & 0xffffff)) * 0x1p-24F;
  }
}

// A tensor of the stream's uniform numbers from number `first` on. `transform` reshapes each block.
template <class Transform>
Tensor draw(std::string_view op, const Shape& shape, DType dtype, RandomStream stream,
            int64_t first, const Transform& transform) {
  if (!is_floating(dtype)) fail(op, "needs f32 or f64, not {}", dtype);
  Tensor result = Tensor::uninitialized(shape, dtype);
  with_floating_type(dtype, [&]<class T>() {
    T* const out = output<T>(result);
    const int64_t count = result.numel(), unused = first % block_size;
    parallel_for(ceil_div(unused + count, block_size), grain_for(4 * block_size),
                 [&](int64_t begin, int64_t end) {
                   alignas(64) T values[block_size];
                   for (int64_t block = begin; block < end; ++block) {
                     const int64_t start = block * block_size - unused;
                     const int64_t from = block == 0 ? unused : 0;
                     const int64_t to = std::min(block_size, count - start);
                     fill_uniform(stream, first / block_size + block, values);
                     transform(values, to);
                     std::copy(values + from, values + to, out + (start + from));
                   }
                 });
  });
  return result;
}

Tensor draw_uniform(const Shape& shape, DType dtype, RandomStream stream, int64_t first) {
  return draw("rand", shape, dtype, stream, first, [](auto* /*values*/, int64_t /*used*/) {});
}

// Box and Muller's transform, on pairs of values 16 apart.
Tensor draw_normal(const Shape& shape, DType dtype, RandomStream stream, int64_t first) {
  return draw("randn", shape, dtype, stream, first, []<class T>(T* values, int64_t used) {
    constexpr int64_t apart = 16;
    for (T* pairs = values; pairs < values + used; pairs += 2 * apart) {
      for_each_vector<T>(apart, [pairs](auto at) {
        const Vec<T> radius = sqrt(-2 * log(1 - at.load(pairs)));
        const Vec<T> angle = 2 * std::numbers::pi * at.load(pairs + apart);
        at.store(radius * cos(angle), pairs);
        at.store(radius * sin(angle), pairs + apart);
      });
    }
  });
}

Tensor draw_dropout_mask(const Shape& shape, DType dtype, double p, RandomStream stream,
                         int64_t first) {
  const double scale = p < 1 ? 1 / (1 - p) : 0;
  const auto keep_or_drop = [p, scale]<class T>(T* values, int64_t used) {
    for_each_vector<T>(
        used, [&](auto at) { at.store(select(at.load(values) < p, 0, Vec<T>(scale)), values); });
  };
  return draw("dropout", shape, dtype, stream, first, keep_or_drop);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad {

namespace cpu {
HWY_EXPORT(draw_uniform);
HWY_EXPORT(draw_normal);
HWY_EXPORT(draw_dropout_mask);
}  // namespace cpu
using namespace cpu;

Tensor rand(const Shape& shape, DType dtype, std::optional<RandomStream> stream) {
  const DrawSource source(shape, stream);
  return HWY_DYNAMIC_DISPATCH(draw_uniform)(shape, dtype, source.stream, source.first_element);
}

Tensor randn(const Shape& shape, DType dtype, std::optional<RandomStream> stream) {
  const DrawSource source(shape, stream);
  return HWY_DYNAMIC_DISPATCH(draw_normal)(shape, dtype, source.stream, source.first_element);
}

Tensor kernels::dropout_mask(const Shape& shape, DType dtype, double p, RandomStream stream) {
  return HWY_DYNAMIC_DISPATCH(draw_dropout_mask)(shape, dtype, p, stream, 0);
}

Tensor kernels::dropout_mask_part(int64_t first, int64_t count, DType dtype, double p,
                                  RandomStream stream) {
  return HWY_DYNAMIC_DISPATCH(draw_dropout_mask)({count}, dtype, p, stream, first);
}

}  // namespace tapegrad
#endif
