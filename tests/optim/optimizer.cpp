#include <tapegrad/nn/linear.hpp>
#include <tapegrad/nn/walk.hpp>

#include <cmath>

#include "common.hpp"

using namespace tapegrad;
using namespace tapegrad::optim;
using namespace tapegrad::testing;

namespace {

// Divides each row's gradient by that row's running size.
struct RowScaledOptions {
  static constexpr auto rule = "RowScaled";
  double lr = 0.1;
};

struct RowScaled : Rule<RowScaledOptions> {
  using Rule::Rule;
  void update(const Update& u, const Options& options) override {
    Shape rows = u.parameter.shape();
    rows.back() = 1;
    Tensor& total = u.slot("total", rows);
    total = total + sum(abs(u.gradient), -1, true);
    assign(u.parameter, u.parameter - options.lr * u.gradient * u.step / total);
  }
};

// A small problem, always from the same start.
struct Training {
  explicit Training(const OptimizerFactory& make) : optimizer(make({{"a", a}, {"a/b", b}})) {}

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      optimizer->step([&] { return sum(square(sin(a * b) - 0.3)) + sum(square(a)); });
      optimizer->report(1);
    }
  }

  Tensor a = parameter(reshape(linspace(-1, 2, 6), {2, 3}));
  Tensor b = parameter(linspace(1, 2, 3));
  std::unique_ptr<Optimizer> optimizer;
};

Schedule restless_schedule() {
  Schedule schedule = warmup(2, cosine(12));
  schedule.plateau = {.factor = 0.5, .patience = 2, .cooldown = 1};
  return schedule;
}

void check_same_state(const TensorFile& actual, const TensorFile& expected) {
  CHECK(actual.metadata == expected.metadata);
  REQUIRE(actual.tensors.size() == expected.tensors.size());
  for (const NamedTensor& named : expected.tensors) {
    INFO(named.name);
    REQUIRE(actual.find(named.name) != nullptr);
    check_equal(*actual.find(named.name), named.tensor);
  }
}

}  // namespace

TEST_CASE("a weight listed twice is updated once") {
  const Tensor w = parameter(ones({1}));
  Sgd sgd({{"w", w}, {"tied", w}}, {.lr = 0.1});
  Tape tape;
  sgd.step(tape.gradients(sum(w)));
  check_close(w, tensor({0.9}), 1e-7);
  CHECK(sgd.states().size() == 1);
}

TEST_CASE("a weight without a gradient keeps its value and its state") {
  const Tensor a = parameter(ones({2})), b = parameter(ones({2})), twin = parameter(ones({2}));
  AdamW adam({{"a", a}, {"b", b}}), uninterrupted({{"twin", twin}});
  const auto step_all = [&] {
    adam.step([&] { return sum(a * a) + sum(b * b); });
    uninterrupted.step([&] { return sum(twin * twin); });
  };
  for (int step = 0; step < 3; ++step) step_all();
  adam.step([&] { return sum(a * a); });
  check_equal(b, twin);
  check_equal(adam.state("b").slot("m"), uninterrupted.state("twin").slot("m"));
  check_equal(adam.state("b").slot("v"), uninterrupted.state("twin").slot("v"));
  CHECK(adam.state("a").steps == 4);
  CHECK(adam.state("b").steps == 3);
  step_all();
  check_equal(b, twin);
}

TEST_CASE("a step that would change nothing is an error") {
  const Tensor w = parameter(ones({1})), other = parameter(ones({1}));
  Sgd sgd({{"w", w}});
  CHECK_THROWS_WITH(sgd.step([&] { return sum(other); }), mentions("none of its 1 parameters"));
  set_frozen(w, true);
  CHECK_THROWS_WITH(sgd.step(given({{w, ones({1})}})), mentions("frozen"));
  CHECK(sgd.steps() == 0);
  check_equal(w, ones({1}));
}

