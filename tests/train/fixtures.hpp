#pragma once

#include <tapegrad/tapegrad.hpp>

#include "support/testing.hpp"

namespace tapegrad::testing {

/// Points of the plane, in class 1 where their coordinates have one sign and in class 0 elsewhere.
inline data::Dataset quadrants(int64_t count) {
  const Tensor points = randn({count, 2}, DType::f32, RandomStream(7));
  return {points, to(select(points, 1, 0) * select(points, 1, 1) > 0, DType::i64)};
}

/// Inputs 1, 2, ... `count`, as a column, with the targets `slope` times those.
inline data::Dataset line(int64_t count, double slope) {
  const Tensor inputs = reshape(arange(1, count + 1, DType::f32), {count, 1});
  return {inputs, inputs * slope};
}

/// y = w·x, with w = 0 at first.
struct Slope : nn::Layer {
  Tensor w = parameter(zeros({1}));
  Tensor forward(const Tensor& x) const override { return x * w; }
  void visit(nn::Visitor& v) override { v("w", w); }
};

inline void check_same_state(const nn::Module& actual, const nn::Module& expected) {
  const NamedTensors found = actual.state(), wanted = expected.state();
  REQUIRE(found.size() == wanted.size());
  for (size_t i = 0; i < found.size(); ++i) check_equal(found[i].tensor, wanted[i].tensor);
}

}  // namespace tapegrad::testing
