#include "runtime/thread_pool.hpp"

#include <tapegrad/tensor/context.hpp>
#include <tapegrad/tensor/error.hpp>
#include <tapegrad/tensor/lifetime.hpp>

#include <fenv.h>
#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

#include "runtime/linger_time.hpp"

namespace tapegrad {
namespace {

using Clock = std::chrono::steady_clock;

thread_local constinit bool in_task = false;
thread_local constinit ThreadPool* own_pool = nullptr;

constinit std::mutex idle_pools_mutex;
constinit ThreadPool* idle_pools = nullptr;

// Waits for a microsecond or two at most.
template <class Condition>
bool spin_for(const Condition& condition) {
  for (int spins = 0; spins < 100; ++spins) {
    if (condition()) return true;
    hwy::Pause();
  }
  return false;
}

// Between spins, it yields the core to other threads. False if time ran out.
template <class Condition>
bool wait_for(const Condition& condition, Clock::duration timeout) {
  if (spin_for(condition)) return true;
  const auto deadline = Clock::now() + timeout;
  do {
    std::this_thread::yield();
    if (spin_for(condition)) return true;
  } while (Clock::now() < deadline);
  return false;
}

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

// What a worker takes over from the caller, so that no result depends on which of them ran a task.
struct ThreadMode {
  static ThreadMode of_this_thread() {
    ThreadMode mode{detail::context.settings, detail::context.gives_constants() ? 1 : 0};
    fegetmode(&mode.floating_point);
    return mode;
  }
  void apply() const {
    detail::context.settings = settings;
    detail::context.no_grad_scopes = no_grad_scopes;
    fesetmode(&floating_point);
  }
  bool operator==(const ThreadMode& other) const {
    return settings == other.settings && no_grad_scopes == other.no_grad_scopes &&
           std::memcmp(&floating_point, &other.floating_point, sizeof floating_point) == 0;
  }

  detail::Settings settings;
  int no_grad_scopes = 0;
  femode_t floating_point{};  // the direction of rounding, and whether denormals are flushed
};

}  // namespace

struct ThreadPool::Task {
  Task part(int index, int parts) const {
    const int64_t count = end - begin;
    return {call, body, begin + count * index / parts, begin + count * (index + 1) / parts};
  }

  /// What it threw, if anything.
  std::exception_ptr run() const {
    std::exception_ptr error;
    in_task = true;
    try {
      call(body, begin, end);
    } catch (...) {
      error = std::current_exception();
    }
    in_task = false;
    return error;
  }

  detail::RangeBody call;
  const void* body;
  int64_t begin, end;
};

// Tasks are numbered, and whoever raises `claimed_` to a task's number runs it. A cache line takes
// up to 0.3 µs to pass between cores, so that count has its own, which stays with a prompt worker.
// So has the mode, which is written only when it changes, and so stays in both cores' caches.
class ThreadPool::WorkerSlot {
 public:
  void post(const Task& task, const ThreadMode& mode) {
    task_ = task;
    if (mode_ != mode) mode_ = mode;
    posted_.store(++latest_, std::memory_order_release);
  }

  /// Starts a worker unless the slot has one, and says whether it did.
  bool wake(Workers& workers) try {
    if (!occupy()) return false;
    workers.start([](void* slot) { static_cast<WorkerSlot*>(slot)->poll(); }, this);
    return true;
  } catch (const std::runtime_error& error) {
    has_worker_ = false;
    fail("threads", "cannot start a worker thread ({}); set_num_threads(1) does without",
         error.what());
  } catch (...) {
    has_worker_ = false;
    throw;
  }

  /// Has the caller run the task, unless a worker has begun it or is about to finish.
  void steal() {
    was_prompt_ = (was_prompt_ && spin_for([this] { return is_done(); })) || !claim(latest_);
    if (!was_prompt_) run_claimed(latest_);
  }

  /// What the task threw, once it is done.
  std::exception_ptr result() {
    while (!wait_for([this] { return is_done(); }, std::chrono::seconds(1))) {
    }
    return error_ ? std::exchange(error_, nullptr) : nullptr;
  }

 private:
  bool is_done() const { return done_ == latest_; }
  bool has_task() const { return posted_ > claimed_; }
  bool occupy() { return !has_worker_ && !has_worker_.exchange(true); }

  bool claim(uint64_t number) {
    uint64_t previous = number - 1;
    return claimed_.compare_exchange_strong(previous, number);
  }

  void run_claimed(uint64_t number) {
    if (std::exception_ptr error = task_.run()) error_ = std::move(error);
    done_.store(number, std::memory_order_release);
  }

  bool await_task() {
    const auto is_posted = [this] { return has_task(); };
    if (spin_for(is_posted)) return true;
    idle_since_ = Clock::now();
    if (!wait_for(is_posted, linger_.get())) return false;
    linger_.note_pause(Clock::now() - idle_since_);
    return true;
  }

