// Solves the damped oscillator u'' + 2·damping·u' + frequency²·u = 0, with u(0) = 1 and u'(0) = 0,
// by training a network to satisfy the equation. It never sees the solution.
#include <tapegrad/autograd.hpp>
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>

#include <cmath>

using namespace tapegrad;

namespace {

constexpr double damping = 1, frequency = 8;

// Meets both initial conditions whatever the network gives.
struct Solution : nn::Layer {
  nn::Sequential net{nn::Linear{1, 24}, nn::Tanh{}, nn::Linear{24, 24}, nn::Tanh{},
                     nn::Linear{24, 1}};
  Tensor forward(const Tensor& t) const override {
    return 1 + square(tanh(4 * t)) * net(4 * t - 2);
  }
  void visit(nn::Visitor& v) override { v("net", net); }
};

// Each row of f(t) depends on its own time alone, so the gradient of the sum holds every slope.
// `grad` opens a tape, whose work any tape around it records in turn.
TensorFunction derivative(const TensorFunction& f) {
  return grad([f](const Tensor& t) { return sum(f(t)); });
}

Tensor closed_form(const Tensor& t) {
  const double w = std::sqrt(frequency * frequency - damping * damping);
  return exp(-damping * t) * (cos(w * t) + damping / w * sin(w * t));
}

Tensor times(int count) { return unsqueeze(linspace(0, 1, count), 1); }

}  // namespace

int main() {
  manual_seed(0);
  Solution u;
  const TensorFunction velocity = derivative(std::cref(u)), acceleration = derivative(velocity);
  const Tensor t = times(48);

  constexpr int steps = 8000;
  optim::Adam adam(u.parameters(), {.lr = 1e-2, .beta2 = 0.99});
  adam.set_schedule(optim::cosine(steps));
  for (int step = 1; step <= steps; ++step) {
    Tape tape;
    const Tensor residual =
        (acceleration(t) + 2 * damping * velocity(t)) / (frequency * frequency) + u(t);
    const Tensor loss = mean(square(residual));
    adam.step(tape.gradients(loss));
    if (step % 1000 == 0) fmt::print("step {:4}  residual {:.2e}\n", step, loss.item<double>());
  }

  const Tensor unseen = times(1001);
  const auto error = max(abs(u(unseen) - closed_form(unseen))).item<double>();
  fmt::print("largest error against the closed form: {:.2e}\n", error);
  return error < 1e-3 ? 0 : 1;
}
