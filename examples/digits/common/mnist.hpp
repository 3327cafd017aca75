#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <string_view>

// The full MNIST, which `digits download` fetches and `--data mnist` reads.
namespace digits {

/// A file that a mirror has as `name.gz`. Size and digest are those of the unpacked file, so it
/// does not matter how a mirror packed it.
struct RemoteFile {
  std::string_view name;
  size_t size;
  std::string_view sha256;
};

inline constexpr std::array mnist_files{
    RemoteFile{"train-images-idx3-ubyte", 47'040'016,
               "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
    RemoteFile{"train-labels-idx1-ubyte", 60'008,
               "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
    RemoteFile{"t10k-images-idx3-ubyte", 7'840'016,
               "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"},
    RemoteFile{"t10k-labels-idx1-ubyte", 10'008,
               "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"},
};

/// Where `--data mnist` is kept, in the user's cache folder.
std::filesystem::path mnist_folder();

bool is_downloaded(std::span<const RemoteFile> files, const std::filesystem::path& folder);

}  // namespace digits