TEST_CASE("a step records nothing, and counts as a write in place") {
  for (const OptimizerFactory& make : {factory<Adam>(), factory<RowScaled>()}) {
    const Tensor w = parameter(ones({2}));
    const auto optimizer = make({{"w", w}});
    Tape tape;
    const Tensor loss = sum(w * w);
    optimizer->step(given({{w, 2 * w}}));
    for (const NamedTensor& slot : optimizer->state("w").slots) CHECK(!tape.tracks(slot.tensor));
    CHECK_THROWS_WITH(tape.gradients(loss), mentions("changed in place"));
  }
}

TEST_CASE("a gradient may share storage with a parameter") {
  const Tensor a = parameter(tensor({1., 2.})), b = parameter(tensor({10., 20.}));
  Sgd({{"a", a}, {"b", b}}, {.lr = 1}).step(given({{a, detach(b)}, {b, detach(a)}}));
  check_equal(a, tensor({-9., -18.}));
  check_equal(b, tensor({9., 18.}));
}

TEST_CASE("groups have their own options under one schedule") {
  const Tensor a = parameter(ones({1})), b = parameter(ones({1})), c = parameter(ones({1}));
  Sgd sgd({{"weight", a}, {"bias", b}}, {.lr = 0.5, .weight_decay = 1});
  CHECK(sgd.add_group({{"moved", b}, {"weight", c}}, {.lr = 0.25, .weight_decay = 0}) == 1);
  CHECK_THROWS_WITH(sgd.add_group({{"a", a}, {"x", ones({1})}}, {}), mentions("not a parameter"));
  sgd.set_schedule([](int64_t) { return 0.5; });
  sgd.step([&] { return sum(a + b + c); });
  CHECK(a.item<float>() == 0.5F);
  CHECK(b.item<float>() == 0.875F);
  CHECK(c.item<float>() == 0.875F);
  CHECK(sgd.state("bias").group == 1);
  CHECK(sgd.state("weight#2").parameter.is(c));

  sgd.set_lr(2, 1);
  CHECK(sgd.lr(0) == 0.25);
  CHECK(sgd.options(1).lr == 1);
  CHECK_THROWS_WITH(sgd.lr(2), mentions("no group 2"));
  CHECK_THROWS_WITH(sgd.state("moved"), mentions("\"weight\"; \"bias\""));
  CHECK_THROWS_WITH(sgd.state("bias").slot("m"), mentions("no slot \"m\""));
}

TEST_CASE("a new group inherits the options that are left out") {
  const NamedTensors all{{"w", parameter(ones({1}))}};
  AdamW adam(all, {.lr = 6e-4, .beta2 = 0.95, .amsgrad = true});
  adam.set_schedule([](int64_t) { return 0.5; });
  const AdamWOptions undecayed = adam.options(adam.add_group(all, {.weight_decay = 0}));
  CHECK(undecayed.lr == 3e-4);
  CHECK(undecayed.beta2 == 0.95);
  CHECK(undecayed.weight_decay == 0);
  CHECK(undecayed.amsgrad);

  // A value that is given counts, even if it is the rule's default.
  const OptionValues given =
      adam.option_values(adam.add_group(all, {.lr = 1e-3, .amsgrad = false}));
  CHECK(given == OptionValues{{"lr", 1e-3},
                              {"beta1", 0.9},
                              {"beta2", 0.95},
                              {"eps", 1e-8},
                              {"weight_decay", 1e-2},
                              {"amsgrad", 0}});
  CHECK(adam.options(adam.add_group(all, AdamWOptions{})).beta2 == 0.999);
  CHECK_THROWS_WITH(adam.add_group(all, {.momentum = 0.5}), mentions("does not have"));
  CHECK_THROWS_WITH(adam.add_group(all, {.beta1 = 2}), mentions("beta1"));
}

