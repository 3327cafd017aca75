#include "reporter.hpp"

#include <tapegrad/tensor/log.hpp>

namespace tapegrad {

Reporter::Reporter(const FitOptions& options, const RunState& state, int64_t total_steps)
    : options_(options),
      quiet_(options.quiet || (options.ranks != nullptr && options.ranks->rank() != 0)),
      state_(state),
      total_steps_(total_steps) {}

void Reporter::after_step(Clock::time_point now) {
  if (first_step_ == 0) {
    first_step_ = state_.last_step.step;
    first_step_at_ = now;
  } else if (!quiet_ && bar_.due(now)) {
    bar_.show(epoch_label(state_.epochs_done() + 1),
              static_cast<double>(state_.last_step.step) / static_cast<double>(total_steps_),
              fmt::format("{}  {}  {} left", to_string(state_.this_epoch.means({})),
                          samples_per_second(), time_left()));
  }
}

void Reporter::after_epoch() {
  if (quiet_) return;
  const EpochRecord& epoch = state_.history.epochs.back();
  // A terminal's line has room for one of the two.
  const std::string extra =
      epoch.validation.samples > 0 ? "val " + to_string(epoch.validation) : samples_per_second();
  say(fmt::format("{}  {}  {}  {}", epoch_label(epoch.epoch), to_string(epoch.train), extra,
                  format_duration(epoch.seconds)));
}

void Reporter::say(std::string_view line) {
  bar_.clear();
  if (!quiet_) log_info(line);
}

void Reporter::warn(std::string_view line) {
  bar_.clear();
  log_warning(line);
}

std::string Reporter::epoch_label(int64_t epoch) const {
  const std::string total = std::to_string(options_.epochs);
  return fmt::format("epoch {:{}}/{}", epoch, total.size(), total);
}

std::string Reporter::samples_per_second() const {
  const std::vector<EpochRecord>& epochs = state_.history.epochs;
  const int64_t samples = state_.this_epoch.samples +
                          (epochs.empty() ? 0 : epochs[0].train.samples * epochs.back().epoch);
  const double rate = static_cast<double>(samples) / state_.last_step.seconds;
  return rate < 1e4 ? fmt::format("{:.0f} samples/s", rate)
                    : fmt::format("{:.0f}k samples/s", rate / 1e3);
}

std::string Reporter::time_left() const {
  const std::chrono::duration<double> spent = Clock::now() - first_step_at_;
  const int64_t step = state_.last_step.step;
  return format_duration(spent.count() * static_cast<double>(total_steps_ - step) /
                         static_cast<double>(step - first_step_));
}

}  // namespace tapegrad
