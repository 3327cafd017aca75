#include "runtime/thread_pool.hpp"

#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <span>
#include <thread>
#include <utility>

namespace tapegrad {
namespace {

thread_local constinit bool working = false;

// Waits for a microsecond or two at most.
template <class Condition>
bool spin_for(const Condition& condition) {
  for (int spins = 0; spins < 100; ++spins) {
    if (condition()) return true;
    hwy::Pause();
  }
  return false;
}

// Between spins, it offers the core to other threads. False if time ran out.
template <class Condition>
bool wait_for(const Condition& condition, std::chrono::microseconds patience) {
  if (spin_for(condition)) return true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    std::this_thread::yield();
    if (spin_for(condition)) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

struct Part {
  /// What it threw, if anything.
  std::exception_ptr run() const {
    std::exception_ptr error;
    working = true;
    try {
      call(body, begin, end);
    } catch (...) {
      error = std::current_exception();
    }
    working = false;
    return error;
  }

  detail::RangeBody call;
  const void* body;
  int64_t begin, end;
};

}  // namespace

// Parts are numbered, and whoever raises `claimed_` to a part's number does it. A cache line takes
// up to 0.3 µs to pass between cores, so that count has its own, which stays with a prompt worker.
class Team::Seat {
 public:
  void offer(const Part& part) {
    part_ = part;
    offered_.store(++latest_, std::memory_order_release);
  }

  /// True if the seat was empty; the caller must then see that it is served.
  bool reserve() { return !is_staffed_ && !is_staffed_.exchange(true); }

  void serve() {
    constexpr std::chrono::microseconds lingering{200};
    const auto is_offered = [this] { return offered_ > claimed_; };
    do {
      while (wait_for(is_offered, lingering)) work_if_unclaimed(offered_);
      is_staffed_ = false;
    } while (spin_for(is_offered) && reserve());  // an offer may have come just as we rose
  }

  /// Has the caller do the part, unless a worker has begun it or is about to finish.
  void stand_in() {
    was_prompt_ =
        (was_prompt_ && spin_for([this] { return is_done(); })) || !work_if_unclaimed(latest_);
  }

  /// What the part threw, once it is done.
  std::exception_ptr result() {
    while (!wait_for([this] { return is_done(); }, std::chrono::seconds(1))) {
    }
    return error_ ? std::exchange(error_, nullptr) : nullptr;
  }

 private:
  bool is_done() const { return done_ == latest_; }

  bool work_if_unclaimed(uint64_t number) {
    uint64_t previous = number - 1;
    if (!claimed_.compare_exchange_strong(previous, number)) return false;
    if (std::exception_ptr error = part_.run()) error_ = std::move(error);
    done_.store(number, std::memory_order_release);
    return true;
  }

  alignas(128) std::atomic<uint64_t> offered_ = 0;
  std::atomic<uint64_t> done_ = 0;
  Part part_{};
  std::exception_ptr error_;
  alignas(128) std::atomic<uint64_t> claimed_ = 0;
  alignas(128) std::atomic<bool> is_staffed_ = false;
  uint64_t latest_ = 0;  // this and the next are the caller's alone
  bool was_prompt_ = false;
};

class Team::Lease {
 public:
  Lease() {
    const std::lock_guard lock(mutex_);
    team = idle_ != nullptr ? std::exchange(idle_, idle_->next_idle_) : new Team;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    const std::lock_guard lock(mutex_);
    team->next_idle_ = std::exchange(idle_, team);
  }

  Team* team;

 private:
  static inline constinit std::mutex mutex_;
  static inline constinit Team* idle_ = nullptr;
};

Team::Team() {
  for (int i = 1; i < Workers::core_count(); ++i) seats_.push_back(std::make_unique<Seat>());
}

Team& Team::of_this_thread() {
  thread_local const Lease lease;
  return *lease.team;
}

void Team::run(int parts, int64_t count, detail::RangeBody call, const void* body) {
  using Clock = SharingTrials::Clock;
  const Part first{call, body, 0, count / parts};
  const bool shares = trials_.shares_next(Clock::now);
  if (!shares) {
    // Only the first part can tell whether this op is as short as those before it.
    const Clock::time_point start = Clock::now();
    rethrow(first.run());
    if (trials_.allows_rest(start, Clock::now(), parts))
      return rethrow(Part{call, body, first.end, count}.run());
  }

  const auto helpers = std::span(seats_).first(parts - 1);
  for (int i = 1; const auto& seat : helpers) {
    seat->offer({call, body, count * i / parts, count * (i + 1) / parts});
    if (seat->reserve())
      workers_.start([](void* empty) { static_cast<Seat*>(empty)->serve(); }, seat.get());
    ++i;
  }
  std::exception_ptr first_error = shares ? first.run() : nullptr;
  for (const auto& seat : helpers) seat->stand_in();
  for (const auto& seat : helpers) {
    if (std::exception_ptr error = seat->result(); !first_error) first_error = std::move(error);
  }
  rethrow(first_error);
}

bool Team::leaves_to_caller() {
  if (trials_.is_sharing()) return false;
  trials_.shares_next(SharingTrials::Clock::now);
  return true;
}

bool Team::is_working() { return working; }

}  // namespace tapegrad
