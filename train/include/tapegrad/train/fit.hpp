#pragma once

#include <tapegrad/optim/optimizer.hpp>
#include <tapegrad/train/evaluate.hpp>
#include <tapegrad/train/history.hpp>

#include <filesystem>

namespace tapegrad {

struct CheckpointOptions {
  /// Where the whole state of training is kept. If the file exists, `fit` goes on from it, or
  /// throws if it is of a run with other data, options, model or loss.
  std::filesystem::path path{};
  double every_seconds = 30;
  /// Ctrl-C and SIGTERM save, and then take their usual effect. If false, `fit` returns instead.
  bool pass_on_signals = true;
  /// For state of your own, such as a moving average of the weights.
  std::function<void(TensorFile& checkpoint)> on_save{};
  /// Called before anything else is restored, so it can refuse a checkpoint by throwing.
  std::function<void(const TensorFile& checkpoint)> on_load{};
  /// Go on from the file even though the data, the options or the loss have changed.
  bool allow_changes = false;
};

struct FitOptions {
  int64_t epochs = 1;
  /// Makes the optimizer's schedule, given the number of steps in the whole run.
  std::function<optim::Schedule(int64_t steps)> schedule{};
  /// If positive, the gradients are scaled down to at most this norm.
  double max_grad_norm = 0;
  std::vector<Metric> metrics{};

  /// Scored after each epoch.
  std::optional<EvaluationData> validation{};
  /// Or this share of the loader's samples, held out: always the same ones.
  double validation_split = 0;

  /// What the next three, and a plateau schedule, go by: "loss" or the name of a metric, on the
  /// validation data if there is any.
  std::string monitor = "loss";
  /// If positive, training ends after this many epochs in a row without improvement.
  int64_t patience = 0;
  /// A smaller change is no improvement.
  double min_improvement = 0;
  /// End with the weights of the best epoch, rather than the last.
  bool keep_best = false;

  CheckpointOptions checkpoint{};

  /// Called after each step, with that step's own loss.
  std::function<void(const StepRecord& step)> on_step{};
  /// Called after each epoch, which is `history.epochs.back()`.
  std::function<void(const History& history)> on_epoch{};
  /// Asked after each step. If true, `fit` saves its checkpoint, if it has one, and returns.
  std::function<bool(const StepRecord& step)> stop_when{};
  /// No progress bar and no log lines.
  bool quiet = false;

  /// The processes that divide each batch among them, such as `&mpi::world()`. Only rank 0 logs,
  /// calls `on_save` and touches the checkpoint; the other callbacks run on every rank.
  Ranks* ranks = nullptr;
};

/// What `fit` throws when a loss, gradient, weight or buffer is not finite. A step that finds this
/// leaves the model and the optimizer as they were before it.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// Trains in training mode, and restores the mode that it found.
History fit(nn::Layer& model, const Loss& loss, optim::Optimizer& optimizer,
            data::DataLoader& loader, const FitOptions& options = {});
History fit(nn::Module& model, const Step& step, optim::Optimizer& optimizer,
            data::DataLoader& loader, const FitOptions& options = {});

}  // namespace tapegrad