  // The worker's loop. It also runs the program's own oneTBB tasks, so it gets its mode back.
  void poll() {
    // Pairs with `occupy`, so that ThreadSanitizer sees the hand-over that oneTBB has made.
    static_cast<void>(has_worker_.load(std::memory_order_acquire));
    const std::lock_guard lock(polling_);  // the last worker may not have left yet
    linger_.note_pause(Clock::now() - idle_since_);
    const ThreadMode own_mode = ThreadMode::of_this_thread();
    ThreadMode mode = own_mode;
    do {
      while (await_task()) {
        const uint64_t number = posted_;
        if (!claim(number)) continue;
        if (mode != mode_) (mode = mode_).apply();
        run_claimed(number);
      }
      has_worker_ = false;
      // Check again: a task may have been posted while this worker was leaving.
    } while (spin_for([this] { return has_task(); }) && occupy());
    own_mode.apply();
  }

  alignas(128) std::atomic<uint64_t> posted_ = 0;
  std::atomic<uint64_t> done_ = 0;
  Task task_{};
  std::exception_ptr error_;
  alignas(128) ThreadMode mode_;
  alignas(128) std::atomic<uint64_t> claimed_ = 0;
  alignas(128) std::atomic<bool> has_worker_ = false;
  uint64_t latest_ = 0;  // this and the next are the caller's alone
  bool was_prompt_ = false;
  alignas(128) std::mutex polling_;  // guards the next two
  LingerTime linger_;
  Clock::time_point idle_since_;
};

ThreadPool::ThreadPool(int threads, std::unique_ptr<Workers> workers)
    : workers_(std::move(workers)) {
  for (int i = 1; i < threads; ++i) slots_.push_back(std::make_unique<WorkerSlot>());
}

ThreadPool::~ThreadPool() = default;

ThreadPool& ThreadPool::of_this_thread() {
  if (own_pool != nullptr) return *own_pool;
  const auto hand_back = [](void* /*unused*/) {
    const std::lock_guard lock(idle_pools_mutex);
    if (ThreadPool* pool = std::exchange(own_pool, nullptr))
      pool->next_idle_ = std::exchange(idle_pools, pool);
  };
  detail::at_thread_exit(hand_back, nullptr);
  if (const std::lock_guard lock(idle_pools_mutex); idle_pools != nullptr)
    own_pool = std::exchange(idle_pools, idle_pools->next_idle_);
  if (own_pool == nullptr) own_pool = new ThreadPool(core_count(), make_tbb_workers());
  return *own_pool;
}

void ThreadPool::run(int parts, int64_t count, detail::RangeBody call, const void* body) {
  const Task whole{call, body, 0, count};
  const bool is_quicker_alone = !trials_.shares_next(Clock::now);
  if (is_forced_ || !(is_quicker_alone || load_.is_light())) return share(whole, parts);

  // Only the first part can tell whether this op is as short as those before it.
  const Task first = whole.part(0, parts), rest{call, body, first.end, count};
  const Clock::time_point start = Clock::now();
  rethrow(first.run());
  const Clock::time_point end = Clock::now();
  if (!is_quicker_alone) load_.record(start, end, parts);
  if (is_quicker_alone ? trials_.allows_rest(start, end, parts) : load_.is_light())
    return rethrow(rest.run());
  share(rest, static_cast<int>(std::min<int64_t>(parts, rest.end - rest.begin)));
}

// The body lives on the caller's stack, so no error leaves here before every posted task is done.
void ThreadPool::share(const Task& whole, int parts) {
  parts = std::min(parts, allowed_threads());
  if (parts == 1) return rethrow(whole.run());
  const auto slots = std::span(slots_).first(parts - 1);
  const ThreadMode mode = ThreadMode::of_this_thread();
  for (int i = 0; const auto& slot : slots) slot->post(whole.part(++i, parts), mode);

  std::exception_ptr first_error;
  bool woke_workers = false;
  try {
    for (const auto& slot : slots) woke_workers |= slot->wake(*workers_);
  } catch (...) {
    first_error = std::current_exception();
  }
  const bool waits_for_worker = is_forced_ && !first_error;

  const bool is_timed = load_.times_next(woke_workers);
  const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
  if (!first_error) first_error = whole.part(0, parts).run();
  if (is_timed) load_.record(start, Clock::now(), parts);

  for (const auto& slot : slots.subspan(waits_for_worker ? 1 : 0)) slot->steal();
  for (const auto& slot : slots) {
    if (std::exception_ptr error = slot->result(); !first_error) first_error = std::move(error);
  }
  rethrow(first_error);
}

bool ThreadPool::leaves_to_caller() {
  if (is_forced_ || trials_.is_sharing()) return false;
  trials_.shares_next(Clock::now);
  return true;
}

bool ThreadPool::is_in_task() { return in_task; }

}  // namespace tapegrad
