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
#include "train/run_data.hpp"
#include "train/training_folder.hpp"

namespace digits {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* fingerprint_key = "digits/data";

data::DataLoader make_loader(const Recipe& recipe, const data::Dataset& samples) {
  return data::DataLoader(samples, {.batch_size = batch_size_for(recipe, samples.size()),
                                    .shuffle = recipe.batch_size != full_batch,
                                    .augment = make_augmentation(recipe, samples.input_shape())});
}

Model make_model(const Recipe& recipe, const Data& data) {
  const Shape input = data.train.input_shape();
  // Handwriting from image files was brought into MNIST's style as it was loaded.
  const bool is_from_arrays = data.train.input_format().pixel_range.has_value();
  const Architecture architecture{.input = {input.begin(), input.end()},
                                  .channels = recipe.channels,
                                  .kernel = recipe.kernel,
                                  .hidden = recipe.hidden,
                                  .dropout = recipe.dropout,
                                  .classes = data.train.class_names(),
                                  .prepare = recipe.prepare};
  return {architecture,
          build_network(architecture),
          {.fingerprint = data.fingerprint,
           .images = data.training_images,
           .format = data.train.input_format(),
           .transposed = recipe.format > 1 ? recipe.file.transposed : false,
           .style = is_from_arrays ? measure_style(data.train) : DigitStyle{}}};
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
  if (run.overwrites()) log_info("        the run that is there stays until this one has ended");
}

CheckpointOptions checkpoints(const TrainingFolder& run, const Data& data, double every_seconds) {
  return {.path = run / run_file::checkpoint,
          .every_seconds = every_seconds,
          .pass_on_signals = false,
          .on_save = [&](TensorFile& file) { file.metadata[fingerprint_key] = data.fingerprint; }};
}

// `fit` compares only the training part, and knows nothing of class names.
void require_data_of_checkpoint(const TrainingFolder& run, const RunData& data) {
  if (!run.is_resumed() || !exists(run / run_file::checkpoint)) return;
  TensorFile checkpoint = load_safetensors(run / run_file::checkpoint);
  data.require_unchanged(run.recipe().data, checkpoint.metadata[fingerprint_key]);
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
  const std::string recipe_text = ranks.from_first({});
  if (recipe_text.empty()) return 0;  // the run has ended
  Recipe recipe = parse_recipe(recipe_text, "rank 0");
  const RunData data = load_training_data(recipe, ranks);
  settle_epochs(recipe, data.train.size());
  data::DataLoader loader = make_loader(recipe, data.train);
  Model model = make_model(recipe, data);
  fit_model(model, loader, recipe, ranks, {.pass_on_signals = false}, {});
  return 0;
}

void print_outcome(const TrainingFolder& run, const EpochRecord* kept, const Scores& test,
                   bool json) {
  const std::string model = (run / run_file::model).string();
  const std::string report = (run / run_file::report).string();
  if (json) {
    Json outcome{{"model", model}, {"report", report}};
    if (kept != nullptr) outcome.update(epoch_as_json(*kept));
    outcome.update(test_as_json(test));
    print_json(outcome);
  } else {
    print_line(describe_test(test));
    print_line("model:  " + printable(model));
    print_line("report: " + printable(report));
  }
}

/// What --resume does with a run that has ended and has lost its checkpoint: it writes nothing.
void repeat_outcome(const TrainingFolder& run, bool json) {
  const RunData data = load_run_data(run.recipe());
  Model model = load_model(run / run_file::model);
  data.require_unchanged(run.recipe().data, model.trained_on.fingerprint);
  log_info("this run has ended, and its model stays as it is");
  print_outcome(run, nullptr, score(model, data.test), json);
}

int train_in(TrainingFolder& run, const TrainOptions& options, Ranks& ranks) {
  Recipe recipe = run.recipe();
  ranks.from_first(recipe_as_text(recipe));
  const RunData data = load_training_data(recipe, ranks);
  require_data_of_checkpoint(run, data);
  settle_epochs(recipe, data.train.size());
  manual_seed(static_cast<uint64_t>(recipe.seed));
  data::DataLoader loader = make_loader(recipe, data.train);
  Model model = make_model(recipe, data);
  run.begin(recipe);
  announce(recipe.data, data);
  announce_plan(run, model, ranks);

  const History history =
      fit_model(model, loader, recipe, ranks, checkpoints(run, data, options.checkpoint_every),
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
  run.finish();
  print_outcome(run, &kept, test, options.json);
  return 0;
}

}  // namespace

int train(const TrainOptions& options, const Json& recipe_flags) {
  if (!(options.checkpoint_every >= 0)) fail("--checkpoint-every", "must be 0 or more seconds");
  Ranks& ranks = join_ranks();
  if (ranks.rank() != 0) return assist(ranks);
  TrainingFolder run(options, recipe_flags);
  if (run.has_only_results()) {
    ranks.from_first({});
    repeat_outcome(run, options.json);
    return 0;
  }
  try {
    return train_in(run, options, ranks);
  } catch (const Diverged&) {
    run.abandon();
    throw;
  }
}

}  // namespace digits
