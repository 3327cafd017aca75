#pragma once

// The few differences between tapegrad and LibTorch, so that one table of ops serves both.
// EITHER((ours), (theirs)) is for calls that they spell differently.

#include <optional>
#include <vector>

#ifdef WITH_LIBTORCH

#include <torch/torch.h>

#define EITHER(ours, theirs) theirs

namespace bench {
namespace lib = torch;
using torch::Tensor;
using Inference = torch::NoGradGuard;

template <class T>
Tensor make_tensor(const std::vector<T>& values, const std::vector<int64_t>& shape) {
  return torch::from_blob(const_cast<T*>(values.data()), shape, c10::CppTypeToScalarType<T>::value)
      .clone();
}
inline Tensor trainable(const Tensor& x) { return x.detach().requires_grad_(); }
inline double mean_magnitude(const Tensor& x) {
  return x.to(torch::kF64).abs().mean().item<double>();
}

template <class Function>
std::vector<Tensor> gradients(const Function& f, const std::vector<Tensor>& inputs,
                              const Tensor& upstream) {
  return torch::autograd::grad({f()}, inputs, {upstream}, false, false, true);
}
}  // namespace bench

#else

#include <tapegrad/tapegrad.hpp>

#define EITHER(ours, theirs) ours

namespace bench {
namespace lib = tapegrad;
using tapegrad::Tensor;
using Inference = tapegrad::NoGrad;

template <class T>
Tensor make_tensor(const std::vector<T>& values, const std::vector<int64_t>& shape) {
  return reshape(tapegrad::tensor(values), shape);
}
inline Tensor trainable(const Tensor& x) { return x; }
inline double mean_magnitude(const Tensor& x) {
  return mean(abs(to(x, tapegrad::DType::f64))).item<double>();
}

template <class Function>
std::vector<Tensor> gradients(const Function& f, const std::vector<Tensor>& inputs,
                              const Tensor& upstream) {
  tapegrad::Tape tape;
  for (const Tensor& x : inputs) tape.watch(x);
  const tapegrad::Gradients found = tape.gradients(f(), upstream);
  std::vector<Tensor> result;
  result.reserve(inputs.size());
  for (const Tensor& x : inputs) result.push_back(found.contains(x) ? found[x] : Tensor());
  return result;
}
}  // namespace bench

#endif
