#include <tapegrad/nn.hpp>

#include <cmath>
#include <thread>

#include "support/testing.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

namespace {

nn::Sequential small_cnn() {
  return {nn::Conv2d{2, 4, 3, {.padding = 1}}, nn::BatchNorm2d{4}, nn::ReLU{}, nn::MaxPool2d{2}};
}

double deviation(const Tensor& x) { return std::sqrt(mean(square(x)).item<double>()); }

double largest_magnitude(const Tensor& x) { return std::ranges::max(abs(x).to_vector<double>()); }

}  // namespace

TEST_CASE("errors of convolution name the op, the layer and the values") {
  const nn::Sequential cnn = small_cnn();
  CHECK_THROWS_WITH(cnn(ones({8, 3, 5, 5})),
                    "conv2d (0): input [8, 3, 5, 5] does not match weight [4, 2, 3, 3], which "
                    "takes 2 channels");
  CHECK_THROWS_WITH(cnn(ones({8, 50})),
                    "conv2d (0): input [8, 50] must be [N, C, H, W] or [C, H, W]");
  CHECK_THROWS_WITH(cnn(ones({8, 2, 1, 1})),
                    "max_pool2d (3): a window that spans 2 does not fit in an input of size 1 with "
                    "padding 0");
  CHECK_THROWS_WITH(cnn(ones({1, 2, 4, 4}, DType::f64)), mentions("dtypes differ: f64"));
  CHECK_THROWS_WITH(cnn(ones({1, 2, 4, 4}, DType::u8)), mentions("needs f32 or f64"));
  CHECK_THROWS_WITH(cnn(ones({1, 2, 0, 4})), mentions("empty only along its batch axis"));

  const Tensor x = ones({1, 2, 4, 4}), w = ones({2, 2, 3, 3});
  CHECK_THROWS_WITH(conv2d(x, w, ones({3})), "conv2d: bias [3] does not match weight [2, 2, 3, 3]");
  CHECK_THROWS_WITH(conv2d(x, w, {}, {.stride = 0}),
                    "conv2d: stride must be between 1 and 2^30, not 0");
  CHECK_THROWS_WITH(conv2d(x, w, {}, {.padding = INT64_MAX}), mentions("padding must be between"));
  CHECK_THROWS_AS(conv2d(x, w, {}, {.padding = 1 << 30}), Error);
  CHECK_THROWS_WITH(conv2d(x, w, {}, {.groups = 0}), mentions("cannot be split into 0 groups"));
  CHECK_THROWS_WITH(conv1d(ones({1, 2, 4}), w), mentions("must have 3 axes"));
  CHECK_THROWS_WITH(conv_transpose2d(x, w, {}, {.output_padding = 1}),
                    mentions("output_padding 1"));
  CHECK_THROWS_WITH(conv_transpose2d(x, w, {}, {.padding = 3}), mentions("leaves no output"));
  CHECK_THROWS_WITH(nn::Conv2d(3, 4, 3, {.groups = 2}), mentions("multiples of groups = 2"));
  CHECK_THROWS_WITH(nn::Conv1d(3, 4, 0), mentions("Conv1d: the kernel size must be"));
}

TEST_CASE("pooling and norms refuse bad settings") {
  const Tensor x = ones({2, 4, 4, 4});
  CHECK_THROWS_WITH(max_pool2d(x, 2, {.padding = 2}), mentions("at most half the kernel size 2"));
  CHECK_THROWS_WITH(adaptive_avg_pool2d(x, 0), mentions("between 1 and 2^24, not 0"));
  CHECK_THROWS_WITH(interpolate(x, {}), "interpolate: give either size or scale_factor");
  CHECK_THROWS_WITH(interpolate(x, {.scale_factor = 1e30}), mentions("between 1 and 2^24"));
  CHECK_THROWS_WITH(interpolate(x, {.scale_factor = NAN}), mentions("between 1 and 2^24"));
  CHECK_THROWS_WITH(interpolate(x, {.size = 8, .align_corners = true}), mentions("bilinear"));
  CHECK_THROWS_WITH(nn::BatchNorm2d{3}(x), "batch_norm: input [2, 4, 4, 4] must be [N, 3, H, W]");
  CHECK_THROWS_WITH(nn::BatchNorm1d{4}(x), mentions("must be [N, 4] or [N, 4, L]"));
  CHECK_THROWS_WITH(batch_norm(x, {}, {}), mentions("give both running_mean and running_var"));
  CHECK_THROWS_WITH(group_norm(x, 3), mentions("cannot be split into 3 groups"));
  CHECK_THROWS_WITH(nn::GroupNorm(2, 6)(x),
                    "group_norm: input [2, 4, 4, 4] does not match weight [6]");
}

