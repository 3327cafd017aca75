#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace digits {

struct PredictOptions {
  std::filesystem::path weights{};
  std::vector<std::string> images{};
  std::string prepare{};  ///< by default, as the model was trained
  bool multi = false;
  int64_t top = 3;
  bool show = false;
  std::filesystem::path save_inputs{};
  bool json = false;
};

/// `digits predict`. Returns the exit status.
int predict(const PredictOptions& options);

}  // namespace digits
