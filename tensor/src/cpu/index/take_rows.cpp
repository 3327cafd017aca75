#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/images.hpp>
#include <tapegrad/tensor/print.hpp>
#include <tapegrad/tensor/threads.hpp>

#include "core/layout.hpp"
#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/index/take_rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

void scale_pixels(const uint8_t* pixels, float* out, int64_t count) {
  constexpr float scale = 1.f / 255;
  const hn::Rebind<uint8_t, Tag<float>> bytes;
  int64_t i = 0;
  for (; i + lanes<float> <= count; i += lanes<float>) {
    const auto wide = hn::PromoteTo(Tag<int32_t>(), hn::LoadU(bytes, pixels + i));
    store(Vec<float>(hn::ConvertTo(Tag<float>(), wide)) * scale, out + i);
  }
  for (; i < count; ++i) out[i] = static_cast<float>(pixels[i]) * scale;
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {
HWY_EXPORT(scale_pixels);
}

namespace tapegrad::kernels {
namespace {

using namespace cpu;

// Shuffled rows lie anywhere in memory, so the hardware prefetcher cannot find the next.
void prefetch_row(const uint8_t* row, int64_t bytes) {
  constexpr int64_t most = 16 * cache_line;
  for (int64_t i = 0; i < std::min(bytes, most); i += cache_line) __builtin_prefetch(row + i);
}

// Fills each row of a new tensor by `copy(from, to, bytes of the source row)`.
template <class Copy>
Tensor copy_rows(const Tensor& x, std::span<const int64_t> rows, DType dtype, const Copy& copy) {
  if (x.dim() == 0) fail("take_rows", "a scalar has no rows");
  for (const int64_t row : rows) {
    if (row < 0 || row >= x.shape()[0])
      fail("take_rows", "row {} is out of range for {}", row, x.shape());
  }
  Shape shape = x.shape();
  const int64_t count = shape[0] = std::ssize(rows);
  Tensor result = Tensor::uninitialized(shape, dtype);
  if (result.numel() == 0) return result;

  const Tensor packed = contiguous(x);
  const auto* in = input<uint8_t>(packed);
  auto* out = output<uint8_t>(result);
  const int64_t length = result.numel() / count;
  const int64_t from_bytes = length * size_of(x.dtype()), to_bytes = length * size_of(dtype);
  constexpr int64_t rows_ahead = 4;
  parallel_for(count, grain_for(length + 16), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin, ahead = begin; i < end; ++i) {
      for (; ahead < std::min(end, i + rows_ahead); ++ahead)
        prefetch_row(in + rows[ahead] * from_bytes, from_bytes);
      copy(in + rows[i] * from_bytes, out + i * to_bytes, from_bytes);
    }
  });
  return result;
}

}  // namespace

Tensor take_rows(const Tensor& x, std::span<const int64_t> rows) {
  return copy_rows(x, rows, x.dtype(), [](const uint8_t* from, void* to, int64_t bytes) {
    std::memcpy(to, from, bytes);
  });
}

Tensor take_pixels(const Tensor& x, std::span<const int64_t> rows) {
  if (x.dtype() != DType::u8) fail("take_pixels", "pixels must be u8, not {}", x.dtype());
  return copy_rows(x, rows, DType::f32, [](const uint8_t* from, void* to, int64_t count) {
    HWY_DYNAMIC_DISPATCH(scale_pixels)(from, static_cast<float*>(to), count);
  });
}

}  // namespace tapegrad::kernels
#endif
