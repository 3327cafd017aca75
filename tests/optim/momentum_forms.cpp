#include <tapegrad/optim.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("in PyTorch's form of momentum, a new rate takes hold at once") {
  for (const bool nesterov : {false, true}) {
    const Tensor w = parameter(zeros({19}, DType::f64));
    optim::Momentum sgd({{"w", w}}, {.lr = 0.1, .nesterov = nesterov, .pytorch_form = true});
    for (int i = 0; i < 49; ++i) sgd.step([&] { return sum(w); });
    sgd.set_lr(0.01);
    const Tensor before = clone(w);
    sgd.step([&] { return sum(w); });
    // With gradients of 1 the buffer is a geometric series, and Nesterov's step is one term ahead.
    const double move = 0.01 * (1 - std::pow(0.9, nesterov ? 51 : 50)) / (1 - 0.9);
    check_close(before - w, full({19}, move, DType::f64), 1e-12);
  }
}

TEST_CASE("the state of one form of momentum is refused by the other") {
  const Tensor w = parameter(zeros({2}));
  optim::Momentum first({{"w", w}}), second({{"w", w}}, {.pytorch_form = true});
  first.step([&] { return sum(w); });
  second.import_state(first.export_state());
  CHECK_THROWS_WITH(second.step([&] { return sum(w); }), mentions("pytorch_form = false"));
}
