#include <tapegrad/nn.hpp>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("loading restores a model's outputs and keeps the identity of its parameters") {
  const TemporaryFolder folder;
  const nn::Sequential saved{nn::Linear{3, 4}, nn::Tanh{}, nn::Linear{4, 2}};
  nn::save(saved, folder / "model");
  nn::Sequential loaded{nn::Linear{3, 4}, nn::Tanh{}, nn::Linear{4, 2}};
  const Tensor handle = loaded.parameters()[0].tensor;
  nn::load(loaded, folder / "model");
  const Tensor x = randn({5, 3});
  check_equal(loaded(x), saved(x));
  check_equal(handle, saved.parameters()[0].tensor);
}

TEST_CASE("weights that do not fit are all listed, and the model is unchanged") {
  nn::Sequential model{nn::Linear{2, 2}, nn::Linear{2, 2}};
  const Tensor before = clone(model.parameters()[0].tensor);
  const NamedTensors state{{"0.weight", zeros({2, 2})},
                           {"0.bias", zeros({3})},
                           {"1.weight", zeros({2, 2})},
                           {"2.bias", zeros({2})}};
  CHECK_THROWS_WITH(
      nn::load_state(model, state),
      mentions("0.bias is [3], not [2]; 1.bias is missing; 2.bias is not in the model"));
  check_equal(model.parameters()[0].tensor, before);
}

TEST_CASE("tied weights load from one of their names, and refuse two different values") {
  nn::Sequential model;
  const Tensor tied = model.add(nn::Linear{2, 2, {.bias = false}}).weight;
  model.add(nn::Linear{2, 2, {.bias = false}}).weight = tied;
  nn::load_state(model, {{"1.weight", eye(2, DType::f64)}});
  check_equal(tied, eye(2));
  CHECK_THROWS_WITH(nn::load_state(model, {{"0.weight", eye(2)}, {"1.weight", ones({2, 2})}}),
                    mentions("tied"));
}

TEST_CASE("a tied weight is saved once, and loads into tied and untied models") {
  const auto make = [](bool is_tied) {
    nn::Sequential model;
    const Tensor first = model.add(nn::Linear{2, 2, {.bias = false}}).weight;
    nn::Linear& second = model.add(nn::Linear{2, 2, {.bias = false}});
    if (is_tied) second.weight = first;
    return model;
  };
  const TemporaryFolder folder;
  const nn::Sequential saved = make(true);
  nn::save(saved, folder / "model");
  const TensorFile file = load_safetensors(folder / "model");
  CHECK(file.tensors.size() == 1);
  CHECK(file.metadata == Metadata{{"1.weight", "0.weight"}});
  for (const bool is_tied : {true, false}) {
    nn::Sequential loaded = make(is_tied);
    nn::load(loaded, folder / "model");
    check_equal(loaded(eye(2)), saved(eye(2)));
  }
}

TEST_CASE("weights may lack batch norm's count, but not its statistics") {
  nn::Sequential model;
  const nn::BatchNorm2d& norm = model.add(nn::BatchNorm2d{2, {.affine = false}});
  nn::load_state(model, {{"0.running_mean", ones({2})}, {"0.running_var", ones({2})}});
  check_equal(norm.running_mean, ones({2}));
  CHECK(norm.num_batches_tracked.item<int>() == 0);
  CHECK_THROWS_WITH(nn::load_state(model, {{"0.running_mean", ones({2})}}),
                    mentions("0.running_var is missing"));
}
