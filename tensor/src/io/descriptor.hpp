#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace tapegrad::io {

inline std::string last_system_error() { return std::generic_category().message(errno); }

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

}  // namespace tapegrad::io
