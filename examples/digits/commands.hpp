#pragma once

#include <filesystem>
#include <vector>

#include "output.hpp"

// Each command returns the program's exit status, or throws.
namespace digits {

inline constexpr int exit_failed = 1, exit_bad_usage = 2, exit_interrupted = 130;

struct TrainOptions {
  std::filesystem::path out{};
  bool resume = false;
  bool overwrite = false;
  double checkpoint_every = 10;  ///< seconds
  bool json = false;
};

/// `recipe_flags` are as for `make_recipe`.
int train(const TrainOptions& options, const Json& recipe_flags);

struct EvalOptions {
  std::filesystem::path weights{};
  std::string data{};  ///< by default, that of the model's run
  bool json = false;
};

int eval(const EvalOptions& options);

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

int predict(const PredictOptions& options);

}  // namespace digits
