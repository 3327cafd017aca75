#pragma once

#include <filesystem>
#include <string>

#include "common/output.hpp"

namespace digits {

struct EvalOptions {
  std::filesystem::path weights{};
  std::string data{};  ///< by default, that of the model's run
  bool json = false;
};

/// `digits eval`. `file_flags` are as for `FileFlags::update`. Returns the exit status.
int eval(const EvalOptions& options, const Json& file_flags);

}  // namespace digits
