#pragma once

#include <tapegrad/tensor.hpp>

#include <filesystem>
#include <functional>

#include "support/catch.hpp"

namespace tapegrad::testing {

/// Checks that shapes agree and that each element is within `tolerance * (1 + |expected|)`.
/// NaN matches NaN, and an infinity itself.
void check_close(const Tensor& actual, const Tensor& expected, double tolerance);
/// Checks that shapes, dtypes and all elements agree exactly.
void check_equal(const Tensor& actual, const Tensor& expected);

/// Runs `body` with the kernels of each instruction set that this machine offers.
void for_each_instruction_set(const std::function<void()>& body);

/// While it lives, each op of this thread that is large enough to be cut up really runs on more
/// than one thread, even where that is slower.
class ForcedSharing {
 public:
  ForcedSharing();
  ForcedSharing(const ForcedSharing&) = delete;
  ForcedSharing& operator=(const ForcedSharing&) = delete;
  ~ForcedSharing();

 private:
  bool was_forced_;
};

/// The result of `compute` with sharing forced, on `threads` threads or on all if there are fewer.
Tensor with_threads(int threads, const std::function<Tensor()>& compute);

/// A file under tests/.
std::filesystem::path test_file(const std::filesystem::path& relative);

/// An empty folder that is removed, with what it holds, at the end of the test.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace tapegrad::testing
