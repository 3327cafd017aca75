#include <tapegrad/autograd.hpp>

#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("gradients of a tensor that is used twice add up") {
  const Tensor x = parameter(tensor(2.0));
  Tape tape;
  const Tensor y = 3 * x;
  CHECK(tape.gradients(2 * y + 5 * y)[x].item<float>() == 21);
}

// The op table tries this wherever its shapes allow; these ops need a square.
TEST_CASE("gradients add up where a product takes one tensor in each place") {
  const Tensor square = randn({3, 3}, DType::f64);
  CHECK_NOTHROW(gradcheck([](const Tensor& x) { return matmul(x, x); }, square));
  CHECK_NOTHROW(gradcheck([](const Tensor& x) { return linear(x, x, x[0]); }, square));
  CHECK_NOTHROW(
      gradcheck([](const Tensor& x) { return scaled_dot_product_attention(x, x, x); }, square));
}

TEST_CASE("a tape gives its gradients once, unless it is persistent") {
  const Tensor w = parameter(tensor({1.0, 2.0}));
  Tape once;
  const Tensor loss = sum(w * w);
  once.gradients(loss);
  CHECK_THROWS_WITH(once.gradients(loss), mentions("persistent"));

  Tape tape({.persistent = true});
  const Tensor again = sum(w * w);
  check_equal(tape.gradients(again)[w], tensor({2.0, 4.0}));
  const Tensor slope = tape.gradients(again)[w];
  check_equal(slope, tensor({2.0, 4.0}));
  check_equal(tape.gradients(sum(slope))[w], tensor({2.0, 2.0}));
}

TEST_CASE("watch tracks any tensor, also one that the tape computed") {
  const Tensor w = parameter(tensor({1.0, 2.0, 3.0}));
  const Tensor x = ones({2, 3}), unwatched = ones({3});
  Tape tape;
  tape.watch(x);
  const Tensor product = x * w * unwatched;
  tape.watch(product);
  const Gradients grads = tape.gradients(2 * sum(product));
  check_equal(grads[x], tensor({{2.0, 4.0, 6.0}, {2.0, 4.0, 6.0}}));
  check_equal(grads[w], full({3}, 4.0));
  check_equal(grads[product], full({2, 3}, 2.0));
  CHECK_THROWS_WITH(grads[unwatched], mentions("watch"));
}

TEST_CASE("a rule that reads a changed tensor throws and names its op") {
  const Tensor w = parameter(ones({2, 2}));
  Tape tape;
  SECTION("changed directly") {
    const Tensor loss = sum(w * w);
    assign(w, 3);
    CHECK_THROWS_WITH(tape.gradients(loss),
                      mentions("mul: its gradient needs a tensor that was changed"));
  }
  SECTION("changed through a view") {
    const Tensor loss = sum(w * w);
    assign(transpose(detach(w), 0, 1), 3);
    CHECK_THROWS_WITH(tape.gradients(loss), mentions("mul"));
  }
  SECTION("held by the rule alone") {
    const Tensor slope = ones({2, 2});
    const Tensor loss =
        sum(record("mine", w, wrt(w, [slope](const Tensor&) { return Tensor(slope); })));
    slope.mutable_data<float>()[0] = 5;
    CHECK_THROWS_WITH(tape.gradients(loss), mentions("mine"));
  }
  SECTION("a result that is changed and used again") {
    const Tensor y = w + 1;
    assign(y, 0);
    CHECK_THROWS_WITH(tape.gradients(sum(y * y)), mentions("changed in place after add"));
  }
  SECTION("replaced by another dtype") {
    const Tensor loss = sum(w * w);
    w.rebind(to(detach(w), DType::f64));
    CHECK_THROWS_WITH(tape.gradients(loss), mentions("mul"));
  }
  SECTION("but a rule may fill a gradient of its own in place") {
    const auto filled = [](const Tensor&) {
      return reshape(tensor(std::vector{1.F, 2.F, 3.F, 4.F}), {2, 2});
    };
    const Tensor y = w * 2;
    check_equal(tape.gradients(sum(record("mine", y, wrt(y, filled))))[w],
                tensor({{2.0, 4.0}, {6.0, 8.0}}));
  }
  SECTION("and a change that no rule reads is harmless") {
    const Tensor loss = sum(w + 1);
    assign(w, 3);
    check_equal(tape.gradients(loss)[w], ones({2, 2}));
  }
}

