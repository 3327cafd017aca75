#include "parallel/gradient_sum.hpp"

#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/print.hpp>

// Every rank lays a gradient out as its parameter is, whatever strides the tape gave it.
namespace tapegrad {
namespace {

// Below this, packing a gradient with others costs less than an exchange of its own.
constexpr int64_t least_elements_alone = 32 << 10;

void sum_in_place(Ranks& ranks, const Tensor& dense) {
  const Tensor flat = dense.view({dense.numel()}, {1});
  if (flat.dtype() == DType::f32) {
    ranks.sum(flat.mutable_data<float>());
  } else {
    ranks.sum(flat.mutable_data<double>());
  }
}

Tensor filled_from(const Tensor* gradient, Tensor room) {
  if (gradient != nullptr) {
    kernels::copy_into(room, *gradient);
  } else {
    kernels::fill(room, 0);
  }
  return room;
}

// The terms of a sum, for one, all get the same tensor for a gradient.
bool has_own_memory(const Tensor& gradient, const Gradients& all) {
  const auto overlaps = [&](const auto& other) {
    return gradient.shares_storage_with(other.gradient);
  };
  return gradient.is_only_handle() && std::ranges::count_if(all, overlaps) == 1;
}

Tensor sum_alone(Ranks& ranks, const Tensor& parameter, const Gradients& own) {
  const Tensor* gradient = own.find(parameter);
  const bool in_place = gradient != nullptr && gradient->strides() == parameter.strides() &&
                        has_own_memory(*gradient, own);
  Tensor total =
      in_place ? *gradient
               : filled_from(gradient, Tensor::uninitialized(parameter.shape(), parameter.strides(),
                                                             parameter.dtype()));
  sum_in_place(ranks, total);
  return total;
}

// The sums are views of the bucket, so nothing is copied back.
void sum_in_bucket(Ranks& ranks, std::span<const Tensor> parameters, const Gradients& own,
                   Gradients& totals) {
  if (parameters.empty()) return;
  int64_t size = 0, offset = 0;
  for (const Tensor& parameter : parameters) size += parameter.numel();
  const Tensor bucket = Tensor::uninitialized({size}, parameters[0].dtype());
  for (const Tensor& parameter : parameters) {
    const Tensor room = bucket.view(parameter.shape(), parameter.strides(), offset);
    totals.set(parameter, filled_from(own.find(parameter), room));
    offset += parameter.numel();
  }
  sum_in_place(ranks, bucket);
}

void keep_watched(const Gradients& own, Gradients& totals) {
  for (const auto& [source, gradient] : own) {
    if (totals.contains(source)) continue;
    if (is_parameter(source)) {
      fail("DataParallel",
           "the loss depends on a parameter {} that is not the model's. Give it to the "
           "constructor or the optimizer of fit, or freeze it",
           source.shape());
    }
    totals.set(source, gradient);
  }
}

}  // namespace

Gradients sum_gradients(Ranks& ranks, std::span<const Tensor> parameters, const Gradients& own) {
  std::vector<float> holders;
  for (const Tensor& parameter : parameters) holders.push_back(own.contains(parameter) ? 1 : 0);
  ranks.sum(holders);

  Gradients totals;
  std::vector<Tensor> small_f32, small_f64;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Tensor& parameter = parameters[i];
    if (holders[i] == 0) continue;
    if (parameter.numel() >= least_elements_alone) {
      totals.set(parameter, sum_alone(ranks, parameter, own));
    } else {
      (parameter.dtype() == DType::f32 ? small_f32 : small_f64).push_back(parameter);
    }
  }
  sum_in_bucket(ranks, small_f32, own, totals);
  sum_in_bucket(ranks, small_f64, own, totals);
  keep_watched(own, totals);
  return totals;
}

}  // namespace tapegrad
