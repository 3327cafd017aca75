#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <thread>

#include "common/mnist.hpp"

namespace digits {

inline constexpr const char* default_mirror = "https://ossci-datasets.s3.amazonaws.com/mnist/";

struct Retries {
  int attempts = 4;
  std::chrono::milliseconds first_wait{500};  ///< each wait is twice the one before
  std::chrono::seconds longest_wait{120};     ///< a server that asks for more is given up on
  std::function<void(std::chrono::milliseconds)> sleep = [](std::chrono::milliseconds time) {
    std::this_thread::sleep_for(time);
  };
};

/// Fetches those of `files` that `folder` lacks or has damaged. Only verified files are written.
void download(const std::string& mirror, std::span<const RemoteFile> files,
              const std::filesystem::path& folder, const Retries& retries = {});

}  // namespace digits
