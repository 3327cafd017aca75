#include "team.hpp"

#include <hwy/cache_control.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace tapegrad {
namespace {

thread_local constinit bool working = false;

// Spins briefly, and then keeps offering the core to other threads. False if time ran out.
template <class Condition>
bool wait_for(const Condition& condition, std::chrono::microseconds patience) {
  for (int spins = 0; spins < 200; ++spins) {
    if (condition()) return true;
    hwy::Pause();
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

class alignas(128) Team::Seat {
 public:
  struct Part {
    detail::RangeBody call;
    const void* body;
    int64_t begin, end;
  };

  void offer(const Part& part) {
    part_ = part;
    state_ = State::offered;
  }

  /// True if the seat was empty; the caller must then see that it is served.
  bool reserve() { return !is_staffed_ && !is_staffed_.exchange(true); }

  void serve() {
    constexpr std::chrono::microseconds lingering{200};
    const auto is_offered = [this] { return state_ == State::offered; };
    do {
      while (wait_for(is_offered, lingering)) work_if_unclaimed();
      is_staffed_ = false;
    } while (is_offered() && reserve());  // an offer may have come just as we rose
  }

  void work_if_unclaimed() {
    State expected = State::offered;
    if (!state_.compare_exchange_strong(expected, State::claimed)) return;
    working = true;
    try {
      part_.call(part_.body, part_.begin, part_.end);
    } catch (...) {
      error_ = std::current_exception();
    }
    working = false;
    state_.store(State::done, std::memory_order_release);
  }

  /// What the part threw, once it is done.
  std::exception_ptr result() {
    while (!wait_for([this] { return state_ == State::done; }, std::chrono::seconds(1))) {
    }
    return error_ ? std::exchange(error_, nullptr) : nullptr;
  }

 private:
  enum class State : uint8_t { done, offered, claimed };
  std::atomic<State> state_ = State::done;
  std::atomic<bool> is_staffed_ = false;
  Part part_{};
  std::exception_ptr error_;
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
  for (int i = 0; i < Workers::core_count(); ++i) seats_.push_back(std::make_unique<Seat>());
}

Team& Team::of_this_thread() {
  thread_local const Lease lease;
  return *lease.team;
}

void Team::run(int parts, int64_t count, detail::RangeBody call, const void* body) {
  for (int i = 0; i < parts; ++i) {
    seats_[i]->offer({call, body, count * i / parts, count * (i + 1) / parts});
    if (i > 0 && seats_[i]->reserve()) {
      workers_.start([](void* seat) { static_cast<Seat*>(seat)->serve(); }, seats_[i].get());
    }
  }
  for (int i = 0; i < parts; ++i) seats_[i]->work_if_unclaimed();
  std::exception_ptr first_error;
  for (int i = parts - 1; i >= 0; --i) {
    if (std::exception_ptr error = seats_[i]->result()) first_error = std::move(error);
  }
  if (first_error) std::rethrow_exception(first_error);
}

bool Team::is_working() { return working; }

}  // namespace tapegrad
