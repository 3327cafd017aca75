// A mistake that would lose a gradient is an error, and right code is not.
#include <tapegrad/autograd.hpp>
#include <tapegrad/data.hpp>
#include <tapegrad/optim.hpp>

#include <map>
#include <set>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// Functions of a tensor [2, 4, 4] whose gradients come from one kernel.
const std::map<std::string, TensorFunction> fused_ops{
    {"layer_norm", [](const Tensor& x) { return layer_norm(x, {4}); }},
    {"rms_norm", [](const Tensor& x) { return rms_norm(x, {4}); }},
    {"batch_norm",
     [](const Tensor& x) { return batch_norm(x, {}, {}, {}, {}, {.training = true}); }},
    {"group_norm", [](const Tensor& x) { return group_norm(x, 2); }},
    {"attention", [](const Tensor& x) { return scaled_dot_product_attention(x, x, x); }},
    {"lstm",
     [](const Tensor& x) {
       return lstm_sequence(x, {x[0], slice(x[1], 1, 0, 1)}).output;
     }},
    {"gru",
     [](const Tensor& x) {
       return gru_sequence(x, {slice(x[0], 0, 0, 3), slice(slice(x[1], 0, 0, 3), 1, 0, 1)}).output;
     }},
    {"cross_entropy",
     [](const Tensor& x) {
       return cross_entropy(x[0], tensor({0, 1, 2, 3}, DType::i64));
     }},
    {"formula", [](const Tensor& x) { return fuse([](auto v) { return v * sin(v); })(x); }}};

Tensor gradient_of(const TensorFunction& loss, const Tensor& x) {
  Tape tape;
  tape.watch(x);
  return tape.gradients(loss(x))[x];
}

struct OpNames : OpObserver {
  void on_op(std::string_view op, const Tensor& /*value*/, Inputs /*inputs*/) override {
    seen.emplace(op);
  }
  std::set<std::string> seen;
};

// The cube, with a rule that works on the elements themselves.
Tensor raw_cube(const Tensor& x) {
  return record("raw_cube", x * x * x, wrt(x, [x](const Tensor& g) {
                  std::vector<double> slopes = x.to_vector<double>();
                  for (double& slope : slopes) slope = 3 * slope * slope;
                  return g * tensor(slopes, x.dtype());
                }));
}

}  // namespace

TEST_CASE("a penalty on an earlier tape's gradient is refused, whichever kernel made it") {
  for (const auto& named : fused_ops) {
    INFO(named.first);
    const Tensor w = parameter(randn({2, 4, 4}, DType::f64));
    const auto loss = [&](const Tensor& x) { return sum(sin(named.second(x))); };
    const Tensor slope = gradient_of(loss, w);
    Tape later({.persistent = true});
    CHECK_THROWS_WITH(later.gradients(sum(w) + sum(square(slope))), mentions("nested tapes"));
    check_equal(later.gradients(sum(w) + sum(square(detach(slope))))[w], ones_like(w));
  }
}

TEST_CASE("a penalty on the gradient by an input is refused where weights shaped that gradient") {
  const Tensor scale = parameter(randn({4})), x = randn({3, 4}), weights = randn({3, 4});
  Tape first;
  first.watch(x);
  const Tensor slope = first.gradients(layer_norm(x, {4}, scale), weights)[x];
  Tape later;
  CHECK_THROWS_WITH(later.gradients(sum(scale) + norm(slope)), mentions("nested tapes"));
}

TEST_CASE("a tape inside an optimizer's step refuses what was computed before it") {
  const Tensor w = parameter(tensor(3.0));
  optim::Sgd({{"w", w}}, {.lr = 0.5}).step([&] {
    const Tensor early = w * 2;
    Tape inner({.persistent = true});
    CHECK_THROWS_WITH(inner.gradients(early * w), mentions("outside this tape"));
    CHECK(inner.gradients(detach(early) * w)[w].item<float>() == 6);
    return w * 4;
  });
  CHECK(w.item<float>() == 1);
}

