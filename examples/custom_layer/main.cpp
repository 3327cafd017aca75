// A new layer from a formula, checked, trained, saved and loaded, and a new op with its own
// gradient. docs/add-a-layer.md walks through it.
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>

#include <cmath>
#include <filesystem>
#include <iostream>

using namespace tapegrad;

namespace {

// An activation for periodic data: x + sin²(frequency · x), with a frequency for each feature.
struct Ripple : nn::Layer {
  explicit Ripple(int64_t features) : frequency(parameter(ones({features}))) {}
  Tensor forward(const Tensor& input) const override {
    return fuse([](auto x, auto f) { return x + square(sin(f * x)); })(input, frequency);
  }
  void visit(nn::Visitor& v) override { v("frequency", frequency); }

  Tensor frequency;
};

// A function from elsewhere, with its derivative in terms of the result y.
Tensor cube_root(const Tensor& x) {
  return record("cube_root", elementwise(x, [](auto v) { return std::cbrt(v); }),
                wrt(x, [](const Tensor& g, const Tensor& y) { return g / (3 * square(y)); }));
}

nn::Sequential make_model() { return {nn::Linear{1, 32}, Ripple{32}, nn::Linear{32, 1}}; }

void check_gradients() {
  gradcheck(cube_root, 1 + rand({3, 4}, DType::f64));
  Ripple ripple{4};
  nn::to(ripple, DType::f64);
  gradcheck([&](const Tensor& x) { return ripple(x); }, randn({3, 4}, DType::f64));
  std::cout << "first and second derivatives agree with finite differences\n";
}

void train(const nn::Sequential& model, const Tensor& x, const Tensor& y) {
  optim::Adam adam(model.parameters(), {.lr = 0.01});
  for (int step = 0; step < 1000; ++step) {
    Tape tape;
    adam.step(tape.gradients(mse_loss(model(x), y)));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::filesystem::path path = argc > 1 ? argv[1] : "ripple.safetensors";
  if (argc > 2 || path.string().starts_with('-')) {
    std::cerr << "usage: custom_layer [file to save the weights in]\n";
    return 2;
  }
  manual_seed(0);
  check_gradients();

  const nn::Sequential model = make_model();
  std::cout << model;
  const Tensor x = reshape(linspace(-3, 3, 128), {-1, 1}), y = sin(3 * x) + x / 2;
  train(model, x, y);
  const auto loss = mse_loss(model(x), y).item<double>();
  std::cout << "loss after training: " << loss << '\n';

  nn::save(model, path);
  nn::Sequential loaded = make_model();
  nn::load(loaded, path);
  const auto loaded_loss = mse_loss(loaded(x), y).item<double>();
  std::cout << "loss after loading " << path.string() << ": " << loaded_loss << '\n';
  return loss < 0.01 && loaded_loss == loss ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
