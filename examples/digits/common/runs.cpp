#include "common/runs.hpp"

#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/log.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <ctime>

#include "common/output.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;
using tapegrad::fail;

constexpr const char* runs_folder = "runs";
// The recipe is last, so that a run whose removal was cut short can still be resumed.
constexpr std::array run_files{run_file::model, run_file::metrics, run_file::report,
                               run_file::checkpoint, run_file::recipe};

std::string local_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%d_%H-%M-%S", localtime_r(&now, &parts));
  return text.data();
}

}  // namespace

bool make_folder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) fail(folder.string(), "this folder cannot be made: {}", error.message());
  return made;
}

fs::path new_run_folder() {
  const std::string time = local_time();
  fs::path folder = fs::path(runs_folder) / time;
  for (int copy = 2; !make_folder(folder); ++copy) {
    folder.replace_filename(fmt::format("{}_{}", time, copy));
  }
  return folder;
}

bool holds_run(const fs::path& folder) {
  return std::ranges::any_of(run_files,
                             [&](const char* name) { return fs::exists(folder / name); });
}

void remove_run(const fs::path& folder) {
  for (const char* name : run_files) fs::remove(folder / name);
}

std::optional<fs::path> newest_run_file(const char* name) {
  std::optional<std::pair<fs::file_time_type, fs::path>> newest;
  std::error_code missing;
  for (const fs::directory_entry& run : fs::directory_iterator(runs_folder, missing)) {
    const fs::path file = run.path() / name;
    const std::pair candidate{fs::last_write_time(file, missing), file};
    if (!missing && (!newest || *newest < candidate)) newest = candidate;
  }
  if (!newest) return std::nullopt;
  return newest->second;
}

fs::path find_weights(const fs::path& given) {
  if (!given.empty()) return fs::is_directory(given) ? given / run_file::model : given;
  const std::optional<fs::path> newest = newest_run_file(run_file::model);
  if (!newest) fail("runs/", "there is no model yet. Run `digits train`, or give --weights");
  tapegrad::log_info(fmt::format("using the newest run: {}", printable(newest->string())));
  return *newest;
}

// Where the file system has no locks, training goes ahead without one.
RunLock::RunLock(const fs::path& folder) : descriptor_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(descriptor_);
    fail(folder.string(), "another process is training in this folder");
  }
}

RunLock::~RunLock() { close(descriptor_); }

}  // namespace digits