TEST_CASE("persistent and outer tapes keep the fused backward kernels") {
  const bool is_persistent = GENERATE(true, false);
  for (const auto& named : fused_ops) {
    INFO(named.first);
    const Tensor w = parameter(randn({2, 4, 4}));
    const auto loss = [&](const Tensor& x) { return sum(sin(named.second(x))); };
    const Tensor alone = gradient_of(loss, w);

    std::optional<Tape> outer;
    if (!is_persistent) outer.emplace();
    Tape tape({.persistent = is_persistent});
    const Tensor value = loss(w);
    const OpNames ops;
    check_equal(tape.gradients(value)[w], alone);
    for (const char* plain : {"softmax", "log_softmax", "mean", "rsqrt", "sigmoid"})
      CHECK_FALSE(ops.seen.contains(plain));
  }
}

TEST_CASE("what another thread computes from a watched tensor is refused") {
  const Tensor x = tensor({1.0, 2.0});
  const bool hides_outer_tapes = GENERATE(false, true);
  std::optional<NoGrad> no_grad;
  if (hides_outer_tapes) no_grad.emplace();
  Tape tape({.persistent = true, .track_parameters = GENERATE(true, false)});
  tape.watch(x);
  const Tensor input = GENERATE(true, false) ? x : x * 1;
  Tensor y;
  std::thread([&] { y = input * input; }).join();
  CHECK_THROWS_WITH(tape.gradients(sum(y + x)), mentions("another thread"));
  check_equal(tape.gradients(sum(detach(y) + x))[x], ones({2}));
}

TEST_CASE("what parallel_for computes from a watched tensor is right or refused") {
  const ForcedSharing sharing;
  const Tensor x = tensor({1.0, 2.0});
  Tape tape;
  tape.watch(x);
  std::vector<Tensor> squares(2);
  std::atomic<bool> was_shared = false;
  const std::thread::id caller = std::this_thread::get_id();
  parallel_for(2, 1, [&](int64_t begin, int64_t end) {
    if (std::this_thread::get_id() != caller) was_shared = true;
    for (int64_t i = begin; i < end; ++i) squares[i] = square(x[i]);
  });
  const Tensor loss = sum(stack(squares) + x);
  if (was_shared) {
    CHECK_THROWS_WITH(tape.gradients(loss), mentions("another thread"));
  } else {
    check_equal(tape.gradients(loss)[x], tensor({3.0, 5.0}));
  }
}

TEST_CASE("a tape may give its gradients, and end, on another thread") {
  const Tensor w = parameter(tensor({1.0, 2.0}));
  auto tape = std::make_unique<Tape>();
  const Tensor loss = sum(w * w);
  Tensor gradient;
  std::thread([&] {
    gradient = tape->gradients(loss)[w];
    tape.reset();
  }).join();
  check_equal(gradient, tensor({2.0, 4.0}));
  CHECK_FALSE(is_recording());
  CHECK_FALSE(is_tracked(w * 2));
  check_equal(gradient_of([](const Tensor& x) { return sum(3 * x); }, w), full({2}, 3.0));
}

TEST_CASE("a tape outlives the thread that opened it") {
  const Tensor w = parameter(tensor({1.0, 2.0}));
  std::optional<Tape> tape;
  Tensor loss;
  std::thread([&] {
    tape.emplace();
    loss = sum(w * w);
  }).join();
  check_equal(tape->gradients(loss)[w], tensor({2.0, 4.0}));
}

