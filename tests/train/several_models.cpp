#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>
#include <tapegrad/train/save_all.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

struct Run {
  explicit Run(int64_t outputs = 1) : second(3, outputs) {}

  double step() {
    const double loss = adam.step([&] { return sum(square(second(first(eye(2))) * gain - 1)); });
    average.update();
    return loss;
  }
  std::vector<SavedPart> parts() {
    return {
        {"first", first}, {"gain", gain}, {"second", second}, {"adam", adam}, {"mean", average}};
  }

  nn::Linear first{2, 3}, second;
  Tensor gain = parameter(randn({}));
  optim::Adam adam{optim::chain({first.parameters(), second.parameters(), {{"gain", gain}}})};
  optim::WeightAverage average{first.parameters()};
};

}  // namespace

TEST_CASE("several models and optimizers resume from one file, bit for bit") {
  const TemporaryFolder folder;
  Run run, resumed;
  CHECK(run.adam.states().size() == 5);
  run.step();
  save_all(run.parts(), folder / "run", {{"epoch", "1"}});
  CHECK(load_all(resumed.parts(), folder / "run").at("epoch") == "1");
  for (int i = 0; i < 3; ++i) CHECK(resumed.step() == run.step());
  check_equal(resumed.average.averages()[0].tensor, run.average.averages()[0].tensor);

  Run wider(2);
  const Tensor weight = clone(wider.first.weight), gain = clone(wider.gain);
  CHECK_THROWS_WITH(load_all(wider.parts(), folder / "run"), mentions("\"second\" in"));
  check_equal(wider.first.weight, weight);
  check_equal(wider.gain, gain);
  load_all({{"gain", wider.gain}}, folder / "run");
  check_equal(wider.gain, *load_safetensors(folder / "run").find("gain"));
  CHECK_THROWS_WITH(save_all({{"a", run.first}, {"a", run.second}}, folder / "run"),
                    mentions("a name of its own"));
}

TEST_CASE("soft_update moves each tensor once, and copies counters") {
  const Tensor tied = zeros({2}), count = zeros({}, DType::i64), from = full({2}, 8.0F);
  const NamedTensors target{{"a", tied}, {"b", tied}, {"count", count}};
  const NamedTensors source{{"a", from}, {"b", from}, {"count", full({}, 3, DType::i64)}};
  optim::soft_update(target, source, 0.25);
  check_equal(tied, full({2}, 2.0F));
  CHECK(count.item<int>() == 3);
  assign(tied, 1e30);
  optim::soft_update(target, source, 1);
  check_equal(tied, from);
  CHECK_THROWS_WITH(optim::soft_update({{"a", tied}}, {{"b", from}}, 0.5), mentions("\"b\""));
  CHECK_THROWS_WITH(optim::soft_update(target, source, 2), mentions("tau"));
}
