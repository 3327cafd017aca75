#include "cpu/elementwise/ramp.hpp"

#include <tapegrad/tensor/threads.hpp>

#include "cpu/simd/access.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/elementwise/ramp.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tapegrad::cpu::HWY_NAMESPACE {
namespace {

// Counts within a block in 32 bits, which every instruction set can convert in vectors.
template <class T, class Wide>
void fill_part(T* HWY_RESTRICT out, int64_t count, Wide start, Wide step, int64_t first) {
  constexpr int64_t block = 1 << 20;
  for (int64_t done = 0; done < count; done += block) {
    const auto base = static_cast<Wide>(first + done);
    const auto length = static_cast<int32_t>(std::min(block, count - done));
    for (int32_t i = 0; i < length; ++i) out[done + i] = convert<T>(start + (base + i) * step);
  }
}

template <class Wide>
void fill_from(const Tensor& fresh, Wide start, Wide step, int64_t first) {
  with_element_type(fresh.dtype(), [&]<class T>() {
    T* const out = output<T>(fresh);
    parallel_for(fresh.numel(), grain_for(1), [=](int64_t begin, int64_t end) {
      fill_part(out + begin, end - begin, start, step, first + begin);
    });
  });
}

void fill_any_ramp(const Tensor& fresh, Scalar start, Scalar step, int64_t first) {
  if (is_floating(start.dtype()) || is_floating(step.dtype()))
    return fill_from(fresh, start.as<double>(), step.as<double>(), first);
  fill_from(fresh, start.as<int64_t>(), step.as<int64_t>(), first);
}

}  // namespace
}  // namespace tapegrad::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tapegrad::cpu {

HWY_EXPORT(fill_any_ramp);

void fill_ramp(const Tensor& fresh, Scalar start, Scalar step, int64_t first) {
  HWY_DYNAMIC_DISPATCH(fill_any_ramp)(fresh, start, step, first);
}

}  // namespace tapegrad::cpu
#endif
