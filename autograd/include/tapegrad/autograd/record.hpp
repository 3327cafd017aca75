#pragma once

#include <tapegrad/autograd/op.hpp>
#include <tapegrad/tensor/memory.hpp>

#include <array>
#include <functional>
#include <tuple>
#include <utility>

namespace tapegrad {

/// One input of an op, with the rule that turns the output's gradient into that input's.
template <class Rule>
struct Wrt {
  const Tensor& input;
  Rule rule;
};

/// `rule` takes the output's gradient `g`, or `(g, output)`. Write it with ops, and it can be
/// differentiated in turn. If the op broadcast `input`, the tape sums the result back to its
/// shape. An undefined input, such as an absent bias, is skipped.
template <class Rule>
Wrt<Rule> wrt(const Tensor& input, Rule rule) {
  return {input, std::move(rule)};
}

/// An input through which no gradient is meant to flow, such as a mask or indices.
inline Wrt<std::nullptr_t> without_gradient(const Tensor& input) { return {input, nullptr}; }

/// What a rule for several inputs at once is given.
struct Backward {
  const Tensor& gradient;  ///< of the output, or of the first of several
  const Tensor& output;
  /// For each input, whether its gradient is wanted. The others may be left undefined.
  std::span<const bool> wanted;
  /// Of every output: zeros for one that the loss does not use, undefined for an integer one.
  std::span<const Tensor> gradients;
  std::span<const Tensor> outputs;
};
using JointRule = std::function<std::vector<Tensor>(const Backward&)>;

struct RecordOptions {
  /// If false, the rule finds its outputs undefined, and their memory can be freed sooner.
  bool keep_outputs = true;
};

namespace detail {

/// The gradient rules of one recorded op.
struct OpRules {
  virtual ~OpRules() = default;
  virtual bool reads_output() const = 0;
  virtual void apply(const Backward& backward, std::span<Tensor> input_gradients) const = 0;
};

template <class Rule>
constexpr bool takes_output = std::is_invocable_v<const Rule&, const Tensor&, const Tensor&>;

template <class... Rules>
class SeparateRules final : public OpRules {
 public:
  explicit SeparateRules(Rules&&... rules) : rules_(std::move(rules)...) {}

  bool reads_output() const override { return (takes_output<Rules> || ...); }

  void apply(const Backward& backward, std::span<Tensor> input_gradients) const override {
    size_t input = 0;
    const auto apply_next = [&]<class Rule>(const Rule& rule) {
      if constexpr (takes_output<Rule>) {
        if (backward.wanted[input])
          input_gradients[input] = rule(backward.gradient, backward.output);
      } else if constexpr (!std::is_null_pointer_v<Rule>) {
        if (backward.wanted[input]) input_gradients[input] = rule(backward.gradient);
      }
      ++input;
    };
    std::apply([&](const auto&... rules) { (apply_next(rules), ...); }, rules_);
  }

 private:
  std::tuple<Rules...> rules_;
};

/// One call of an op, as the engine sees it.
struct OpCall {
  const Op& op;
  std::span<Tensor> outputs;
  Inputs inputs;
  Inputs differentiable;  ///< the inputs again, with null for those without a gradient
};

using MakeRules = std::shared_ptr<const OpRules> (*)(const void* maker);
void record_call(const OpCall& call, MakeRules make_rules, const void* maker);

/// Shows the call to observers, and records it on each tape that tracks an input. `make_rules`
/// gives the arguments for a `Rules`, and runs only if one does.
template <class Rules, class Maker>
void record_call(const OpCall& call, const Maker& make_rules) {
  const MakeRules make = [](const void* maker) -> std::shared_ptr<const OpRules> {
    const auto construct = [](auto&&... arguments) {
      return std::allocate_shared<Rules>(CachingAllocator<Rules>(),
                                         std::forward<decltype(arguments)>(arguments)...);
    };
    return std::apply(construct, (*static_cast<const Maker*>(maker))());
  };
  record_call(call, make, &make_rules);
}

}  // namespace detail

/// Makes `value` the result of a differentiable op. Only the rules count, not how it was computed.
///
///     return record("square", x * x, wrt(x, [x](const Tensor& g) { return 2 * g * x; }));
template <class... Rules>
Tensor record(const Op& op, Tensor value, Wrt<Rules>... inputs) {
  using List = std::array<const Tensor*, sizeof...(Rules)>;
  const List all{&inputs.input...};
  const List differentiable{(std::is_null_pointer_v<Rules> ? nullptr : &inputs.input)...};
  detail::record_call<detail::SeparateRules<Rules...>>({op, {&value, 1}, all, differentiable}, [&] {
    return std::forward_as_tuple(std::move(inputs.rule)...);
  });
  return value;
}

/// The same for inputs whose gradients share work, or vary in number. `rule` returns one tensor
/// for each input.
Tensor record(const Op& op, Tensor value, const std::vector<Tensor>& inputs, JointRule rule,
              RecordOptions options = {});

/// The same for an op with several outputs, whose rule runs once, with all their gradients.
std::vector<Tensor> record(const Op& op, std::vector<Tensor> values,
                           const std::vector<Tensor>& inputs, JointRule rule,
                           RecordOptions options = {});

/// Whether an op on this thread may be recorded now.
bool is_recording();
/// Whether an op on `x` would be recorded now.
bool is_tracked(const Tensor& x);

}  // namespace tapegrad
