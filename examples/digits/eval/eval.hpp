#pragma once

#include <filesystem>
#include <string>

namespace digits {

struct EvalOptions {
  std::filesystem::path weights{};
  std::string data{};  ///< by default, that of the model's run
  bool json = false;
};

/// `digits eval`. Returns the exit status.
int eval(const EvalOptions& options);

}  // namespace digits