TEST_CASE("an op whose value depends on a tracked tensor without a rule is refused") {
  const Tensor w = parameter(tensor(3.0));
  const Tensor x = GENERATE(true, false) ? parameter(tensor(2.0)) : tensor(2.0);
  const Tensor other = parameter(tensor(1.0));
  const auto scale = [&](const Tensor& factor) {
    return record("scale", x * factor, wrt(x, [factor](const Tensor& g) { return g * factor; }));
  };
  Tape tape({.persistent = true});
  CHECK_THROWS_WITH(tape.gradients(scale(w) * other), mentions("scale: its value depends"));
  CHECK_THROWS_WITH(tape.gradients(scale(exp(w)) * other), mentions("wrt()"));
  CHECK_THROWS_WITH(tape.gradients(record("same", w, wrt(x, std::identity())) * other),
                    mentions("wrt()"));
  CHECK(tape.gradients(scale(detach(w)) * other)[other].item<float>() == 6);
  set_frozen(w, true);
  CHECK(tape.gradients(scale(w) * other)[other].item<float>() == 6);
}

TEST_CASE("a rule that computes on raw memory gives a first derivative, and no second") {
  const Tensor x = tensor({1.0, 2.0});
  const auto loss = [](const Tensor& t) { return sum(raw_cube(t)); };
  check_equal(grad(loss)(x), tensor({3.0, 12.0}));
  CHECK_THROWS_WITH(hessian(loss, x), mentions("raw_cube: its rule reads the memory"));

  Tape tape({.persistent = true});
  tape.watch(x);
  const Tensor slope = tape.gradients(loss(x))[x];
  check_equal(slope, tensor({3.0, 12.0}));
  CHECK_THROWS_WITH(tape.gradients(sum(slope)), mentions("differentiated again"));
}

TEST_CASE("a gradient from raw memory is refused by a later tape, even if another was open") {
  const Tensor w = parameter(tensor({1.0, 2.0}));
  std::optional<Tape> unrelated;
  if (GENERATE(false, true)) unrelated.emplace(TapeOptions{.track_parameters = false});
  const Tensor slope = gradient_of([](const Tensor& x) { return sum(raw_cube(x)); }, w);
  Tape later;
  CHECK_THROWS_WITH(later.gradients(sum(w + slope)), mentions("nested tapes"));
}

TEST_CASE("a rule that reads the memory of its incoming gradient has no second derivative") {
  const auto twice = [](const Tensor& x) {
    return record("twice", 2 * x,
                  wrt(x, [](const Tensor& g) { return tensor(2 * g.item<double>(), g.dtype()); }));
  };
  CHECK_THROWS_WITH(hessian([&](const Tensor& x) { return square(twice(x)); }, tensor(1.0)),
                    mentions("twice: its rule reads the memory"));
  CHECK_THROWS_WITH(jvp(twice, tensor(1.0), tensor(1.0)), mentions("reads the memory"));
}

TEST_CASE("each use of a parameter counts only if it was not frozen then") {
  const Tensor w = parameter(ones({2})), other = parameter(ones({2}));
  const bool is_frozen_first = GENERATE(false, true);
  Tape tape;
  set_frozen(w, is_frozen_first);
  const Tensor first = sum(w * other);
  set_frozen(w, !is_frozen_first);
  const Gradients grads = tape.gradients(first + 5 * sum(w * other));
  check_equal(grads[w], full({2}, is_frozen_first ? 5.0 : 1.0));
  check_equal(grads[other], full({2}, 6.0));
}

TEST_CASE("a second derivative goes by whether a parameter was frozen when it was used") {
  const bool was_frozen = GENERATE(false, true);
  const Tensor x = randn({3, 3}, DType::f64), start = randn({3, 3}, DType::f64);
  using Product = std::function<Tensor(const Tensor&, const Tensor&)>;
  const std::vector<Product> products{
      [](const Tensor& a, const Tensor& b) { return a * b; },
      [](const Tensor& a, const Tensor& b) { return matmul(a, b); },
      [](const Tensor& a, const Tensor& b) {
        return layer_norm(a, {3, 3}, b);
      },
      [](const Tensor& a, const Tensor& b) { return scaled_dot_product_attention(a, b, b); },
      fuse([](auto a, auto b) { return a * sin(b); })};
  for (const Product& product : products) {
    const auto by_weights = [&](bool changes_after_use) {
      const Tensor w = parameter(start);
      Tape outer;
      const Tensor plain_use = sum(w);
      set_frozen(w, was_frozen);
      const auto loss = [&](const Tensor& in) {
        const Tensor y = product(in, w);
        if (changes_after_use) set_frozen(w, !was_frozen);
        return sum(sin(y));
      };
      return outer.gradients(plain_use + sum(square(grad(loss)(x))))[w];
    };
    check_equal(by_weights(true), was_frozen ? ones_like(start) : by_weights(false));
  }
}

