#pragma once

#include <filesystem>

#include "common/output.hpp"

namespace digits {

struct TrainOptions {
  std::filesystem::path out{};
  bool resume = false;
  bool overwrite = false;
  double checkpoint_every = 10;  ///< seconds
  bool json = false;
};

/// `digits train`. `recipe_flags` are as for `make_recipe`. Returns the exit status.
int train(const TrainOptions& options, const Json& recipe_flags);

}  // namespace digits
