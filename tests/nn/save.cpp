#include <tapegrad/nn.hpp>
#include <tapegrad/tensor/files.hpp>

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

TEST_CASE("a load that is not strict takes what fits, and reports the rest") {
  nn::Sequential model{nn::Linear{2, 2}, nn::Linear{2, 3}};
  const NamedTensors before = nn::clone(model).state();
  const NamedTensors state{{"0.weight", eye(2)},
                           {"1.weight", zeros({5, 2})},
                           {"1.bias", zeros({5})},
                           {"2.bias", zeros({2})}};
  const nn::LoadResult skipped = nn::load_state(model, state, {.strict = false});
  using Names = std::vector<std::string>;
  CHECK(skipped.missing_keys == Names{"0.bias"});
  CHECK(skipped.unexpected_keys == Names{"2.bias"});
  CHECK(skipped.mismatched_keys == Names{"1.weight", "1.bias"});
  check_equal(model.state()[0].tensor, eye(2));
  for (size_t i = 1; i < 4; ++i) check_equal(model.state()[i].tensor, before[i].tensor);

  CHECK_THROWS_WITH(nn::load_state(model, {{"module.0.weight", eye(2)}}, {.strict = false}),
                    mentions("module.0.weight is not in the model"));
  const TensorFile complex{.tensors = state, .unsupported = {{"0.bias", "C64"}}};
  CHECK_THROWS_WITH(nn::load(model, complex, {.strict = false}), mentions("unsupported type C64"));
}

TEST_CASE("renaming covers the names of tied weights, drops tensors, and refuses a clash") {
  nn::Sequential model{nn::Linear{2, 2, {.bias = false}}, nn::Linear{2, 2, {.bias = false}}};
  const TensorFile file{.tensors = {{"net.0.weight", eye(2)}, {"mask", ones({2})}},
                        .metadata = {{"net.1.weight", "net.0.weight"}},
                        .unsupported = {{"freqs", "C64"}}};
  nn::load(model, file, {.rename = [](const std::string& name) {
             return name.starts_with("net.") ? name.substr(4) : "";
           }});
  check_equal(model(eye(2)), eye(2));
  CHECK_THROWS_WITH(
      nn::load(model, file, {.rename = [](const std::string&) { return "0.weight"; }}),
      mentions("both be loaded as \"0.weight\""));
}

TEST_CASE("weights load from shards, by their index or their folder") {
  const TemporaryFolder folder;
  nn::Linear model{2, 2};
  CHECK_THROWS_WITH(nn::load(model, folder.path()), mentions("a folder without model.safetensors"));
  save_safetensors({{{"weight", eye(2)}}}, folder / "1.safetensors");
  save_safetensors({{{"bias", ones({2})}}}, folder / "2.safetensors");
  const auto index = folder / "model.safetensors.index.json";
  const auto load_with = [&](std::string_view entries) {
    write_file(index,
               fmt::format(R"({{"weight_map": {{"weight": "1.safetensors", {}}}}})", entries));
    nn::load(model, index);
  };
  CHECK_THROWS_WITH(load_with(R"("bias": "1.safetensors")"), mentions("\"bias\" is missing from"));
  CHECK_THROWS_WITH(load_with(R"("other": "2.safetensors")"), mentions("does not list \"bias\""));
  CHECK_THROWS_WITH(load_with(R"("bias": "3.safetensors")"), mentions("3.safetensors"));
  CHECK_THROWS_WITH(load_with(R"("bias": "a/2.safetensors")"), mentions("the same folder"));
  CHECK_THROWS_WITH(load_with(R"("bias": 2)"), mentions("not an index"));
  load_with(R"("bias": "2.safetensors")");
  check_equal(model(zeros({2})), ones({2}));
  CHECK(load_weights(folder.path()).tensors.size() == 2);
}

TEST_CASE("weights load from .npz files, on the disk and in memory") {
  const auto path = test_file("reference/formats/deflated.npz");
  const NamedTensors arrays = load_npz(path);
  for (const TensorFile& file : {load_weights(path), parse_weights(read_file(path), "bytes")}) {
    REQUIRE(file.tensors.size() == arrays.size());
    for (const auto& [name, array] : arrays) check_equal(*file.find(name), array);
  }
}
