#include <tapegrad/nn.hpp>

#include "support/op_table.hpp"

using namespace tapegrad;
using namespace tapegrad::testing;

TEST_CASE("convolution, pooling and channel norms match PyTorch and finite differences") {
  constexpr auto bilinear = Interpolation::bilinear;
  // clang-format off
  check_table("image_table", {
    {"conv1d", [](In x, In w, In b) { return conv1d(x, w, b); }},
    {"conv1d unbatched", [](In x, In w) { return conv1d(x, w); }},
    {"conv2d", [](In x, In w, In b) { return conv2d(x, w, b); }},
    {"conv2d unbatched", [](In x, In w) { return conv2d(x, w); }},
    {"conv2d empty batch", [](In x, In w, In b) { return conv2d(x, w, b); }},
    {"conv_transpose2d", [](In x, In w, In b) { return conv_transpose2d(x, w, b); }},
    layer_row("Conv1d", [] {
      return nn::Conv1d{4, 2, 3, {.stride = 2, .padding = 3, .dilation = 2, .groups = 2}}; }),
    layer_row("Conv2d", [] { return nn::Conv2d{1, 3, 3, {.padding = 1}}; }),
    layer_row("Conv2d with every option", [] {
      return nn::Conv2d{4, 2, {2, 3}, {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 2},
                                       .groups = 2, .bias = false}}; }),
    layer_row("Conv2d depthwise", [] {
      return nn::Conv2d{3, 3, 3, {.stride = 2, .padding = 1, .groups = 3}}; }),
    layer_row("ConvTranspose2d", [] {
      return nn::ConvTranspose2d{2, 4, {3, 2}, {.stride = {2, 3}, .padding = {1, 0},
                                                .output_padding = {1, 2}, .groups = 2,
                                                .dilation = {1, 2}}}; }),
    layer_row("ConvTranspose2d padded by dilation", [] {
      return nn::ConvTranspose2d{2, 1, 2, {.output_padding = 1, .dilation = 2}}; }),

    layer_row("MaxPool1d", [] {
      return nn::MaxPool1d{3, {.stride = 2, .padding = 1, .dilation = 2}}; }),
    layer_row("MaxPool2d", [] { return nn::MaxPool2d{2}; }),
    layer_row("MaxPool2d overlapping", [] {
      return nn::MaxPool2d{{3, 2}, {.stride = 2, .padding = 1, .ceil_mode = true}}; }),
    {"max_pool2d of ties", [](In x) { return max_pool2d(x, 2); }},
    layer_row("AvgPool1d", [] { return nn::AvgPool1d{3, {.stride = 2, .padding = 1}}; }),
    layer_row("AvgPool2d", [] { return nn::AvgPool2d{2}; }),
    layer_row("AvgPool2d ceil", [] {
      return nn::AvgPool2d{3, {.stride = 2, .padding = 1, .ceil_mode = true}}; }),
    layer_row("AvgPool2d without padding", [] {
      return nn::AvgPool2d{3, {.stride = 2, .padding = 1, .ceil_mode = true,
                               .count_include_pad = false}}; }),
    layer_row("AdaptiveAvgPool1d", [] { return nn::AdaptiveAvgPool1d{3}; }),
    layer_row("AdaptiveAvgPool2d", [] { return nn::AdaptiveAvgPool2d{3, 4}; }),
    layer_row("AdaptiveAvgPool2d global", [] { return nn::AdaptiveAvgPool2d{1}; }),
    layer_row("Upsample", [] { return nn::Upsample{{.scale_factor = 2}}; }),
    layer_row("Upsample about twice", [] { return nn::Upsample{{.scale_factor = 2.3}}; }),
    layer_row("Upsample to a size", [] { return nn::Upsample{{.size = Size2d{7, 2}}}; }),
    layer_row("Upsample bilinear", [] {
      return nn::Upsample{{.scale_factor = 1.7, .mode = bilinear}}; }),
    layer_row("Upsample aligned", [] {
      return nn::Upsample{{.size = Size2d{5, 1}, .mode = bilinear, .align_corners = true}}; }),

    {"batch_norm", [](In x) { return batch_norm(x, {}, {}, {}, {}, {.training = true}); }},
    {"group_norm", [](In x) { return group_norm(x, 2); }},
    layer_row("BatchNorm1d", [] { return nn::BatchNorm1d{3}; }),
    layer_row("BatchNorm1d cumulative", [] {
      return nn::BatchNorm1d{2, {.momentum = std::nullopt}}; }),
    layer_row("BatchNorm2d", [] { return nn::BatchNorm2d{3, {.eps = 0.01, .momentum = 0.3}}; }),
    layer_row("BatchNorm2d evaluating", [] { nn::BatchNorm2d norm{3}; norm.eval(); return norm; }),
    layer_row("BatchNorm2d bare", [] {
      nn::BatchNorm2d norm{2, {.affine = false, .track_running_stats = false}};
      norm.eval();
      return norm; }),
    layer_row("GroupNorm", [] { return nn::GroupNorm{2, 4}; }),
  });
  // clang-format on
}

TEST_CASE("a CNN with batch norm follows PyTorch's loss") {
  nn::Sequential cnn{nn::Conv2d{1, 4, 3, {.padding = 1, .bias = false}},
                     nn::BatchNorm2d{4},
                     nn::ReLU{},
                     nn::MaxPool2d{2},
                     nn::Conv2d{4, 6, 3, {.padding = 1}},
                     nn::ReLU{},
                     nn::BatchNorm2d{6},
                     nn::AvgPool2d{2},
                     nn::Flatten{},
                     nn::Linear{24, 5}};
  check_follows_pytorch("image_table", "cnn", cnn,
                        [&](const Tensors& in) { return cross_entropy(cnn(in[0]), in[1]); });
}
