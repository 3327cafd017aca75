#pragma once

#include <tapegrad/autograd/ops/operand.hpp>

#include <array>
#include <tuple>

namespace tapegrad {

namespace detail {

/// Calls a formula's function with `arguments`, and stores its results.
using FormulaBody = void (*)(const void* function, std::span<const Tensor> arguments,
                             std::span<Tensor> results);
/// With `in_place`, the results overwrite the first arguments.
void call_formula(FormulaBody body, const void* function, std::span<const Operand> arguments,
                  std::span<Tensor> results, bool in_place);

// Clang 14 loses the length of a pack in an alias that ignores its argument.
template <class T>
using AsTensor = std::conditional_t<true, const Tensor&, T>;

}  // namespace detail

/// What `fuse` returns.
template <class Function>
class Formula {
 public:
  explicit Formula(Function function) : function_(std::move(function)) {}

  /// The function's results: a tensor, or a tuple of them. Arguments are tensors, which broadcast,
  /// or numbers.
  template <std::convertible_to<Operand>... Arguments>
  auto operator()(const Arguments&... arguments) const {
    if constexpr ((std::same_as<Arguments, Tensor> && ...)) {
      if (is_quicker_unfused(arguments...)) return as_result(function_(arguments...));
    }
    auto results = call(false, arguments...);
    if constexpr (std::is_same_v<Result<Arguments...>, Tensor>) {
      return std::move(results[0]);
    } else {
      return as_result(std::move(results));
    }
  }

  /// Writes the first result into the first argument, the second into the second, and so on, as
  /// `assign` would. This is how an optimizer moves a weight and its slots in one pass.
  template <std::convertible_to<Operand>... Arguments>
  void in_place(Arguments&&... arguments) const {
    int64_t targets = std::tuple_size_v<decltype(call(true, arguments...))>;
    const auto check = [&]<class Argument>(Argument&& argument) {
      if constexpr (std::is_same_v<std::remove_const_t<Argument>, Tensor>) {
        if (targets > 0) argument.refuse_write_to_copy("in_place");
      }
      --targets;
    };
    (check(std::forward<Arguments>(arguments)), ...);
    call(true, arguments...);
  }

 private:
  template <class... Arguments>
  using Result =
      std::decay_t<std::invoke_result_t<const Function&, detail::AsTensor<Arguments>...>>;

  static Tensor as_result(Tensor result) { return result; }
  template <class Results>
  static auto as_result(Results results) {
    return std::apply([](auto&... all) { return std::tuple(std::move(all)...); }, results);
  }

  template <size_t... n>
  static auto as_tuple(const Function& function, std::span<const Tensor> in,
                       std::index_sequence<n...> /*positions*/) {
    return std::tuple(as_result(function(in[n]...)));
  }

  // On a few elements, tracing costs more than it saves, unless it keeps ops off a tape. The first
  // call is always traced, so that a mistake in the function shows at any size.
  template <class... Tensors>
  static bool is_quicker_unfused(const Tensors&... arguments) {
    return ((arguments.numel() <= 2048) && ...) && !detail::context.has_active_tape &&
           detail::context.observers == nullptr && was_traced.load(std::memory_order_relaxed);
  }

  template <class... Arguments>
  auto call(bool in_place, const Arguments&... arguments) const {
    using Positions = std::index_sequence_for<Arguments...>;
    const detail::FormulaBody body = [](const void* function, std::span<const Tensor> in,
                                        std::span<Tensor> out) {
      auto next = out.begin();
      std::apply([&](auto&&... results) { ((*next++ = std::move(results)), ...); },
                 as_tuple(*static_cast<const Function*>(function), in, Positions()));
    };
    const std::array<Operand, sizeof...(Arguments)> operands{arguments...};
    std::array<Tensor, std::tuple_size_v<decltype(as_tuple(function_, {}, Positions()))>> results;
    detail::call_formula(body, &function_, operands, results, in_place);
    if (!was_traced.load(std::memory_order_relaxed))
      was_traced = detail::context.formula == nullptr;
    return results;
  }

  static inline constinit std::atomic<bool> was_traced = false;
  Function function_;
};

/// Makes a function of element-wise ops run in one pass over memory, forwards and backwards. It
/// gives the values and derivatives of `function` itself, and keeps only its inputs for them.
///
///     const auto snake = fuse([](auto x, auto a) { return x + square(sin(a * x)) / a; });
///
/// The function is traced at each call, with tensors that have a shape and a dtype but no values.
template <class Function>
Formula<Function> fuse(Function function) {
  return Formula<Function>(std::move(function));
}

}  // namespace tapegrad
