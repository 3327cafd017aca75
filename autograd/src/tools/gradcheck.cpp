#include <tapegrad/autograd/gradcheck.hpp>
#include <tapegrad/autograd/observer.hpp>
#include <tapegrad/autograd/ops/arithmetic.hpp>
#include <tapegrad/autograd/ops/reduce.hpp>
#include <tapegrad/autograd/parameter.hpp>
#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/tensor.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>

#include <cmath>
#include <utility>

namespace tapegrad {
namespace {

constexpr std::string_view op = "gradcheck";

// A one-element function of the current values of the checked tensors.
using Objective = std::function<Tensor()>;

// Adds the parameters that ops use to a list.
class ParameterFinder : public OpObserver {
 public:
  explicit ParameterFinder(NamedTensors& found) : found_(found) {}

  void on_op(std::string_view user, const Tensor& /*value*/, Inputs inputs) override {
    for (const Tensor* x : inputs) {
      if (!x->defined() || !is_parameter(*x) || is_frozen(*x)) continue;
      if (std::ranges::none_of(found_,
                               [x](const NamedTensor& known) { return known.tensor.is(*x); })) {
        found_.push_back({fmt::format("a parameter {} of {}", x->shape(), user), *x});
      }
    }
  }

 private:
  NamedTensors& found_;
};

// Fixed random weights make one number of many, without letting errors cancel.
Tensor weighted_sum(const Tensor& x, RandomStream stream) {
  return sum(x * (rand(x.shape(), DType::f64, stream) + 0.5));
}

std::vector<Tensor> analytic_gradients(const Objective& objective, const NamedTensors& checked) {
  Tape tape({.track_parameters = false});
  for (const NamedTensor& source : checked) tape.watch(source.tensor);
  const Tensor value = objective();
  const Gradients gradients = tape.tracks(value) ? tape.gradients(value) : Gradients();
  std::vector<Tensor> result;
  result.reserve(checked.size());
  for (const auto& [name, x] : checked)
    result.push_back(gradients.contains(x) ? gradients[x] : zeros_like(x));
  return result;
}

// The objective whose gradient is the next derivative.
Objective differentiated(const Objective& objective, const NamedTensors& checked,
                         RandomStream stream) {
  return [objective, &checked, stream] {
    Tensor total = zeros({}, DType::f64);
    uint64_t i = 0;
    for (const Tensor& gradient : analytic_gradients(objective, checked))
      total += weighted_sum(gradient, stream.fork(i++));
    return total;
  };
}

double central_difference(const Objective& objective, const Tensor& x, int64_t element,
                          double eps) {
  const double original = x.data<double>()[element];
  const auto value_at = [&](double moved) {
    static_cast<double*>(x.mutable_address())[element] = moved;
    return objective().item<double>();
  };
  const double difference = value_at(original + eps) - value_at(original - eps);
  static_cast<double*>(x.mutable_address())[element] = original;
  return difference / (2 * eps);
}

Shape unravel(int64_t element, Shape shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis)
    element /= std::exchange(shape[axis], element % shape[axis]);
  return shape;
}

void check_gradient(const Objective& objective, const NamedTensors& checked, int order,
                    const GradcheckOptions& options) {
  const std::vector<Tensor> gradients = analytic_gradients(objective, checked);
  std::vector<std::vector<double>> claimed;
  claimed.reserve(gradients.size());
  for (const Tensor& gradient : gradients) claimed.push_back(gradient.to_vector<double>());

  double worst = 1;  // as a multiple of the tolerance
  std::string report;
  for (size_t source = 0; source < checked.size(); ++source) {
    const auto& [name, x] = checked[source];
    for (int64_t element = 0; element < x.numel(); ++element) {
      const double analytic = claimed[source][element];
      const double numeric = central_difference(objective, x, element, options.eps);
      const double excess =
          std::abs(analytic - numeric) / (options.atol + options.rtol * std::abs(numeric));
      if (excess <= worst) continue;
      worst = std::isnan(excess) ? HUGE_VAL : excess;
      report = fmt::format(
          "derivative of order {} is wrong, worst at element {} of {}: the rules give "
          "{:.9g}, finite differences {:.9g}",
          order, unravel(element, x.shape()), name, analytic, numeric);
    }
  }
  if (!report.empty()) throw Error(op, report);
}

}  // namespace

void gradcheck(const TensorListFunction& f, const std::vector<Tensor>& inputs,
               GradcheckOptions options) {
  const NoGrad apart_from_callers_tapes;
  std::vector<Tensor> arguments = inputs;
  NamedTensors checked;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].defined() || !is_floating(arguments[i].dtype())) continue;
    arguments[i] = kernels::clone(arguments[i]);
    checked.push_back({fmt::format("input {}", i), arguments[i]});
  }

  const RandomStream weights(0);
  Objective objective = [&, start = random_state()] {
    set_random_state(start);  // every call draws the same dropout masks
    return weighted_sum(f(arguments), weights);
  };
  {
    const ParameterFinder finder(checked);
    objective();
  }
  if (checked.empty()) fail(op, "there is nothing to check: no input is floating-point");
  for (const auto& [name, x] : checked) {
    if (x.dtype() != DType::f64)
      fail(op, "finite differences need f64, but {} is {}; convert it with to(x, DType::f64)", name,
           x.dtype());
  }

  for (int order = 1; order <= options.order; ++order) {
    check_gradient(objective, checked, order, options);
    objective = differentiated(objective, checked, weights.fork(order));
  }
}

void gradcheck(const TensorFunction& f, const Tensor& x, GradcheckOptions options) {
  gradcheck([&](const std::vector<Tensor>& inputs) { return f(inputs[0]); }, std::vector{x},
            options);
}

}  // namespace tapegrad
