#include <tapegrad/autograd/tape.hpp>
#include <tapegrad/nn/save.hpp>
#include <tapegrad/nn/walk.hpp>
#include <tapegrad/optim/clip.hpp>
#include <tapegrad/tensor/kernels/copy.hpp>
#include <tapegrad/tensor/log.hpp>
#include <tapegrad/train/data_parallel.hpp>
#include <tapegrad/train/fit.hpp>

#include <array>
#include <cmath>
#include <utility>

#include "checkpoint.hpp"
#include "divergence.hpp"
#include "fit_data.hpp"
#include "model_state.hpp"
#include "reporter.hpp"
#include "signal_watch.hpp"

namespace tapegrad {
namespace {

using Clock = Reporter::Clock;

double seconds_between(Clock::time_point start, Clock::time_point end) {
  return std::chrono::duration<double>(end - start).count();
}

/// What makes the monitored score better when it is lower: 1 or -1.
double monitor_sign(const FitOptions& options) {
  if (options.monitor == "loss") return 1;
  for (const Metric& metric : options.metrics) {
    if (metric.name == options.monitor) return metric.higher_is_better ? -1 : 1;
  }
  fail("fit", "monitor \"{}\" is neither \"loss\" nor one of the metrics", options.monitor);
}

void check_options(const FitOptions& options) {
  const auto require_not_negative = [](std::string_view name, auto value) {
    if (!(value >= 0)) fail("fit", "{} must be 0 or more, not {}", name, value);
  };
  require_not_negative("epochs", options.epochs);
  require_not_negative("max_grad_norm", options.max_grad_norm);
  require_not_negative("patience", options.patience);
  require_not_negative("min_improvement", options.min_improvement);
  require_not_negative("checkpoint.every_seconds", options.checkpoint.every_seconds);
  if (!(options.validation_split >= 0 && options.validation_split < 1)) {
    fail("fit", "validation_split must be in [0, 1), not {}", options.validation_split);
  }
  if (options.validation && options.validation_split > 0) {
    fail("fit", "give validation or validation_split, not both");
  }
  check_metrics("fit", options.metrics);
}

std::string describe_scoring(const FitOptions& options) {
  std::string text = fmt::format("monitoring {}{}", options.monitor,
                                 options.keep_best ? " and keeping the best" : "");
  for (const Metric& metric : options.metrics) text += ", measuring " + metric.name;
  return text;
}

NamedTensors copy_of_state(const nn::Module& model) {
  NamedTensors state = model.state();
  for (NamedTensor& part : state) part.tensor = kernels::clone(part.tensor);
  return state;
}

/// One call of `fit`.
class Run {
 public:
  Run(nn::Module& model, const Step& step, optim::Optimizer& optimizer, data::DataLoader& loader,
      const FitOptions& options)
      : model_(model),
        step_(step),
        optimizer_(optimizer),
        options_(options),
        monitor_sign_(monitor_sign(options)),
        ranks_(options.ranks != nullptr ? *options.ranks : single_process()),
        parallel_(ranks_, model, parameters_of(optimizer)),
        checkpoint_name_(ranks_.from_first(options.checkpoint.path.string())),
        data_(model, loader, options),
        given_samples_(loader.dataset()),
        has_buffers_(!buffers_of(model).empty()),
        total_steps_(options.epochs * data_.steps_per_epoch()),
        checkpoint_{options.checkpoint,
                    data_.describe() + ", " + describe_scoring(options),
                    model,
                    optimizer,
                    data_.loader(),
                    state_},
        reporter_(options, state_, total_steps_) {}

