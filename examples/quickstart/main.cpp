// Trains a small network on MNIST for one epoch.   usage: quickstart [FOLDER OF IDX FILES]
#include <tapegrad/data.hpp>
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>

#include <cstdio>

using namespace tapegrad;

struct Net : nn::Layer {
  nn::Linear fc1{784, 128}, fc2{128, 10};
  Tensor forward(const Tensor& x) const override { return fc2(relu(fc1(flatten(x, 1)))); }
  void visit(nn::Visitor& v) override {
    v("fc1", fc1);
    v("fc2", fc2);
  }
};

int main(int argc, char** argv) try {
  manual_seed(0);
  auto mnist = data::load_mnist(argc > 1 ? argv[1] : "mnist/");
  data::DataLoader loader(mnist.train, {.batch_size = 64, .shuffle = true});
  Net net;
  optim::Adam adam(net.parameters(), {.lr = 1e-3});
  for (const auto& batch : loader) {
    Tape tape;
    Tensor loss = cross_entropy(net(batch.inputs), batch.targets);
    adam.step(tape.gradients(loss));
  }
  nn::save(net, "net.safetensors");

  const auto [images, labels] = mnist.test.all();
  const Tensor right = argmax(net(images), 1) == labels;
  std::printf("test accuracy %.2f%%\n", 100 * mean(to(right, DType::f32)).item<double>());
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
