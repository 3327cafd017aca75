#pragma once

#include <tapegrad/tensor/tensor.hpp>

#include <atomic>
#include <forward_list>
#include <string>
#include <string_view>

namespace tapegrad::nn {

class Module;

/// What `Module::visit` lists its parts to.
class Visitor {
 public:
  virtual ~Visitor() = default;
  /// A child module.
  virtual void operator()(std::string_view name, Module& child) = 0;
  /// A tensor made by `parameter()`. An undefined one, such as an absent bias, is skipped.
  virtual void operator()(std::string_view name, Tensor& parameter) = 0;
  /// State that is saved but not trained, such as running statistics.
  virtual void buffer(std::string_view name, Tensor& state) = 0;
};

namespace detail {
/// What the library has seen of a module, from which it finds forgotten parts.
struct ModuleFacts {
  std::atomic<bool> is_listed = false;  ///< a walk by the user has reached it
  std::atomic<bool> has_parent = false;
  std::atomic<bool> was_called = false;     ///< as a Layer
  std::atomic<uint64_t> checked_layer = 0;  ///< the last called layer that was found to list it
};
}  // namespace detail

/// Anything with parameters, buffers or child modules. Its `forward` takes whatever it likes.
class Module {
 public:
  Module() = default;
  Module(Module&& other) noexcept;
  Module& operator=(Module&& other) noexcept;
  /// Throws if `other` holds tensors, which the copy would share: use `nn::clone` or `std::move`.
  Module(const Module& other);
  Module& operator=(const Module& other);
  virtual ~Module();

  /// Lists each part by name. Saving, modes, freezing and cloning all follow from it.
  virtual void visit(Visitor& v) = 0;

  /// Every parameter under its dotted name, such as `fc1.weight`; a tied one appears once.
  NamedTensors parameters() const;
  /// Every parameter and buffer under each of its names, as PyTorch's `state_dict` has them.
  NamedTensors state() const;

  /// Sets the mode of this module and all below it. Modules start in training mode.
  void train(bool training = true);
  void eval() { train(false); }
  bool is_training() const;

 private:
  friend struct ModuleAccess;

  static uint64_t next_serial();
  void count_as_evaluating(bool counted);

  bool training_ = true;
  bool is_counted_as_evaluating_ = false;
  uint64_t serial_ = next_serial();
  mutable detail::ModuleFacts facts_;
  mutable std::string path_;  // its dotted name, for error messages
  // They point here: its own, and those of the modules that were moved into it.
  mutable std::forward_list<std::shared_ptr<std::atomic<const Module*>>> anchors_;
};

/// A module from one tensor to one tensor.
class Layer : public Module {
 public:
  virtual Tensor forward(const Tensor& x) const = 0;
  /// Runs `forward`, adding this layer's name to any error. It also checks that `visit`
  /// lists everything that `forward` uses.
  Tensor operator()(const Tensor& x) const;
};

/// A layer with nothing to list, such as an activation.
class StatelessLayer : public Layer {
 public:
  void visit(Visitor& /*v*/) override {}
};

}  // namespace tapegrad::nn