  History train() {
    ranks_.require_same("fit", fmt::format("{} epochs, {}\n{} at {} after {} steps",
                                           options_.epochs, checkpoint_.setup, optimizer_.name(),
                                           optimizer_.lr(), optimizer_.steps()));
    align_loader(ranks_, data_.loader());
    // A model that is already training keeps the modes of its parts, such as a fixed batch norm.
    std::optional<nn::ModeScope> training;
    if (!model_.is_training()) training.emplace(model_, true);
    if (options_.schedule && total_steps_ > 0) {
      optimizer_.set_schedule(options_.schedule(total_steps_));
    }
    std::optional<SignalWatch> signals;
    if (checkpoints()) {
      checkpoint_.identity = identify_run(model_, step_, optimizer_, data_, options_);
      resume_if_saved();
      signals.emplace(options_.checkpoint.pass_on_signals);
    }
    while (!ending()) train_epoch();
    return finish(*ending());
  }

 private:
  bool checkpoints() const { return !checkpoint_name_.empty(); }

  bool is_out_of_patience() const {
    return options_.patience > 0 &&
           state_.epochs_done() - state_.history.best_epoch >= options_.patience;
  }

  std::optional<Ending> ending() const {
    if (state_.epochs_done() >= options_.epochs) return Ending::completed;
    if (is_out_of_patience()) return Ending::no_improvement;
    return early_ending_;
  }

  void train_epoch() {
    step_began_ = Clock::now();
    const auto on_batch = [this](const data::Batch& batch, const data::BatchPart& part,
                                 bool is_last) {
      train_step(batch, part);
      after_step(is_last);
      return !early_ending_;
    };
    if (data_.for_each_batch({ranks_.rank(), ranks_.size()}, on_batch)) end_epoch();
  }

  void train_step(const data::Batch& batch, const data::BatchPart& part) {
    const DataParallel::Scope scope(parallel_, part);
    const double lr = optimizer_.lr();
    const optim::Evaluation here = differentiate_checked(batch);
    optimizer_.step_from(here, [&] { return try_out(batch); });
    const Clock::time_point now = Clock::now();
    state_.add_step(seconds_between(step_began_, now), here.loss, lr);
    reporter_.after_step(now);
  }

  struct Pass {
    StepOutcome step;
    Gradients gradients;
  };

  Pass forward_and_backward(const data::Batch& batch) {
    if (has_buffers_) buffers_.update(buffers_of(model_));
    Tape tape;
    StepOutcome step = run_step(step_, batch);
    static_cast<void>(loss_of(step.result));  // its error is the clearer one
    Gradients gradients = parallel_.gradients(tape, step.result.loss);
    return {std::move(step), std::move(gradients)};
  }

  /// Scores the batch too. If anything fails, the buffers are put back as they were.
  optim::Evaluation differentiate_checked(const data::Batch& batch) try {
    auto [step, gradients] = forward_and_backward(batch);
    const Tally tally = tally_of_all_shards(batch, step);
    const double loss = current_shard() == nullptr
                            ? loss_of(step.result)
                            : tally.loss / static_cast<double>(tally.samples);
    if (!std::isfinite(loss)) diverge(fmt::format("the loss is {}", loss), &batch);
    if (const auto ruined = ruined_buffer(buffers_)) diverge(*ruined, &batch);
    if (const auto ruined = ruined_gradient(clip(gradients), gradients, optimizer_)) {
      diverge(*ruined, &batch);
    }
    state_.this_epoch.add(tally);
    return {loss, std::move(gradients)};
  } catch (...) {
    buffers_.restore();
    throw;
  }

  /// A point that the optimizer merely tries, as L-BFGS does, leaves no trace in the buffers.
  optim::Evaluation try_out(const data::Batch& batch) {
    auto [step, gradients] = forward_and_backward(batch);
    buffers_.restore();
    if (options_.max_grad_norm > 0) clip(gradients);
    return {parallel_.mean(loss_of(step.result)), std::move(gradients)};
  }

  /// Returns the norm that the gradients are left with.
  double clip(Gradients& gradients) const {
    const double norm = optim::grad_norm(gradients), most = options_.max_grad_norm;
    if (most == 0 || norm <= most || !std::isfinite(norm)) return norm;
    const NoGrad no_grad;
    gradients *= most / norm;
    return most;
  }

