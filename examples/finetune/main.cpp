// Fine-tunes a pretrained ResNet-18 on folders of images, and classifies images with the result.
#include <CLI/CLI.hpp>

#include <iostream>

#include "resnet.hpp"

using namespace finetune;

namespace {

struct Settings {
  std::string weights, folder, out = "finetuned.safetensors";
  std::vector<std::string> images;
  int epochs = 5, batch_size = 32, size = 224;
  double lr = 1e-3;
  bool flip = false;
  uint64_t seed = 0;
};

Tensor training_input(const Tensor& image, const Settings& s) {
  const Tensor crop = data::random_resized_crop(
      image, s.size, {.scale = {0.5, 1}, .interpolation = data::Resampling::bicubic});
  return normalized(s.flip ? data::random_horizontal_flip(crop) : crop);
}

/// What `classify` needs beside the weights. Quoting lets a class have any name that a folder can.
Metadata describe(const data::ClassNames& classes, int size) {
  Metadata metadata{{"size", std::to_string(size)}};
  for (size_t i = 0; i < classes.size(); ++i)
    metadata[fmt::format("class {}", i)] = fmt::format("{:?}", classes[i]);
  return metadata;
}

void train(const Settings& s) {
  if (std::filesystem::exists(s.out)) fail(s.out, "it exists; remove it, or give another --out");
  manual_seed(s.seed);
  const data::Splits images = data::load_image_folders(s.folder);
  const data::ClassNames& classes = images.train.class_names();
  if (classes.size() < 2) fail(s.folder, "it needs folders of at least two classes");
  fmt::print("{} classes, {} training and {} validation images\n", classes.size(),
             images.train.size(), images.test.size());
  data::DataLoader training(
      images.train.map_inputs([&](const Tensor& image) { return training_input(image, s); }),
      {.batch_size = s.batch_size, .shuffle = true, .workers = 2});
  const data::DataLoader validation(
      images.test.map_inputs([&](const Tensor& image) { return evaluation_input(image, s.size); }),
      {.batch_size = s.batch_size, .workers = 2});

  ResNet18 net(classes.size());
  if (s.weights != "none") load_backbone(net, s.weights);
  optim::AdamW adamw(net.parameters(), {.lr = s.lr});
  const std::string checkpoint = s.out + ".checkpoint";
  const History history = fit(net, cross_entropy, adamw, training,
                              {.epochs = s.epochs,
                               .schedule = [](int64_t steps) { return optim::cosine(steps); },
                               .metrics = {metrics::accuracy()},
                               .validation = validation,
                               .checkpoint = {.path = checkpoint}});

  nn::save(net, s.out, describe(classes, s.size));
  std::filesystem::remove(checkpoint);
  fmt::print("saved {}, with a validation accuracy of {:.1f}%\n", s.out,
             100 * history.epochs.back().validation["accuracy"]);
}

void classify(const Settings& s) {
  const TensorFile file = load_weights(s.weights);
  const Tensor* bias = file.find("fc.bias");
  if (bias == nullptr || !file.metadata.contains("class 0"))
    fail(s.weights, "it names no classes; give a file that `finetune train` saved");
  ResNet18 net(bias->size(0));
  nn::load(net, file);
  net.eval();
  for (const std::string& path : s.images) {
    const Tensor rgb = expand(data::load_picture(path), {3, -1, -1});
    const Tensor input = evaluation_input(rgb, std::stoi(file.metadata.at("size")));
    const Tensor chances = softmax(net(unsqueeze(input, 0))[0], 0);
    const auto best = argmax(chances).item<int64_t>();
    fmt::print("{}: {} ({:.1f}%)\n", path, file.metadata.at(fmt::format("class {}", best)),
               100 * chances[best].item<double>());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  Settings s;
  CLI::App app("Fine-tunes a pretrained ResNet-18 on your own images.");
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();

  CLI::App* fit = app.add_subcommand("train", "Puts a new head on the model, and trains all of it");
  fit->add_option("weights", s.weights, "timm's model.safetensors; \"none\" starts from scratch")
      ->required();
  fit->add_option("folder", s.folder, "Holds a folder of images for each class")->required();
  fit->add_option("--out", s.out, "Where to save the model");
  fit->add_option("--epochs", s.epochs, "Passes over the images")->check(CLI::Range(1, 100'000));
  fit->add_option("--batch-size", s.batch_size, "Images in a step")->check(CLI::Range(2, 100'000));
  fit->add_option("--size", s.size, "The side of a crop, in pixels")->check(CLI::Range(32, 4096));
  fit->add_option("--lr", s.lr, "The first learning rate")->check(CLI::PositiveNumber);
  fit->add_flag("--flip", s.flip, "Mirror half of the crops; good for photos, bad for writing");
  fit->add_option("--seed", s.seed, "Fixes the head's weights, the order and the crops");
  fit->callback([&] { train(s); });

  CLI::App* use = app.add_subcommand("predict", "Names the class of each image");
  use->add_option("model", s.weights, "A file that `train` saved")->required();
  use->add_option("images", s.images, "Image files")->required();
  use->callback([&] { classify(s); });
  CLI11_PARSE(app, argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
