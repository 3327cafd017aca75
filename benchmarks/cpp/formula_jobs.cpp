// Formulas as a user writes them: fused, unfused, and beside what the library has built in.

#include <tapegrad/autograd.hpp>
#include <tapegrad/optim.hpp>

#include <cmath>
#include <map>
#include <numbers>

#include "job.hpp"

namespace bench {
namespace {

using namespace tapegrad;
using Tensors = std::vector<Tensor>;

struct Case {
  std::string inputs;  // a letter each: `x` is a matrix, `r` a row, `c` a row without a gradient
  std::map<std::string, MultiOutputFunction> variants;
};

template <size_t arity, class Function>
MultiOutputFunction on_lists(Function function) {
  return [function](const Tensors& in) {
    const auto result = [&]<size_t... n>(std::index_sequence<n...>) { return function(in[n]...); }
    (std::make_index_sequence<arity>());
    if constexpr (std::is_same_v<decltype(result), const Tensor>) {
      return Tensors{result};
    } else {
      return std::apply([](const auto&... all) { return Tensors{all...}; }, result);
    }
  };
}

// `reference` is the built-in op, or else the formula's transcendental functions alone.
template <size_t size, class Function>
Case make_case(const char (&inputs)[size], Function function, MultiOutputFunction reference) {
  return {inputs,
          {{"fused", on_lists<size - 1>(fuse(function))},
           {"unfused", on_lists<size - 1>(function)},
           {"reference", std::move(reference)}}};
}

Case find_case(const std::string& name) {
  if (name == "gelu") {
    return make_case(
        "x", [](auto x) { return 0.5 * x * (1 + erf(x * (1 / std::numbers::sqrt2))); },
        [](const Tensors& in) { return Tensors{gelu(in[0])}; });
  }
  if (name == "silu") {
    return make_case(
        "x", [](auto x) { return x * sigmoid(x); },
        [](const Tensors& in) { return Tensors{silu(in[0])}; });
  }
  if (name == "huber") {
    const auto huber = [](auto x, auto target) {
      const auto size = abs(x - target);
      return where(size < 1, 0.5 * square(size), size - 0.5);
    };
    return make_case("xx", huber, [](const Tensors& in) {
      return Tensors{huber_loss(in[0], in[1], {.reduction = Reduction::none})};
    });
  }
  if (name == "mish") {
    return make_case(
        "x", [](auto x) { return x * tanh(softplus(x)); },
        [](const Tensors& in) { return Tensors{tanh(softplus(in[0]))}; });
  }
  if (name == "snake") {
    return make_case(
        "xr", [](auto x, auto a) { return x + square(sin(a * x)) / a; },
        [](const Tensors& in) { return Tensors{sin(in[0])}; });
  }
  if (name == "swiglu") {
    return make_case(
        "xx", [](auto gate, auto x) { return silu(gate) * x; },
        [](const Tensors& in) { return Tensors{silu(in[0])}; });
  }
  if (name == "rotary") {
    const auto rotate = [](auto x, auto y, auto cosine, auto sine) {
      return std::tuple(x * cosine - y * sine, x * sine + y * cosine);
    };
    return make_case("xxcc", rotate, {});
  }
  const auto gru = [](auto xr, auto xz, auto xn, auto hr, auto hz, auto hn, auto h) {
    const auto fresh = tanh(xn + sigmoid(xr + hr) * hn);
    return fresh + sigmoid(xz + hz) * (h - fresh);
  };
  return make_case("xxxxxxx", gru, [](const Tensors& in) {
    return Tensors{sigmoid(in[0]), sigmoid(in[1]), tanh(in[2])};
  });
}

// The same numbers as in peers/formulas.py.
Tensor wave(const Shape& shape, size_t phase) {
  const Tensor angles = arange(0, shape.numel(), 1, DType::f64) * 0.37 + phase;
  return reshape(to(2 * sin(angles), DType::f32), shape);
}

struct UsersAdamOptions {
  static constexpr auto rule = "UsersAdam";
  double lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8;
};

struct UsersAdam : optim::Rule<UsersAdamOptions> {
  using Rule::Rule;
  void update(const optim::Update& u, const Options& o) override {
    const double correction = std::sqrt(1 - std::pow(o.beta2, u.step));
    const double rate = o.lr * correction / (1 - std::pow(o.beta1, u.step));
    fuse([&](auto w, auto m, auto v, auto g) {
      m = o.beta1 * m + (1 - o.beta1) * g;
      v = o.beta2 * v + (1 - o.beta2) * square(g);
      return std::tuple(w - rate * m / (sqrt(v) + o.eps * correction), m, v);
    }).in_place(u.parameter, u.slot("m"), u.slot("v"), u.gradient);
  }
};

Job adam_job(const std::string& variant, const Shape& shape) {
  const Tensor w = parameter(wave(shape, 0));
  Gradients gradients;
  gradients.set(w, wave(shape, 1));
  std::shared_ptr<optim::Optimizer> optimizer;
  if (variant == "fused") {
    optimizer = std::make_shared<UsersAdam>(NamedTensors{{"w", w}});
  } else {
    optimizer = std::make_shared<optim::Adam>(NamedTensors{{"w", w}});
  }
  return {[=] { optimizer->step(gradients); }, [=] { return mean(abs(w)).item<double>(); }};
}

}  // namespace

Job formula_job(const Words& words) {
  const std::string &name = words.at(1), &variant = words.at(5);
  const int64_t rows = std::stoll(words.at(2)), columns = std::stoll(words.at(3));
  if (name == "adam") return adam_job(variant, {rows, columns});

  const Case chosen = find_case(name);
  Tensors inputs;
  for (const char kind : chosen.inputs) {
    const Tensor x = kind == 'x' ? wave({rows, columns}, inputs.size())
                                 : 1.5 + wave({columns}, inputs.size()) / 4;
    inputs.push_back(x);
  }
  const MultiOutputFunction function = chosen.variants.at(variant);
  const auto results = std::make_shared<Tensors>();
  const auto value = [results] { return mean(abs(results->front())).item<double>(); };
  if (words.at(4) == "forward") {
    return {[=] {
              results->clear();
              *results = function(inputs);
            },
            value};
  }

  // Inputs without a gradient come last, and are captured.
  const auto first_constant = inputs.begin() + std::min(chosen.inputs.find('c'), inputs.size());
  const Tensors tracked(inputs.begin(), first_constant), constants(first_constant, inputs.end());
  const MultiOutputFunction of_tracked = [=](Tensors in) {
    in.insert(in.end(), constants.begin(), constants.end());
    return function(in);
  };
  const Tensors weights(function(inputs).size(), wave({rows, columns}, 9));
  // The reference leaves some inputs out, and must not pay for their gradients of zero.
  const size_t used = variant != "reference" || name == "huber" ? tracked.size() : weights.size();
  return {[=, arguments = Tensors(tracked.begin(), tracked.begin() + used)] {
            results->clear();
            *results = vjp(of_tracked, arguments, weights);
          },
          value};
}

}  // namespace bench