  Tally tally_of_all_shards(const data::Batch& batch, StepOutcome& step) {
    // Ranks agree on the means that were recorded, and only those can be part of the loss.
    std::erase_if(step.means, [](const WeightedMean& mean) { return !mean.derivative; });
    Tally tally{.terms = std::vector<TermSums>(step.means.size())};
    const BatchShard* shard = current_shard();
    if (shard == nullptr || shard->counts) tally.add(batch, step, options_.metrics);
    tally.sum_over(ranks_, options_.metrics);
    return tally;
  }

  void after_step(bool ends_epoch) {
    if (options_.on_step) options_.on_step(state_.last_step);
    // Clocks and signals differ from rank to rank, so what one of them wants, all do.
    const auto [stop, interrupted, due] =
        on_any_rank({options_.stop_when && options_.stop_when(state_.last_step),
                     checkpoints() && SignalWatch::noted(), is_save_due()});
    if (stop) early_ending_ = Ending::stopped;
    if (interrupted) early_ending_ = Ending::interrupted;
    // The loader is now in the next epoch, so this one must be on record before it is saved.
    if (due && !ends_epoch) save_under_way();
    step_began_ = Clock::now();
  }

  std::array<bool, 3> on_any_rank(std::array<bool, 3> wishes) {
    std::array<float, 3> votes{};
    std::ranges::copy(wishes, votes.begin());
    ranks_.sum(votes);
    return {votes[0] > 0, votes[1] > 0, votes[2] > 0};
  }

  void end_epoch() {
    const StepRecord& last = state_.last_step;
    EpochRecord epoch{.epoch = state_.epochs_done() + 1,
                      .step = last.step,
                      .seconds = last.seconds,
                      .lr = last.lr,
                      .train = std::exchange(state_.this_epoch, {}).means(options_.metrics)};
    if (data_.validation()) {
      epoch.validation = evaluate(model_, step_, *data_.validation(), {options_.metrics, &ranks_});
      require_finite_validation(epoch.validation.loss);
    }
    state_.history.epochs.push_back(epoch);
    judge((data_.validation() ? epoch.validation : epoch.train)[options_.monitor]);
    reporter_.after_epoch();
    if (options_.on_epoch) options_.on_epoch(state_.history);
    if (ranks_.any(is_save_due())) save_under_way();
  }

  void judge(double score) {
    if (optimizer_.wants_metric()) optimizer_.report(score);
    const bool has_no_best =
        options_.keep_best && state_.history.best_epoch == 0 && ending() == Ending::completed;
    if (std::isnan(score) && (is_out_of_patience() || has_no_best)) {
      throw Diverged("fit",
                     fmt::format("{} is nan in epoch {}, so epochs cannot be compared by it. "
                                 "Correct that score, or monitor another",
                                 options_.monitor, state_.epochs_done()));
    }
    if (!(monitor_sign_ * score < state_.best_score - options_.min_improvement)) return;
    state_.best_score = monitor_sign_ * score;
    state_.history.best_epoch = state_.epochs_done();
    if (options_.keep_best) state_.best_weights = copy_of_state(model_);
  }

  History finish(Ending ending) {
    require_finite_weights();
    // The weights of a run that is over are worth more than its checkpoint.
    const bool over = ending == Ending::completed || ending == Ending::no_improvement;
    if (checkpoints() && saved_step_ != state_.last_step.step) save(!over);
    ranks_.any(false);  // a signal may end no rank before rank 0 has saved
    if (ending == Ending::no_improvement) {
      reporter_.say(fmt::format("stopping: {} has not improved for {} epochs", options_.monitor,
                                options_.patience));
    } else if (ending == Ending::interrupted) {
      reporter_.say(fmt::format("interrupted at step {} of {}, and saved in {}",
                                state_.last_step.step, total_steps_, checkpoint_name_));
    }
    if (!state_.best_weights.empty()) {
      nn::load_state(model_, state_.best_weights);
      if (over) reporter_.say(fmt::format("keeping epoch {}, the best", state_.history.best_epoch));
    }
    state_.history.ending = ending;
    return std::move(state_.history);
  }

