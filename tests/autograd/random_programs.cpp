// Random programs that compose tapes, threads, NoGrad, freezing, checkpoints and fused layers. The
// expected gradients are finite differences of the same program on plain arrays.
#include <tapegrad/autograd.hpp>

#include <cmath>
#include <cstdlib>
#include <future>
#include <random>
#include <sstream>

#include "support/testing.hpp"

using namespace tapegrad;

namespace {

constexpr int side = 3, elements = side * side;
constexpr double eps = 0.1;
// A program's first values are its parameters, a watched tensor and a constant.
constexpr int parameter_count = 2, watched = parameter_count, leaf_count = parameter_count + 2;

using Real = long double;  // so that a difference of differences is still accurate
using Matrix = std::array<Real, elements>;

enum class Function { add, mul, matmul, formula, layer_norm, batch_norm, attention, count };
// A step may give the gradient of sum(sin(function(a, b))) by a, instead of the function.
enum class Derivative { none, grad, grad_of_checkpoint, nested_tape, count };
enum class Scope { thread, no_grad, detach, tape, checkpoint, count };

struct Instruction {
  bool is_in(Scope scope) const { return std::ranges::count(scopes, scope) > 0; }

  Function function;
  Derivative derivative;
  int a, b;
  std::vector<Scope> scopes;  // the outermost first
  std::array<bool, parameter_count> frozen;
};

struct Program {
  std::vector<Matrix> leaves;
  std::vector<Instruction> steps;
  int steps_before_tape;
  int second_term;  // the loss uses this value, the last one and the watched one
  bool has_outer_tape, is_persistent, ends_on_another_thread;
  bool has_outer_no_grad;  // around the outer tape, as in an optimizer's step
};

Program random_program(uint32_t seed) {
  std::mt19937 random(seed);
  const auto below = [&](auto count) {
    return static_cast<decltype(count)>(random() % static_cast<uint32_t>(count));
  };
  Program program{};
  program.leaves.resize(leaf_count);
  for (Matrix& leaf : program.leaves) {
    for (Real& element : leaf) element = (below(2048) - 1023.5) / 1024;
  }
  const int count = 2 + below(5);
  program.steps_before_tape = below(3) == 0 ? below(count) : 0;
  for (int i = 0; i < count; ++i) {
    const auto operand = [&] {
      const int value = i > 0 && below(2) == 0 ? leaf_count + below(i) : below(leaf_count);
      return value == watched && i < program.steps_before_tape ? 0 : value;
    };
    Instruction step{below(Function::count),
                     below(3) == 0 ? below(Derivative::count) : Derivative::none,
                     operand(),
                     operand(),
                     {},
                     {below(4) == 0, below(4) == 0}};
    for (int depth = below(4); depth > 0; --depth) {
      const Scope scope = below(Scope::count);
      // A new thread does not inherit NoGrad.
      if (scope != Scope::thread || !step.is_in(Scope::no_grad)) step.scopes.push_back(scope);
    }
    program.steps.push_back(step);
  }
  program.second_term = leaf_count + below(count);
  program.has_outer_tape = below(3) == 0;
  program.is_persistent = below(3) == 0;
  program.ends_on_another_thread = below(5) == 0;
  program.has_outer_no_grad = program.has_outer_tape && below(2) == 0;
  return program;
}

std::string describe(const Program& program) {
  std::ostringstream text;
  text << "the tape opens at step " << program.steps_before_tape << "; the loss also uses value "
       << program.second_term;
  for (const Instruction& step : program.steps) {
    text << "\nfunction " << static_cast<int>(step.function) << " of values " << step.a << " and "
         << step.b << ", derivative " << static_cast<int>(step.derivative) << ", frozen "
         << step.frozen[0] << step.frozen[1] << ", scopes";
    for (const Scope scope : step.scopes) text << ' ' << static_cast<int>(scope);
  }
  return text.str();
}

// The program on plain arrays.

Matrix matrix_of(const std::function<Real(int row, int column)>& element) {
  Matrix result{};
  for (int i = 0; i < elements; ++i) result[i] = element(i / side, i % side);
  return result;
}

Real total(int count, const std::function<Real(int)>& term) {
  Real result = 0;
  for (int i = 0; i < count; ++i) result += term(i);
  return result;
}

// `x`, less the mean of `count` samples and divided by their deviation.
Real standardized(Real x, int count, const std::function<Real(int)>& sample) {
  const Real mean = total(count, sample) / count;
  const Real squares = total(count, [&](int i) { return (sample(i) - mean) * (sample(i) - mean); });
  return (x - mean) / std::sqrt(squares / count + eps);
}

Matrix apply(Function function, const Matrix& a, const Matrix& b) {
  return matrix_of([&](int row, int column) -> Real {
    const int i = row * side + column;
    const auto weight = [&](int key) {
      return std::exp(total(side, [&](int k) { return a[row * side + k] * b[key * side + k]; }) /
                      2);
    };
    switch (function) {
      case Function::add: return a[i] + b[i];
      case Function::mul: return a[i] * b[i];
      case Function::matmul:
        return total(side, [&](int k) { return a[row * side + k] * b[k * side + column]; });
      case Function::formula: return std::sin(a[i]) + std::cos(b[i]);
      case Function::layer_norm:
        return standardized(a[i], elements, [&](int k) { return a[k]; }) * b[i];
      case Function::batch_norm:
        return standardized(a[i], side, [&](int k) { return a[k * side + column]; }) * b[column];
      default:
        return total(side, [&](int key) { return weight(key) * b[key * side + column]; }) /
               total(side, weight);
    }
  });
}

Real sum_of_sines(const Matrix& x) {
  return total(elements, [&](int i) { return std::sin(x[i]); });
}

// The derivative of `f` at `x` along `direction`.
Real slope(const std::function<Real(const Matrix&)>& f, const Matrix& x, const Matrix& direction) {
  constexpr Real step = 1e-6;
  const auto at = [&](Real distance) {
    Matrix moved = x;
    for (int i = 0; i < elements; ++i) moved[i] += distance * direction[i];
    return f(moved);
  };
  return (at(step) - at(-step)) / (2 * step);
}

Matrix result_of(const Instruction& step, const Matrix& a, const Matrix& b) {
  if (step.derivative == Derivative::none) return apply(step.function, a, b);
  return matrix_of([&](int row, int column) {
    Matrix unit{};
    unit[row * side + column] = 1;
    return slope([&](const Matrix& x) { return sum_of_sines(apply(step.function, x, b)); }, a,
                 unit);
  });
}

// The derivative of the loss along `direction` in one leaf. What the program makes constant keeps
// its value as the leaf moves. NaN if the loss moves through a step that the tape cannot see.
Real expected_slope(const Program& program, int leaf, const Matrix& direction) {
  std::vector<Matrix> fixed = program.leaves;
  for (const Instruction& step : program.steps)
    fixed.push_back(result_of(step, fixed[step.a], fixed[step.b]));

  const auto loss = [&](const Matrix& moved) {
    std::vector<Matrix> values = fixed;
    values[leaf] = moved;
    for (int i = 0; i < std::ssize(program.steps); ++i) {
      const Instruction& step = program.steps[i];
      if (step.is_in(Scope::no_grad) || step.is_in(Scope::detach)) continue;
      const auto operand = [&](int k) {
        return k < parameter_count && step.frozen[k] ? fixed[k] : values[k];
      };
      Matrix& result = values[leaf_count + i];
      result = result_of(step, operand(step.a), operand(step.b));
      const bool is_off_tape = i < program.steps_before_tape || step.is_in(Scope::thread);
      if (is_off_tape && result != fixed[leaf_count + i]) result.fill(NAN);
    }
    return sum_of_sines(values.back()) + sum_of_sines(values[program.second_term]) +
           sum_of_sines(values[watched]);
  };
  return slope(loss, fixed[leaf], direction);
}

// The program on tensors.

Tensor as_tensor(const Matrix& x) {
  return reshape(tensor(std::vector<double>(x.begin(), x.end()), DType::f64), {side, side});
}

Tensor apply(Function function, const Tensor& a, const Tensor& b) {
  switch (function) {
    case Function::add: return a + b;
    case Function::mul: return a * b;
    case Function::matmul: return matmul(a, b);
    case Function::formula: return fuse([](auto p, auto q) { return sin(p) + cos(q); })(a, b);
    case Function::layer_norm: return layer_norm(a, {side, side}, b, {}, eps);
    case Function::batch_norm:
      return batch_norm(a, {}, {}, b[0], {}, {.training = true, .eps = eps});
    default: return scaled_dot_product_attention(a, b, b, {.scale = 0.5});
  }
}

Tensor result_of(const Instruction& step, const Tensor& a, const Tensor& b) {
  const auto loss = [&step, b](const Tensor& x) { return sum(sin(apply(step.function, x, b))); };
  switch (step.derivative) {
    case Derivative::none: return apply(step.function, a, b);
    case Derivative::grad: return grad(loss)(a);
    case Derivative::grad_of_checkpoint:
      return grad([&](const Tensor& x) { return checkpoint(loss, x); })(a);
    default: {
      const Tensor x = clone(a), y = clone(b);
      Tape tape;
      tape.watch(x);
      tape.watch(y);
      return tape.gradients(sum(sin(apply(step.function, x, y))))[x];
    }
  }
}

Tensor on_another_thread(const std::function<Tensor()>& compute) {
  return std::async(std::launch::async, compute).get();
}

Tensor in_scopes(const Instruction& step, size_t depth, const Tensor& a, const Tensor& b) {
  if (depth == step.scopes.size()) return result_of(step, a, b);
  const auto inside = [&step, depth, b](const Tensor& x) {
    return in_scopes(step, depth + 1, x, b);
  };
  switch (step.scopes[depth]) {
    case Scope::thread: return on_another_thread([&] { return inside(a); });
    case Scope::no_grad: {
      const NoGrad no_grad;
      return inside(a);
    }
    case Scope::detach: return detach(inside(a));
    case Scope::tape: {
      const Tape unrelated;
      return inside(a);
    }
    default: return checkpoint(inside, a);
  }
}

// The gradients by the parameters and the watched tensor, stacked.
Tensor run(const Program& program) {
  std::vector<Tensor> values;
  for (const Matrix& leaf : program.leaves)
    values.push_back(values.size() < parameter_count ? parameter(as_tensor(leaf))
                                                     : as_tensor(leaf));
  std::optional<NoGrad> no_grad;
  if (program.has_outer_no_grad) no_grad.emplace();
  std::optional<Tape> outer, tape;
  if (program.has_outer_tape) outer.emplace();
  for (int i = 0; i < std::ssize(program.steps); ++i) {
    if (i == program.steps_before_tape)
      tape.emplace(TapeOptions{.persistent = program.is_persistent}).watch(values[watched]);
    const Instruction& step = program.steps[i];
    for (int k = 0; k < parameter_count; ++k) set_frozen(values[k], step.frozen[k]);
    values.push_back(in_scopes(step, 0, values[step.a], values[step.b]));
  }
  const Tensor loss = sum(sin(values.back()) + sin(values[program.second_term]) +  //
                          sin(values[watched]));
  const auto differentiate = [&] {
    const Gradients grads = tape->gradients(loss);
    std::vector<Tensor> found;
    for (int k = 0; k <= watched; ++k)
      found.push_back(grads.contains(values[k]) ? grads[values[k]] : zeros_like(values[k]));
    return stack(found);
  };
  return program.ends_on_another_thread ? on_another_thread(differentiate) : differentiate();
}

}  // namespace

