#pragma once

#include <tapegrad/data/dataset.hpp>

#include "common/digit_style.hpp"
#include "common/file_flags.hpp"

namespace digits {

/// The two values of --data that are not paths.
inline constexpr std::string_view bundled_data = "bundled", downloaded_data = "mnist";

/// What --data names, in a form that means the same in any working folder. A file or folder that
/// happens to have one of those two names wins.
std::string absolute_source(const std::string& source);

struct DataOptions {
  std::string prepare = "handwriting";  ///< how image files become inputs
  Shape image_shape{1, 28, 28};         ///< and of which shape
  FileFlags flags{};
  // How a model's training data was read, for what `flags` leave open.
  data::InputFormat like{};
  std::optional<bool> transposed{};
  DigitStyle style{};
};

/// Loads what --data names, which may have no test part.
data::Splits load_as_given(const std::string& source, const DataOptions& options = {});

/// If there is no test part, holds one out: always the same.
data::Splits with_test_part(const data::Splits& given);

/// Data that is ready for training.
struct Data {
  data::Dataset train, test;
  bool test_held_out = false;
  int64_t repeats = 0;            ///< images left out of `test`, because `train` has them too
  std::string fingerprint{};      ///< changes with any pixel or label, wherever the data is kept
  std::string training_images{};  ///< the `image_digests` of `train`
};

Data for_training(const data::Splits& given);

std::string describe_source(const std::string& source);
/// Says on stderr which values in the file of these samples were taken for black and white.
void announce_pixels(const data::Dataset& samples);
/// Says on stderr which data this is, and how it is divided.
void announce(const std::string& source, const Data& data);

}  // namespace digits
