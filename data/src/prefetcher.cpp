#include "prefetcher.hpp"

#include <utility>

namespace tapegrad::data {

Prefetcher::Prefetcher(int64_t count, int workers, std::function<Batch(int64_t)> make)
    : make_(std::move(make)), ready_(workers) {
  try {
    for (int first = 0; first < workers; ++first)
      workers_.emplace_back(&Prefetcher::work, this, first, count);
  } catch (...) {
    stop();
    throw;
  }
}

void Prefetcher::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Prefetcher::work(int64_t first, int64_t count) {
  for (int64_t number = first; number < count; number += std::ssize(ready_)) {
    Outcome outcome;
    try {
      outcome.batch = make_(number);
    } catch (...) {
      outcome.error = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || !ready_[first]; });
    if (stopping_) return;
    ready_[first] = std::move(outcome);
    changed_.notify_all();
  }
}

Batch Prefetcher::take(int64_t number) {
  std::optional<Outcome>& slot = ready_[number % std::ssize(ready_)];
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return slot.has_value(); });
  Outcome outcome = *std::exchange(slot, std::nullopt);
  changed_.notify_all();
  if (outcome.error) std::rethrow_exception(outcome.error);
  return std::move(outcome.batch);
}

}  // namespace tapegrad::data