TEST_CASE("a schedule starts when attached, and a bad one stops the step") {
  Training training(factory<Sgd>({.lr = 0.5}));
  Optimizer& sgd = *training.optimizer;
  for (int phase = 0; phase < 2; ++phase) {
    training.run(3);
    sgd.set_schedule(exponential(0.5));
    CHECK(sgd.lr() == 0.5);
  }
  const Tensor before = clone(training.a);
  sgd.set_schedule([](int64_t) { return -1.0; });
  CHECK_THROWS_WITH(training.run(1), mentions("the schedule's factor"));
  sgd.set_schedule(one_cycle(10, {.cycle_momentum = true}));
  CHECK_THROWS_WITH(training.run(1), mentions("no momentum"));
  check_equal(training.a, before);
  CHECK(sgd.state("a").steps == 6);
}

TEST_CASE("a rule of one's own gets slots, step counts, groups and schedules") {
  const Tensor a = parameter(zeros({2, 2})), b = parameter(zeros({1}));
  RowScaled rule({{"a", a}}, {.lr = 1});
  rule.add_group({{"b", b}}, {.lr = 8});
  rule.set_schedule(exponential(0.5));
  const Gradients gradients = given({{a, tensor({{1., 3.}, {-1., 1.}})}, {b, ones({1})}});
  rule.step(gradients);
  rule.step(gradients);
  check_equal(a, -1.5 * tensor({{0.25, 0.75}, {-0.5, 0.5}}));
  check_equal(b, tensor({-12.}));
  check_equal(rule.state("a").slot("total"), tensor({{8.}, {4.}}));
}

TEST_CASE("slots follow a parameter into another dtype") {
  nn::Linear layer{2, 1};
  Momentum momentum(layer.parameters(), {.lr = 1, .momentum = 0.5});
  const Gradients stale = given({{layer.weight, ones({1, 2})}});
  momentum.step(stale);
  nn::to(layer, DType::f64);
  CHECK_THROWS_WITH(momentum.step(stale), mentions("gradient f32 [1, 2] does not match"));
  momentum.step([&] { return sum(layer.weight); });
  check_equal(momentum.state("weight").slot("v"), full({1, 2}, -1.5, DType::f64));
}

TEST_CASE("a parameter that nothing lists is refused") {
  const nn::Linear layer{2, 1};
  const Tensor stray = parameter(ones({7})), own = parameter(ones({1}));
  const auto step = [&](const NamedTensors& parameters) {
    Sgd(parameters).step([&] { return sum(layer.weight) + sum(stray) + sum(own); });
  };
  CHECK_NOTHROW(step({{"own", own}}));
  CHECK_THROWS_WITH(step(layer.parameters()), mentions("a parameter [7]"));
  const Sgd second_optimizer({{"stray", stray}});
  CHECK_NOTHROW(step(layer.parameters()));
}

TEST_CASE("five steps, save, load, five steps are ten steps") {
  const TemporaryFolder folder;
  for (const OptimizerFactory& make :
       {factory<Sgd>(), factory<Momentum>(), factory<AdaGrad>(), factory<RmsProp>(),
        factory<AdaDelta>(), factory<Adam>({.amsgrad = true}), factory<AdamW>(), factory<Lion>(),
        factory<Lbfgs>({.history = 3}), factory<RowScaled>()}) {
    for (const bool loads_first : {false, true}) {
      Training whole(make), resumed(make);
      INFO(whole.optimizer->name());
      whole.optimizer->set_schedule(restless_schedule());
      whole.optimizer->set_lr(0.03);
      whole.run(5);
      save(*whole.optimizer, folder / "state");
      assign(resumed.a, whole.a);
      assign(resumed.b, whole.b);
      if (loads_first) load(*resumed.optimizer, folder / "state");
      resumed.optimizer->set_schedule(restless_schedule());
      if (!loads_first) load(*resumed.optimizer, folder / "state");

      whole.run(5);
      resumed.run(5);
      check_equal(resumed.a, whole.a);
      check_equal(resumed.b, whole.b);
      check_same_state(resumed.optimizer->export_state(), whole.optimizer->export_state());
    }
  }
}

