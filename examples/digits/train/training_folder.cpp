#include "train/training_folder.hpp"

#include <nlohmann/json.hpp>

namespace digits {
namespace {

namespace fs = std::filesystem;

fs::path newest_run() {
  const std::optional<fs::path> recipe = newest_run_file(run_file::recipe);
  if (!recipe) fail("--resume", "there is no run under runs/; name its folder with --out");
  return recipe->parent_path();
}

}  // namespace

TrainingFolder::TrainingFolder(const TrainOptions& options, const Json& recipe_flags)
    : path_(options.resume && options.out.empty() ? newest_run() : options.out) {
  if (options.resume && fs::exists(*this / run_file::recipe)) {
    open_to_resume(recipe_flags);
  } else if (options.resume && recipe_flags.empty()) {
    fail(path_.string(), "there is no run to resume here; start one without --resume");
  } else {
    open_new(recipe_flags, options.overwrite);
  }
}

TrainingFolder::~TrainingFolder() {
  if (is_tentative_) take_back();
}

void TrainingFolder::open_to_resume(const Json& recipe_flags) {
  lock_.emplace(path_);
  recipe_ = load_recipe(*this / run_file::recipe);
  require_same(recipe_, recipe_flags);
}

void TrainingFolder::open_new(const Json& recipe_flags, bool overwrite) {
  recipe_ = make_recipe(recipe_flags);
  made_folder_ = path_.empty() || make_folder(path_);
  if (path_.empty()) path_ = new_run_folder();
  lock_.emplace(path_);
  replaces_run_ = holds_run(path_);
  if (replaces_run_ && !overwrite) {
    fail(path_.string(), "this folder holds a run. Add --resume to go on with it, or --overwrite");
  }
  if (replaces_run_) return;
  save_recipe(recipe_, *this / run_file::recipe);
  is_tentative_ = true;
}

void TrainingFolder::begin(int64_t training_samples) {
  const int64_t planned_epochs = recipe_.epochs;
  settle_epochs(recipe_, training_samples);
  if (replaces_run_) remove_run(path_);
  if (replaces_run_ || recipe_.epochs != planned_epochs) {
    save_recipe(recipe_, *this / run_file::recipe);
  }
  is_tentative_ = false;
}

void TrainingFolder::take_back() const {
  std::error_code ignored;
  fs::remove(*this / run_file::recipe, ignored);
  if (made_folder_) fs::remove(path_, ignored);
}

}  // namespace digits
