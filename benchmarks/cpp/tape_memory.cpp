// The peak resident memory of a process that takes one large derivative. A peak never falls, so
// each run does one case.
#include <tapegrad/autograd.hpp>
#include <tapegrad/nn.hpp>

#include <fmt/format.h>

#include <fstream>
#include <map>

using namespace tapegrad;

namespace {

constexpr int total_steps = 20'000;

Tensor runge_kutta(const nn::Layer& field, Tensor y, int steps) {
  constexpr double dt = 1.0 / total_steps;
  for (int step = 0; step < steps; ++step) {
    const Tensor k1 = field(y);
    const Tensor k2 = field(y + dt / 2 * k1);
    const Tensor k3 = field(y + dt / 2 * k2);
    const Tensor k4 = field(y + dt * k3);
    y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  }
  return y;
}

// The gradient of a neural ODE's first weight, with a checkpoint for each `block_steps`, if not 0.
Tensor ode_gradient(int block_steps) {
  const nn::Sequential field{nn::Linear{2, 32}, nn::Tanh{}, nn::Linear{32, 2}};
  const auto block = [&](const Tensor& start) { return runge_kutta(field, start, block_steps); };
  Tape tape;
  Tensor y = ones({1, 2});
  if (block_steps == 0) {
    y = runge_kutta(field, y, total_steps);
  } else {
    for (int step = 0; step < total_steps; step += block_steps) y = checkpoint(block, y);
  }
  return tape.gradients(sum(square(y)))[field.parameters()[0].tensor];
}

// The outputs of a 1-32-1 network at 1,000 points, by its 97 weights.
Tensor network_jacobian() {
  const Tensor points = reshape(linspace(-1, 1, 1000), {1000, 1});
  const auto network = [&](const Tensor& weights) {
    const std::vector<Tensor> parts = split(weights, 32);
    return matmul(tanh(points * parts[0] + parts[1]), parts[2]) + parts[3];
  };
  return jacobian(network, randn({97}));
}

// Unlike getrusage, this leaves out what the parent process held before it started this program.
double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  if (!(status >> kibibytes)) fail("bench_tape_memory", "/proc/self/status gives no peak");
  return kibibytes * 1024 / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<Tensor()>> cases{
      {"ode", [] { return ode_gradient(0); }},
      {"ode-checkpoint-1", [] { return ode_gradient(1); }},
      {"ode-checkpoint-100", [] { return ode_gradient(100); }},
      {"jacobian", network_jacobian}};
  const auto chosen = argc == 2 ? cases.find(argv[1]) : cases.end();
  if (chosen == cases.end()) {
    fmt::print(stderr, "usage: bench_tape_memory CASE, where CASE is one of:\n");
    for (const auto& [name, run] : cases) fmt::print(stderr, "  {}\n", name);
    return 2;
  }
  manual_seed(0);
  const auto size = norm(chosen->second()).item<double>();
  fmt::print("{}: peak {:.1f} MB, norm of the result {:.5g}\n", chosen->first, peak_megabytes(),
             size);
}