TEST_CASE("a tensor computed from a parameter off the tape is refused") {
  const Tensor encoder = parameter(ones({2})), head = parameter(ones({2}));
  Tensor hidden;
  SECTION("before it opened") { hidden = encoder * 2; }
  SECTION("on another thread") {
    std::thread([&] { hidden = encoder * 2; }).join();
  }
  SECTION("under an earlier tape") {
    const Tape earlier;
    hidden = encoder * 2;
  }
  Tape tape({.persistent = true});
  CHECK_THROWS_WITH(tape.gradients(sum(hidden * head)), mentions("outside this tape"));
  CHECK_NOTHROW(tape.gradients(sum(detach(hidden) * head)));
  tape.watch(hidden);
  check_equal(tape.gradients(sum(hidden * head))[head], full({2}, 2.0));
}

TEST_CASE("NoGrad gives constants") {
  const Tensor w = parameter(tensor(3.0));
  Tape tape;
  const Tensor constant = [&] {
    const NoGrad no_grad;
    return w * w;
  }();
  CHECK_THROWS_WITH(tape.gradients(constant), mentions("never saw the loss"));
  CHECK(tape.gradients(constant * w)[w].item<float>() == 9);
}

TEST_CASE("the other ways to lose a gradient throw") {
  Tensor w = parameter(ones({2}));
  const Tensor early_loss = sum(w);
  Tape tape;
  CHECK_THROWS_WITH(tape.gradients(early_loss), mentions("never saw the loss"));
  CHECK_THROWS_WITH(tape.gradients(w * 2), mentions("must be one number"));
  const Tensor target = zeros({2});
  CHECK_THROWS_WITH(assign(target, w * 2), mentions("no gradient flows"));
  CHECK_THROWS_WITH(w += 1, mentions("assign"));
  const Tensor doubled = elementwise(w, [](auto v) { return 2 * v; });
  CHECK_THROWS_WITH(tape.gradients(sum(doubled + w)), mentions("elementwise: it has no gradient"));
}

TEST_CASE("a frozen parameter is a constant") {
  const Tensor frozen = parameter(tensor(2.0)), w = parameter(tensor(3.0));
  set_frozen(frozen, true);
  const Tensor early = frozen * 2;
  Tape tape;
  const Gradients grads = tape.gradients(early * frozen * w);
  CHECK(grads[w].item<float>() == 8);
  CHECK_THROWS_WITH(grads[frozen], mentions("frozen"));
}

TEST_CASE("gradients add and scale, and an absent one stays absent") {
  const Tensor a = parameter(tensor(1.0)), b = parameter(tensor(1.0)),
               unused = parameter(tensor(1.0));
  Gradients total;
  for (const bool with_b : {false, true}) {
    Tape tape;
    total += tape.gradients(with_b ? 3 * a + 5 * b : a);
  }
  total = total / 2;
  CHECK(total[a].item<float>() == 2);
  CHECK(total[b].item<float>() == 2.5);
  CHECK_FALSE(total.contains(unused));
}

TEST_CASE("a chain of a million ops needs no deep stack") {
  const Tensor w = parameter(tensor(0.0));
  const bool differentiate = GENERATE(true, false);
  Tape tape;
  Tensor y = w;
  for (int i = 0; i < 1'000'000; ++i) y = y + w;
  CHECK(y.item<float>() == 0);
  if (differentiate) CHECK(tape.gradients(y)[w].item<float>() == 1'000'001);
}
