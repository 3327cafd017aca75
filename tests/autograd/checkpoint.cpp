#include <tapegrad/tapegrad.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// Calls a block: plainly, or through `checkpoint`.
using Call = std::function<Tensor(const TensorFunction&, const Tensor&)>;
const Call plainly = [](const TensorFunction& block, const Tensor& x) { return block(x); };
const Call with_checkpoint = [](const TensorFunction& block, const Tensor& x) {
  return checkpoint(block, x);
};

// Runs `program` both ways from one seed, and compares all that it returns.
void check_same(const std::function<std::vector<Tensor>(const Call&)>& program, double tolerance) {
  manual_seed(1);
  const std::vector<Tensor> expected = program(plainly);
  const RandomState expected_state = random_state();
  manual_seed(1);
  const std::vector<Tensor> actual = program(with_checkpoint);
  CHECK(random_state() == expected_state);
  REQUIRE(actual.size() == expected.size());
  for (size_t i = 0; i < actual.size(); ++i) check_close(actual[i], expected[i], tolerance);
}

std::vector<Tensor> gradients_and_state(const nn::Module& model, const Gradients& grads) {
  std::vector<Tensor> all;
  for (const NamedTensor& named : model.parameters()) all.push_back(grads[named.tensor]);
  for (const NamedTensor& named : model.state()) all.push_back(named.tensor);
  return all;
}

}  // namespace

TEST_CASE("checkpoint gives the plain block's gradients, masks and statistics, bit for bit") {
  const int calls = GENERATE(1, 2);
  const bool is_nested = GENERATE(false, true), is_persistent = GENERATE(false, true);
  const std::optional<double> momentum = GENERATE(true, false) ? std::optional(0.1) : std::nullopt;
  check_same(
      [&](const Call& call) {
        const nn::Sequential model{nn::Linear{4, 4}, nn::BatchNorm1d{4, {.momentum = momentum}},
                                   nn::Dropout{0.5}, nn::Linear{4, 4}};
        const TensorFunction inner = [&](const Tensor& x) { return model(x); };
        const TensorFunction outer = [&](const Tensor& x) {
          return dropout(call(inner, dropout(x, 0.2)), 0.2);
        };
        Tensor y = randn({8, 4});
        Tape tape({.persistent = is_persistent});
        for (int i = 0; i < calls; ++i) y = call(is_nested ? outer : inner, y);
        const Tensor loss = sum(sin(y));
        if (is_persistent) tape.gradients(loss);
        return gradients_and_state(model, tape.gradients(loss));
      },
      0);
}

TEST_CASE("checkpoint keeps nothing from inside its block, and runs it twice") {
  const Tensor w = parameter(tensor(0.5));
  std::vector<Tensor> hidden;
  std::vector<bool> was_recomputing;
  const auto block = [&](const Tensor& x) {
    was_recomputing.push_back(is_recomputing());
    return square(hidden.emplace_back(x * w));
  };
  Tape tape;
  const Tensor y = checkpoint(block, tensor(4.0));
  CHECK(hidden[0].is_only_handle());
  CHECK(tape.gradients(y)[w].item<float>() == 16);
  CHECK(was_recomputing == std::vector{false, true});
}

TEST_CASE("checkpoint has first and second derivatives by inputs, captures and parameters") {
  const Tensor w = parameter(randn({3}, DType::f64));
  const auto f = [&](const std::vector<Tensor>& in) {
    const Tensor captured = sin(in[0]) * w;
    const auto block = [captured, w](const std::vector<Tensor>& x) {
      const Tensor h = layer_norm(x[0] * x[1], {3}, w);
      return std::vector{h * captured, x[1], argmax(h), exp(h), index_select(h, 0, x[2])};
    };
    const std::vector<Tensor> y = checkpoint(block, {in[0], in[1], tensor({2, 0, 1}, DType::i64)});
    return y[0] * y[1] + y[4];
  };
  CHECK_NOTHROW(gradcheck(f, {randn({3}, DType::f64), randn({3}, DType::f64)}));
}

TEST_CASE("a checkpointed block may take a gradient itself") {
  const Tensor w = parameter(randn({3}, DType::f64));
  const TensorFunction force = grad([&](const Tensor& x) { return sum(tanh(x * w)); });
  CHECK_NOTHROW(
      gradcheck([&](const Tensor& x) { return checkpoint(force, x); }, randn({3}, DType::f64)));
}

