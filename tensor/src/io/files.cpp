#include <tapegrad/tensor/files.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <atomic>

#include "io/reader.hpp"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;

void write_all(const Descriptor& file, std::span<const std::string_view> pieces,
               const fs::path& path) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(file.number(), rest.data(), rest.size());
      if (written < 0 && errno != EINTR) fail_on_file("save", path);
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
}

// A file beside `target` that takes its place once it is whole and on the disk.
class Replacement {
 public:
  explicit Replacement(fs::path target)
      : target_(std::move(target)), draft_(draft_name()), file_(open_draft()) {
    if (!file_.is_open()) fail_on_file("save", target_);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(draft_.c_str()); }

  const Descriptor& file() const { return file_; }

  void commit() const {
    if (fsync(file_.number()) != 0 || !name_draft() ||
        rename(draft_.c_str(), target_.c_str()) != 0) {
      fail_on_file("save", target_);
    }
    // Some file systems cannot sync a folder, and say EINVAL.
    const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.is_open() && fsync(folder.number()) != 0 && errno != EINVAL)
      fail_on_file("save", target_);
  }

 private:
  fs::path draft_name() const {
    static std::atomic<uint64_t> drafts = 0;
    return target_.parent_path() / fmt::format(".tapegrad-{}-{}.partial", getpid(), drafts++);
  }

  // Where the system allows, the draft has no name while it is written, so a kill leaves no litter.
  int open_draft() {
    constexpr mode_t anyone = 0666;
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0) {
      const int unnamed =
          open(target_.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, anyone);
      is_unnamed_ = unnamed >= 0;
      if (is_unnamed_) return unnamed;
    }
#endif
    unlink(draft_.c_str());  // left by an earlier process with our id
    return open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, anyone);
  }

  bool name_draft() const {
    if (!is_unnamed_) return true;
    unlink(draft_.c_str());
    const std::string handle = fmt::format("/proc/self/fd/{}", file_.number());
    return linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  fs::path target_, draft_;
  bool is_unnamed_ = false;
  Descriptor file_;
};

}  // namespace

std::string read_file(const fs::path& path) {
  Reader reader(path);
  return reader.read_text(reader.remaining(), "the file");
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, std::span(&contents, 1));
}

void write_file(const fs::path& path, std::span<const std::string_view> pieces) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a device or a pipe is written to, not replaced
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file.is_open()) fail_on_file("save", path);
    return write_all(file, pieces, path);
  }
  // A symbolic link stays, and the file behind it is replaced.
  const Replacement replacement(exists                   ? fs::canonical(path)
                                : path.has_parent_path() ? path
                                                         : "." / path);
  if (exists) fchmod(replacement.file().number(), old.st_mode & 0777);
  write_all(replacement.file(), pieces, path);
  replacement.commit();
}

}  // namespace tapegrad