TEST_CASE("a loss that was overwritten is refused") {
  const Tensor w = parameter(ones({2}));
  Tape tape;
  const Tensor loss = sum(w * 2);
  SECTION("by assign") { assign(loss, 0); }
  SECTION("through a view") { assign(reshape(detach(loss), {1}), 0); }
  SECTION("through its memory") { loss.mutable_data<float>()[0] = 0; }
  CHECK_THROWS_WITH(tape.gradients(loss), mentions("changed in place after sum"));
}

TEST_CASE("a write to one gradient changes nothing else") {
  const Tensor a = parameter(ones({2})), b = parameter(ones({2})), weights = ones({2});
  Tape tape({.persistent = GENERATE(false, true)});
  const Gradients grads =
      GENERATE(true, false) ? tape.gradients(sum(a + b)) : tape.gradients(a + b, weights);
  assign(grads[a][0], 0);
  check_equal(grads[a], tensor({0.0, 1.0}));
  assign(grads[a], 0);
  check_equal(grads[b], ones({2}));
  check_equal(weights, ones({2}));
}

TEST_CASE("assign refuses a temporary copy, and writes through a view") {
  const Tensor start = tensor({{-1.0, 2.0}, {3.0, -4.0}}), rows = tensor({1}, DType::i64);
  const Tensor x = GENERATE(false, true) ? parameter(start) : start;
  std::optional<Tape> tape;
  if (GENERATE(false, true)) tape.emplace();
  CHECK_THROWS_WITH(assign(x[x < 0], 0), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(x[rows], 0), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(x[rows][0], 0), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(flatten(transpose(x, 0, 1)), 0), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(to(x, DType::f64), zeros({2, 2})), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(slice(x[rows], 1, 0, 1), 0), mentions("temporary copy"));
  CHECK_THROWS_WITH(assign(narrow(flatten(transpose(x, 0, 1)), 0, 1, 2), 0),
                    mentions("temporary copy"));
  const Tensor named_copy = x[rows];
  assign(select(named_copy, 1, 0), 5);
  check_equal(named_copy, tensor({{5.0, -4.0}}));
  assign(flatten(x)[3], 0);
  assign(x[0], 7);
  check_equal(x, tensor({{7.0, 7.0}, {3.0, 0.0}}));
}

TEST_CASE("a view must lie in its storage") {
  std::vector<int64_t> elements{0, 1, 2, 3, 4, 5};
  const Tensor x = GENERATE(false, true) ? from_blob(elements.data(), {6}) : arange(6);
  check_equal(x.view({2}, {-5}, 5), tensor({5, 0}, x.dtype()));
  check_equal(x[5].view({2, 2}, {0, -1}), tensor({{5, 4}, {5, 4}}, x.dtype()));
  CHECK(x.view({0}, {1}, 6).numel() == 0);
  CHECK_THROWS_WITH(x.view({7}, {1}), mentions("does not fit"));
  CHECK_THROWS_WITH(x.view({2, 3}, {4, 1}), mentions("does not fit"));
  CHECK_THROWS_WITH(x.view({}, {}, 6), mentions("does not fit"));
  CHECK_THROWS_WITH(x.view({2}, {-1}), mentions("does not fit"));
  CHECK_THROWS_WITH(x.view({2}, {1, 1}), mentions("does not fit"));
  CHECK_THROWS_WITH(x.view({5}, {INT64_MAX / 2 + 1}), mentions("does not fit"));
}

