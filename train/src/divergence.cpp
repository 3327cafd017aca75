#include "divergence.hpp"

#include <tapegrad/tensor/kernels/reduce.hpp>

#include <cmath>
#include <limits>
#include <numeric>

namespace tapegrad {
namespace {

/// Above this, a square overflows, as in a variance or in Adam's second moment.
double largest_safe(DType dtype) {
  return std::sqrt(dtype == DType::f64 ? std::numeric_limits<double>::max()
                                       : std::numeric_limits<float>::max());
}

struct Extreme {
  int64_t sample;
  std::string part;
  double value;
};

std::optional<Extreme> extreme_in(const data::Batch& batch) {
  NamedTensors parts{{"input", batch.inputs}, {"target", batch.targets}};
  parts.insert(parts.end(), batch.extras.begin(), batch.extras.end());
  for (const auto& [part, x] : parts) {
    if (!x.defined() || !is_floating(x.dtype())) continue;
    // A layer multiplies its input by weights before anything squares it.
    const double limit = largest_safe(x.dtype()) / 1e4;
    if (largest_magnitude(x) <= limit) continue;
    const std::vector<double> values = x.to_vector<double>();
    const auto found =
        std::ranges::find_if(values, [&](double v) { return !(std::abs(v) <= limit); });
    return Extreme{(found - values.begin()) / (x.numel() / x.size(0)), part, *found};
  }
  return {};
}

}  // namespace

double largest_magnitude(const Tensor& x) {
  if (x.numel() == 0) return 0;
  const auto magnitude_of = [&](kernels::Reducer end) {
    return std::abs(kernels::reduce(end, x, Axes::all(x.dim())).item<double>());
  };
  return std::max(magnitude_of(kernels::Reducer::max), magnitude_of(kernels::Reducer::min));
}

std::optional<std::string> ruined_buffer(const Backup& buffers) {
  for (const Backup::Entry& entry : buffers.entries()) {
    const Tensor& now = *entry.member.variable;
    if (!entry.has_changed() || !now.defined() || !is_floating(now.dtype())) continue;
    const double largest = largest_magnitude(now);
    if (!std::isfinite(largest) && std::isfinite(largest_magnitude(entry.copy))) {
      return fmt::format("\"{}\" would become {}", entry.member.name, largest);
    }
  }
  return {};
}

std::optional<std::string> ruined_gradient(double norm, const Gradients& gradients,
                                           const optim::Optimizer& optimizer) {
  if (norm <= largest_safe(DType::f32)) return {};
  for (const optim::ParameterState& state : optimizer.states()) {
    const Tensor* gradient = gradients.find(state.parameter);
    if (gradient == nullptr) continue;
    if (const double largest = largest_magnitude(*gradient);
        !(largest <= largest_safe(gradient->dtype()))) {
      return fmt::format("the gradient of \"{}\" is {:.3g}", state.name, largest);
    }
  }
  return {};
}

std::optional<std::string> find_extreme_value(std::string_view set_name,
                                              const data::Dataset& samples,
                                              const data::Batch* batch) {
  const auto describe = [&](const Extreme& found, const std::string& sample) {
    return fmt::format("The {} of {} holds {:.3g}: correct or remove it", found.part, sample,
                       found.value);
  };
  if (!samples.is_in_memory()) {
    const std::optional<Extreme> found = batch != nullptr ? extreme_in(*batch) : std::nullopt;
    if (!found) return {};
    return describe(*found, "a sample in this batch");
  }
  constexpr int64_t at_once = 256;
  for (int64_t first = 0; first < samples.size(); first += at_once) {
    std::vector<int64_t> indices(std::min(at_once, samples.size() - first));
    std::iota(indices.begin(), indices.end(), first);
    if (const std::optional<Extreme> found = extreme_in(samples.stored(indices))) {
      return describe(*found, fmt::format("{} sample {}", set_name, first + found->sample));
    }
  }
  return {};
}

}  // namespace tapegrad
