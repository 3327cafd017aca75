#include "compare/claim.hpp"

#include <tapegrad/optim/rules.hpp>

#include <cmath>

namespace digits {
namespace {

// The claim names no rate, batch size or length of run; these are common choices.
constexpr int64_t descent_epochs = 30;
constexpr double usual_rate = optim::AdamOptions{}.lr;

double final_accuracy(const Run& run) {
  return std::isnan(run.last().accuracy) ? 0 : run.last().accuracy;
}

std::string outcome(std::string_view name, const Run& run) {
  const std::string steps = count(run.last().step);
  if (std::isnan(run.last().accuracy)) {
    return fmt::format("{} at {} diverges after {} steps", name, run.rate, steps);
  }
  return fmt::format("{} at {} ends at {} after {} steps", name, run.rate,
                     percent(run.last().accuracy, 1), steps);
}

std::string judgement(const Trial& trial) {
  const double points = 100 * std::abs(trial.lead());
  switch (trial.verdict()) {
    case Verdict::holds: return fmt::format("Adam leads by {:.1f} points: the claim holds", points);
    case Verdict::smaller_lead:
      return fmt::format("Adam leads by {:.1f} points: the claim holds in direction, not in full",
                         points);
    case Verdict::level: return "They end within a point of each other: the claimed lift is absent";
    default: return fmt::format("Descent leads by {:.1f} points: the claim fails", points);
  }
}

std::string arrival(std::string_view name, const Run& run) {
  const std::optional<int64_t> steps = steps_to_reach(run, claimed_for_adam);
  const std::string level = percent(claimed_for_adam, 0);
  return steps ? fmt::format("{} reaches {} by step {}", name, level, count(*steps))
               : fmt::format("{} stays below {}", name, level);
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array names{"holds", "smaller lead", "level", "reversed"};
  return names.at(static_cast<size_t>(verdict));
}

std::optional<int64_t> steps_to_reach(const Run& run, double accuracy) {
  for (const Reading& reading : run.readings) {
    if (reading.accuracy >= accuracy) return reading.step;
  }
  return std::nullopt;
}

double Trial::lead() const { return final_accuracy(adam) - final_accuracy(descent); }

Verdict Trial::verdict() const {
  if (std::abs(lead()) < 0.01) return Verdict::level;
  if (lead() < 0) return Verdict::reversed;
  const bool in_full =
      final_accuracy(adam) >= claimed_for_adam && lead() >= claimed_for_adam - claimed_for_descent;
  return in_full ? Verdict::holds : Verdict::smaller_lead;
}

std::string Trial::finding() const {
  return fmt::format("{}: {}, and {}. {}. {}; {}.", name, outcome("descent", descent),
                     outcome("Adam", adam), judgement(*this), arrival("Descent", descent),
                     arrival("Adam", adam));
}

std::string ClaimTest::conclusion() const {
  const auto holds = [](const Trial& trial) { return trial.verdict() == Verdict::holds; };
  const Trial& best = trials.back();
  const char* summary = "No trial bears the claim out in full";
  if (std::ranges::any_of(trials, holds)) {
    summary = holds(best) ? "The claim holds even against well-tuned descent"
                          : "The claim holds only at a rate that suits Adam and not descent";
  }
  return fmt::format("{}: at their best rates, descent ends at {} and Adam at {}.", summary,
                     percent(final_accuracy(best.descent), 1),
                     percent(final_accuracy(best.adam), 1));
}

std::vector<std::string> ClaimTest::caveats() const {
  std::vector<std::string> result;
  if (descent.samples.size() < claimed_samples) {
    result.push_back(fmt::format(
        "This data leaves {} samples to train on, not the claim's {}; use full MNIST to test it.",
        count(descent.samples.size()), count(claimed_samples)));
  }
  if (descent_sweep.best_at_edge() || adam_sweep.best_at_edge()) {
    result.emplace_back("A best rate is at the edge of those tried, so a better one may exist.");
  }
  return result;
}

ClaimTest test_claim(const Lab& lab) {
  const data::Dataset samples = lab.training().first(claimed_samples);
  ClaimTest test{
      .descent = {.name = "SGD", .optimizer = "sgd", .samples = samples, .epochs = descent_epochs},
      .adam = {
          .name = "Adam", .optimizer = "adam", .samples = samples, .epochs = descent_epochs / 3}};
  test.descent_sweep = lab.sweep(test.descent);
  test.adam_sweep = lab.sweep(test.adam);

  const auto trace = [&](const Method& method, double rate) {
    return lab.trace(method, rate, samples, Spacing::logarithmic);
  };
  const Run best_descent = trace(test.descent, test.descent_sweep.best().rate);
  test.trials = {
      {"Both at Adam's default rate", trace(test.descent, usual_rate),
       trace(test.adam, usual_rate)},
      {"Both at descent's best rate", best_descent, trace(test.adam, best_descent.rate)},
      {"Each at its best rate", best_descent, trace(test.adam, test.adam_sweep.best().rate)}};
  return test;
}

}  // namespace digits
