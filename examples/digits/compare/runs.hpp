#pragma once

#include <tapegrad/plot/charts.hpp>

#include <functional>

#include "common/datasets.hpp"
#include "common/model.hpp"

// The training runs behind `digits compare`.
namespace digits {

/// How a run stood after one of its steps.
struct Reading {
  int64_t step = 0;
  double seconds = 0;        ///< of training, without the readings
  double training_loss = 0;  ///< the mean over the batches since the last reading
  double loss = 0;           ///< on the samples being watched
  double accuracy = 0;       ///< likewise
};

struct Run {
  double rate = 0;
  std::vector<Reading> readings{};  ///< never empty; the last is all NaN if the run diverged
  double test_accuracy = 0;

  const Reading& last() const { return readings.back(); }
};

/// Runs at neighbouring rates, from the lowest.
struct Sweep {
  std::vector<Run> runs{};

  /// The one that ended with the highest accuracy; among equals, the lowest loss.
  const Run& best() const;
  /// If so, a better rate may lie beyond those tried.
  bool best_at_edge() const { return &best() == &runs.front() || &best() == &runs.back(); }
};

/// Tries five of the rates ... 0.01, 0.03, 0.1, 0.3 ... around `guess`, then up to four more on
/// the side where the best is at the edge.
Sweep sweep_rates(double guess, const std::function<Run(double rate)>& run_at);

/// A way to train, but for its rate.
struct Method {
  std::string name{};
  std::string optimizer{};
  data::Dataset samples{};
  int64_t batch_size = 64;
  int64_t epochs = 1;
  std::optional<plot::Color> color{};

  /// A short last batch is left out: its noisy step would spoil the very reading that is judged.
  int64_t steps_per_epoch() const { return std::max<int64_t>(samples.size() / batch_size, 1); }
  int64_t steps() const { return epochs * steps_per_epoch(); }
};

/// Where a run's readings fall: evenly along a linear axis of steps, or along a log axis.
enum class Spacing { linear, logarithmic };

/// Trains one small network again and again, from the same weights and in the same order.
class Lab {
 public:
  /// Sets a sixth of the training data aside for validation.
  explicit Lab(const Data& data);

  const Architecture& architecture() const { return architecture_; }
  /// In random order, so that the first few are a fair sample.
  const data::Dataset& training() const { return training_; }
  const data::Dataset& validation() const { return validation_; }

  /// Judges each rate by the validation data at the end of its run.
  Sweep sweep(const Method& method) const;
  /// One run with enough readings of `watched` for a curve.
  Run trace(const Method& method, double rate, const data::Dataset& watched, Spacing spacing) const;

 private:
  Run train(nn::Sequential& network, const Method& method, double rate,
            const data::Dataset& watched, const std::vector<int64_t>& reading_steps) const;

  Architecture architecture_;
  nn::Sequential initial_;
  data::Dataset training_, validation_, test_;
};

/// A method at its best rate, watched on the validation data.
struct Entrant {
  Method method{};
  Sweep sweep{};
  Run run{};
};

/// Such as "97.31%", or "diverged" for NaN.
std::string percent(double fraction, int decimals = 2);
/// Such as "4,710".
std::string count(int64_t number);

}  // namespace digits
