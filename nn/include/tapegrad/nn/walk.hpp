#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/tensor/context.hpp>

#include <functional>

namespace tapegrad::nn {

/// What to do at each part of a model. Paths are dotted, and the root's is empty.
struct Walk {
  std::function<void(const std::string& path, Module& module)> module{};
  std::function<void(const std::string& path, Tensor& parameter)> parameter{};
  std::function<void(const std::string& path, Tensor& buffer)> buffer{};
  /// Something else in the place of a parameter, such as a weight that a hypernetwork computed.
  std::function<void(const std::string& path, Tensor& computed)> computed{};
};

/// Goes through `root` and everything below it, parents first, in the order of `visit`.
/// Callbacks must leave a const model as it is.
void walk(const Module& root, const Walk& callbacks);

/// Stops, or resumes, the training of every parameter of `module`.
void freeze(Module& module);
void unfreeze(Module& module);

/// Converts the floating-point parameters and buffers in place; handles on them stay valid.
void to(Module& module, DType dtype);

/// Puts a model in one mode, and on leaving gives each module back the mode it had.
class ModeScope {
 public:
  ModeScope(Module& model, bool training);
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope();

 private:
  std::vector<std::pair<Module*, bool>> found_;
  tapegrad::detail::ScopedValue<bool> evaluating_{tapegrad::detail::context.settings.evaluating,
                                                  false};
};

/// While it lives, every module acts on this thread as in evaluation mode. It changes no model, so
/// other threads may go on using them. A `ModeScope` inside it takes precedence.
class EvalScope {
  tapegrad::detail::ScopedValue<bool> evaluating_{tapegrad::detail::context.settings.evaluating,
                                                  true};
};

}  // namespace tapegrad::nn

namespace tapegrad {
using nn::to;
}