TEST_CASE("NaN passes through max-pool from any place in the window") {
  for_each_instruction_set([] {
    const Tensor x = reshape(where(eye(4) > 0, NAN, randn({4, 4})), {4, 2, 2});
    check_close(max_pool2d(x, 2), full({4, 1, 1}, NAN), 0);
  });
}

TEST_CASE("a window of minus infinity still passes its gradient on") {
  const auto pooled = [](const Tensor& x) { return sum(max_pool1d(x, 3, {.padding = 1})); };
  check_equal(grad(pooled)(full({1, 2}, -INFINITY)), tensor({{1.0, 0.0}}));
}

TEST_CASE("an empty batch passes through, with gradients of zero") {
  nn::Sequential cnn = small_cnn();
  cnn.add(nn::GroupNorm{2, 4});
  cnn.add(nn::ConvTranspose2d{4, 2, 2});
  cnn.add(nn::AvgPool2d{2});
  Tape tape;
  const Tensor y = cnn(zeros({0, 2, 6, 6}));
  CHECK(y.shape() == Shape{0, 2, 2, 2});
  const Gradients gradients = tape.gradients(sum(y));
  for (const NamedTensor& parameter : cnn.parameters())
    check_equal(gradients[parameter.tensor], zeros_like(parameter.tensor));
}

TEST_CASE("a bias is trained although its weight is frozen") {
  const nn::Conv2d conv{1, 2, 2};
  set_frozen(conv.weight, true);
  Tape tape;
  check_equal(tape.gradients(sum(conv(ones({3, 1, 3, 3}))))[conv.bias], full({2}, 12.0));
}

TEST_CASE("batch norm refuses one value a channel before its statistics change") {
  nn::BatchNorm1d norm{3};
  CHECK_THROWS_WITH(norm(ones({1, 3})), mentions("more than one value a channel"));
  check_equal(norm.running_mean, zeros({3}));
  check_equal(norm.running_var, ones({3}));
  CHECK(norm.num_batches_tracked.item<int>() == 0);
  norm.eval();
  check_close(norm(ones({1, 3})), full({1, 3}, 1 / std::sqrt(1 + 1e-5)), 1e-7);
}

TEST_CASE("a later batch does not spoil the gradient of an evaluation") {
  nn::BatchNorm1d norm{2, {.eps = 0}};
  norm.eval();
  Tape tape;
  const Tensor loss = sum(norm(tensor({{1.0, 2.0}})));
  norm.train();
  norm(randn({4, 2}));
  check_equal(tape.gradients(loss)[norm.weight], tensor({1.0, 2.0}));
}

TEST_CASE("batch norm moves with its statistics, and a clone has its own") {
  nn::BatchNorm1d first{1};
  first(tensor({{1.0}, {3.0}}));
  const nn::BatchNorm1d moved = std::move(first), copy = nn::clone(moved);
  copy(tensor({{1.0}, {3.0}}));
  check_close(moved.running_mean, tensor({0.2}), 1e-7);
  check_close(copy.running_mean, tensor({0.38}), 1e-7);
  CHECK(moved.num_batches_tracked.item<int>() == 1);
  CHECK(copy.num_batches_tracked.item<int>() == 2);
}

TEST_CASE("eight threads train and infer on one model with batch norm") {
  constexpr int threads = 8, steps = 10;
  manual_seed(0);
  const nn::Sequential shared = small_cnn(), alone = nn::clone(shared);
  const Tensor x = randn({4, 2, 6, 6});
  const auto work = [&x](const nn::Sequential& cnn) {
    const NamedTensors state = cnn.state();
    Tensor gradient;
    for (int step = 0; step < steps; ++step) {
      cnn(x);
      batch_norm(ones({1, 4}), state[4].tensor, state[5].tensor);  // reads as evaluation does
      Tape tape;
      gradient = tape.gradients(sum(square(cnn(x))))[state[0].tensor];
    }
    return gradient;
  };

  std::vector<Tensor> gradients(threads);
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (Tensor& gradient : gradients) workers.emplace_back([&] { gradient = work(shared); });
  for (std::thread& worker : workers) worker.join();

  // Every batch is the same, so any order of updates gives the same statistics, unless one is lost.
  for (const Tensor& gradient : gradients) check_equal(gradient, work(alone));
  const NamedTensors found = shared.state(), expected = alone.state();
  for (size_t i = 0; i < found.size(); ++i) check_equal(found[i].tensor, expected[i].tensor);
  CHECK(found[6].tensor.item<int>() == 2 * threads * steps);
}

