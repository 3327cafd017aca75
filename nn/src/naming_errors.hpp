#pragma once

#include "module_access.hpp"

namespace tapegrad::nn {

/// Runs `body`, adding the name of `module` to any error.
template <class Body>
auto naming_errors(const Module& module, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.name_layer(path_in_running_model(module));
    throw;
  }
}

}  // namespace tapegrad::nn