TEST_CASE("a random program gives the right gradient, or an error if one would be lost") {
  const char* wanted = std::getenv("TAPEGRAD_RANDOM_PROGRAMS");
  const uint32_t count = wanted != nullptr ? std::stoul(wanted) : 300;
  const Matrix direction =
      matrix_of([](int row, int column) { return std::sin(1.0 + 5 * row + 2 * column * column); });
  uint32_t right = 0, refused = 0;
  for (uint32_t seed = 0; seed < count; ++seed) {
    const Program program = random_program(seed);
    INFO("seed " << seed << ": " << describe(program));
    std::vector<double> expected;
    for (int leaf = 0; leaf <= watched; ++leaf)
      expected.push_back(static_cast<double>(expected_slope(program, leaf, direction)));
    if (std::ranges::any_of(expected, [](double x) { return std::isnan(x); })) {
      CHECK_THROWS_WITH(run(program), mentions("outside this tape"));
      ++refused;
      continue;
    }
    Tensor found;
    CHECK_NOTHROW(found = run(program));
    if (!found.defined()) continue;
    testing::check_close(sum(found * as_tensor(direction), {1, 2}), tensor(expected, DType::f64),
                         1e-5);
    ++right;
  }
  CHECK(right > count / 3);
  CHECK(refused > count / 10);
}
