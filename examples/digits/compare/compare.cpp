#include "compare/compare.hpp"

#include <nlohmann/json.hpp>
#include <tapegrad/tensor/files.hpp>
#include <tapegrad/tensor/log.hpp>

#include "common/output.hpp"
#include "common/runs.hpp"
#include "compare/page.hpp"

namespace digits {
namespace {

std::vector<Method> optimizer_methods(const data::Dataset& samples) {
  constexpr int64_t batch_size = 64;
  constexpr int64_t epochs = 5;
  return {{"SGD", "sgd", samples, batch_size, epochs},
          {"Momentum", "momentum", samples, batch_size, epochs},
          {"AdaGrad", "adagrad", samples, batch_size, epochs},
          {"RMSProp", "rmsprop", samples, batch_size, epochs},
          {"Adam", "adam", samples, batch_size, epochs}};
}

std::vector<Method> batch_size_methods(const data::Dataset& samples) {
  constexpr int64_t epochs = 5;
  return {{"full batch", "sgd", samples, samples.size(), 10 * epochs, plot::Color{0x9356dc}},
          {"batch 256", "sgd", samples, 256, epochs, plot::Color{0x9adbe6}},
          {"batch 128", "sgd", samples, 128, epochs, plot::Color{0x45b8cc}},
          {"batch 64", "sgd", samples, 64, epochs, plot::Color{0x0e8fa8}},
          {"batch 32", "sgd", samples, 32, epochs, plot::Color{0x0a5a6b}},
          {"one sample", "sgd", samples, 1, epochs, plot::Color{0xea580c}}};
}

void print_entrant(std::string_view experiment, const Entrant& entrant, bool as_json) {
  const auto& [method, sweep, run] = entrant;
  if (!as_json) {
    print_line(
        fmt::format("{:<10}  lr {:<6}  validation {}  test {}  {:>6} steps  {:.2f} s{}",
                    method.name, run.rate, percent(run.last().accuracy), percent(run.test_accuracy),
                    count(run.last().step), run.last().seconds,
                    sweep.best_at_edge() ? "  (a better rate may lie beyond the sweep)" : ""));
    return;
  }
  Json tried = Json::array();
  for (const Run& other : sweep.runs) {
    tried.push_back({{"lr", other.rate}, {"validation_accuracy", other.last().accuracy}});
  }
  print_json({{"experiment", experiment},
              {"optimizer", method.optimizer},
              {"batch_size", method.batch_size},
              {"samples", method.samples.size()},
              {"epochs", method.epochs},
              {"lr", run.rate},
              {"lr_at_edge", sweep.best_at_edge()},
              {"steps", run.last().step},
              {"seconds", run.last().seconds},
              {"validation_accuracy", run.last().accuracy},
              {"test_accuracy", run.test_accuracy},
              {"sweep", tried}});
}

Json claim_run_json(const Run& run) {
  const std::optional<int64_t> steps = steps_to_reach(run, claimed_for_adam);
  return {{"lr", run.rate},
          {"steps", run.last().step},
          {"train_accuracy", run.last().accuracy},
          {"test_accuracy", run.test_accuracy},
          {"steps_to_94", steps ? Json(*steps) : Json()}};
}

void print_claim(const ClaimTest& claim, bool as_json) {
  for (const std::string& caveat : claim.caveats()) log_warning(caveat);
  for (const Trial& trial : claim.trials) {
    if (!as_json) {
      print_line(trial.finding());
      continue;
    }
    print_json({{"experiment", "claim"},
                {"trial", trial.name},
                {"samples", claim.descent.samples.size()},
                {"sgd", claim_run_json(trial.descent)},
                {"adam", claim_run_json(trial.adam)},
                {"verdict", to_string(trial.verdict())},
                {"finding", trial.finding()},
                {"caveats", claim.caveats()}});
  }
}

std::vector<Entrant> race(const Lab& lab, std::string_view experiment,
                          const std::vector<Method>& methods, Spacing spacing, bool as_json) {
  std::vector<Entrant> entrants;
  for (const Method& method : methods) {
    const Sweep sweep = lab.sweep(method);
    entrants.push_back(
        {method, sweep, lab.trace(method, sweep.best().rate, lab.validation(), spacing)});
    print_entrant(experiment, entrants.back(), as_json);
  }
  return entrants;
}

/// Makes the report's folder before any work is done. Only an earlier comparison is replaced.
std::filesystem::path prepare_report(const std::filesystem::path& out) {
  std::filesystem::path file = (out.empty() ? new_run_folder() : out) / run_file::report;
  make_folder(file.parent_path());
  const std::string own_title = fmt::format("<title>{}</title>", comparison_title);
  if (std::filesystem::exists(file) && read_file(file).find(own_title) == std::string::npos) {
    fail("compare", "{} exists and is not an earlier comparison; choose another --out",
         file.string());
  }
  return file;
}

}  // namespace

void compare(const CompareOptions& options) {
  const Data data = for_training(load_as_given(options.data, {.flags = options.file}));
  if (data.test.empty()) fail(options.data, "no test image differs from the training ones");
  announce(options.data, data);
  const Lab lab(data);
  const std::filesystem::path report = prepare_report(options.out);

  Comparison results;
  log_info("five optimizers, each at its best rate");
  results.optimizers =
      race(lab, "optimizers", optimizer_methods(lab.training()), Spacing::linear, options.json);
  log_info("plain descent, from the full batch to one sample");
  results.batch_sizes = race(lab, "batch_sizes", batch_size_methods(lab.training().first(10'000)),
                             Spacing::logarithmic, options.json);
  log_info("the claim that Adam lifts training accuracy from 79% to 94%, in a third of the steps");
  results.claim = test_claim(lab);
  print_claim(results.claim, options.json);

  comparison_page(lab, results).save(report);
  if (options.json) {
    print_json({{"conclusion", results.claim.conclusion()}, {"report", report.string()}});
  } else {
    print_line(results.claim.conclusion());
    print_line("report: " + printable(report.string()));
  }
}

}  // namespace digits
