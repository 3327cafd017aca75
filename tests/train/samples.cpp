#include <set>

#include "train/fixtures.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

/// Inputs 1 to 5 with the targets 2x, except where "known" is false and the target is wrong.
data::Dataset partly_known(const Tensor& known = tensor({1, 0, 1, 1, 1}) == 1) {
  const Tensor x = reshape(arange(1, 6, DType::f32), {5, 1});
  const Tensor targets = tensor({{2.}, {99}, {6}, {8}, {10}});
  return data::Dataset::from_tensors(
      {x, targets, {{"known", unsqueeze(known, 1)}, {"id", arange(5, DType::u8)}}});
}

Step masked_step(const nn::Layer& model) {
  return [&model](const data::Batch& batch) {
    return weighted_mean(square(model(batch.inputs) - batch.targets), batch["known"]);
  };
}

data::Dataset with_noise(const data::Dataset& samples) {
  return samples.map_inputs([](const Tensor& x) { return x + rand({1}); });
}

Tensor inputs_of_epoch(data::DataLoader& loader, data::Shard shard = {}) {
  std::vector<Tensor> inputs;
  for (auto batch = loader.begin(shard); batch != loader.end(); ++batch)
    inputs.push_back(batch->inputs);
  return cat(inputs);
}

}  // namespace

TEST_CASE("extras keep their dtypes and their samples") {
  const data::Dataset given = partly_known().subset({4, 1, 2});
  const data::Dataset mapped = given.map([](data::Sample sample) { return sample; });
  data::DataLoader loader(GENERATE(true, false) ? given : mapped, {.shuffle = true});
  const data::Batch batch = *loader.begin();
  check_equal(batch["id"], to(flatten(batch.inputs) - 1, DType::u8));
  check_equal(batch["known"], batch.targets != 99);
  CHECK_THROWS_WITH(batch["mask"], mentions("\"known\", \"id\""));
  for (const auto& [inputs, targets] : loader) CHECK(inputs.shape() == targets.shape());
  auto [inputs, targets] = given.all();
  check_equal(inputs, tensor({{5.}, {2}, {3}}));

  const Tensor two = zeros({2});
  CHECK_THROWS_WITH(data::Dataset::from_tensors({two, two, {{"mask", zeros({3})}}}),
                    mentions("mask [3]"));
  CHECK_THROWS_WITH(data::Dataset::from_tensors({two, two, {{"a", two}, {"a", two}}}),
                    mentions("two extras"));
}

TEST_CASE("bytes that are not pixels stay bytes") {
  const Tensor bytes = tensor({{0, 255}, {51, 7}}, DType::u8);
  const data::Dataset raw = data::Dataset(bytes, arange(2)).with_raw_bytes();
  check_equal(raw.all().inputs, bytes);
  check_equal(raw.first(2).map_inputs([](const Tensor& x) { return x; }).all().inputs, bytes);
}

TEST_CASE("extras reach fit, evaluate and predict") {
  Slope model;
  CHECK(evaluate(model, masked_step(model), partly_known()).loss == (4 + 36 + 64 + 100) / 4.);
  optim::Sgd sgd(model.parameters(), {.lr = 0.02});
  data::DataLoader loader(partly_known(), {.batch_size = 2});
  fit(model, masked_step(model), sgd, loader, {.epochs = 20, .quiet = true});
  check_close(model.w, tensor({2.}), 1e-5);

  const auto unlabelled =
      data::Dataset::from_tensors({.inputs = ones({2}), .extras = {{"shift", arange(2)}}});
  const auto shifted = [&](const data::Batch& batch) {
    return model(batch.inputs) + batch["shift"];
  };
  check_close(predict(model, shifted, unlabelled), tensor({2., 3}), 1e-5);
}

TEST_CASE("a lone last sample brings its extras into the batch before it") {
  nn::BatchNorm1d norm{1};
  optim::Sgd sgd(norm.parameters());
  data::DataLoader loader(partly_known(), {.batch_size = 2});
  Tensor last_ids;
  const Step step = [&](const data::Batch& batch) {
    last_ids = batch["id"];
    return masked_step(norm)(batch);
  };
  fit(norm, step, sgd, loader, {.quiet = true});
  check_equal(last_ids, tensor({2, 3, 4}, DType::u8));
}

TEST_CASE("a checkpoint is refused once an extra has changed") {
  const TemporaryFolder folder;
  const auto run = [&](const data::Dataset& samples) {
    Slope model;
    optim::Sgd sgd(model.parameters());
    data::DataLoader loader(samples);
    fit(model, masked_step(model), sgd, loader,
        {.checkpoint = {.path = folder / "checkpoint"}, .quiet = true});
  };
  run(partly_known());
  run(partly_known());
  CHECK_THROWS_WITH(run(partly_known(ones({5}) == 1)),
                    mentions("the training values of \"known\" have changed"));
}

TEST_CASE("each sample draws anew in each epoch, however the work is divided") {
  const data::Dataset noise =
      with_noise(data::Dataset(zeros({1, 1}), zeros({1}))).subset(std::vector<int64_t>(6, 0));
  const RandomState before = random_state();
  data::DataLoader loader(noise, {.batch_size = 6, .seed = 3});
  const Tensor first = inputs_of_epoch(loader), second = inputs_of_epoch(loader);
  const std::vector<float> draws = cat({first, second}).to_vector<float>();
  CHECK(std::set(draws.begin(), draws.end()).size() == 12);

  data::DataLoader workers(noise, {.batch_size = 1, .seed = 3, .workers = 3});
  check_equal(inputs_of_epoch(workers), first);
  loader.seek({.seed = 3, .epoch = 1});
  check_equal(inputs_of_epoch(loader, {.index = 1, .count = 2}), slice(second, 0, 3, 6));
  loader.seek({.seed = 3, .epoch = 1, .sample = 4});
  check_equal(inputs_of_epoch(loader), slice(second, 0, 4, 6));

  const Slope model;
  const auto inputs = [](const data::Batch& batch) { return batch.inputs; };
  check_equal(predict(model, inputs, noise), predict(model, inputs, noise));
  CHECK(random_state() == before);
}

TEST_CASE("a run on randomly changed samples resumes bit for bit") {
  const TemporaryFolder folder;
  const auto run = [&](const std::string& name, uint64_t seed, int64_t last_step) {
    manual_seed(seed);
    Slope model;
    optim::Sgd sgd(model.parameters(), {.lr = 1e-3});
    data::DataLoader loader(with_noise(line(10, 2)), {.batch_size = 3, .workers = 2});
    const History history =
        fit(model, mse_loss, sgd, loader,
            {.epochs = 3,
             .validation_split = 0.2,
             .checkpoint = {.path = folder / name},
             .stop_when = [&](const StepRecord& step) { return step.step == last_step; },
             .quiet = true});
    return std::pair(model.w.item<float>(), history.epochs.back().validation.loss);
  };
  run("stopped", 1, 4);
  CHECK(run("stopped", 2, 0) == run("whole", 1, 0));
}
