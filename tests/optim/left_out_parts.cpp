// A part of a model that would silently never be trained is an error. One that is left out on
// purpose is not.
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

struct Net : nn::Layer {
  nn::Linear body{4, 4}, head{4, 2};

  Tensor forward(const Tensor& x) const override { return head(tanh(body(x))); }
  void visit(nn::Visitor& v) override {
    v("body", body);
    v("head", head);
  }
};

// Its `visit` leaves out the part of that name.
struct PlainModel : nn::Module {
  nn::Linear body{4, 4}, head{4, 2};
  nn::Dropout drop{0.5};
  Tensor gain = parameter(ones({}));
  std::string left_out;

  Tensor run(const Tensor& x) const { return gain * head(drop(body(x))); }
  void visit(nn::Visitor& v) override {
    v("body", body);
    if (left_out != "head") v("head", head);
    if (left_out != "drop") v("drop", drop);
    if (left_out != "gain") v("gain", gain);
  }
};

struct LateUse : nn::Layer {
  nn::Linear listed{4, 4};
  nn::Sequential unlisted;
  bool uses_unlisted = false;

  Tensor forward(const Tensor& x) const override { return listed(uses_unlisted ? unlisted(x) : x); }
  void visit(nn::Visitor& v) override { v("listed", listed); }
};

void train_step(optim::Optimizer& optimizer, const TensorFunction& model) {
  optimizer.step([&] { return sum(square(model(ones({2, 4})) - 1)); });
}

// Whether a step changes `weight`.
bool moves(const Tensor& weight, optim::Optimizer& optimizer, const TensorFunction& model) {
  const Tensor before = clone(detach(weight));
  train_step(optimizer, model);
  return any(before != weight).item<bool>();
}

}  // namespace

TEST_CASE("a part that is replaced after the optimizer was made is refused") {
  Net net;
  optim::Sgd sgd(net.parameters());
  if (GENERATE(false, true)) train_step(sgd, std::ref(net));
  SECTION("a new layer") { net.head = nn::Linear{4, 3}; }
  SECTION("a new tensor") { net.head.weight = parameter(ones({2, 4})); }
  SECTION("a clone") { net.head = nn::clone(net.head); }
  SECTION("and the model is listed again") {
    net.head = nn::Linear{4, 3};
    net.parameters();
  }
  const Tensor before = clone(detach(net.body.weight));
  CHECK_THROWS_WITH(train_step(sgd, std::ref(net)), mentions("\"head.weight\" was replaced"));
  check_equal(net.body.weight, before);

  optim::Sgd renewed(net.parameters());
  CHECK(moves(net.head.weight, renewed, std::ref(net)));
}

TEST_CASE("a replaced part is found in a moved model, a plain Module and a group") {
  SECTION("moved") {
    Net first;
    optim::Sgd sgd(first.parameters());
    Net net = std::move(first);
    net.head = nn::Linear{4, 3};
    CHECK_THROWS_WITH(train_step(sgd, std::ref(net)), mentions("was replaced"));
  }
  SECTION("plain") {
    PlainModel model;
    optim::Sgd sgd(model.parameters());
    model.head = nn::Linear{4, 3};
    CHECK_THROWS_WITH(train_step(sgd, [&](const Tensor& x) { return model.run(x); }),
                      mentions("was replaced"));
  }
  SECTION("in a group") {
    Net net;
    optim::Sgd sgd(net.body.parameters());
    nn::Linear head{4, 3};
    NamedTensors group = net.head.parameters();
    for (NamedTensor& named : group) named.name.insert(0, "head.");
    sgd.add_group(group, {.lr = 0.1});
    if (GENERATE(false, true)) head.parameters();
    net.head = std::move(head);
    CHECK_THROWS_WITH(train_step(sgd, std::ref(net)), mentions("was replaced"));
  }
}

TEST_CASE("a part that is added after the optimizer was made must be frozen or given to one") {
  nn::Sequential net{nn::Linear{4, 4}};
  optim::Sgd sgd(net.parameters());
  if (GENERATE(false, true)) train_step(sgd, std::ref(net));
  nn::Linear& added = net.add(nn::Linear{4, 2});
  CHECK_THROWS_WITH(train_step(sgd, std::ref(net)), mentions("\"1.weight\" was replaced or added"));
  SECTION("frozen") {
    nn::freeze(added);
    CHECK_FALSE(moves(added.weight, sgd, std::ref(net)));
  }
  SECTION("in a new group") {
    sgd.add_group(added.parameters(), {.lr = 0.1});
    CHECK(moves(added.weight, sgd, std::ref(net)));
  }
}

