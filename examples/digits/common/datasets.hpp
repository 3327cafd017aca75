#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace digits {

using namespace tapegrad;

/// The two values of --data that are not paths.
inline constexpr std::string_view bundled_data = "bundled", downloaded_data = "mnist";

struct Data {
  data::Dataset train, test;
  bool test_held_out = false;
  std::string fingerprint{};  ///< tells this data from other data, wherever it is kept
};

/// What --data names, in a form that means the same in any working folder. A file or folder that
/// happens to have one of those two names wins.
std::string absolute_source(const std::string& source);

/// Loads what --data names, which may have no test part. The pictures of a folder become inputs of
/// that shape, by `prepare`.
Data load_as_given(const std::string& source, const std::string& prepare,
                   const Shape& picture_shape);
/// If there is no test part, holds one out: always the same.
Data with_test_part(const Data& data);
/// Both, for training.
Data load_data(const std::string& source, const std::string& prepare = "handwriting");

std::string describe_source(const std::string& source);
/// Says on stderr which data this is, and how it is divided.
void announce(const std::string& source, const Data& data);

}  // namespace digits
