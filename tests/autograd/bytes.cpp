// Ops on u8 and bool tensors, which are often too large to widen.
#include <tapegrad/autograd.hpp>

#include <cmath>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("bytes compare by value with any number or tensor") {
  const Tensor bytes = tensor({0, 7, 255}, DType::u8), mask = tensor({false, true, true});
  for_each_instruction_set([&] {
    check_equal(bytes == 7, tensor({false, true, false}));
    check_equal(bytes == 263, tensor({false, false, false}));
    check_equal(bytes > -1, tensor({true, true, true}));
    check_equal(bytes >= 7.5, tensor({false, false, true}));
    check_equal(bytes != NAN, tensor({true, true, true}));
    check_equal(bytes < tensor({-1, 8, 256}), mask);
    check_equal(bytes > mask, mask);
    check_equal(mask == 1, mask);
    check_equal(mask == 2, tensor({false, false, false}));
    check_equal(logical_and(bytes, tensor({1.0, 0.5, 256.0})), mask);
  });
  check_equal(maximum(bytes, 300), full_like(bytes, 255));
  check_equal(cumsum(bytes, 0), tensor({0, 7, 262}));
  check_equal(cumsum(mask, 0), tensor({0, 1, 2}));
}

TEST_CASE("ops on u8 and bool make no widened copy") {
  const int64_t side = 1024, count = side * side;
  const Tensor x = ones({side, side}, GENERATE(DType::u8, DType::boolean));
  const std::vector<TensorFunction> ops{
      [](const Tensor& t) { return t + t; },
      [](const Tensor& t) { return t == 7; },
      [](const Tensor& t) { return t < 300; },
      [](const Tensor& t) { return t > 0.5; },
      [](const Tensor& t) { return t <= arange(t.size(1)); },
      [](const Tensor& t) { return logical_not(t); },
      [](const Tensor& t) { return t.dtype() == DType::u8 ? clamp_max(t, 300) : minimum(t, t); },
      [](const Tensor& t) { return sum(t); },
      [](const Tensor& t) { return sum(t, 0); },
      [](const Tensor& t) { return any(t); },
      [](const Tensor& t) { return max(t); },
      [](const Tensor& t) { return argmax(t, 1); }};
  for (size_t i = 0; i < ops.size(); ++i) {
    CAPTURE(x.dtype(), i);
    // Whatever the op allocates ends up in the emptied cache.
    set_memory_cache_limit(0);
    set_memory_cache_limit(512 << 20);
    ops[i](x);
    CHECK(memory_cache_size() < 2 * count);
  }
#ifndef MEMORY_CACHE_IS_OFF
  to(x, DType::f32);
  CHECK(memory_cache_size() >= 4 * count);
#endif
}
