#include <tapegrad/optim/parameter_lists.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/kernels/update.hpp>
#include <tapegrad/tensor/print.hpp>

#include <unordered_set>

namespace tapegrad::optim {
namespace {

constexpr std::string_view op = "soft_update";

void require_same_structure(const NamedTensors& target, const NamedTensors& source) {
  if (target.empty() || target.size() != source.size())
    fail(op, "the target has {} tensors, and the source {}", target.size(), source.size());
  for (size_t i = 0; i < target.size(); ++i) {
    const Tensor &to = target[i].tensor, &from = source[i].tensor;
    if (target[i].name != source[i].name || to.shape() != from.shape() ||
        to.dtype() != from.dtype()) {
      fail(op, "the target has \"{}\", {} {}, where the source has \"{}\", {} {}", target[i].name,
           to.dtype(), to.shape(), source[i].name, from.dtype(), from.shape());
    }
  }
}

}  // namespace

NamedTensors chain(const std::vector<NamedTensors>& lists) {
  NamedTensors all;
  for (const NamedTensors& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

void soft_update(const NamedTensors& target, const NamedTensors& source, double tau) {
  if (!(tau >= 0 && tau <= 1)) fail(op, "tau must be from 0 to 1, not {}", tau);
  require_same_structure(target, source);

  const kernels::UpdateSettings settings{.rule = kernels::UpdateRule::average, .lr = tau};
  std::vector<kernels::UpdateTask> tasks;
  std::unordered_set<const void*> seen;  // a tied tensor moves once
  for (size_t i = 0; i < target.size(); ++i) {
    const Tensor &to = target[i].tensor, &from = source[i].tensor;
    if (to.id() == from.id() || !seen.insert(to.id()).second) continue;
    if (is_floating(to.dtype()) && tau < 1) {
      tasks.push_back({&settings, &to, &from});
    } else {
      kernels::copy_into(to, from);
    }
  }
  kernels::update(op, tasks);
}

}  // namespace tapegrad::optim