TEST_CASE("data sets and image functions pass no gradient, and say so") {
  const Tensor w = parameter(ones({2, 1, 4, 4})), labels = zeros({2}, DType::i64);
  const Tensor watched = ones({2, 1, 4, 4}), other = parameter(ones({}));
  Tape tape({.persistent = true});
  tape.watch(watched);
  for (const Tensor& x : {w, w * 2, watched, watched * 2}) {
    CHECK_THROWS_WITH(data::Dataset(x, labels), mentions("detach"));
    CHECK_THROWS_WITH(data::Dataset(labels, x), mentions("detach"));
    CHECK_THROWS(data::resize(x[0], 2, 2));

    const auto samples = data::Dataset::from_samples(2, [&](int64_t i) {
      return data::Sample{x[i], labels[i]};
    });
    for (const Tensor& result :
         {samples.all().inputs, data::augment(x), data::augment(select(x, 1, 0))}) {
      CHECK_THROWS_WITH(tape.gradients(sum(result * other)), mentions("Dataset or an image"));
    }
    const Tensor constant = data::augment(data::Dataset(detach(x), labels).all().inputs);
    CHECK(tape.gradients(sum(constant * other)).size() == 1);
    const NoGrad no_grad;
    CHECK(data::Dataset(x, labels).size() == 2);
  }
}

TEST_CASE("memory that is refilled between two ops is refused") {
  const Tensor w = parameter(ones({2}));
  std::vector<float> buffer(2);
  const bool is_borrowed = GENERATE(true, false);
  const Tensor x = is_borrowed ? from_blob(buffer.data(), {2}) : zeros({2});
  const std::span<float> elements = is_borrowed ? buffer : x.mutable_data<float>();
  const auto loss = [&](const TensorFunction& prepare, float second) {
    std::ranges::fill(elements, 1);
    const Tensor first = sum(w * prepare(x));
    std::ranges::fill(elements, second);
    return first + sum(w * prepare(x));
  };
  const auto as_row = [](const Tensor& t) { return unsqueeze(t, 0); };
  Tape tape({.persistent = true});
  CHECK_THROWS_WITH(tape.gradients(loss(std::identity(), 5)), mentions("clone()"));
  CHECK_THROWS_WITH(tape.gradients(loss(as_row, 5)), mentions("clone()"));
  check_equal(tape.gradients(loss(std::identity(), 1))[w], full({2}, 2.0));
  check_equal(tape.gradients(loss([](const Tensor& t) { return clone(t); }, 5))[w], full({2}, 6.0));
}

TEST_CASE("NoGrad guards may end in any order") {
  const Tensor w = parameter(ones({2}));
  {
    const Tape tape;
    auto first = std::make_unique<NoGrad>(), second = std::make_unique<NoGrad>();
    first.reset();
    CHECK_FALSE(is_recording());
    second.reset();
    CHECK(tape.tracks(w * 2));
  }
  const Tensor early = w * 2;
  Tape tape;
  CHECK_THROWS_WITH(tape.gradients(sum(early * w)), mentions("outside this tape"));
}

TEST_CASE("the branch that where did not take adds nothing to a gradient") {
  check_equal(
      grad([](const Tensor& x) { return sum(where(x > 0, sqrt(x), 0)); })(tensor({-1.0, 0.0, 4.0})),
      tensor({0.0, 0.0, 0.25}));
  check_equal(grad([](const Tensor& x) { return logsumexp(x); })(full({3}, -HUGE_VAL)), zeros({3}));
  const auto two_paths = [](const Tensor& x) { return logsumexp(logsumexp(x, 1)); };
  check_close(grad(two_paths)(tensor({{-HUGE_VAL, -HUGE_VAL}, {0.0, 0.0}})),
              tensor({{0.0, 0.0}, {0.5, 0.5}}), 1e-6);
}

