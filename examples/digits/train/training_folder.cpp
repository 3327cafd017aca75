#include "train/training_folder.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace digits {
namespace {

namespace fs = std::filesystem;

// Files are moved and removed in this order. If that is cut short, the model is the first to have
// gone and the recipe the last, which is what `model_in`, `recipe_beside` and --resume rely on.
constexpr std::array run_files{run_file::model, run_file::metrics, run_file::report,
                               run_file::checkpoint, run_file::recipe};

bool holds_run(const fs::path& folder) {
  return latest_recipe_in(folder) ||
         std::ranges::any_of(run_files, [&](const char* name) { return exists(folder / name); });
}

void move_replacement_in(const fs::path& folder) {
  const fs::path whole = folder / replacement::whole;
  if (!exists(whole)) return;
  for (const char* name : run_files) {
    if (exists(whole / name)) rename(whole / name, folder / name);
  }
  remove_all(whole);
}

fs::path newest_run_to_resume() {
  const std::optional<fs::path> run = newest_run(latest_recipe_in);
  if (!run) fail("--resume", "there is no run under runs/; name its folder with --out");
  return *run;
}

}  // namespace

TrainingFolder::TrainingFolder(const TrainOptions& options, const Json& recipe_flags)
    : path_(options.resume && options.out.empty() ? newest_run_to_resume() : options.out) {
  if (options.resume && latest_recipe_in(path_)) {
    open_to_resume(recipe_flags);
  } else if (options.resume && recipe_flags.empty()) {
    fail(path_.string(), "there is no run to resume here; start one without --resume");
  } else {
    open_new(recipe_flags, options.overwrite);
  }
}

TrainingFolder::~TrainingFolder() {
  if (!is_tentative_) return;
  std::error_code ignored;
  fs::remove(*this / run_file::recipe, ignored);
  if (made_folder_ || overwrites()) fs::remove(files_, ignored);
}

void TrainingFolder::lock() {
  lock_.emplace(path_);
  move_replacement_in(path_);
  files_ = path_;
}

void TrainingFolder::open_to_resume(const Json& recipe_flags) {
  lock();
  is_resumed_ = true;
  if (exists(path_ / replacement::partial / run_file::recipe)) files_ /= replacement::partial;
  recipe_ = load_recipe(*this / run_file::recipe);
  require_same(recipe_, recipe_flags);
}

void TrainingFolder::open_new(const Json& recipe_flags, bool overwrite) {
  recipe_ = make_recipe(recipe_flags);
  made_folder_ = path_.empty() || make_folder(path_);
  if (path_.empty()) path_ = new_run_folder();
  lock();
  if (holds_run(path_)) {
    if (!overwrite) {
      fail(path_.string(),
           "this folder holds a run. Add --resume to go on with it, or --overwrite");
    }
    files_ /= replacement::partial;
    make_folder(files_);
    displaces_stopped_overwrite_ = holds_run(files_);
    if (displaces_stopped_overwrite_) return;
  }
  save_recipe(recipe_, *this / run_file::recipe);
  is_tentative_ = true;
}

bool TrainingFolder::has_only_results() const {
  return !overwrites() && exists(*this / run_file::model) && !exists(*this / run_file::checkpoint);
}

void TrainingFolder::begin(const Recipe& settled) {
  if (displaces_stopped_overwrite_) {
    for (const char* name : run_files) remove(*this / name);
  }
  if (displaces_stopped_overwrite_ || settled != recipe_) {
    save_recipe(settled, *this / run_file::recipe);
  }
  recipe_ = settled;
  is_tentative_ = false;
}

// One rename decides which of the two runs the folder holds.
void TrainingFolder::finish() {
  if (!overwrites()) return;
  if (!exists(*this / run_file::checkpoint)) remove(path_ / run_file::checkpoint);
  rename(files_, path_ / replacement::whole);
  move_replacement_in(path_);
  files_ = path_;
}

void TrainingFolder::abandon() {
  if (!overwrites()) return;
  for (const char* name : run_files) remove(*this / name);
  remove_all(files_);
}

}  // namespace digits
