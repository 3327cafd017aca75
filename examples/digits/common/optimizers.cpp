#include "common/optimizers.hpp"

#include <tapegrad/optim/rules.hpp>

#include <cmath>

#include "common/table.hpp"

namespace digits {
namespace {

template <class Rule>
std::unique_ptr<optim::Optimizer> make(const NamedTensors& parameters, double lr, double decay) {
  return std::make_unique<Rule>(parameters,
                                typename Rule::Options{.lr = lr, .weight_decay = decay});
}

struct Choice {
  std::string_view name;
  double lr;           // for batches of `usual_batch_size` or more
  double batch_power;  // smaller batches are noisier: the rate falls with this power of their size
  decltype(&make<optim::Sgd>) create;
};

constexpr int64_t usual_batch_size = 64;
constexpr std::array choices{
    Choice{"sgd", 0.3, 0.75, make<optim::Sgd>},
    Choice{"momentum", 0.05, 1, make<optim::Momentum>},
    Choice{"adagrad", 0.03, 0.25, make<optim::AdaGrad>},
    Choice{"rmsprop", 2e-3, 0.5, make<optim::RmsProp>},
    Choice{"adam", 2e-3, 0.5, make<optim::Adam>},
    Choice{"adamw", 2e-3, 0.5, make<optim::AdamW>},
};

const Choice& choice(std::string_view name) { return row_named(name, choices, "--optimizer"); }

}  // namespace

std::vector<std::string> optimizer_names() { return names_in(choices); }

double default_rate(std::string_view optimizer, int64_t batch_size) {
  const double share = std::min(1.0, static_cast<double>(batch_size) / usual_batch_size);
  return choice(optimizer).lr * std::pow(share, choice(optimizer).batch_power);
}

std::unique_ptr<optim::Optimizer> make_optimizer(std::string_view optimizer,
                                                 const NamedTensors& parameters, double lr,
                                                 double weight_decay) {
  return choice(optimizer).create(parameters, lr, weight_decay);
}

}  // namespace digits
