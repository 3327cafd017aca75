// The C++ half of finetune.py, which runs it as `interop_finetune WEIGHTS FOLDER`.
#include <iostream>

#include "../../../examples/finetune/resnet.hpp"

using namespace finetune;
using Path = std::filesystem::path;

namespace {

Tensor fine_tuning_losses(const Path& weights, const Path& folder, DType dtype) {
  ResNet18 net(10);
  load_backbone(net, weights);
  nn::load(net.fc, folder / "head.safetensors");
  nn::to(net, dtype);
  data::DataLoader loader(
      {to(load_npy(folder / "crops.npy"), dtype), load_npy(folder / "labels.npy")},
      {.batch_size = 16});
  optim::Momentum sgd(net.parameters(),
                      {.lr = 0.001, .momentum = 0.9, .weight_decay = 1e-4, .pytorch_form = true});
  sgd.set_schedule(optim::step_decay(10, 0.1));
  std::vector<double> losses;
  fit(net, cross_entropy, sgd, loader,
      {.epochs = 5,
       .on_step = [&](const StepRecord& step) { losses.push_back(step.loss); },
       .quiet = true});
  return tensor(losses);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail("interop_finetune", "give the weights and a folder");
  const Path weights = argv[1], folder = argv[2];
  ResNet18 published(1000);
  nn::load(published, weights);
  published.eval();
  save_npy(published(load_npy(folder / "inputs.npy")), folder / "logits.npy");
  save_npy(evaluation_input(data::load_picture(folder / "photo.png"), 224), folder / "photo.npy");
  save_npy(fine_tuning_losses(weights, folder, DType::f32), folder / "float32.npy");
  save_npy(fine_tuning_losses(weights, folder, DType::f64), folder / "float64.npy");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
