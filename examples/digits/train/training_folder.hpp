#pragma once

#include "common/recipe.hpp"
#include "common/runs.hpp"
#include "train/train.hpp"

namespace digits {

/// The folder of a run that is being trained, new or resumed. A new run can be resumed from the
/// moment that this exists, yet leaves no trace and replaces nothing if it fails before `begin`.
class TrainingFolder {
 public:
  TrainingFolder(const TrainOptions& options, const Json& recipe_flags);
  TrainingFolder(const TrainingFolder&) = delete;
  TrainingFolder& operator=(const TrainingFolder&) = delete;
  ~TrainingFolder();

  /// Call it once the data and the model are known to be good.
  void begin(int64_t training_samples);

  const Recipe& recipe() const { return recipe_; }
  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const char* file) const { return path_ / file; }

 private:
  void open_to_resume(const Json& recipe_flags);
  void open_new(const Json& recipe_flags, bool overwrite);
  void take_back() const;

  std::filesystem::path path_;
  Recipe recipe_;
  std::optional<RunLock> lock_;
  bool made_folder_ = false;
  bool replaces_run_ = false;
  bool is_tentative_ = false;
};

}  // namespace digits
