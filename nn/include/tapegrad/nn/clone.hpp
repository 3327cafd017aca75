#pragma once

#include <tapegrad/nn/module.hpp>

#include <concepts>

namespace tapegrad::nn {

namespace detail {

/// Allows copies of modules on this thread while it lives.
class Cloning {
 public:
  Cloning();
  Cloning(const Cloning&) = delete;
  Cloning& operator=(const Cloning&) = delete;
  ~Cloning();
};

/// Replaces each tensor in `copy` by one of its own, keeping ties.
void unshare_tensors(Module& copy, const Module& original);

}  // namespace detail

/// A copy of `model` that shares nothing with it. Tied weights stay tied to each other.
template <std::derived_from<Module> Model>
Model clone(const Model& model) {
  const detail::Cloning cloning;
  Model copy = model;
  detail::unshare_tensors(copy, model);
  return copy;
}

}  // namespace tapegrad::nn
