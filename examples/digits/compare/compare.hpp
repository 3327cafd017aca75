#pragma once

#include "common/datasets.hpp"

namespace digits {

struct CompareOptions {
  std::string data{bundled_data};
  FileFlags file{};
  std::filesystem::path out{};  ///< by default a new folder under runs/
  bool json = false;
};

/// `digits compare`: races optimizers and batch sizes, prints the results, and writes report.html.
void compare(const CompareOptions& options);

}  // namespace digits
