#include "compare/page.hpp"

#include <cmath>

namespace digits {
namespace {

/// Something to put along an axis.
struct Quantity {
  std::string name;
  std::function<double(const Reading& reading, const Method& method)> of;
  plot::AxisOptions axis{};
};

template <class Value>
Quantity quantity(std::string name, Value Reading::*field, const plot::AxisOptions& axis) {
  const auto of = [field](const Reading& reading, const Method& /*method*/) {
    return static_cast<double>(reading.*field);
  };
  return {std::move(name), of, axis};
}

Quantity steps(bool log) { return quantity("steps", &Reading::step, {.log = log}); }
Quantity seconds(bool log) { return quantity("seconds", &Reading::seconds, {.log = log}); }
Quantity accuracy(std::string name) {
  return quantity(std::move(name), &Reading::accuracy, {.percent = true});
}

Quantity epochs() {
  const auto of = [](const Reading& reading, const Method& method) {
    return static_cast<double>(reading.step) / static_cast<double>(method.steps_per_epoch());
  };
  return {"epochs", of, {.log = true, .min = 0.001}};
}

plot::Series curve(const Method& method, const Run& run, const Quantity& y, const Quantity& x) {
  plot::Series series{.name = method.name, .color = method.color};
  for (const Reading& reading : run.readings) {
    series.x.push_back(x.of(reading, method));
    series.y.push_back(y.of(reading, method));
  }
  return series;
}

plot::Figure chart(const std::vector<Entrant>& entrants, const Quantity& y, const Quantity& x) {
  std::vector<plot::Series> curves;
  for (const Entrant& entrant : entrants)
    curves.push_back(curve(entrant.method, entrant.run, y, x));
  return plot::line_chart(curves, {.title = fmt::format("{} against {}", y.name, x.name),
                                   .x_label = x.name,
                                   .x = x.axis,
                                   .y = y.axis});
}

plot::Series sweep_curve(const Method& method, const Sweep& sweep) {
  plot::Series series{.name = method.name, .color = method.color};
  for (const Run& run : sweep.runs) {
    series.x.push_back(run.rate);
    series.y.push_back(run.last().accuracy);
  }
  return series;
}

/// Only the top is shown, or one ruinous rate would flatten all the rest.
plot::Figure sweep_chart(const std::vector<plot::Series>& curves, double shown_range) {
  double top = 0;
  for (const plot::Series& series : curves) {
    for (const double value : series.y) top = std::fmax(top, value);
  }
  return plot::line_chart(curves,
                          {.title = "Final validation accuracy by rate",
                           .x_label = "learning rate",
                           .x = {.log = true},
                           .y = {.percent = true, .min = std::max(0.0, top - shown_range)}});
}

plot::Figure sweep_chart(const std::vector<Entrant>& entrants, double shown_range) {
  std::vector<plot::Series> curves;
  for (const Entrant& entrant : entrants) {
    curves.push_back(sweep_curve(entrant.method, entrant.sweep));
  }
  return sweep_chart(curves, shown_range);
}

plot::Figure step_time_chart(const std::vector<Entrant>& entrants) {
  plot::BarGroup times{.unit = " µs"};
  for (const Entrant& entrant : entrants) {
    const Reading& last = entrant.run.last();
    times.bars.push_back(
        {entrant.method.name, 1e6 * last.seconds / static_cast<double>(last.step)});
  }
  return plot::bar_chart({times}, {.title = "Time for one step",
                                   .subtitle = "fetching the batch, both passes and the update"});
}

void add_results(plot::Page& page, const std::vector<Entrant>& entrants) {
  std::vector<plot::Page::Row> rows;
  bool any_at_edge = false;
  for (const auto& [method, sweep, run] : entrants) {
    any_at_edge |= sweep.best_at_edge();
    rows.push_back({method.name, fmt::format("{}{}", run.rate, sweep.best_at_edge() ? " *" : ""),
                    percent(run.last().accuracy), percent(run.test_accuracy), count(method.epochs),
                    count(run.last().step), fmt::format("{:.2f}", run.last().seconds)});
  }
  page.table({"", "best rate", "validation", "test", "epochs", "steps", "seconds"}, rows);
  if (any_at_edge) page.paragraph("* At the edge of the rates tried: a better one may exist.");
}

void add_optimizers(plot::Page& page, const std::vector<Entrant>& entrants) {
  const Method& method = entrants.front().method;
  page.heading("Five optimizers");
  page.paragraph(fmt::format(
      "Each takes the same batches of {} from {} samples, for {} epochs, at its own best rate.",
      method.batch_size, count(method.samples.size()), method.epochs));
  add_results(page, entrants);
  const Quantity loss = quantity("Training loss", &Reading::training_loss, {.log = true});
  const Quantity score = accuracy("Validation accuracy");
  page.figures({chart(entrants, loss, steps(false)), chart(entrants, loss, seconds(false)),
                chart(entrants, score, steps(false)), chart(entrants, score, seconds(false)),
                sweep_chart(entrants, 0.08), step_time_chart(entrants)});
}

void add_batch_sizes(plot::Page& page, const std::vector<Entrant>& entrants) {
  page.heading("Full batch, mini-batch, one sample");
  page.paragraph(fmt::format(
      "Plain gradient descent on {} samples, each batch size at its own best rate. The full batch "
      "takes one step an epoch, so it is given more epochs. Small batches tend to learn more from "
      "each "
      "sample, and large ones more from each step.",
      count(entrants.front().method.samples.size())));
  add_results(page, entrants);
  const Quantity loss = quantity("Validation loss", &Reading::loss, {.log = true});
  const Quantity score = accuracy("Validation accuracy");
  page.figures({chart(entrants, loss, steps(true)), chart(entrants, loss, seconds(true)),
                chart(entrants, score, steps(true)), chart(entrants, score, seconds(true)),
                chart(entrants, score, epochs()), sweep_chart(entrants, 0.3)});
}

plot::Figure trial_chart(const ClaimTest& claim, const Trial& trial) {
  const Quantity y = accuracy("training accuracy");
  return plot::line_chart({curve(claim.descent, trial.descent, y, steps(true)),
                           curve(claim.adam, trial.adam, y, steps(true))},
                          {.title = trial.name,
                           .x_label = "steps",
                           .y_label = y.name,
                           .x = {.log = true},
                           .y = {.percent = true, .min = 0, .max = 1},
                           .guides = {{percent(claimed_for_descent, 0), claimed_for_descent},
                                      {percent(claimed_for_adam, 0), claimed_for_adam}}});
}

void add_claim(plot::Page& page, const ClaimTest& claim) {
  page.heading("Does Adam lift 79% to 94%?");
  page.paragraph(fmt::format(
      "It is often said that on 10,000 digits Adam lifts training accuracy from mini-batch "
      "descent's 79% to 94%, in a third of the steps. The claim names no rates, so it is tried "
      "three ways, on {} samples in batches of {}: descent (SGD) for {} epochs, and Adam for {}.",
      count(claim.descent.samples.size()), claim.descent.batch_size, claim.descent.epochs,
      claim.adam.epochs));
  for (const std::string& caveat : claim.caveats()) page.paragraph(caveat);
  std::vector<plot::Figure> charts;
  for (const Trial& trial : claim.trials) {
    page.paragraph(trial.finding());
    charts.push_back(trial_chart(claim, trial));
  }
  page.finding(claim.conclusion());
  charts.push_back(sweep_chart(
      {sweep_curve(claim.descent, claim.descent_sweep), sweep_curve(claim.adam, claim.adam_sweep)},
      0.08));
  page.figures(charts);
}

}  // namespace

plot::Page comparison_page(const Lab& lab, const Comparison& comparison) {
  plot::Page page(comparison_title);
  page.paragraph(fmt::format(
      "Every run trains an {} from the same weights, at a constant rate. A best rate is the one "
      "that ends with the highest accuracy on {} validation samples, set aside from the training "
      "data; the test set decides nothing. There is one seed, so a few tenths of a point mean "
      "little.",
      describe(lab.architecture()), count(lab.validation().size())));
  add_optimizers(page, comparison.optimizers);
  add_batch_sizes(page, comparison.batch_sizes);
  add_claim(page, comparison.claim);
  return page;
}

}  // namespace digits
