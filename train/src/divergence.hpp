#pragma once

#include <tapegrad/data/dataset.hpp>

#include "model_state.hpp"

// The signs that training has diverged, and their cause, in words.
namespace tapegrad {

/// NaN if any element is.
double largest_magnitude(const Tensor& x);

/// Names a buffer that was finite when it was backed up, and no longer is.
std::optional<std::string> ruined_buffer(const Backup& buffers);

/// Names a gradient that would ruin a parameter or the optimizer's state. `norm` is that of all.
std::optional<std::string> ruined_gradient(double norm, const Gradients& gradients,
                                           const optim::Optimizer& optimizer);

/// Names a sample with a value that is huge or not finite. Of a set that is read on demand, it
/// searches only `batch`.
std::optional<std::string> find_extreme_value(std::string_view set_name,
                                              const data::Dataset& samples,
                                              const data::Batch* batch = nullptr);

}  // namespace tapegrad
