#include <tapegrad/autograd.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// Every value in a graph broadcasts to a square, so any step may take any two.
Tensor as_square(In x) { return expand(x, {3, 3}); }

using Step = Tensor (*)(In a, In b, int axis);

const std::vector<Step> steps{
    [](In a, In b, int) { return a + b; },
    [](In a, In b, int) { return a - 2 * b; },
    [](In a, In b, int) { return a * tanh(b); },
    [](In a, In b, int) { return a / (1 + square(b)); },
    [](In a, In b, int) { return pow(sigmoid(a) + 0.5, sin(b)); },
    [](In a, In b, int) { return maximum(a, cos(b)); },
    [](In a, In b, int) { return where(a > 0.1, b, a); },
    [](In a, In b, int) { return clamp(a, -0.7, 0.9) + silu(b); },
    [](In a, In b, int) { return gelu(a) - elu(b); },
    [](In a, In b, int) { return log(softplus(a) + 1) * erf(b); },
    [](In a, In b, int) { return matmul(as_square(a), tanh(as_square(b))) / 3; },
    [](In a, In b, int) { return transpose(as_square(a), 0, 1) - triu(as_square(b)); },
    [](In a, In b, int) { return huber_loss(as_square(a), as_square(b)); },
    [](In a, In, int) {
      return cross_entropy(as_square(a), tensor({2, 0, 2}));
    },
    [](In a, In, int axis) { return mean(as_square(a), axis, true); },
    [](In a, In, int axis) { return var(as_square(a), axis); },
    [](In a, In, int axis) { return logsumexp(as_square(a), axis, true); },
    [](In a, In, int axis) { return norm(as_square(a) + 5, 2, axis) - 8; },
    [](In a, In, int axis) { return amax(as_square(a), axis); },
    [](In a, In, int axis) { return softmax(as_square(a), axis); },
    [](In a, In, int axis) { return log_softmax(as_square(a), axis); },
    [](In a, In, int axis) { return cumsum(as_square(a), axis) / 2; },
    [](In a, In, int axis) { return sort(as_square(a), axis).values; },
    [](In a, In, int axis) { return flip(as_square(a), axis); },
    [](In a, In, int axis) {
      return index_select(as_square(a), axis, tensor({2, 2, 0}));
    },
    [](In a, In, int) {
      return pad(as_square(a), {-1, 1, 1, -1});
    },
    [](In a, In b, int axis) {
      return slice(cat({as_square(a), as_square(b)}, axis), axis, 1, to_the_end, 2);
    },
    [](In a, In b, int axis) { return select_scatter(as_square(a), as_square(b)[0], axis, 1); },
    [](In a, In b, int axis) {
      return scatter_add(as_square(a), axis, tensor({{0, 1}, {0, 0}}), as_square(b));
    },
    [](In a, In b, int axis) {
      const Tensors rows = unbind(as_square(a), axis);
      return stack({rows[2], rows[0] * as_square(b)[1], rows[2]}, axis);
    },
};

// Takes random steps on earlier values, and adds the last few up.
Tensor evaluate_graph(RandomStream stream, Tensors values) {
  uint64_t draws = 0;
  const auto below = [&](size_t bound) { return stream.below(bound, draws++); };
  for (int i = 0; i < 10; ++i) {
    const Step step = steps[below(steps.size())];
    const Tensor recent = values[values.size() - 1 - below(3)],
                 any_other = values[below(values.size())];
    values.push_back(step(recent, any_other, static_cast<int>(below(4)) - 2));
  }
  return values.end()[-1] + values.end()[-2] + values.end()[-3];
}

}  // namespace

TEST_CASE("random expression graphs have the first and second derivatives of finite differences") {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    manual_seed(seed);
    const Tensors inputs{randn({3, 3}, DType::f64), randn({3, 1}, DType::f64),
                         randn({3}, DType::f64)};
    CHECK_NOTHROW(gradcheck(
        [seed](const Tensors& in) { return evaluate_graph(RandomStream(seed), in); }, inputs));
  }
}
