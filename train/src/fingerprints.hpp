#pragma once

#include <tapegrad/data/loader.hpp>
#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/train/step.hpp>

#include <map>

// A few numbers that stand for what is too large to store, or is code. They are computed from a
// fixed random state, and leave the random state and the model as they were.
namespace tapegrad {

/// By what they cover: "inputs", "targets", and each extra.
using SampleDigests = std::map<std::string, uint32_t>;

/// Covers every sample of a set in memory. Of one that is read on demand it covers 1,024 at most,
/// and gives 0 for what changes from one reading to the next.
SampleDigests digest_samples(const data::Dataset& samples);

/// The losses of a few fixed batches at fixed weights. Empty if the step throws there, or does not
/// repeat itself, as with a generator of its own.
std::vector<double> probe_losses(nn::Module& model, const Step& step,
                                 const optim::Optimizer& optimizer, const data::DataLoader& loader);

/// Leaves room for the rounding of another processor.
inline constexpr double probe_tolerance = 1e-4;

/// Element by element, to a relative `tolerance`. NaN matches NaN.
bool are_close(std::span<const double> a, std::span<const double> b, double tolerance);

}  // namespace tapegrad