TEST_CASE("a chosen part may be trained alone, and the rest replaced") {
  Net net;
  NamedTensors chosen = net.parameters();
  std::erase_if(chosen, [](const NamedTensor& named) { return named.name.starts_with("body"); });
  optim::Sgd sgd(GENERATE(true, false) ? chosen : net.head.parameters());
  CHECK(moves(net.head.weight, sgd, std::ref(net)));
  net.body = nn::Linear{4, 4};
  CHECK_FALSE(moves(net.body.weight, sgd, std::ref(net)));
}

TEST_CASE("a chosen part of a plain Module may be trained alone") {
  PlainModel model;
  optim::Sgd sgd(model.head.parameters());
  CHECK(moves(model.head.weight, sgd, [&](const Tensor& x) { return model.run(x); }));
}

TEST_CASE("a layer that first uses an unlisted part on its third call is refused") {
  LateUse net;
  SECTION("a parameter") { net.unlisted.add(nn::Linear{4, 4}); }
  SECTION("a dropout") { net.unlisted.add(nn::Dropout{0.5}); }
  SECTION("a clone") { net.unlisted.add(net.listed); }
  optim::Sgd sgd(net.parameters());
  train_step(sgd, std::ref(net));
  train_step(sgd, std::ref(net));
  net.uses_unlisted = true;
  CHECK_THROWS_WITH(train_step(sgd, std::ref(net)), mentions("visit() leaves out"));
}

TEST_CASE("a plain Module that forgets a part is refused") {
  PlainModel model;
  const auto run = [&](const Tensor& x) { return model.run(x); };
  SECTION("a parameter, at the step") {
    model.left_out = GENERATE("head", "gain");
    if (GENERATE(false, true)) model.head = nn::clone(model.head);
    optim::Sgd sgd(model.parameters());
    CHECK_THROWS_WITH(train_step(sgd, run), mentions("no visit() and no optimizer lists it"));
  }
  SECTION("a dropout, where eval() would not reach it") {
    model.left_out = "drop";
    model.eval();
    CHECK_THROWS_WITH(run(ones({2, 4})), mentions("eval() would not reach it"));
    model.left_out = "";
    model.eval();
    check_equal(run(ones({2, 4})), run(ones({2, 4})));
  }
}

TEST_CASE("the clone of a plain Module runs in its own mode while another one evaluates") {
  PlainModel model;
  const PlainModel in_training = nn::clone(model);
  model.eval();
  const PlainModel evaluating = nn::clone(model);
  const Tensor x = ones({64, 4});
  check_equal(evaluating.run(x), model.run(x));
  CHECK(any(in_training.run(x) != model.run(x)).item<bool>());
}

TEST_CASE("a GAN trains each network with its own optimizer, frozen or not") {
  nn::Sequential generator{nn::Linear{4, 4}};
  Net critic;
  optim::Sgd generator_sgd(generator.parameters()), critic_sgd(critic.parameters());
  const bool freezes = GENERATE(false, true);
  for (int step = 0; step < 2; ++step) {
    nn::unfreeze(critic);
    CHECK(moves(critic.head.weight, critic_sgd,
                [&](const Tensor& x) { return critic(detach(generator(x))); }));
    if (freezes) nn::freeze(critic);
    CHECK(moves(generator.parameters()[0].tensor, generator_sgd,
                [&](const Tensor& x) { return critic(generator(x)); }));
  }
}

TEST_CASE("a target network or a teacher needs no optimizer") {
  PlainModel student;
  const Net original;
  Net teacher = GENERATE(true, false) ? nn::clone(original) : Net();
  optim::Sgd sgd(student.parameters());
  bool uses_no_grad = false;
  SECTION("under NoGrad") { uses_no_grad = true; }
  SECTION("frozen") { nn::freeze(teacher); }
  SECTION("in evaluation mode") { teacher.eval(); }
  const auto difference = [&](const Tensor& x) {
    const Tensor guess = student.run(x);
    std::optional<NoGrad> no_grad;
    if (uses_no_grad) no_grad.emplace();
    const Tensor target = teacher(x);
    no_grad.reset();
    return guess - target;
  };
  CHECK(moves(student.head.bias, sgd, difference));
  teacher = nn::clone(original);
  uses_no_grad = true;
  CHECK(moves(student.head.bias, sgd, difference));
}

TEST_CASE("a hypernetwork may compute a layer's weight") {
  nn::Linear layer{4, 1, {.bias = false}};
  if (GENERATE(false, true)) layer(ones({1, 4}));
  const Tensor w = parameter(ones({1, 4}));
  for (int step = 0; step < 2; ++step) {
    Tape tape;
    layer.weight = w * 2;
    check_equal(tape.gradients(sum(layer(ones({1, 4}))))[w], full({1, 4}, 2.0));
  }
  CHECK(layer.parameters().empty());
}
