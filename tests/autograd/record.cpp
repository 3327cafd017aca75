// Ops of the user's own, and what tools can see of any op.
#include <tapegrad/autograd.hpp>

#include <map>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

// x = r cos(angle), y = r sin(angle), and whether y is positive.
std::vector<Tensor> cartesian(const Tensor& r, const Tensor& angle, int* rule_calls = nullptr) {
  const Tensor y = r * sin(angle);
  return record({"cartesian", {{"turns", 1}}}, {r * cos(angle), y, y > 0}, {r, angle},
                [angle, rule_calls](const Backward& backward) {
                  if (rule_calls != nullptr) ++*rule_calls;
                  CHECK_FALSE(backward.gradients[2].defined());
                  const Tensor &gx = backward.gradients[0], &gy = backward.gradients[1];
                  return std::vector{gx * cos(angle) + gy * sin(angle),
                                     gy * backward.outputs[0] - gx * backward.outputs[1]};
                });
}

struct Calls : OpObserver {
  struct Call {
    std::map<std::string, double> numbers;
    std::vector<Tensor> inputs, outputs;
  };

  void on_op(std::string_view op, const Tensor& /*value*/, Inputs inputs) override {
    Call& call = latest[std::string(op)] = {};
    for (const auto& [name, value] : attributes()) {
      double& number = call.numbers[std::string(name)];
      if (const auto* whole = std::get_if<int64_t>(&value)) number = static_cast<double>(*whole);
      if (const auto* real = std::get_if<double>(&value)) number = *real;
    }
    for (const Tensor* x : inputs) call.inputs.push_back(*x);
    call.outputs.assign(outputs().begin(), outputs().end());
  }

  std::map<std::string, Call> latest;
};

}  // namespace

TEST_CASE("an op with several outputs has first and second derivatives") {
  const auto both = [](const std::vector<Tensor>& in) {
    const std::vector<Tensor> point = cartesian(in[0], in[1]);
    return point[0] * exp(point[1]);
  };
  const auto second_only = [](const std::vector<Tensor>& in) { return cartesian(in[0], in[1])[1]; };
  const std::vector<Tensor> inputs{randn({3}, DType::f64), randn({2, 3}, DType::f64)};
  CHECK_NOTHROW(gradcheck(both, inputs));
  CHECK_NOTHROW(gradcheck(second_only, inputs));
}

TEST_CASE("the rule of several outputs runs once, and only if the loss uses one of them") {
  const Tensor r = parameter(tensor(2.0)), angle = parameter(tensor(0.0));
  int rule_calls = 0;
  Tape tape;
  const std::vector<Tensor> point = cartesian(r, angle, &rule_calls);
  cartesian(r, angle, &rule_calls);
  CHECK_FALSE(tape.tracks(point[2]));
  tape.watch(point[1]);
  const Gradients grads = tape.gradients(3 * point[0] + 5 * point[1]);
  CHECK(rule_calls == 1);
  CHECK(grads[r].item<float>() == 3);
  CHECK(grads[angle].item<float>() == 10);
  CHECK(grads[point[1]].item<float>() == 5);
}

TEST_CASE("one tensor may be several outputs of an op, each with a gradient of its own") {
  const auto loss = [](const Tensor& x) {
    const std::vector<Tensor> copies =
        record("fork", std::vector{x, x}, {x}, [](const Backward& backward) {
          return std::vector{backward.gradients[0] + 10 * backward.gradients[1]};
        });
    return copies[0] + 2 * copies[1];
  };
  CHECK(grad(loss)(tensor(1.0)).item<float>() == 21);
}

TEST_CASE("an observer sees the attributes and all outputs of an op, with or without a tape") {
  const Tensor x = parameter(randn({2, 4}));
  std::optional<Tape> tape;
  if (GENERATE(false, true)) tape.emplace();
  Calls calls;
  const std::vector<Tensor> point = cartesian(x, x), parts = split(x, 2, 1);
  layer_norm(x, {4}, {}, {}, 0.25);
  const Tensor is_negative = x < 0;

  CHECK(calls.latest.at("cartesian").numbers.at("turns") == 1);
  REQUIRE(calls.latest.at("cartesian").outputs.size() == 3);
  CHECK(calls.latest.at("cartesian").outputs[1].is(point[1]));
  CHECK(calls.latest.at("split").numbers.at("axis") == 1);
  CHECK(calls.latest.at("split").outputs.at(1).is(parts[1]));
  CHECK(calls.latest.at("layer_norm").numbers.at("eps") == 0.25);
  CHECK(calls.latest.at("lt").inputs.at(0).is(x));
  CHECK(calls.latest.at("lt").outputs.at(0).is(is_negative));
}

TEST_CASE("a tape lists its sources, and each output of each op with its inputs") {
  const Tensor r = parameter(ones({2})), angle = ones({3, 2});
  Tape tape;
  tape.watch(angle);
  const std::vector<Tensor> halves = split(angle * r * 2, 1, 1);
  const std::vector<TapeEntry> entries = tape.entries();

  std::vector<std::string> ops;
  std::vector<std::vector<size_t>> inputs;
  for (const TapeEntry& entry : entries) {
    ops.push_back(entry.op);
    inputs.push_back(entry.inputs);
  }
  REQUIRE(ops == std::vector<std::string>{"", "", "mul", "mul", "split", "split"});
  CHECK(inputs == std::vector<std::vector<size_t>>{{}, {}, {0, 1}, {2}, {3}, {3}});
  CHECK(entries[0].source.is(angle));
  CHECK(entries[1].source.is(r));
  CHECK_FALSE(entries[2].source.defined());
  CHECK(entries[5].shape == Shape{3, 1});

  tape.gradients(sum(halves[0]));
  CHECK_THROWS_WITH(tape.entries(), mentions("before gradients()"));
}
