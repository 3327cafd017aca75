#pragma once

#include <tapegrad/data/load.hpp>

#include "common/output.hpp"

namespace digits {

using namespace tapegrad;

/// The flags that say how a file of data is laid out. Each is the member of `data::LoadOptions`
/// of that name, and what is not given is worked out from the file.
struct FileFlags {
  std::string label{};
  std::optional<int> label_column{};
  std::optional<char> separator{};
  std::optional<bool> header{};
  std::optional<data::PixelRange> pixel_range{};
  std::optional<bool> transposed{};

  /// Takes over those of the flags that `object` has as members, named like the fields.
  void update(const Json& object);
  /// Such an object, with the flags that are given.
  Json as_json() const;

  bool operator==(const FileFlags&) const = default;
};

/// "--label-column" for "label_column".
std::string flag_of(std::string field);

/// An error message of the library, with flags in place of the options that it names.
std::string with_flag_names(std::string message);

}  // namespace digits
