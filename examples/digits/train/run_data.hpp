#pragma once

#include <tapegrad/train/ranks.hpp>

#include "common/recipe.hpp"

namespace digits {

struct RunData : Data {
  std::string format_1_fingerprint{};  ///< for a run of that format

  /// Throws, naming `source`, unless `saved` is the fingerprint of this data.
  void require_unchanged(const std::string& source, const std::string& saved) const;
};

/// The data that a recipe names, read in the way that it says.
RunData load_run_data(const Recipe& recipe);
/// The same. Throws unless the recipe can be trained on it, and all ranks have the same.
RunData load_training_data(const Recipe& recipe, Ranks& ranks);

}  // namespace digits