TEST_CASE("convolutions start within PyTorch's bounds") {
  manual_seed(0);
  const nn::Conv2d conv{8, 64, 3, {.groups = 2}};
  const nn::ConvTranspose2d transposed{64, 4, 3};
  for (const Tensor& weight : {conv.weight, transposed.weight}) {
    CHECK(largest_magnitude(weight) <= 1.0 / 6);
    CHECK(largest_magnitude(weight) > 0.99 / 6);
  }
}

TEST_CASE("initialisers give the spread of their formulas, in place") {
  manual_seed(0);
  const Tensor w = parameter(zeros({200, 50, 2, 2}));  // fan-in 200, fan-out 800
  const auto check_spread = [&](double variance, bool is_uniform) {
    CHECK(std::abs(deviation(w) / std::sqrt(variance) - 1) < 0.02);
    CHECK((largest_magnitude(w) < 1.001 * std::sqrt(3 * variance)) == is_uniform);
  };
  nn::init::xavier_uniform(w, 2);
  check_spread(4 * 2.0 / 1000, true);
  nn::init::xavier_normal(w);
  check_spread(2.0 / 1000, false);
  nn::init::kaiming_uniform(w);
  check_spread(2.0 / 200, true);
  nn::init::kaiming_normal(w, {.negative_slope = 0.5, .mode = nn::init::Fan::out});
  check_spread(2 / 1.25 / 800, false);

  nn::init::uniform(w, 2, 4);
  CHECK(largest_magnitude(w - 3) <= 1);
  nn::init::normal(w, 5, 0.5);
  CHECK(std::abs(deviation(w - 5) - 0.5) < 0.01);
  nn::init::ones(w);
  check_equal(w, ones(w.shape()));
  CHECK(is_parameter(w));

  const Tensor bias = zeros({3});
  CHECK_THROWS_WITH(nn::init::xavier_normal(bias), mentions("at least two axes, not [3]"));
  CHECK_THROWS_WITH(nn::init::uniform(w, 1, 0), mentions("not a finite range"));
  CHECK_THROWS_WITH(nn::init::normal(w, 0, -1), mentions("std at least 0"));
}

TEST_CASE("orthogonal gives orthonormal rows or columns") {
  manual_seed(0);
  for (const Shape& shape : {Shape{7, 3, 5}, Shape{40, 9}, Shape{65, 65}, Shape{1, 1}}) {
    const Tensor w = zeros(shape, DType::f64);
    nn::init::orthogonal(w, 3);
    Tensor rows = flatten(w, 1);
    if (rows.size(0) > rows.size(1)) rows = transpose(rows, 0, 1);
    check_close(linear(rows, rows), 9 * eye(rows.size(0)), 1e-13);
  }
}

TEST_CASE("a norm's weight and bias may be computed") {
  const Tensor x = randn({3, 4, 2}, DType::f64);
  gradcheck([&](const Tensor& w) { return group_norm(x, 2, exp(w), w * 2); },
            randn({4}, DType::f64));
}

TEST_CASE("a summary lists each module, and counts a tied parameter once") {
  nn::Sequential model;
  model.add(small_cnn());
  nn::Linear &first = model.add(nn::Linear{40, 40}), &second = model.add(nn::Linear{40, 40});
  second.weight = first.weight;
  set_frozen(first.bias, true);
  CHECK(nn::summary(model) ==
        "name     type            parameters\n"
        "(model)  Sequential           1,764\n"
        "0        Sequential              84\n"
        "0.0      Conv2d                  76  weight [4, 2, 3, 3]  bias [4]\n"
        "0.1      BatchNorm2d              8  weight [4]  bias [4]\n"
        "0.2      ReLU                     0\n"
        "0.3      MaxPool2d                0\n"
        "1        Linear               1,640  weight [40, 40]  bias [40] (frozen)\n"
        "2        Linear                  40  weight [40, 40] (tied)  bias [40]\n"
        "1,724 trainable, 40 frozen, 9 in buffers\n");
}