TEST_CASE("exported state is a copy, and may lie among other tensors") {
  Training training(factory<Adam>());
  training.run(1);
  const Tensor m = clone(training.optimizer->state("a").slot("m"));
  TensorFile file = training.optimizer->export_state("critic");
  file.tensors.push_back({"critical", ones({1})});
  for (int round = 0; round < 2; ++round) {
    training.run(1);
    training.optimizer->import_state(file, "critic");
    check_equal(training.optimizer->state("a").slot("m"), m);
  }
  CHECK_THROWS_WITH(training.optimizer->import_state(file), mentions("no saved state"));
}

TEST_CASE("state that does not fit is refused, and changes nothing") {
  Training source(factory<Adam>()), target(factory<Adam>());
  source.run(2);
  target.run(1);
  const TensorFile before = target.optimizer->export_state();
  const auto check_refused = [&](const TensorFile& file, const std::string& cause) {
    CHECK_THROWS_WITH(target.optimizer->import_state(file), mentions(cause));
    check_same_state(target.optimizer->export_state(), before);
  };
  const auto with = [&](const std::string& name, const Tensor& value) {
    TensorFile file = source.optimizer->export_state();
    std::erase_if(file.tensors, [&](const NamedTensor& t) { return t.name == name; });
    if (value.defined()) file.tensors.push_back({name, value});
    return file;
  };
  check_refused(Training(factory<AdamW>()).optimizer->export_state(), "that of AdamW");
  check_refused({source.optimizer->export_state().tensors}, "lacks the metadata");
  check_refused(Adam({{"a", source.a}}).export_state(), "a/b\" is missing");
  check_refused(Adam({{"a", source.a}, {"a/b", parameter(ones({1}))}}).export_state(),
                "holds [1], not [3]");
  check_refused(with("optimizer/slots/a/v", ones({4})), "slots/a/v\" is f32 [4]");
  check_refused(with("optimizer/slots/a/v", {}), "has 1 of 2 slots");
  check_refused(with("optimizer/steps/c", full({}, 1)), "steps/c\" is extra");
  check_refused(with("optimizer/steps/a", full({}, -1)), "cannot be -1");
  check_refused(with("optimizer/steps", full({}, 0.5)), "is f32 [], not i64 []");
  check_refused(with("optimizer/lr/0", full({}, NAN)), "cannot be nan");
}

namespace {

struct PreconditionedOptions {
  static constexpr auto rule = "Preconditioned";
  double lr = 1;
};

// It keeps the sum of g·gᵀ, as Shampoo does, and momentum in one pass with the weight.
struct Preconditioned : Rule<PreconditionedOptions> {
  using Rule::Rule;
  void update(const Update& u, const Options& options) override {
    Tensor& left = u.slot("left", {u.parameter.size(0), u.parameter.size(0)});
    left = left + linear(u.gradient, u.gradient);
    fuse([&](auto w, auto m, auto g) {
      m = 0.5 * m + g;
      return std::tuple(w - options.lr * m, m);
    }).in_place(u.parameter, u.slot("m"), matmul(left, u.gradient));
  }
};

}  // namespace

TEST_CASE("a rule may keep a slot of any shape, and update with a formula") {
  const Tensor w = parameter(zeros({2, 3})), g = tensor({{1., 0., 0.}, {0., 2., 0.}});
  Preconditioned first({{"w", w}}), resumed({{"w", w}});
  first.step(given({{w, g}}));
  resumed.import_state(first.export_state());
  resumed.step(given({{w, g}}));
  check_equal(resumed.state("w").slot("left"), tensor({{2., 0.}, {0., 8.}}));
  check_equal(w, tensor({{-3.5, 0., 0.}, {0., -28., 0.}}));
}
