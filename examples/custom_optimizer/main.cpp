// An update rule of your own. Groups, schedules and saving come with the base class.
#include <tapegrad/nn.hpp>
#include <tapegrad/optim.hpp>

using namespace tapegrad;

struct SignumOptions {
  static constexpr auto rule = "Signum";
  double lr = 1e-3;
  double momentum = 0.9;
};

// Moves each weight by the learning rate, against the sign of its average gradient.
struct Signum : optim::Rule<SignumOptions> {
  using Rule::Rule;
  void update(const optim::Update& u, const Options& options) override {
    fuse([&](auto w, auto average, auto g) {
      average = options.momentum * average + (1 - options.momentum) * g;
      return std::tuple(w - options.lr * sign(average), average);
    }).in_place(u.parameter, u.slot("average"), u.gradient);
  }
};

int main() {
  constexpr int steps = 600;
  manual_seed(0);
  const Tensor x = unsqueeze(linspace(-3, 3, 64), 1);
  nn::Sequential net{nn::Linear{1, 32}, nn::Tanh{}, nn::Linear{32, 1}};

  const auto make_optimizer = [&] {
    Signum signum(net.parameters(), {.lr = 0.01});
    signum.add_group(net[2].parameters(), {.lr = 0.003});
    signum.set_schedule(optim::warmup(20, optim::cosine(steps - 20)));
    return signum;
  };
  const auto train_until = [&](Signum& signum, int last_step) {
    while (signum.steps() < last_step) {
      const double loss = signum.step([&] { return mean(square(net(x) - sin(x))); });
      if (signum.steps() % 100 == 0)
        fmt::print("step {}  loss {:.6f}  lr {:.5f}\n", signum.steps(), loss, signum.lr());
    }
  };

  Signum first = make_optimizer();
  train_until(first, steps / 2);

  // optim::save and optim::load do the same through a file.
  Signum resumed = make_optimizer();
  resumed.import_state(first.export_state());
  fmt::print("resumed at step {}\n", resumed.steps());
  train_until(resumed, steps);
  fmt::print("average gradient of 2.bias: {}\n", resumed.state("2.bias").slot("average"));
}
