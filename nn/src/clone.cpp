#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/nn/clone.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <unordered_map>
#include <unordered_set>

#include "module_access.hpp"

namespace tapegrad::nn {
namespace {

thread_local constinit int clones_under_way = 0;

Tensor independent_copy(const Tensor& x) {
  if (!is_parameter(x)) return kernels::clone(x);
  Tensor copy = parameter(x);
  set_frozen(copy, is_frozen(x));
  return copy;
}

}  // namespace

detail::Cloning::Cloning() { ++clones_under_way; }
detail::Cloning::~Cloning() { --clones_under_way; }
bool is_cloning() { return clones_under_way > 0; }

void detail::unshare_tensors(Module& copy, const Module& original) {
  std::unordered_set<const Tensor*> original_handles;
  const auto remember = [&](const std::string&, Tensor& x) { original_handles.insert(&x); };
  walk_quietly(original, {.parameter = remember, .buffer = remember, .computed = remember});

  std::unordered_map<const void*, Tensor> replacements;
  const auto replace = [&](const std::string& path, Tensor& x) {
    if (original_handles.contains(&x)) {
      fail("clone", "\"{}\" is held through a pointer or reference, so it cannot be copied", path);
    }
    Tensor& replacement = replacements[x.id()];
    if (!replacement.defined()) replacement = independent_copy(x);
    x = replacement;
    replacements.emplace(x.id(), x);  // for a part that is listed twice
  };
  walk_quietly(copy, {.parameter = replace, .buffer = replace, .computed = replace});
}

}  // namespace tapegrad::nn
