#pragma once

#include <tapegrad/tensor/error.hpp>

#include <filesystem>

namespace tapegrad::data {

/// The result of `body`. An Error from it gains the file's name: `op (path): cause`.
template <class Body>
auto naming_file(const std::filesystem::path& path, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.name_layer(path.string());
    throw;
  }
}

}  // namespace tapegrad::data
