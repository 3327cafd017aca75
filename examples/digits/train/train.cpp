#include "train/train.hpp"

#include <tapegrad/autograd/ops/losses.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/tensor/threads.hpp>
#include <tapegrad/train/fit.hpp>

#include <nlohmann/json.hpp>

#include <chrono>

#include "common/exit_status.hpp"
#include "common/optimizers.hpp"
#include "common/results.hpp"
#include "train/ranks.hpp"
#include "train/report.hpp"
#include "train/training_folder.hpp"

namespace digits {
namespace {

using Clock = std::chrono::steady_clock;

Data load_training_data(const Recipe& recipe, Ranks& ranks) {
  Data data = load_data(recipe.data, recipe.prepare);
  if (data.train.class_names().size() < 2) fail(recipe.data, "there must be at least two classes");
  ranks.require_same("--data", "data with the fingerprint " + data.fingerprint);
  return data;
}

data::DataLoader make_loader(const Recipe& recipe, const data::Dataset& samples) {
  return data::DataLoader(samples, {.batch_size = batch_size_for(recipe, samples.size()),
                                    .shuffle = recipe.batch_size != full_batch,
                                    .augment = make_augmentation(recipe)});
}

Model make_model(const Recipe& recipe, const Data& data) {
  const Shape input = data.train.input_shape();
  const Architecture architecture{.input = {input.begin(), input.end()},
                                  .channels = recipe.channels,
                                  .kernel = recipe.kernel,
                                  .hidden = recipe.hidden,
                                  .dropout = recipe.dropout,
                                  .classes = data.train.class_names(),
                                  .prepare = recipe.prepare};
  return {architecture, build_network(architecture), data.fingerprint};
}

void announce_plan(const TrainingFolder& run, const Model& model, const Ranks& ranks) {
  int64_t weights = 0;
  for (const NamedTensor& part : model.network.parameters()) weights += part.tensor.numel();
  log_info(fmt::format("model:  {}, {} weights", describe(model.architecture), weights));
  log_info(fmt::format("recipe: {}", describe(run.recipe())));
  if (ranks.size() > 1)
    log_info(fmt::format("ranks:  {}, which divide each batch; threads on this one: {}",
                         ranks.size(), get_num_threads()));
  log_info(fmt::format("folder: {}", printable(run.path().string())));
}

CheckpointOptions checkpoints(const TrainingFolder& run, const Model& model, double every_seconds) {
  static constexpr const char* data_key = "digits/data";
  const auto require_same_data = [&](const TensorFile& file) {
    if (file.metadata.contains(data_key) && file.metadata.at(data_key) == model.trained_on) return;
    fail(run.recipe().data, "this data has changed since the run began; start a new run");
  };
  return {.path = run / run_file::checkpoint,
          .every_seconds = every_seconds,
          .pass_on_signals = false,
          .on_save = [&](TensorFile& file) { file.metadata[data_key] = model.trained_on; },
          .on_load = require_same_data};
}

/// Prints an epoch if asked to, and keeps metrics.csv fresh for those who watch a long run.
auto epoch_reporter(const TrainingFolder& run, const TrainOptions& options) {
  return [&, written = Clock::now()](const History& history) mutable {
    if (options.json) print_json(epoch_as_json(history.epochs.back()));
    if (Clock::now() - written < std::chrono::seconds(5)) return;
    written = Clock::now();
    try {
      write_metrics(run / run_file::metrics, history);
    } catch (const Error& error) {
      log_warning(printable(error.what()));
    }
  };
}

History fit_model(Model& model, data::DataLoader& loader, const Recipe& recipe, Ranks& ranks,
                  const CheckpointOptions& checkpoint,
                  const std::function<void(const History&)>& on_epoch) {
  const auto optimizer =
      make_optimizer(recipe.optimizer, model.network.parameters(), recipe.lr, recipe.weight_decay);
  const auto loss = [&](const Tensor& logits, const Tensor& labels) {
    return cross_entropy(logits, labels, {.label_smoothing = recipe.label_smoothing});
  };
  return fit(model.network, loss, *optimizer, loader,
             {.epochs = recipe.epochs,
              .schedule = [&](int64_t steps) { return make_schedule(recipe, steps); },
              .metrics = {metrics::accuracy()},
              .validation_split = recipe.validation,
              .monitor = "accuracy",
              .patience = recipe.patience,
              .keep_best = recipe.patience > 0,
              .checkpoint = checkpoint,
              .on_epoch = on_epoch,
              .ranks = &ranks});
}

/// The part of every rank but the first, which alone has the run's folder and reports.
int assist(Ranks& ranks) {
  Recipe recipe = parse_recipe(ranks.from_first({}), "rank 0");
  const Data data = load_training_data(recipe, ranks);
  settle_epochs(recipe, data.train.size());
  data::DataLoader loader = make_loader(recipe, data.train);
  Model model = make_model(recipe, data);
  fit_model(model, loader, recipe, ranks, {.pass_on_signals = false}, {});
  return 0;
}

void print_outcome(const TrainingFolder& run, const EpochRecord& kept, const Scores& test,
                   bool json) {
  const std::string model = (run / run_file::model).string();
  const std::string report = (run / run_file::report).string();
  if (json) {
    Json outcome{{"model", model}, {"report", report}};
    outcome.update(epoch_as_json(kept));
    outcome.update(test_as_json(test));
    print_json(outcome);
  } else {
    print_line(describe_test(test));
    print_line("model:  " + printable(model));
    print_line("report: " + printable(report));
  }
}

}  // namespace

int train(const TrainOptions& options, const Json& recipe_flags) {
  if (!(options.checkpoint_every >= 0)) fail("--checkpoint-every", "must be 0 or more seconds");
  Ranks& ranks = join_ranks();
  if (ranks.rank() != 0) return assist(ranks);
  TrainingFolder run(options, recipe_flags);
  const Recipe& recipe = run.recipe();
  ranks.from_first(recipe_as_text(recipe));
  const Data data = load_training_data(recipe, ranks);
  manual_seed(static_cast<uint64_t>(recipe.seed));
  data::DataLoader loader = make_loader(recipe, data.train);
  Model model = make_model(recipe, data);
  run.begin(data.train.size());
  announce(recipe.data, data);
  announce_plan(run, model, ranks);

  const History history =
      fit_model(model, loader, recipe, ranks, checkpoints(run, model, options.checkpoint_every),
                epoch_reporter(run, options));
  if (history.ending == Ending::interrupted) {
    write_metrics(run / run_file::metrics, history);
    log_info("to go on: digits train --resume --out " + shell_word(run.path().string()));
    return exit_interrupted;
  }

  save_model(model, run / run_file::model);
  const EpochRecord& kept =
      recipe.patience > 0 ? history.epochs.at(history.best_epoch - 1) : history.epochs.back();
  const Scores test = score(model, data.test);
  write_metrics(run / run_file::metrics, history, test, kept.epoch);
  write_report(run / run_file::report, model, history, data.test, describe(recipe));
  print_outcome(run, kept, test, options.json);
  return 0;
}

}  // namespace digits
