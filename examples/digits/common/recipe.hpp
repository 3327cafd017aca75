#pragma once

#include <tapegrad/data/augment.hpp>
#include <tapegrad/optim/schedule.hpp>

#include <filesystem>

#include "common/datasets.hpp"
#include "common/output.hpp"

namespace digits {

inline constexpr int64_t full_batch = 0;

/// Everything that decides the outcome of a run. Each field is the flag of that name, and these
/// defaults are the default recipe.
struct Recipe {
  std::string preset = "default";
  std::string model = "mlp";
  std::vector<int64_t> channels{};
  int64_t kernel = 3;
  std::vector<int64_t> hidden{512, 256};
  double dropout = 0;

  std::string optimizer = "adamw";
  double lr = 0;  ///< in a preset, 0 stands for the optimizer's default rate
  double weight_decay = 0.01;
  int64_t batch_size = 128;
  int64_t epochs = 20;
  std::string schedule = "cosine";
  double warmup = 0;  ///< a share of the steps
  double label_smoothing = 0;
  std::string augment = "affine";

  std::string data{bundled_data};
  FileFlags file{};
  std::string prepare = "handwriting";
  double validation = 0;
  int64_t patience = 0;
  int64_t seed = 0;
  bool epochs_are_final = false;  ///< or else small data gets more
  int64_t format = 2;  ///< a run of format 1 reads and distorts its data as when it began

  bool operator==(const Recipe&) const = default;
};

std::vector<std::string> schedule_names();
std::vector<std::string> augmentation_names();

/// The preset that `flags` choose, with their values in place of its own. `flags` is an object
/// with a member for each flag that was given, named like the field.
Recipe make_recipe(const Json& flags);
/// Throws if any of `flags` contradicts the recipe of a run that is under way.
void require_same(const Recipe& recipe, const Json& flags);

/// Unless the user chose the epochs, gives more of them to data that makes few batches.
void settle_epochs(Recipe& recipe, int64_t samples);

int64_t batch_size_for(const Recipe& recipe, int64_t samples);
optim::Schedule make_schedule(const Recipe& recipe, int64_t steps);
/// For images of that shape: those smaller than MNIST's are moved by fewer pixels.
std::optional<data::Augmentation> make_augmentation(const Recipe& recipe, const Shape& image);

/// Such as "adamw at 0.002 (cosine), 20 epochs, batches of 128, affine augmentation".
std::string describe(const Recipe& recipe);

std::string recipe_as_text(const Recipe& recipe);
/// Errors call the text `name`.
Recipe parse_recipe(const std::string& text, const std::string& name);
void save_recipe(const Recipe& recipe, const std::filesystem::path& path);
Recipe load_recipe(const std::filesystem::path& path);

}  // namespace digits
