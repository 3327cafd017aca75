#pragma once

#include "common/recipe.hpp"

// The numbers that were chosen by experiment.
namespace digits {

inline const std::vector<Recipe> presets{
    {.preset = "default", .model = "mlp"},
    {.preset = "default",
     .model = "cnn",
     .channels = {32, 64, 64},
     .hidden = {128},
     .lr = 4e-3,
     .weight_decay = 0.05,
     .epochs = 8,
     .warmup = 0.1,
     .label_smoothing = 0.1},
    {.preset = "best",
     .model = "mlp",
     .hidden = {1024, 512, 256},
     .lr = 3e-3,
     .weight_decay = 0.1,
     .batch_size = 256,
     .epochs = 300,
     .warmup = 0.02,
     .label_smoothing = 0.1,
     .augment = "elastic"},
};

struct NamedAugmentation {
  std::string_view name;
  std::optional<data::Augmentation> distortion;
};

inline constexpr std::array augmentations{
    NamedAugmentation{"none", std::nullopt},
    NamedAugmentation{"affine", data::Augmentation{}},
    NamedAugmentation{"elastic", data::Augmentation{.scale = 0.15, .elastic = 1.25}},
    NamedAugmentation{
        "flip",
        data::Augmentation{.rotation = 0, .scale = 0, .shift = 1, .shear = 0, .flip = true}},
};

}  // namespace digits
