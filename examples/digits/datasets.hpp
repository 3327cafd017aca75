#pragma once

#include <tapegrad/data/dataset.hpp>

#include <filesystem>

namespace digits {

using namespace tapegrad;

/// The two values of --data that are not paths.
inline constexpr std::string_view bundled_data = "bundled", downloaded_data = "mnist";

struct Data {
  data::Dataset train, test;
  data::Dataset whole{};      ///< both together, if `test` had to be held out
  std::string fingerprint{};  ///< tells this data from other data, wherever it is kept
};

/// What --data names, in a form that means the same in any working folder. A file or folder that
/// happens to have one of those two names wins.
std::string absolute_source(const std::string& source);

/// Loads what --data names. The pictures of a folder become inputs of that shape, by `prepare`.
Data load_data(const std::string& source, const std::string& prepare = "handwriting",
               const Shape& picture_shape = {1, 28, 28});

std::string describe_source(const std::string& source);
/// Says on stderr which data this is, and how it is divided.
void announce(const std::string& source, const Data& data);

}  // namespace digits
