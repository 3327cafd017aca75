#include "compare/runs.hpp"

#include <tapegrad/autograd.hpp>
#include <tapegrad/plot.hpp>
#include <tapegrad/train.hpp>

#include <cmath>

#include "common/optimizers.hpp"

namespace digits {
namespace {

constexpr int64_t fewest_samples = 60;
constexpr size_t most_rates = 9;
constexpr double diverged = std::numeric_limits<double>::quiet_NaN();

/// ... 0.1, 0.3, 1, 3 ... for ... -2, -1, 0, 1 ...
double rate_at(int rung) {
  return std::stod(fmt::format("{}e{}", rung % 2 == 0 ? 1 : 3, std::floor(rung / 2.0)));
}

std::vector<int64_t> reading_steps(int64_t steps, Spacing spacing) {
  const int readings = spacing == Spacing::linear ? 30 : 50;
  const auto total = static_cast<double>(steps);
  std::vector<int64_t> result;
  for (int i = 1; i <= readings; ++i) {
    const double part = static_cast<double>(i) / readings;
    result.push_back(
        std::llround(spacing == Spacing::linear ? total * part : std::pow(total, part)));
  }
  return result;
}

Scores score(nn::Layer& network, const data::Dataset& samples) {
  return evaluate(network, cross_entropy, samples, {.metrics = {metrics::accuracy()}});
}

}  // namespace

const Run& Sweep::best() const {
  return *std::ranges::max_element(runs, {}, [](const Run& run) {
    return std::isfinite(run.last().loss) ? std::pair(run.last().accuracy, -run.last().loss)
                                          : std::pair(-1.0, 0.0);
  });
}

Sweep sweep_rates(double guess, const std::function<Run(double rate)>& run_at) {
  int lowest = static_cast<int>(std::lround(2 * std::log10(guess))) - 2;
  Sweep sweep;
  while (sweep.runs.size() < 5 || (sweep.best_at_edge() && sweep.runs.size() < most_rates)) {
    if (sweep.runs.size() >= 5 && &sweep.best() == &sweep.runs.front()) {
      sweep.runs.insert(sweep.runs.begin(), run_at(rate_at(--lowest)));
    } else {
      sweep.runs.push_back(run_at(rate_at(lowest + static_cast<int>(sweep.runs.size()))));
    }
  }
  return sweep;
}

Lab::Lab(const Data& data) : test_(data.test) {
  const data::Splits parts = data::split(data.train, 1.0 / 6);
  if (data.train.size() < fewest_samples || parts.test.empty()) {
    fail("compare", "{} training samples are too few: it takes at least {}, and several a class",
         data.train.size(), fewest_samples);
  }
  training_ =
      parts.train.subset(randperm(parts.train.size(), RandomStream(0)).to_vector<int64_t>());
  validation_ = parts.test;
  const Shape input = data.train.input_shape();
  architecture_ = {
      .input = {input.begin(), input.end()}, .hidden = {128}, .classes = data.train.class_names()};
  manual_seed(0);
  initial_ = build_network(architecture_);
}

Run Lab::train(nn::Sequential& network, const Method& method, double rate,
               const data::Dataset& watched, const std::vector<int64_t>& reading_steps) const {
  Run run{.rate = rate};
  StepRecord latest;
  double loss_total = 0;
  const auto take_reading = [&](const StepRecord& step) {
    latest = step;
    loss_total += step.loss;
    if (!std::ranges::binary_search(reading_steps, step.step)) return;
    const auto since =
        static_cast<double>(step.step - (run.readings.empty() ? 0 : run.last().step));
    const Scores scores = score(network, watched);
    run.readings.push_back({step.step, step.seconds, std::exchange(loss_total, 0) / since,
                            scores.loss, scores["accuracy"]});
  };
  const auto optimizer = make_optimizer(method.optimizer, network.parameters(), rate);
  data::DataLoader loader(method.samples,
                          {.batch_size = std::min(method.batch_size, method.samples.size()),
                           .shuffle = true,
                           .drop_last = true,
                           .seed = 0});
  try {
    fit(network, cross_entropy, *optimizer, loader,
        {.epochs = method.epochs, .on_step = take_reading, .quiet = true});
  } catch (const Diverged&) {
    run.readings.push_back({latest.step, latest.seconds, diverged, diverged, diverged});
  }
  return run;
}

Sweep Lab::sweep(const Method& method) const {
  return sweep_rates(default_rate(method.optimizer, method.batch_size), [&](double rate) {
    nn::Sequential network = nn::clone(initial_);
    return train(network, method, rate, validation_, {method.steps()});
  });
}

Run Lab::trace(const Method& method, double rate, const data::Dataset& watched,
               Spacing spacing) const {
  nn::Sequential network = nn::clone(initial_);
  Run run = train(network, method, rate, watched, reading_steps(method.steps(), spacing));
  run.test_accuracy =
      std::isnan(run.last().accuracy) ? diverged : score(network, test_)["accuracy"];
  return run;
}

std::string percent(double fraction, int decimals) {
  return std::isnan(fraction) ? "diverged" : fmt::format("{:.{}f}%", 100 * fraction, decimals);
}

std::string count(int64_t number) { return plot::format_number(static_cast<double>(number)); }

}  // namespace digits
