#pragma once

#include <tapegrad/data/dataset.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

namespace tapegrad::data {

/// Makes batches 0 to count - 1 on threads of its own, at most two ahead for each thread.
class Prefetcher {
 public:
  Prefetcher(int64_t count, int workers, std::function<Batch(int64_t number)> make);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher() { stop(); }

  /// Waits for a batch, or throws what making it threw. Batches must be taken in order.
  Batch take(int64_t number);

 private:
  struct Outcome {
    Batch batch;
    std::exception_ptr error;
  };
  void work(int64_t first, int64_t count);
  void stop();

  std::function<Batch(int64_t)> make_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::optional<Outcome>> ready_;  // one for each worker, and they take turns
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

}  // namespace tapegrad::data
