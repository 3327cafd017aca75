#include "ops.hpp"

#include <tapegrad/tapegrad.hpp>
#include <tapegrad/tensor/log.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>

using namespace tapegrad;

namespace {

void expect(const char* what, const Tensor& values, double wanted) {
  const auto error = max(abs(detach(values) - wanted)).item<double>();
  if (error <= 1e-5 * wanted) return;
  std::fprintf(stderr, "%s is %g away from %g\n", what, error, wanted);
  std::abort();
}

nn::Linear layer_of_ones() {
  nn::Linear layer{256, 256};
  assign(layer.weight, 1);
  assign(layer.bias, 0);
  return layer;
}

void expect_gradient(Tape& tape) {
  const Tensor w = parameter(ones({3}));
  expect("a gradient", tape.gradients(sum(w * w))[w], 2);
}

}  // namespace

void run_linear_layer() {
  const nn::Linear layer = layer_of_ones();
  expect("a linear layer", layer(ones({16, 256})), 256);
}

void run_all_ops() {
  expect("a product", matmul(ones({500, 500}), ones({500, 500})), 500);
  for (const int64_t side : {3, 5}) {
    expect("a convolution", conv2d(ones({2, 16, 12, 12}), ones({16, 16, side, side})),
           static_cast<double>(16 * side * side));
  }
  nn::Linear layer = layer_of_ones();
  const data::Dataset samples(ones({8, 256}), zeros({8}, DType::i64));
  const Scores scores = evaluate(layer, cross_entropy, samples, {.ranks = &single_process()});
  expect("the loss of equal logits", full({}, scores.loss), std::log(256.0));
  Tape tape;
  expect_gradient(tape);
  log_info("ops work");
}

void differentiate_on_static_tapes() {
  static Tape finished;
  expect_gradient(finished);
  static const Tape open_to_the_end;
  expect("a recorded op", parameter(ones({3})) * 2, 2);
}
