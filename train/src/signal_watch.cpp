#include "signal_watch.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>

namespace tapegrad {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array watched{SIGINT, SIGTERM};

constinit std::atomic<int> noted_signal = 0;
constinit std::atomic<Clock::time_point> noted_at = Clock::time_point{};

constinit std::mutex watches_mutex;
constinit int watches = 0;
constinit std::array<struct sigaction, watched.size()> earlier_actions{};

// Tools such as `timeout` send their signal twice in a row, which is not a person insisting.
void note(int signal) {
  if (noted_signal == 0) {
    noted_at = Clock::now();
    noted_signal = signal;
  } else if (Clock::now() - noted_at.load() > std::chrono::seconds(1)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

void start_watching() {
  struct sigaction noting {};
  noting.sa_handler = note;
  noting.sa_flags = SA_RESTART;
  for (size_t i = 0; i < watched.size(); ++i) {
    sigaction(watched[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(watched[i], &noting, nullptr);
  }
}

/// Returns the signal that was noted, or 0.
int end_watch() {
  const std::lock_guard lock(watches_mutex);
  if (--watches > 0) return 0;
  for (size_t i = 0; i < watched.size(); ++i) sigaction(watched[i], &earlier_actions[i], nullptr);
  return noted_signal.exchange(0);
}

}  // namespace

SignalWatch::SignalWatch(bool pass_on) : pass_on_(pass_on) {
  const std::lock_guard lock(watches_mutex);
  if (watches++ == 0) start_watching();
}

SignalWatch::~SignalWatch() {
  if (const int signal = end_watch(); signal != 0 && pass_on_) std::raise(signal);
}

bool SignalWatch::noted() { return noted_signal.load(std::memory_order_relaxed) != 0; }

}  // namespace tapegrad
