// Every op, timed forward alone and forward with backward. Compiled once for each library.

#include <map>
#include <memory>

#include "job.hpp"
#include "op_table.hpp"

namespace bench {
namespace {

const Ops& all_ops() {
  static const Ops ops = [] {
    Ops all = elementwise_ops();
    all.merge(array_ops());
    all.merge(network_ops());
    return all;
  }();
  return ops;
}

const Inputs& inputs_for(const std::string& size, uint64_t seed) {
  static std::map<std::pair<std::string, uint64_t>, std::unique_ptr<Inputs>> made;
  std::unique_ptr<Inputs>& inputs = made[{size, seed}];
  if (!inputs)
    inputs = std::make_unique<Inputs>(size == "tiny" ? 0 : size == "middling" ? 1 : 2, seed);
  return *inputs;
}

Job forward_job(const Op& op, const Inputs& in) {
  auto result = std::make_shared<Tensor>();
  return {[=, &in] {
            const Inference inference;
            *result = Tensor();
            *result = op.compute(in);
          },
          [=] { return op.kind == Kind::random ? 0 : mean_magnitude(*result); }};
}

Job backward_job(const Op& op, const Inputs& in) {
  const auto forward = [op, &in] { return op.compute(in); };
  const Tensor output = detach(forward());
  const Tensor upstream = output * output / (1 + output * output);
  std::vector<Tensor> used;
  const std::vector<Tensor> found = gradients(forward, in.all, upstream);
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined()) used.push_back(in.all[i]);
  }
  auto result = std::make_shared<std::vector<Tensor>>();
  return {[=] {
            result->clear();
            *result = gradients(forward, used, upstream);
          },
          [=] { return mean_magnitude(result->front()); }};
}

}  // namespace

std::vector<std::string> op_names() {
  std::vector<std::string> names;
  for (const auto& [name, op] : all_ops()) {
    names.push_back(name + ":forward");
    if (op.kind == Kind::differentiable) names.push_back(name + ":backward");
  }
  return names;
}

Job op_job(const std::string& name, const std::string& size, uint64_t seed, bool backward) {
  return (backward ? backward_job : forward_job)(all_ops().at(name), inputs_for(size, seed));
}

}  // namespace bench
