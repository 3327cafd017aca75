#pragma once

#include <tapegrad/optim/optimizer.hpp>

#include <memory>

namespace digits {

using namespace tapegrad;

/// The values of --optimizer: "sgd", "momentum" and so on.
std::vector<std::string> optimizer_names();

/// A rate that works for digits at that batch size.
double default_rate(std::string_view optimizer, int64_t batch_size);

std::unique_ptr<optim::Optimizer> make_optimizer(std::string_view optimizer,
                                                 const NamedTensors& parameters, double lr,
                                                 double weight_decay = 0);

}  // namespace digits
