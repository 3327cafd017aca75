#pragma once

#include <tapegrad/tapegrad.hpp>

// ResNet-18 under the names that timm and torchvision give its parts, and the images it expects.
namespace finetune {

using namespace tapegrad;

inline nn::Conv2d conv(int in, int out, int kernel, int stride) {
  return {in, out, kernel, {.stride = stride, .padding = kernel / 2, .bias = false}};
}

struct BasicBlock : nn::Layer {
  nn::Conv2d conv1, conv2;
  nn::BatchNorm2d bn1, bn2;
  nn::Sequential downsample;  // empty where the block keeps its input's shape

  BasicBlock(int in, int out, int stride)
      : conv1(conv(in, out, 3, stride)), conv2(conv(out, out, 3, 1)), bn1(out), bn2(out) {
    if (stride != 1) downsample = nn::Sequential{conv(in, out, 1, stride), nn::BatchNorm2d{out}};
  }
  Tensor forward(const Tensor& x) const override {
    return relu(bn2(conv2(relu(bn1(conv1(x))))) + downsample(x));
  }
  void visit(nn::Visitor& v) override {
    v("conv1", conv1);
    v("bn1", bn1);
    v("conv2", conv2);
    v("bn2", bn2);
    v("downsample", downsample);
  }
};

inline nn::Sequential stage(int in, int out, int stride) {
  return {BasicBlock{in, out, stride}, BasicBlock{out, out, 1}};
}

struct ResNet18 : nn::Layer {
  nn::Conv2d conv1 = conv(3, 64, 7, 2);
  nn::BatchNorm2d bn1{64};
  nn::Sequential layer1 = stage(64, 64, 1), layer2 = stage(64, 128, 2);
  nn::Sequential layer3 = stage(128, 256, 2), layer4 = stage(256, 512, 2);
  nn::Linear fc;

  explicit ResNet18(Integer classes) : fc(512, classes) {}
  Tensor forward(const Tensor& images) const override {
    const Tensor stem = max_pool2d(relu(bn1(conv1(images))), 3, {.stride = 2, .padding = 1});
    return fc(mean(layer4(layer3(layer2(layer1(stem)))), {2, 3}));
  }
  void visit(nn::Visitor& v) override {
    v("conv1", conv1);
    v("bn1", bn1);
    v("layer1", layer1);
    v("layer2", layer2);
    v("layer3", layer3);
    v("layer4", layer4);
    v("fc", fc);
  }
};

/// Loads all but the head, which keeps its initial weights.
inline void load_backbone(ResNet18& net, const std::filesystem::path& path) {
  const auto without_head = [](const std::string& name) {
    return name.starts_with("fc.") ? "" : name;
  };
  const nn::LoadResult skipped = nn::load(net, path, {.strict = false, .rename = without_head});
  if (skipped.missing_keys.size() != net.fc.state().size() || !skipped.unexpected_keys.empty() ||
      !skipped.mismatched_keys.empty()) {
    fail(path.string(), "these are not the weights of a ResNet-18 from timm or torchvision");
  }
}

/// By the mean and the deviation of ImageNet's pixels.
inline Tensor normalized(const Tensor& image) {
  return data::normalize(image, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
}

/// The central 95% of an image, as timm prepares it for resnet18.a1_in1k.
inline Tensor evaluation_input(const Tensor& image, int size) {
  const Tensor scaled =
      data::resize_shorter_side(image, size * 100 / 95, data::Resampling::bicubic);
  return normalized(data::center_crop(scaled, size));
}

}  // namespace finetune
