#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <vector>

#include "runtime/linger_time.hpp"
#include "support/testing.hpp"

using namespace std::chrono_literals;
using namespace tapegrad;

namespace {

// A pool whose workers are plain threads, which a test can join or refuse.
struct TestPool {
  struct Threads : Workers {
    explicit Threads(TestPool& owner) : owner(owner) {}
    void start(void (*task)(void*), void* argument) override {
      if (owner.refuses_threads) throw std::runtime_error("no more threads");
      owner.threads.emplace_back(task, argument);
    }
    TestPool& owner;
  };

  TestPool() { pool.force_sharing(true); }

  // The thread that runs the second half of an op.
  std::thread::id run() {
    std::thread::id second;
    std::thread::id* const result = &second;
    const auto note_thread = [](const void* body, int64_t /*begin*/, int64_t end) {
      if (end == 2) **static_cast<std::thread::id* const*>(body) = std::this_thread::get_id();
    };
    pool.run(2, 2, note_thread, &result);
    return second;
  }

  ThreadPool pool{2, std::make_unique<Threads>(*this)};
  std::vector<std::jthread> threads;
  bool refuses_threads = false;
};

// Ops of two parts on a made-up clock, as a pool would report them.
struct Load {
  // Whether the op was shared from its start. Workers linger for 200 µs.
  bool run(std::chrono::microseconds op, std::chrono::microseconds pause) {
    const bool is_shared = !meter.is_light();
    if (!is_shared || meter.times_next(now > workers_leave_at)) meter.record(now, now + op / 2, 2);
    now += is_shared ? op / 2 : op;
    if (is_shared) workers_leave_at = now + 200us;
    now += pause;
    return is_shared;
  }

  int count_shared(int ops, std::chrono::microseconds op, std::chrono::microseconds pause) {
    int shared = 0;
    for (int i = 0; i < ops; ++i) shared += run(op, pause) ? 1 : 0;
    return shared;
  }

  LoadMeter meter;
  LoadMeter::Clock::time_point now{1h}, workers_leave_at;
};

}  // namespace

TEST_CASE("a worker leaves when no more work comes, and the next op wakes another") {
  if (allowed_threads() == 1) return;
  TestPool test;
  for (size_t round = 0; round < 3; ++round) {
    const std::thread::id worker = test.run();
    REQUIRE(test.threads.size() == round + 1);
    CHECK(worker == test.threads.back().get_id());
    test.threads.back().join();
  }
}

TEST_CASE("a worker that cannot be started is an error, and later ops work") {
  if (allowed_threads() == 1) return;
  TestPool test;
  test.refuses_threads = true;
  CHECK_THROWS_AS(test.run(), Error);
  CHECK_THROWS_WITH(test.run(), mentions("cannot start a worker thread (no more threads)"));
  test.refuses_threads = false;
  const std::thread::id worker = test.run();
  REQUIRE(test.threads.size() == 1);
  CHECK(worker == test.threads.back().get_id());
}

TEST_CASE("brief bursts with pauses between them leave the workers asleep") {
  const auto pause = GENERATE(1ms, 20ms);
  const int ops = GENERATE(1, 3, 10);
  Load load;
  int shared = 0;
  for (int burst = 0; burst < 1000; ++burst) {
    shared += load.count_shared(ops, 10us, 1us);
    load.now += pause;
  }
  CHECK(shared <= 6 * ops);
}

TEST_CASE("workers are woken for work that comes back to back, and let go when it thins out") {
  Load load;
  load.count_shared(100, 4us, 1ms);
  CHECK(load.count_shared(100'000, 4us, 2us) > 99'900);
  CHECK(load.count_shared(100'000, 4us, 150us) < 1100);
}

TEST_CASE("long ops are shared, however long the pauses and whatever comes between") {
  CHECK(Load().count_shared(100, 2ms, 1s) == 100);
  Load load;
  int shared = 0;
  for (int step = 0; step < 100; ++step) {
    load.count_shared(20, 4us, 300us);
    shared += load.count_shared(1, 2ms, 300us);
  }
  CHECK(shared >= 99);
}

TEST_CASE("a worker lingers through the pauses of a burst, and not for long after it") {
  LingerTime linger;
  const auto run_burst = [&](std::chrono::microseconds longest_pause) {
    for (const auto pause : {3us, longest_pause, 3us}) linger.note_pause(pause);
    linger.note_pause(1ms);
  };
  run_burst(5us);
  CHECK(linger.get() == 20us);
  run_burst(60us);
  CHECK(linger.get() == 120us);
  linger.note_pause(250us);
  CHECK(linger.get() == 200us);
  run_burst(5us);
  run_burst(5us);
  CHECK(linger.get() == 20us);
}
