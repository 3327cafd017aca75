#pragma once

#include <tapegrad/tensor/tensor.hpp>

namespace tapegrad::optim {

/// Several lists as one, so that one optimizer trains several models.
NamedTensors chain(const std::vector<NamedTensors>& lists);

/// target += tau·(source - target), in place, for the `state()` or `parameters()` of two models of
/// one structure. Tensors that are not floating-point, such as counters, are copied.
void soft_update(const NamedTensors& target, const NamedTensors& source, double tau);

}  // namespace tapegrad::optim
