#include <tapegrad/autograd.hpp>
#include <tapegrad/autograd/shard.hpp>

#include <functional>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

Tensor drawn_on(const BatchShard* shard, const std::function<Tensor()>& draw) {
  const ShardScope scope(shard);
  manual_seed(3);
  return draw();
}

}  // namespace

TEST_CASE("noise for the samples of a shard is their rows of the whole batch's noise") {
  const int64_t width = GENERATE(1, 37, 700);
  const std::function<Tensor(int64_t)> draws[] = {
      [=](int64_t rows) {
        return rand({rows, width});
      },
      [=](int64_t rows) {
        return randn({rows, width, 2});
      },
      [=](int64_t rows) {
        return randn_like(zeros({rows, width}, DType::f64));
      },
      [=](int64_t rows) {
        return randint(1000, {rows, width});
      },
      [=](int64_t rows) {
        return multinomial(ones({rows, 900}), width);
      },
      [=](int64_t rows) {
        return multinomial(ones({rows, 900}), width, true);
      }};
  for (const auto& draw : draws) {
    const Tensor whole = drawn_on(nullptr, [&] { return draw(9); });
    for (const auto& [first, samples] : {std::pair(0, 4), std::pair(4, 4), std::pair(8, 1)}) {
      const BatchShard shard{.first = first, .samples = samples, .whole = 9};
      check_equal(drawn_on(&shard, [&] { return draw(shard.samples); }),
                  narrow(whole, 0, first, samples));
    }
  }
}

TEST_CASE("other noise is the same on every shard") {
  const BatchShard shard{.first = 4, .samples = 4, .whole = 9};
  const auto check_same = [&](const std::function<Tensor()>& draw) {
    check_equal(drawn_on(&shard, draw), drawn_on(nullptr, draw));
  };
  check_same([] { return rand({}); });
  check_same([] { return randn({8, 4}); });
  check_same([] { return randn({4, 8}, DType::f32, next_random_stream()); });
  check_same([] { return multinomial(ones({4}), 4); });
  shard.has_gradients = true;
  check_same([] { return randn({4, 8}); });
}
