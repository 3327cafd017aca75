#include "common/mnist.hpp"

#include <tapegrad/tensor/error.hpp>

#include <algorithm>
#include <cstdlib>

namespace digits {

namespace fs = std::filesystem;
using tapegrad::fail;

fs::path mnist_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  fs::path cache = variable("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = variable("HOME") / ".cache";
  if (!cache.is_absolute()) fail("cache", "set HOME or XDG_CACHE_HOME to say where it is");
  return cache / "tapegrad" / "mnist";
}

bool is_downloaded(std::span<const RemoteFile> files, const fs::path& folder) {
  return std::ranges::all_of(
      files, [&](const RemoteFile& file) { return fs::exists(folder / file.name); });
}

}  // namespace digits
