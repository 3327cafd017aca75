#include "common/runs.hpp"

#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/log.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "common/output.hpp"

namespace digits {
namespace {

namespace fs = std::filesystem;
using tapegrad::fail;

constexpr const char* runs_folder = "runs";

FoundFile first_existing(std::initializer_list<fs::path> files) {
  std::error_code missing;
  for (const fs::path& file : files) {
    if (exists(file, missing)) return file;
  }
  return std::nullopt;
}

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

FoundFile model_in(const fs::path& folder) {
  return first_existing({folder / replacement::whole / run_file::model, folder / run_file::model});
}

FoundFile recipe_beside(const fs::path& model) {
  const fs::path folder = model.parent_path(), whole = folder / replacement::whole;
  if (exists(whole / run_file::model)) return first_existing({folder / run_file::recipe});
  return first_existing({whole / run_file::recipe, folder / run_file::recipe});
}

FoundFile latest_recipe_in(const fs::path& folder) {
  return first_existing({folder / replacement::partial / run_file::recipe,
                         folder / replacement::whole / run_file::recipe,
                         folder / run_file::recipe});
}

FoundFile newest_run(FoundFile (*find)(const fs::path& folder)) {
  std::optional<std::pair<fs::file_time_type, fs::path>> newest;
  std::error_code missing;
  for (const fs::directory_entry& run : fs::directory_iterator(runs_folder, missing)) {
    const FoundFile file = find(run.path());
    if (!file) continue;
    const std::pair candidate{fs::last_write_time(*file, missing), run.path()};
    if (!missing && (!newest || *newest < candidate)) newest = candidate;
  }
  if (!newest) return std::nullopt;
  return newest->second;
}

fs::path find_weights(const fs::path& given) {
  if (fs::is_directory(given)) return model_in(given).value_or(given / run_file::model);
  if (!given.empty()) return given;
  const FoundFile run = newest_run(model_in);
  if (!run) fail("runs/", "there is no model yet. Run `digits train`, or give --weights");
  fs::path model = find_weights(*run);
  tapegrad::log_info(fmt::format("using the newest run: {}", printable(model.string())));
  return model;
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
