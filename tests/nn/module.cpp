#include <tapegrad/nn.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

struct Net : nn::Layer {
  nn::Linear fc1{4, 3}, fc2{3, 3};
  nn::Dropout drop{0.5};
  std::string left_out;

  Tensor forward(const Tensor& x) const override { return fc2(drop(nn::ReLU{}(fc1(x)))); }
  void visit(nn::Visitor& v) override {
    v("fc1", fc1);
    if (left_out != "fc2") v("fc2", fc2);
    if (left_out != "drop") v("drop", drop);
  }
};

std::vector<std::string> names(const NamedTensors& tensors) {
  std::vector<std::string> result;
  result.reserve(tensors.size());
  for (const NamedTensor& named : tensors) result.push_back(named.name);
  return result;
}

}  // namespace

TEST_CASE("parameters are named as in PyTorch, and a tied one is listed once") {
  nn::Sequential model{nn::Linear{3, 3}, nn::ReLU{}};
  nn::Linear& last = model.add(nn::Linear{3, 3, {.bias = false}});
  CHECK(names(model.parameters()) == std::vector<std::string>{"0.weight", "0.bias", "2.weight"});
  last.weight = model.parameters()[0].tensor;
  CHECK(model.parameters().size() == 2);
  CHECK(model.state().size() == 3);
}

TEST_CASE("an error names the op, the layer and the shapes") {
  const nn::Sequential model{Net{}};
  CHECK_THROWS_WITH(model(ones({64, 100})),
                    "linear (0.fc1): input [64, 100] does not match weight [3, 4]");
}

TEST_CASE("a part that visit leaves out is reported on first use") {
  Net net;
  net.left_out = GENERATE("fc2", "drop");
  net.parameters();
  CHECK_THROWS_WITH(net(ones({1, 4})), mentions("visit() leaves out"));
}

TEST_CASE("a part may be left out if it is frozen or listed elsewhere") {
  Net net;
  net.left_out = "fc2";
  SECTION("frozen") { nn::freeze(net.fc2); }
  SECTION("given to a second optimizer") { net.fc2.parameters(); }
  CHECK_NOTHROW(net(parameter(ones({1, 4}))));
}

TEST_CASE("visit refuses a repeated name and a tensor that is no parameter") {
  struct Careless : nn::Module {
    Tensor a = parameter(ones({1})), b = parameter(ones({1}));
    void visit(nn::Visitor& v) override {
      v("a", a);
      v("a", b);
    }
  } model;
  CHECK_THROWS_WITH(model.parameters(), mentions("both named \"a\""));
  model.a = ones({1});
  CHECK_THROWS_WITH(model.parameters(), mentions("parameter(...)"));
}

TEST_CASE("modes reach every layer, and a scope restores each one's own") {
  Net net;
  net.fc1.eval();
  {
    const nn::ModeScope evaluating(net, false);
    CHECK_FALSE(net.drop.is_training());
    check_equal(net(ones({9, 4})), net(ones({9, 4})));
  }
  CHECK(net.drop.is_training());
  CHECK_FALSE(net.fc1.is_training());
}

TEST_CASE("a clone is independent and keeps its ties; a plain copy is refused") {
  nn::Sequential model;
  const Tensor tied = model.add(nn::Linear{2, 2}).weight;
  model.add(nn::Linear{2, 2}).weight = tied;
  CHECK_THROWS_WITH(nn::Sequential(model), mentions("nn::clone"));

  const NamedTensors cloned = nn::clone(model).state();
  CHECK(cloned[0].tensor.is(cloned[2].tensor));
  check_equal(cloned[0].tensor, tied);
  CHECK(is_parameter(cloned[0].tensor));
  CHECK_FALSE(cloned[0].tensor.shares_storage_with(tied));
}

TEST_CASE("moving a model and changing its dtype keep the identity of its parameters") {
  Net net;
  const Tensor handle = net.fc1.weight;
  Net moved = std::move(net);
  to(moved, DType::f64);
  Tape tape;
  CHECK(tape.gradients(sum(moved(ones({2, 4}, DType::f64))))[handle].dtype() == DType::f64);
}
