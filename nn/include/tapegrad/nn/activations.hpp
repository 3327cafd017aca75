#pragma once

#include <tapegrad/autograd/ops/activations.hpp>
#include <tapegrad/autograd/ops/views.hpp>
#include <tapegrad/nn/module.hpp>

// Activations and other simple ops as layers, for use in a Sequential.
namespace tapegrad::nn {

struct ReLU : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return relu(x); }
};

struct ReLU6 : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return relu6(x); }
};

struct LeakyReLU : StatelessLayer {
  explicit LeakyReLU(double negative_slope = 0.01) : negative_slope(negative_slope) {}
  Tensor forward(const Tensor& x) const override { return leaky_relu(x, negative_slope); }
  double negative_slope;
};

/// LeakyReLU with a slope that is learned: one in all, or one for each channel (axis 1).
struct PReLU : Layer {
  explicit PReLU(Integer num_parameters = 1, double init = 0.25);
  Tensor forward(const Tensor& x) const override { return prelu(x, weight); }
  void visit(Visitor& v) override { v("weight", weight); }
  Tensor weight;
};

struct ELU : StatelessLayer {
  explicit ELU(double alpha = 1) : alpha(alpha) {}
  Tensor forward(const Tensor& x) const override { return elu(x, alpha); }
  double alpha;
};

struct GELU : StatelessLayer {
  GELU() = default;
  explicit GELU(GeluApproximation approximate) : approximate(approximate) {}
  Tensor forward(const Tensor& x) const override { return gelu(x, approximate); }
  GeluApproximation approximate = GeluApproximation::none;
};

struct SiLU : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return silu(x); }
};

struct Mish : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return mish(x); }
};

struct Hardswish : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return hardswish(x); }
};

struct Hardsigmoid : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return hardsigmoid(x); }
};

struct Softplus : StatelessLayer {
  explicit Softplus(double beta = 1) : beta(beta) {}
  Tensor forward(const Tensor& x) const override { return softplus(x, beta); }
  double beta;
};

struct Softmax : StatelessLayer {
  explicit Softmax(Axis axis) : axis(axis) {}
  Tensor forward(const Tensor& x) const override { return softmax(x, axis); }
  Axis axis;
};

struct LogSoftmax : StatelessLayer {
  explicit LogSoftmax(Axis axis) : axis(axis) {}
  Tensor forward(const Tensor& x) const override { return log_softmax(x, axis); }
  Axis axis;
};

struct Identity : StatelessLayer {
  Tensor forward(const Tensor& x) const override { return x; }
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

/// The same for whole channels of [N, C, H, W] or [N, C, L].
struct Dropout2d : StatelessLayer {
  explicit Dropout2d(double p = 0.5) : p(p) {}
  Tensor forward(const Tensor& x) const override;
  double p;
};

/// Merges axes; by default all but the batch axis.
struct Flatten : StatelessLayer {
  explicit Flatten(Axis first = 1, Axis last = -1) : first(first), last(last) {}
  Tensor forward(const Tensor& x) const override { return flatten(x, first, last); }
  Axis first, last;
};

}  // namespace tapegrad::nn