  [[noreturn]] void diverge(std::string_view symptom, const data::Batch* batch = nullptr) const {
    diverge(symptom, find_extreme_value("training", given_samples_, batch));
  }

  [[noreturn]] void diverge(std::string_view symptom,
                            const std::optional<std::string>& cause) const {
    const std::string advice = fmt::format(
        "Lower the learning rate (now {:.3g}), or look for values in the data that are not finite",
        optimizer_.lr());
    throw Diverged("fit",
                   fmt::format("{} after step {}, in epoch {}. {}", symptom, state_.last_step.step,
                               state_.epochs_done() + 1, cause.value_or(advice)));
  }

  void require_finite_validation(double loss) const {
    if (std::isfinite(loss)) return;
    const std::string symptom = fmt::format("the validation loss is {}", loss);
    if (!options_.validation) diverge(symptom);
    diverge(symptom, find_extreme_value("validation", options_.validation->loader.dataset()));
  }

  // An update can overflow even though its gradients are finite.
  void require_finite_weights() const {
    for (const auto& [name, weight] : model_.parameters()) {
      if (!std::isfinite(largest_magnitude(weight))) {
        diverge(fmt::format("\"{}\" is not finite", name));
      }
    }
  }

  void resume_if_saved() {
    const std::optional<TensorFile> file = read_checkpoint(checkpoint_name_, ranks_);
    if (!file) return;
    checkpoint_.load(*file, checkpoint_name_);
    saved_step_ = state_.last_step.step;
    reporter_.say(
        fmt::format("resuming {} at step {} of {}", checkpoint_name_, saved_step_, total_steps_));
  }

  // The first save comes at once and has to succeed, so that a bad path does not cost a long run.
  bool is_save_due() const {
    if (!checkpoints() || ranks_.rank() != 0) return false;
    return !saved_at_ ||
           seconds_between(*saved_at_, Clock::now()) >= options_.checkpoint.every_seconds;
  }

  void save_under_way() {
    if (ending()) return;
    require_finite_weights();
    save(!saved_at_);
  }

  void save(bool must_succeed) {
    try {
      if (ranks_.rank() == 0) checkpoint_.save();
      saved_step_ = state_.last_step.step;
    } catch (const Error& error) {
      if (must_succeed) throw;
      reporter_.warn(fmt::format("going on without a new checkpoint: {}", error.what()));
    }
    saved_at_ = Clock::now();
  }

  nn::Module& model_;
  const Step& step_;
  optim::Optimizer& optimizer_;
  const FitOptions& options_;
  const double monitor_sign_;
  Ranks& ranks_;
  DataParallel parallel_;
  const std::string checkpoint_name_;  // as rank 0 has it
  FitData data_;
  const data::Dataset given_samples_;  // before any validation split
  const bool has_buffers_;
  const int64_t total_steps_;
  RunState state_;
  Checkpoint checkpoint_;
  Reporter reporter_;
  Backup buffers_;

  std::optional<Ending> early_ending_;
  Clock::time_point step_began_;
  std::optional<Clock::time_point> saved_at_;
  int64_t saved_step_ = 0;
};

}  // namespace

History fit(nn::Layer& model, const Loss& loss, optim::Optimizer& optimizer,
            data::DataLoader& loader, const FitOptions& options) {
  return fit(model, make_step(model, loss), optimizer, loader, options);
}

History fit(nn::Module& model, const Step& step, optim::Optimizer& optimizer,
            data::DataLoader& loader, const FitOptions& options) {
  check_options(options);
  if (options.ranks == nullptr && launched_ranks() > 1) {
    log_warning("fit: under mpirun but without .ranks, so each process trains a model of its own");
  }
  return Run(model, step, optimizer, loader, options).train();
}

}  // namespace tapegrad
