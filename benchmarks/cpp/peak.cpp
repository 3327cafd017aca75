// The processor's peak: multiply-adds that touch no memory, on every thread.

#include <tapegrad/tensor/threads.hpp>

#include <atomic>

#include "job.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "peak.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

float multiply_and_add(int64_t count, float seed) {
  constexpr int chains = 12;  // enough to hide the latency, and few enough for 16 registers
  const hn::ScalableTag<float> d;
  const auto factor = hn::Set(d, seed), addend = hn::Set(d, 1 - seed);
  hn::Vec<decltype(d)> sums[chains];
#pragma GCC unroll 12
  for (int i = 0; i < chains; ++i) sums[i] = hn::Iota(d, seed * static_cast<float>(i));
  for (; count > 0; count -= chains * static_cast<int64_t>(hn::Lanes(d))) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, factor, addend);
  }
  auto total = hn::Zero(d);
#pragma GCC unroll 12
  for (const auto& sum : sums) total = hn::Add(total, sum);
  return hn::GetLane(hn::SumOfLanes(d, total));
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {

HWY_EXPORT(multiply_and_add);

Job peak_job(int64_t count) {
  static std::atomic<float> result;
  const auto run_part = [](int64_t begin, int64_t end) {
    result = HWY_DYNAMIC_DISPATCH(multiply_and_add)(end - begin, 0.5F);
  };
  return {[=] { tapegrad::parallel_for(count, 1, run_part); }, [] { return result.load(); }};
}

}  // namespace bench
#endif
