#include <tapegrad/optim/weight_average.hpp>
#include <tapegrad/tensor/create.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/update.hpp>

#include "checks.hpp"
#include "names.hpp"
#include "saved_state.hpp"

namespace tapegrad::optim {
namespace {
constexpr std::string_view op = "WeightAverage";
}

WeightAverage::WeightAverage(const NamedTensors& weights, const WeightAverageOptions& options)
    : options_(options) {
  require_fraction(op, "decay", options.decay);
  UniqueNames names;
  std::unordered_set<const void*> seen;
  for (const auto& [name, weight] : weights) {
    if (!is_floating(weight.dtype()) || !seen.insert(weight.id()).second) continue;
    weights_.push_back(weight);
    averages_.push_back({names.claim(name), kernels::clone(weight)});
  }
  if (weights_.empty()) fail(op, "there are no floating-point weights to follow");
}

void WeightAverage::update() {
  const double share_in_mean = 1 / static_cast<double>(updates_ + 1);
  const kernels::UpdateSettings settings{
      .rule = kernels::UpdateRule::average,
      .lr = std::max(1 - options_.decay, options_.warm_up ? share_in_mean : 0)};

  std::vector<kernels::UpdateTask> tasks;
  tasks.reserve(weights_.size());
  for (size_t i = 0; i < weights_.size(); ++i) {
    const Tensor& weight = weights_[i];
    Tensor& average = averages_[i].tensor;
    average = updates_ == 0 ? kernels::clone(weight) : kernels::cast(average, weight.dtype());
    tasks.push_back({&settings, &average, &weight});
  }
  kernels::update(op, tasks);
  ++updates_;
}

void WeightAverage::copy_to_weights() const {
  if (updates_ == 0) fail(op, "there is no average yet: call update() after each step");
  for (size_t i = 0; i < weights_.size(); ++i) kernels::copy_into(weights_[i], averages_[i].tensor);
}

WeightAverage::Scope::Scope(const WeightAverage& average) {
  for (const Tensor& weight : average.weights_)
    weights_and_values_.emplace_back(weight, kernels::clone(weight));
  average.copy_to_weights();
}

WeightAverage::Scope::~Scope() {
  for (const auto& [weight, value] : weights_and_values_) kernels::copy_into(weight, value);
}

TensorFile WeightAverage::export_state(std::string_view prefix) const {
  TensorFile file;
  file.tensors.push_back({fmt::format("{}/updates", prefix), full({}, updates_)});
  for (const auto& [name, average] : averages_)
    file.tensors.push_back({fmt::format("{}/weights/{}", prefix, name), kernels::clone(average)});
  return file;
}

void WeightAverage::import_state(const TensorFile& file, std::string_view prefix) {
  SavedState saved(op, file, prefix);
  const int64_t updates = saved.take_count("updates");
  NamedTensors averages = averages_;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const Tensor& weight = weights_[i];
    averages[i].tensor = saved.take("weights/" + averages[i].name, weight.shape(), weight.dtype());
  }
  saved.finish();
  updates_ = updates;
  averages_ = std::move(averages);
}

}  // namespace tapegrad::optim
