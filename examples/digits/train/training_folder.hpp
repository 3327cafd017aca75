#pragma once

#include "common/recipe.hpp"
#include "common/runs.hpp"
#include "train/train.hpp"

namespace digits {

/// The folder of a run that is being trained, new or resumed. A new run can be resumed from the
/// moment that this exists, yet leaves no trace if it fails before `begin`. A run that overwrites
/// another works in a folder within, and leaves the other alone until `finish`.
class TrainingFolder {
 public:
  TrainingFolder(const TrainOptions& options, const Json& recipe_flags);
  TrainingFolder(const TrainingFolder&) = delete;
  TrainingFolder& operator=(const TrainingFolder&) = delete;
  ~TrainingFolder();

  /// Call it once the data and the model are known to be good, with the recipe that they settled.
  void begin(const Recipe& settled);
  /// Call it once every file is written.
  void finish();
  /// Call it if the run can never end, so that --resume means the run that it was to replace.
  void abandon();

  const Recipe& recipe() const { return recipe_; }
  bool is_resumed() const { return is_resumed_; }
  /// Whether this run is over, and its checkpoint is gone.
  bool has_only_results() const;
  /// Whether another run is to be replaced by this one.
  bool overwrites() const { return files_ != path_; }
  /// What --out names.
  const std::filesystem::path& path() const { return path_; }
  /// Where a file of this run is now.
  std::filesystem::path operator/(const char* file) const { return files_ / file; }

 private:
  void lock();
  void open_to_resume(const Json& recipe_flags);
  void open_new(const Json& recipe_flags, bool overwrite);

  std::filesystem::path path_, files_;
  Recipe recipe_;
  std::optional<RunLock> lock_;
  bool is_resumed_ = false;
  bool made_folder_ = false;
  bool displaces_stopped_overwrite_ = false;
  bool is_tentative_ = false;
};

}  // namespace digits
