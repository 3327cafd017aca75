#pragma once

#include <tapegrad/tensor/random.hpp>

namespace tapegrad::cpu {

/// Where the numbers of a random tensor come from: a stream, and the row of a larger draw from it
/// at which the tensor starts.
struct DrawSource {
  /// The stream that the user gave, or else the next of the global generator.
  DrawSource(const Shape& shape, std::optional<RandomStream> given);

  RandomStream stream;
  int64_t first_row = 0, first_element = 0;
};

}  // namespace tapegrad::cpu
