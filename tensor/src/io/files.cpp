#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/reader.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <charconv>
#include <cstdio>
#include <random>

#include "io/descriptor.hpp"

namespace tapegrad {
namespace {

namespace fs = std::filesystem;
using io::Descriptor;

[[noreturn]] void fail_to_save(const fs::path& path) {
  const std::string cause = io::last_system_error();
  fail("save", "{}: {}", path.string(), cause);
}

void write_all(int file, std::span<const std::string_view> pieces, const fs::path& path) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = write(file, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) fail_to_save(path);
      rest.remove_prefix(std::max<ssize_t>(written, 0));
    }
  }
}

// A file beside `target` that takes its place once it is whole and on the disk.
class Replacement {
 public:
  explicit Replacement(fs::path target)
      : target_(std::move(target)), draft_(draft_name()), file_(open_draft()) {
    if (!file_.is_open()) fail_to_save(target_);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { unlink(draft_.c_str()); }

  const Descriptor& file() const { return file_; }

  void commit() const {
    if (fsync(file_.number()) != 0 || !name_draft() ||
        rename(draft_.c_str(), target_.c_str()) != 0) {
      fail_to_save(target_);
    }
    // Some file systems cannot sync a folder, and say EINVAL.
    const Descriptor folder(open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (folder.is_open() && fsync(folder.number()) != 0 && errno != EINVAL) fail_to_save(target_);
  }

 private:
  // Random, since processes in different containers can share a folder and a process id.
  fs::path draft_name() const {
    std::random_device random;
    return target_.parent_path() /
           fmt::format(".tapegrad-{:08x}{:08x}{:08x}.partial", random(), random(), random());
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
    return open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, anyone);
  }

  bool name_draft() const {
    if (!is_unnamed_) return true;
    const std::string handle = fmt::format("/proc/self/fd/{}", file_.number());
    return linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) == 0;
  }

  fs::path target_, draft_;
  bool is_unnamed_ = false;
  Descriptor file_;
};

// The descriptor that a path such as /proc/self/fd/1 stands for, if it is one.
std::optional<int> descriptor_named(const fs::path& path) {
  const std::string name = path.filename().string();
  int number = 0;
  std::error_code error;
  if (std::from_chars(name.data(), name.data() + name.size(), number).ec != std::errc() ||
      !fs::equivalent(path.parent_path(), "/dev/fd", error)) {
    return std::nullopt;
  }
  return number;
}

// Where symbolic links lead, even if nothing is there yet. It stops at a descriptor's name.
fs::path follow_links(const fs::path& given) {
  constexpr int most_links = 40;
  fs::path path = given.has_parent_path() ? given : "." / given;
  for (int links = 0; links < most_links; ++links) {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(path, is_no_link);
    if (is_no_link || descriptor_named(path)) return path;
    path = path.parent_path() / target;
  }
  errno = ELOOP;
  fail_to_save(given);
}

}  // namespace

std::string read_file(const fs::path& path) {
  io::Reader reader = io::Reader::of_file("load", path, path.string());
  return reader.read_text(reader.remaining(), "the file");
}

void write_file(const fs::path& path, std::string_view contents) {
  write_file(path, std::span(&contents, 1));
}

void write_file(const fs::path& path, std::span<const std::string_view> pieces) {
  const fs::path target = follow_links(path);
  const std::optional<int> descriptor = descriptor_named(target);
  // A stream goes on after what it has, though the shell may have pointed it at a file.
  if (descriptor && (*descriptor == STDOUT_FILENO || *descriptor == STDERR_FILENO ||
                     (fcntl(*descriptor, F_GETFL) & O_APPEND) != 0)) {
    std::fflush(stdout);
    return write_all(*descriptor, pieces, path);
  }
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (descriptor || (exists && !S_ISREG(old.st_mode))) {  // a device or a pipe is not replaced
    const Descriptor file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
    if (!file.is_open()) fail_to_save(path);
    return write_all(file.number(), pieces, path);
  }
  // Renaming asks only the folder's permission, so the file's own is checked here.
  if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) fail_to_save(path);
  const Replacement replacement(target);
  const int draft = replacement.file().number();
  if (exists) {
    // Only root may keep the owner, but any member may keep the group.
    if (fchown(draft, old.st_uid, old.st_gid) != 0) std::ignore = fchown(draft, -1, old.st_gid);
    fchmod(draft, old.st_mode & 0777);
  }
  write_all(draft, pieces, path);
  replacement.commit();
}

}  // namespace tapegrad
