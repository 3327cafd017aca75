#pragma once

#include <tapegrad/tensor/error.hpp>

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

namespace tapegrad {

/// Throws what errno says about `path`.
[[noreturn]] inline void fail_on_file(std::string_view op, const std::filesystem::path& path) {
  const int cause = errno;
  fail(op, "{}: {}", path.string(), std::generic_category().message(cause));
}

/// Closes an open file.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace tapegrad
