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

/// Makes a folder and those above it. Returns false if it was there already.
bool make_folder(const std::filesystem::path& folder);
/// Makes a folder under runs/ that no other run has, named after the time.
std::filesystem::path new_run_folder();

/// Whether a folder has any of the files of a run.
bool holds_run(const std::filesystem::path& folder);
/// Removes those files, and no others.
void remove_run(const std::filesystem::path& folder);

/// The most recently written file of that name among the folders under runs/.
std::optional<std::filesystem::path> newest_run_file(const char* name);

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
