#pragma once

#include <filesystem>
#include <optional>

namespace digits {

/// The files in the folder of a run.
namespace run_file {
inline constexpr const char* recipe = "recipe.json";
inline constexpr const char* checkpoint = "checkpoint.safetensors";
inline constexpr const char* model = "model.safetensors";
inline constexpr const char* metrics = "metrics.csv";
inline constexpr const char* report = "report.html";
}  // namespace run_file

/// The folders, within that of a run, of a run that overwrites it: while it is trained, and then
/// while its files are moved in. From the moment that it is whole, it is the folder's run.
namespace replacement {
inline constexpr const char* partial = "overwrite.partial";
inline constexpr const char* whole = "overwrite.whole";
}  // namespace replacement

/// Makes a folder and those above it. Returns false if it was there already.
bool make_folder(const std::filesystem::path& folder);
/// Makes a folder under runs/ that no other run has, named after the time.
std::filesystem::path new_run_folder();

using FoundFile = std::optional<std::filesystem::path>;

/// The model of the run in a folder, if it has one.
FoundFile model_in(const std::filesystem::path& folder);
/// The recipe of the run that a model is of, unless the model has left its folder.
FoundFile recipe_beside(const std::filesystem::path& model);
/// The recipe of the run that was last begun in a folder.
FoundFile latest_recipe_in(const std::filesystem::path& folder);

/// The folder under runs/ in which `find` finds the most recently written file.
FoundFile newest_run(FoundFile (*find)(const std::filesystem::path& folder));

/// The model file that --weights means: that file, the one in that folder, or else the newest.
std::filesystem::path find_weights(const std::filesystem::path& given);

/// Keeps other processes from training in a folder. It ends with its process, however that ends.
class RunLock {
 public:
  explicit RunLock(const std::filesystem::path& folder);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

 private:
  int descriptor_;
};

}  // namespace digits
