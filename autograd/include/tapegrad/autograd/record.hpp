#pragma once

#include <tapegrad/tensor/memory.hpp>
#include <tapegrad/tensor/tensor.hpp>

#include <array>
#include <functional>
#include <span>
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

/// What a rule for several inputs at once is given.
struct Backward {
  const Tensor& gradient;
  const Tensor& output;
  /// For each input, whether its gradient is wanted. The others may be left undefined.
  std::span<const bool> wanted;
};
using JointRule = std::function<std::vector<Tensor>(const Backward&)>;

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
      if (backward.wanted[input]) {
        if constexpr (takes_output<Rule>) {
          input_gradients[input] = rule(backward.gradient, backward.output);
        } else {
          input_gradients[input] = rule(backward.gradient);
        }
      }
      ++input;
    };
    std::apply([&](const auto&... rules) { (apply_next(rules), ...); }, rules_);
  }

 private:
  std::tuple<Rules...> rules_;
};

using Inputs = std::span<const Tensor* const>;

/// Gives `value` a fresh identity, and returns whether an open tape tracks one of the inputs.
bool begin_record(std::string_view op, Tensor& value, Inputs inputs);
void finish_record(std::string_view op, const Tensor& value, Inputs inputs,
                   std::shared_ptr<const OpRules> rules);

}  // namespace detail

/// Makes `value` the result of a differentiable op. How it was computed is ignored: only the
/// rules count.
///
///     return record("square", x * x, wrt(x, [x](const Tensor& g) { return 2 * g * x; }));
template <class... Rules>
Tensor record(std::string_view op, Tensor value, Wrt<Rules>... inputs) {
  const std::array<const Tensor*, sizeof...(Rules)> tensors{&inputs.input...};
  if (detail::begin_record(op, value, tensors)) {
    using Stored = detail::SeparateRules<Rules...>;
    detail::finish_record(op, value, tensors,
                          std::allocate_shared<Stored>(detail::CachingAllocator<Stored>(),
                                                       std::move(inputs.rule)...));
  }
  return value;
}

/// The same for inputs whose gradients share work, or vary in number. `rule` returns one tensor
/// for each input.
Tensor record(std::string_view op, Tensor value, const std::vector<Tensor>& inputs, JointRule rule);

/// Whether an op on this thread may be recorded now. Inside a gradient rule, that means that a
/// higher derivative may be taken of it.
bool is_recording();

}  // namespace tapegrad
