#include <tapegrad/tapegrad.hpp>

#include <latch>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("two threads evaluate a model that is in training mode, and leave it unchanged") {
  nn::Sequential model{nn::Linear{2, 8}, nn::BatchNorm1d{8}, nn::Dropout{0.5}, nn::Linear{8, 1}};
  const data::Dataset samples(randn({32, 2}), randn({32, 1}));
  nn::Sequential fixed = nn::clone(model);
  fixed.eval();
  const auto expected = mse_loss(fixed(samples.all().inputs), samples.targets()).item<double>();

  // The second call begins during the first, and runs the model after the first has returned.
  std::latch first_began(1), second_began(1), first_ended(1);
  const auto loss_when = [&](std::latch& began, std::latch& go_on) {
    const Step step = [&](const data::Batch& batch) {
      began.count_down();
      go_on.wait();
      return mse_loss(model(batch.inputs), batch.targets);
    };
    return evaluate(model, step, samples).loss;
  };
  double second_loss = 0;
  std::thread second([&] {
    first_began.wait();
    second_loss = loss_when(second_began, first_ended);
  });
  const double first_loss = loss_when(first_began, second_began);
  first_ended.count_down();
  second.join();

  CHECK(first_loss == expected);
  CHECK(second_loss == expected);
  CHECK(model[1].is_training());
  const NamedTensors found = model.state(), wanted = fixed.state();
  for (size_t i = 0; i < found.size(); ++i) check_equal(found[i].tensor, wanted[i].tensor);
}
