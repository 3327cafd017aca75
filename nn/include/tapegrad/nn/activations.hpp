#pragma once

#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/nn/module.hpp>

// Ops without parameters as layers, for use in a Sequential.
namespace tapegrad::nn {

struct ReLU : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return relu(x); }
};

struct Tanh : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return tanh(x); }
};

struct Sigmoid : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return sigmoid(x); }
};

/// `dropout` in training mode, and nothing in evaluation mode.
struct Dropout : StatelessLayer {
  explicit Dropout(double p = 0.5) : p(p) {}
  Tensor forward(const Tensor& x) const override { return dropout(x, p, is_training()); }
  double p;
};

/// Merges axes; by default all but the batch axis.
struct Flatten : StatelessLayer {
  explicit Flatten(Axis first = 1, Axis last = -1) : first(first), last(last) {}
  Tensor forward(const Tensor& x) const override { return flatten(x, first, last); }
  Axis first, last;
};

}  // namespace tapegrad::nn