TEST_CASE("checkpoint goes by whether a parameter was frozen at the call") {
  const Tensor w = parameter(tensor(2.0)), x = parameter(tensor(3.0));
  const auto block = [&](const Tensor& in) { return in * w; };
  Tape tape;
  const Tensor first = checkpoint(block, x);
  set_frozen(w, true);
  const Tensor second = checkpoint(block, x);
  set_frozen(w, GENERATE(true, false));
  const Gradients grads = tape.gradients(first + 10 * second);
  CHECK(grads[w].item<float>() == 3);
  CHECK(grads[x].item<float>() == 22);
}

TEST_CASE("checkpoint refuses a block that gives another result the second time") {
  const Tensor w = parameter(ones({4})), offset = ones({4});
  nn::Dropout drop{0.5};
  drop.train();
  double scale = 1;
  Tape tape;
  const Tensor y =
      checkpoint([&](const Tensor& x) { return drop(x) + (w + offset) * scale; }, ones({4}));
  SECTION("a captured number") { scale = 2; }
  SECTION("a captured tensor") { assign(offset, 0); }
  SECTION("a parameter") { assign(w, 0); }
  SECTION("the mode") { drop.eval(); }
  CHECK_THROWS_WITH(tape.gradients(sum(y)), mentions("checkpoint"));
}

TEST_CASE("checkpoint loses no gradient silently") {
  const Tensor w = parameter(tensor(2.0)), x = parameter(tensor(3.0)), early = w * 2;
  std::optional<NoGrad> hidden_from_outer_tapes;
  if (GENERATE(false, true)) hidden_from_outer_tapes.emplace();
  Tape tape;
  SECTION("a result that leaves by a captured variable") {
    Tensor penalty;
    const Tensor y = checkpoint([&](const Tensor& in) { return in + (penalty = w * w); }, x);
    CHECK_THROWS_WITH(tape.gradients(y + penalty), mentions("did not return it"));
  }
  SECTION("a capture from before the tape") {
    const Tensor y = checkpoint([&](const Tensor& in) { return in * early; }, x);
    CHECK_THROWS_WITH(tape.gradients(y), mentions("outside this tape"));
  }
  SECTION("an op without a rule for a tracked tensor") {
    const auto block = [&](const Tensor& in) {
      return record("shift", in + w, wrt(in, std::identity()));
    };
    CHECK_THROWS_WITH(tape.gradients(checkpoint(block, x)), mentions("shift: its value depends"));
  }
  SECTION("freezing inside the block") {
    const auto block = [&](const Tensor& in) {
      set_frozen(w, true);
      return in * w;
    };
    CHECK_THROWS_WITH(checkpoint(block, x), mentions("must not freeze"));
  }
}

TEST_CASE("a weighted mean inside a checkpointed block counts by its weight") {
  const Tensor inputs = randn({6, 3}), labels = tensor({0, 0, 1, -100, -100, -100}, DType::i64);
  const Tensor class_weights = tensor({1.0, 9.0});
  const bool is_whole_loss = GENERATE(true, false), is_nested = GENERATE(false, true);
  nn::Linear model{3, 2};
  const auto loss = [&](const Call& call, const Tensor& x, const Tensor& targets) {
    const TensorFunction inner = [&, targets](const Tensor& in) {
      const Tensor logits = model(in);
      const Tensor term = cross_entropy(logits, targets, {.weight = class_weights});
      return is_whole_loss ? term : 3 * term + mean(square(logits));
    };
    const TensorFunction outer = [call, inner](const Tensor& in) { return call(inner, in); };
    return call(is_nested ? outer : inner, x);
  };
  Tape tape;
  const Tensor whole = loss(plainly, inputs, labels);
  const Gradients expected = tape.gradients(whole);

  SECTION("in an Accumulator") {
    optim::Accumulator accumulator;
    for (const int64_t first : {0, 2, 4}) {
      accumulator.add_batch(2, [&] {
        return loss(with_checkpoint, narrow(inputs, 0, first, 2), narrow(labels, 0, first, 2));
      });
    }
    check_close(accumulator.take()[model.weight], expected[model.weight], 1e-5);
  }
  SECTION("in fit") {
    optim::Sgd sgd(model.parameters(), {.lr = 1e-20});
    data::DataLoader loader(data::Dataset(inputs, labels), {.batch_size = 2});
    const Step step = [&](const data::Batch& batch) {
      return loss(with_checkpoint, batch.inputs, batch.targets);
    };
    CHECK(fit(model, step, sgd, loader, {.quiet = true}).epochs[0].train.loss ==
          Approx(whole.item<double>()));
  }
}