TEST_CASE("a zero gradient stays zero through every element-wise op") {
  using T = const Tensor&;
  const std::vector<TensorFunction> functions{[](T x) { return abs(x); },
                                              [](T x) { return square(x); },
                                              [](T x) { return exp(x); },
                                              [](T x) { return expm1(x); },
                                              [](T x) { return log(x); },
                                              [](T x) { return log1p(x); },
                                              [](T x) { return sqrt(x); },
                                              [](T x) { return rsqrt(x); },
                                              [](T x) { return reciprocal(x); },
                                              [](T x) { return sin(x); },
                                              [](T x) { return cos(x); },
                                              [](T x) { return erf(x); },
                                              [](T x) { return tanh(x); },
                                              [](T x) { return sigmoid(x); },
                                              [](T x) { return relu(x); },
                                              [](T x) { return leaky_relu(x); },
                                              [](T x) { return elu(x); },
                                              [](T x) { return gelu(x); },
                                              [](T x) { return silu(x); },
                                              [](T x) { return softplus(x); },
                                              [](T x) { return x * x; },
                                              [](T x) { return x / x; },
                                              [](T x) { return 1 / x; },
                                              [](T x) { return x / 0; },
                                              [](T x) { return x * HUGE_VAL; },
                                              [](T x) { return pow(x, x); },
                                              [](T x) { return pow(x, 0.3); },
                                              [](T x) { return pow(x, -2); },
                                              [](T x) { return pow(-2, x); },
                                              [](T x) { return minimum(x, -x); },
                                              [](T x) { return maximum(x, -x); },
                                              [](T x) { return clamp(x, -1, 1); },
                                              [](T x) { return gelu(x, GeluApproximation::tanh); }};
  const Tensor x = tensor({0.0, -1.0, 1.0, 1e30, -1e30, HUGE_VAL, -HUGE_VAL, std::nan("")},
                          GENERATE(DType::f32, DType::f64));
  const Tensor never = zeros(x.shape(), DType::boolean);
  for (size_t i = 0; i < functions.size(); ++i) {
    INFO("function " << i);
    for (const TensorFunction& f : {functions[i], TensorFunction(fuse(functions[i]))})
      check_equal(grad([&](T t) { return sum(where(never, f(t), t)); })(x), ones_like(x));
  }
}

TEST_CASE("tensors from earlier tapes are harmless while the loss does not depend on them") {
  const Tensor actor = parameter(tensor(2.0)), log_alpha = parameter(tensor(0.0));
  Tensor total = zeros({});
  for (int step = 0; step < 3; ++step) {
    Tape actor_tape;
    const Tensor log_prob = actor * actor;
    total += log_prob;
    CHECK(actor_tape.gradients(log_prob)[actor].item<float>() == 4);

    Tape alpha_tape;
    const Tensor loss = -log_alpha * detach(log_prob - 1);
    total += loss + log_prob * log_alpha;
    CHECK(alpha_tape.gradients(where(log_prob > 0, loss, 0))[log_alpha].item<float>() == -3);
  }
  CHECK(total.item<float>() == 12);
}

TEST_CASE("old log-probabilities need NoGrad or detach, and the message says so") {
  const Tensor policy = parameter(tensor(0.5));
  const Tensor unmarked = log(policy), constant = [&] {
    const NoGrad no_grad;
    return log(policy);
  }();
  Tape tape({.persistent = true});
  const auto ratio = [&](const Tensor& old) { return exp(log(policy) - old); };
  CHECK_THROWS_WITH(tape.gradients(ratio(unmarked)), mentions("detach(x) or NoGrad"));
  CHECK(tape.gradients(ratio(constant))[policy].item<float>() == Approx(2));
  CHECK(tape.gradients(ratio(detach(unmarked)))[policy].item<float>() == Approx(2));
}
