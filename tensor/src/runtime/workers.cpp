#include "runtime/workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>

#include "runtime/cpu_quota.hpp"

namespace tapegrad {
namespace {

constinit std::atomic<bool> can_use_tbb = true;

// Constructed after oneTBB's own statics, and so destroyed before them.
const struct TbbLifetime {
  ~TbbLifetime() { can_use_tbb = false; }
} tbb_lifetime;

class TbbWorkers final : public Workers {
 public:
  void start(void (*task)(void*), void* argument) override {
    // A child has none of its parent's workers, and may inherit locks that they held.
    [[maybe_unused]] static const int is_watching_forks =
        pthread_atfork(nullptr, nullptr, [] { can_use_tbb = false; });
    arena_.enqueue([task, argument] { task(argument); });
  }

 private:
  tbb::task_arena arena_{core_count()};
};

int count_cores() {
  const int allowed = allowed_threads();
  if (!can_use_tbb) return 1;
  const int cores = tbb::info::default_concurrency();
  if (allowed > cores) return allowed;
  // Rounded down, since the system stops every thread of a group that has used up its quota.
  return static_cast<int>(std::clamp<double>(cpu_quota(), 1, cores));
}

}  // namespace

std::unique_ptr<Workers> make_tbb_workers() { return std::make_unique<TbbWorkers>(); }

int core_count() {
  static const int count = count_cores();
  return count;
}

int allowed_threads() {
  using Control = tbb::global_control;
  if (!can_use_tbb.load(std::memory_order_relaxed)) return 1;
  return static_cast<int>(Control::active_value(Control::max_allowed_parallelism));
}

}  // namespace tapegrad
