#include "run_state.hpp"

#include <utility>

namespace tapegrad {
namespace {

void merge_pairs(std::vector<StepRecord>& records) {
  for (size_t i = 0; i < records.size() / 2; ++i) {
    const double mean_loss = (records[2 * i].loss + records[2 * i + 1].loss) / 2;
    records[i] = records[2 * i + 1];
    records[i].loss = mean_loss;
  }
  records.resize(records.size() / 2);
}

}  // namespace

void RunState::add_step(double seconds, double loss, double lr) {
  last_step = {
      .step = last_step.step + 1, .seconds = last_step.seconds + seconds, .loss = loss, .lr = lr};
  if (history.steps.size() == History::max_step_records) {
    merge_pairs(history.steps);
    steps_per_record *= 2;
  }
  unrecorded_loss += loss;
  if (last_step.step % steps_per_record != 0) return;
  history.steps.emplace_back(last_step).loss =
      std::exchange(unrecorded_loss, 0) / static_cast<double>(steps_per_record);
}

}  // namespace tapegrad
